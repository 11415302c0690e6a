"""The options as the page's fields, the models that it offers, and messages in the page's own terms."""

import asyncio
import re
from dataclasses import dataclass

from synapse.catalog import health, listing
from synapse.config import Config
from synapse.options import CONFIG, REMOTE, Declared, declared

_LABELS = {"dir": "Project folder", "general": "Read no project", "files": "Attach", "base": "Diff against"}
_FLAGS = {option.about.flag.split("/")[0].partition(" ")[0]: option for option in declared()}
_FLAG = re.compile(r"(?P<verb>[Pp]ass )?(?<![\w-])(?P<flag>--[a-z-]+)")
_DONE_BY_A_BUTTON = re.compile(r"(?m)(?:^|(?<=\. ))[^.\n]{0,80}: synapse (?:resume|rerun|recheck)\b.*")
_TAKES_TRUST = re.compile(r"If you trust it|Only --dir|To allow that")


@dataclass(frozen=True)
class FormField:
    name: str
    label: str
    help: str
    kind: str
    """How the script reads it: text, list, pairs, int, float or bool."""
    choices: dict[str, str]
    """The label of each value, if it has only a few."""


def _field(option: Declared) -> FormField:
    kind = option.scalar.__name__ if option.scalar in (int, float, bool) else "text"
    kind = "list" if option.several else "pairs" if option.default == {} else kind
    choices = {"true": "yes", "false": "no"} if kind == "bool" else {word: word for word in option.choices}
    help = option.about.help.partition(";")[0].removesuffix(".")  # What follows is for the command line.
    return FormField(option.name, _LABELS.get(option.name, option.name.capitalize()), help, kind, choices)


FIELDS = {option.name: _field(option) for option in declared(REMOTE)}


def reworded(message: str) -> str:
    """A message that was written for the command line, naming the page's fields in place of flags."""

    def name(found: re.Match[str]) -> str:
        if not (option := _FLAGS.get(found["flag"])):
            return found[0]
        verb = "" if not found["verb"] else "use " if found["verb"].islower() else "Use "
        if option.name == "models":
            return f"{verb}the model"
        if option.name in FIELDS and not _TAKES_TRUST.search(message):
            return f"{verb}“{FIELDS[option.name].label}”"
        if CONFIG in option.about.sources:
            return f"{verb}“{option.name}” in your config"
        return f"{verb}the command line's {found['flag']}"

    return _FLAG.sub(name, _DONE_BY_A_BUTTON.sub("", message)).strip()


async def working_models(config: Config) -> list[str]:
    """The models of the harnesses that show no fault, the user's own first. No model is called."""
    checks, catalog = await asyncio.gather(health.examine(config), listing.refresh(config))
    working = {check.name: check for check in checks if not check.cause}
    whole = [name for name, check in working.items() if not check.needs_model]
    names = [*config.favourites, *config.models, *whole, *(offer.name for offer in catalog.models)]
    return [name for name in dict.fromkeys(names) if name.partition(":")[0] in working]
