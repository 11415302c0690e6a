"""Finds prompts and recipes: in the project's `.synapse/`, then the user's config directory, then the shipped ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from synapse import schema
from synapse.config import user_folder
from synapse.errors import BadInput, suggest
from synapse.files import SHIPPED, decode, read_text
from synapse.project import revisions
from synapse.session.places import lineage, reachable
from synapse.session.recipe import Recipe


@dataclass(frozen=True)
class Found:
    text: str
    place: str
    """Where it is, as a person would name it."""
    origin: str


class Folder:
    """One folder that may hold `prompts/` and `recipes/`. With a `project` it is that project's `.synapse/`."""

    def __init__(
        self, folder: Path, origin: str, project: Path | None = None, base: str | None = None, above: int = 0
    ) -> None:
        self.path, self.origin, self.project, self.base = folder, origin, project, base
        self.label = "../" * above + ".synapse" if project else str(folder)

    @cached_property
    def files(self) -> dict[str, str]:
        """Each file's real name, by the name it is asked for: letter case and `.yml` make no difference."""
        if self.project and self.base:
            names = [name.removeprefix(".synapse/") for name in revisions.files_at(self.project, self.base, ".synapse")]
        else:
            patterns = ("*.*", "prompts/**/*.*", "recipes/*.*")
            names = [path.relative_to(self.path).as_posix() for one in patterns for path in self.path.glob(one)]
        return {name.lower().replace(".yml", ".yaml"): name for name in sorted(names)}

    def read(self, name: str) -> Found | None:
        if not (real := self.files.get(name.lower())):
            return None
        path, place = self.path / real, f"{self.label}/{real}"
        if self.project and self.base:
            text = decode(revisions.read_at(self.project, self.base, f".synapse/{real}"), place)
            return Found(text, f"{place} at {self.base[:12]}", self.origin)
        if self.project and path.resolve() != path and not reachable(path, self.project, self.project):
            raise BadInput(f"{place} is a link to a file that is private or outside the project. Make it a real file.")
        return Found(read_text(path), place, self.origin)


def _first(folders: Sequence[Folder], name: str) -> Found | None:
    return next((found for place in folders if (found := place.read(name))), None)


class Library:
    def __init__(self, project: Path | None, here: Path, base: str | None = None) -> None:
        """With a `base`, the project's files are read as they were then: a change cannot rewrite its own review."""
        own = lineage(project or here)
        roots = {root: above for line in (own, [] if base else lineage(here)) for above, root in enumerate(line)}
        self.folders = [Folder(root / ".synapse", "project", root, base, above) for root, above in roots.items()]
        self._own = self.folders[: len(own)]
        self.folders += [Folder(user_folder(), "user"), Folder(SHIPPED, "shipped")]
        self.used: dict[str, None] = {}
        """The project's files that have gone into a prompt."""

    def find(self, name: str, folders: Sequence[Folder] = ()) -> Found | None:
        found = _first(folders or self.folders, name)
        if found and found.origin == "project":
            shipped = self.folders[-1].read(name)
            if not shipped or shipped.text != found.text:
                self.used[found.place] = None
        return found

    def note(self, name: str) -> Found | None:
        """The nearest `criteria.md` or `decisions.md` of the project itself."""
        return _first(self._own, name)

    def names(self, folder: str) -> list[str]:
        suffix = ".yaml" if folder == "recipes" else ".md"
        paths = {Path(name) for place in self.folders for name in place.files}
        return sorted(path.stem for path in paths if path.parent.as_posix() == folder and path.suffix == suffix)

    @property
    def sources(self) -> list[str]:
        return [f"Shaped the prompts: {place}" for place in self.used]

    @property
    def customised(self) -> bool:
        return any(name.startswith("prompts/") for place in self.folders[:-1] for name in place.files)

    def recipe(self, name: str) -> Recipe:
        found = self.find(f"recipes/{name}.yaml")
        if not found:
            fix = f"{suggest(name, self.names('recipes'))} Or add .synapse/recipes/{name}.yaml."
            raise BadInput(f'unknown recipe "{name}". {fix}')
        recipe = schema.load(found.text, Recipe, found.place)
        for prompt in [*recipe.roles, *filter(None, [recipe.task])]:
            if not any(f"prompts/{prompt.lower()}.md" in place.files for place in self.folders):
                line = found.text.count("\n", 0, max(0, found.text.rfind(prompt))) + 1
                raise BadInput(
                    f'{found.place}, line {line}, names "{prompt}", which has no prompt. '
                    f"{suggest(prompt, self.names('prompts'))} Or add .synapse/prompts/{prompt}.md."
                )
        return recipe


@dataclass(frozen=True)
class RecipeInfo:
    name: str
    origin: str
    recipe: Recipe | None
    error: str | None = None

    @property
    def description(self) -> str:
        return self.recipe.description if self.recipe else f"Broken: {self.error}"


def recipes(cwd: Path | None = None) -> list[RecipeInfo]:
    """Every recipe on offer here. A broken one is listed with its error, and hides no other."""
    library = Library(None, (cwd or Path.cwd()).resolve())
    listed = []
    for name in library.names("recipes"):
        origin = next(place.origin for place in library.folders if f"recipes/{name}.yaml" in place.files)
        try:
            listed.append(RecipeInfo(name, origin, library.recipe(name)))
        except BadInput as error:
            listed.append(RecipeInfo(name, origin, None, str(error)))
    return listed
