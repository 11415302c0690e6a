"""How each tool is pointed at the mock, in a folder of its own that holds its HOME, TMPDIR and working directory."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.environments import program
from benchmarks.measure import run
from tests.harnesses import environment

PROBLEM = "Some phones get 401 right after logging in. What should we change before Friday's release?\n"

# quorate has no setting for its address or for the number of its seats.
_QUORATE = """import sys, quorate.config as config
config.OPENROUTER_URL = {url!r}
config.resolved_council = lambda: [config.ModelEntry(name, "mock/" + name) for name in {models!r}]
from quorate.cli import app
sys.exit(app())"""
# On a first run, llm-consortium's seats race to create the tables of its log, and replies go unsaved.
_CONSORTIUM_LOG = """from llm.migrations import migrate
from llm_consortium.db import DatabaseConnection
migrate(DatabaseConnection.get_connection())"""


@dataclass(frozen=True)
class Setting:
    folder: Path
    url: str
    seats: int = 3
    council: bool = False
    """Synapse runs `council` in place of its default debate."""
    deep: bool = False
    timeout: int | None = None
    problem: str = PROBLEM

    @property
    def models(self) -> list[str]:
        return list("abcdef"[: self.seats])

    @property
    def flags(self) -> list[str]:
        return ["--deep"] * self.deep + (["--timeout", str(self.timeout)] if self.timeout else [])

    def prepare(self, **variables: str) -> tuple[Path, dict[str, str]]:
        """The working directory, with the problem in it, and a whole environment whose proxy is the mock."""
        cwd = self.folder / "project"
        cwd.mkdir(parents=True)
        (cwd / "problem.md").write_text(self.problem)
        clean = environment(self.folder)
        kept = {name: clean[name] for name in ("HOME", "PATH", "TMPDIR", "LANG", "TERM", "no_proxy")}
        return cwd, {**kept, "http_proxy": self.url, "https_proxy": self.url, **variables}


@dataclass(frozen=True)
class Launch:
    command: Sequence[str | Path]
    cwd: Path
    env: dict[str, str]
    calls: int
    """How many a run makes when nothing goes wrong."""
    stdin: Path | None = None

    def run(self) -> str:
        return run(self.command, self.cwd, self.env, self.stdin.read_text() if self.stdin else "")


def synapse(setting: Setting, entry: Mapping[str, object] | None = None) -> Launch:
    config = setting.folder / "config.yaml"
    cwd, env = setting.prepare(SYNAPSE_CONFIG=str(config))
    harnesses = {"mock": entry or {"base_url": f"{setting.url}/v1"}}
    config.write_text(json.dumps({"models": [f"mock:{name}" for name in setting.models], "harnesses": harnesses}))
    verb, calls = ("council", _council_calls(setting)) if setting.council else ("run", setting.seats + 1)
    return Launch([program("synapse", "synapse"), verb, "problem.md", *setting.flags], cwd, env, calls)


def quorate(setting: Setting) -> Launch:
    judges = {"CONSILIUM_MODEL_JUDGE": "mock/judge", "CONSILIUM_MODEL_CRITIQUE": "mock/critic"}
    cwd, env = setting.prepare(OPENROUTER_API_KEY="dummy", **judges)
    launcher = _QUORATE.format(url=f"{setting.url}/v1/chat/completions", models=setting.models)
    arguments = ["council", "--prompt-file", "problem.md", *setting.flags]
    return Launch([program("quorate", "python"), "-c", launcher, *arguments], cwd, env, _council_calls(setting))


def the_llm_council(setting: Setting) -> Launch:
    cwd, env = setting.prepare(
        OPENROUTER_API_KEY="dummy",
        OPENROUTER_BASE_URL=f"{setting.url}/v1",
        LLM_COUNCIL_LOCK_DIR=str(setting.folder / "locks"),
    )
    models = ",".join(f"mock/{name}" for name in setting.models)
    flags = ["--input", "problem.md", "--providers", "openrouter", "--models", models, "--json", *setting.flags]
    return Launch([program("the-llm-council", "council"), "run", "planner", *flags], cwd, env, setting.seats + 2)


def llm_consortium(setting: Setting) -> Launch:
    """It has no timeout to set."""
    cwd, env = setting.prepare()
    own = Path(env["HOME"], ".config", "io.datasette.llm")
    own.mkdir(parents=True)
    env["LLM_USER_PATH"] = str(own)
    models = [
        {"model_id": name, "model_name": name, "api_base": f"{setting.url}/v1"} for name in [*setting.models, "judge"]
    ]
    (own / "extra-openai-models.yaml").write_text(json.dumps(models))
    llm = program("llm-consortium", "llm")
    seats = [word for name in setting.models for word in ("-m", name)]
    run([llm, "consortium", "save", "panel", *seats, "--arbiter", "judge"], cwd, env)
    run([program("llm-consortium", "python"), "-c", _CONSORTIUM_LOG], cwd, env)
    return Launch([llm, "-m", "panel"], cwd, env, setting.seats + 1, cwd / "problem.md")


def _council_calls(setting: Setting) -> int:
    """Opinions, one round or two, a judge and a critic."""
    return setting.seats * (2 + setting.deep) + 2


TOOLS = {"synapse": synapse, "quorate": quorate, "the-llm-council": the_llm_council, "llm-consortium": llm_consortium}
