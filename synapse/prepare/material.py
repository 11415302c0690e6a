"""Gathers what goes into the briefs beside the problem, and lets no secret through."""

import re
from collections.abc import Iterable
from pathlib import Path

from synapse.briefs.library import Library
from synapse.errors import BadInput
from synapse.files import MB
from synapse.options import Options
from synapse.project.changes import OUTSIDE, changes
from synapse.project.document import Document
from synapse.project.secrets import find_secret
from synapse.schema import listed
from synapse.session.material import Material
from synapse.session.places import boundary
from synapse.session.problem import PROBLEM_LIMIT, Problem


def gather(
    problem: Problem,
    options: Options,
    library: Library,
    project: Path | None,
    kept: Material | None,
    reviewing: bool = False,
) -> tuple[Material, list[str]]:
    """The material, and a warning for whatever was skipped. `kept` is what an earlier session hands on."""
    documents, warnings = list(kept.attachments) if kept else [], []
    if options.base:
        diff, left_out = changes(project or options.here, options.base, PROBLEM_LIMIT)
        if OUTSIDE in left_out and not (options.dir or problem.front.dir or kept):
            raise BadInput(
                f"the change reaches outside this folder, to {_some(left_out[OUTSIDE])}. "
                "Run this at the top of the repository, or pass --dir . to review this folder's part alone."
            )
        if not diff and not kept:
            since = options.base[:12]
            raise BadInput(f"no text that git tracks has changed since {since}. Check --base, or `git add` new files.")
        documents += [Document("changes.diff", diff)] if diff else []
        warnings += [f"Not in the diff ({reason}): {_some(files)}." for reason, files in left_out.items()]
    if options.piped and options.piped.strip():
        documents.append(Document("piped input", options.piped))
    documents = list({document.name: document for document in documents}.values())  # today's replace the kept
    room = PROBLEM_LIMIT - sum(
        len(text.encode(errors="replace")) for text in (problem.text, *(d.text for d in documents))
    )
    if room < 0:
        raise BadInput(f"the problem and its attachments are over the limit of {PROBLEM_LIMIT / MB:g} MB. Attach less.")
    if patterns := options.files or listed(problem.front.files):
        from synapse.project.attachments import attach

        start = options.here if options.files else problem.folder
        confine = None if options.files and not options.confined else boundary(start, options.here)
        attached, skipped = attach(patterns, start, project or options.here, confine, room)
        documents += attached
        warnings += [f"Not attached: {name} ({reason})." for name, reason in skipped.items()]
    criteria, decisions = (_note(library, name) if project else "" for name in ("criteria.md", "decisions.md"))
    unique = list({document.name: document for document in documents}.values())
    if not options.allow_secrets:
        padded = Document(problem.name, "\n" * (problem.first_line - 1) + problem.text)
        notes = [Document(".synapse/criteria.md", criteria), Document(".synapse/decisions.md", decisions)]
        if kept and kept.earlier:
            notes.append(Document("the earlier session's decisions", "\n".join(kept.earlier.decisions)))
        refuse_secrets([padded, *unique, *notes])
    return Material(unique, criteria.strip(), decisions.strip(), kept.earlier if kept else None), warnings


def refuse_secrets(documents: Iterable[Document]) -> None:
    for document in documents:
        if document.text and (secret := find_secret(document.text)):
            raise BadInput(
                f"{document.name}, line {secret.line}, seems to hold a secret ({secret.kind}). Nothing was sent. "
                "Remove it, or pass --allow-secrets."
            )


def _some(files: list[str]) -> str:
    return ", ".join(files[:10]) + " and more" * (len(files) > 10)


def _note(library: Library, name: str) -> str:
    """One of the project's notes, without its comments; nothing if only headings are left."""
    found = library.note(name)
    text = re.sub(r"(?s)<!--.*?(?:-->|\Z)", lambda comment: "\n" * comment[0].count("\n"), found.text) if found else ""
    if not found or not re.search(r"(?m)^[ \t]*[^#\s]", text):
        return ""
    library.used[found.place] = None
    return text
