"""Renders prompts in Jinja's sandbox. A broken one is reported with its file, its line and the fix."""

import re
import sys
import time
import traceback
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from types import FrameType
from typing import Any

import jinja2
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from synapse.briefs.library import Found, Library
from synapse.errors import BadInput, SynapseError, suggest
from synapse.text import fence, one_line, printable

LONGEST_RENDER = 2
"""Seconds of processor time."""
_ID = re.compile(r"\[([A-Z]{1,2}\d+)\]")


def _line(text: str) -> str:
    """A seat's text on one line, where it cannot pose as a claim."""
    return _ID.sub(r"(\1)", one_line(text))


def _quote(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in _ID.sub(r"(\1)", printable(text)).splitlines())


class Numbered(str):
    """Lines that carry their own numbers, since they are only a part of their file."""


def _numbered(text: str) -> str:
    if isinstance(text, Numbered):
        return text
    return "\n".join(f"{number}: {line}" for number, line in enumerate(text.removesuffix("\n").split("\n"), 1))


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**"})

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        """One such operation on a huge number could not be interrupted."""
        sizes = [abs(side) if isinstance(side, int | float) else len(side) for side in (left, right)]
        if sizes[0] * sizes[1] > 10**9 or (operator == "**" and sizes[1] > 100):
            raise OverflowError(f"the result of {operator} is too large")
        return super().call_binop(context, operator, left, right)


@contextmanager
def _time_limit(files: Container[str]) -> Iterator[None]:
    """Stop a template that loops on and on. It may be a stranger's, and Jinja's sandbox does not limit time."""
    deadline, before = time.thread_time() + LONGEST_RENDER, sys.gettrace()

    def watch(frame: FrameType, event: str, argument: object) -> Any:
        if frame.f_code.co_filename not in files:
            return None
        if time.thread_time() > deadline:
            raise TimeoutError(f"the template still ran after {LONGEST_RENDER} s")
        return watch

    sys.settrace(watch)
    try:
        yield
    finally:
        sys.settrace(before)


class Templates:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.loaded: dict[str, Found] = {}
        self.fit: Callable[[str, str], str] = lambda text, name: text
        """Shortens a named part of a brief, when the brief is too long for its model."""
        self.jinja = _Sandbox(
            loader=jinja2.FunctionLoader(self._source),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        self.jinja.filters.update(fence=fence, line=_line, quote=_quote, numbered=_numbered)
        self.jinja.filters["fit"] = jinja2.pass_context(lambda _, text, name: self.fit(text, name))

    def _source(self, name: str) -> tuple[str, str, None] | None:
        found = self.library.find(f"prompts/{name}")
        if not found:
            return None
        self.loaded[found.place] = found
        return found.text, found.place, None

    def render(self, name: str, variables: Mapping[str, object]) -> str:
        try:
            with _time_limit(self.loaded) if self.library.customised else nullcontext():
                return self.jinja.get_template(f"{name}.md").render(variables).strip()
        except SynapseError:
            raise
        except Exception as error:  # a template is a small program, and can fail in any way
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in self.loaded]
            where = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else f"prompts/{name}.md"
            fix = "Mend the template, or put text with braces between {% raw %} and {% endraw %}."
            if isinstance(error, jinja2.TemplateNotFound):
                raise BadInput(
                    f"{where}: there is no prompt {error.name}. Add .synapse/prompts/{error.name}."
                ) from None
            if unknown := re.fullmatch(r"'(\w+)' is undefined", str(error)):
                fix = f"{suggest(unknown[1], variables)} {fix}"
            raise BadInput(
                f"{where}: {str(error).splitlines()[0].rstrip('.') if str(error) else repr(error)}. {fix}"
            ) from None
