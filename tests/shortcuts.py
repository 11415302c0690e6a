"""Work that the tests and their forks skip, since it cannot change a result."""

import gc
import os

from synapse.briefs.templates import _Sandbox


def take():
    gc.set_threshold(20_000)
    os.fsync = lambda descriptor: None  # Only a power cut could tell the difference.
    compile_anew, compiled = _Sandbox.compile, {}

    def compile_once(sandbox, *template):
        """Each session has a sandbox of its own, but the same text, name and file always give the same code."""
        if template not in compiled:
            compiled[template] = compile_anew(sandbox, *template)
        return compiled[template]

    _Sandbox.compile = compile_once
