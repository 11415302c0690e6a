"""Renders prompts in Jinja's sandbox. A broken one is reported with its file, its line and the fix."""

import re
import traceback
from collections.abc import Callable, Mapping

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from synapse.briefs.library import Found, Library
from synapse.consensus.markdown import fence, one_line, printable
from synapse.errors import BadInput, SynapseError, suggest

_ID = re.compile(r"\[([A-Z]{1,2}\d+)\]")


def _line(text: str) -> str:
    """A seat's text on one line, where it cannot pose as a claim."""
    return _ID.sub(r"(\1)", one_line(text))


def _quote(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in _ID.sub(r"(\1)", printable(text)).splitlines())


def _numbered(text: str) -> str:
    return "\n".join(f"{number}: {line}" for number, line in enumerate(text.removesuffix("\n").split("\n"), 1))


class Templates:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.loaded: dict[str, Found] = {}
        self.fit: Callable[[str, str], str] = lambda text, name: text
        """Shortens a named part of a brief, when the brief is too long for its model."""
        self.jinja = ImmutableSandboxedEnvironment(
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
