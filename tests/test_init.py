import json
import os
import re
import shutil
import sys
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synapse.briefs import library
from synapse.config import load_config, user_folder
from synapse.files import SHIPPED, write_text
from synapse.setup import install as installing
from synapse.setup.agents import AGENTS, choose_agents
from synapse.setup.install import BEGIN, END, PROMPTS, Action, install, outdated
from tests.harnesses import environment, swapped
from tests.mock import Mock
from tests.models.providers import give_keys, isolate
from tests.sampling import examples

EVERY_AGENT = [f"--agent={agent.name}" for agent in AGENTS]


@pytest.fixture(autouse=True)
def home(panel, tmp_path):
    variables = environment(tmp_path, SYNAPSE_CONFIG=str(panel.config))
    with swapped(variables):
        yield Path(variables["HOME"])


@pytest.fixture
def upgrade(tmp_path, monkeypatch):
    """Makes every shipped text a newer one."""

    def newer():
        shutil.copytree(SHIPPED / "prompts", tmp_path / "newer/prompts")
        shutil.copy(SHIPPED / "AGENTS.md", tmp_path / "newer")
        for path in (tmp_path / "newer").rglob("*.*"):
            path.write_text(path.read_text() + "Newer.\n")
        for module in (installing, library):
            monkeypatch.setattr(module, "SHIPPED", tmp_path / "newer")

    return newer


def state(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def actions(project, agents=()):
    return {change.name: change.action for change in install(project, agents)}


def at_terminal(panel, typed, *arguments):
    ours, theirs = pytest.importorskip("pty").openpty()
    process = panel.fork("init", *arguments, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    os.write(ours, typed.encode() + b"\x04")
    shown = b""
    with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):  # Linux reports its end as an error.
        while chunk := terminal.read(4096):
            shown += chunk
    assert process.wait(60) == 0, shown.decode()
    return shown.decode()


def test_it_says_what_it_made_touches_nothing_outside_and_a_second_run_changes_nothing(panel, home):
    before, config = state(panel.project), panel.config.read_text()
    said = panel.cli("init", *EVERY_AGENT).stdout
    after = state(panel.project)
    made = {path.relative_to(panel.project).as_posix() for path in after.keys() - before.keys()}
    assert set(re.findall(r"(?m)^created +(\S+)", said)) == made - {".synapse/installed.json"}
    assert made > {agent.command for agent in AGENTS}
    assert "up to date" in panel.cli("init", *EVERY_AGENT).stdout
    assert state(panel.project) == after
    assert (list(home.iterdir()), panel.config.read_text()) == ([], config)


def test_the_block_is_short_and_leads_to_the_protocol_and_every_prompt_that_it_names(panel):
    install(panel.project, AGENTS)
    block = (panel.project / "AGENTS.md").read_text()
    assert len(block) < 250
    protocol = (panel.project / re.search(r"`(.*?)`", block)[1]).read_text()
    assert protocol == (SHIPPED / "AGENTS.md").read_text()
    named = {name for name in re.findall(r"`([\w/]+\.md)`", protocol) if (SHIPPED / "prompts" / name).exists()} - {
        "plan.md"
    }
    recipes = map(library.Library(None, panel.project).recipe, ("debate", "review"))
    assert set(PROMPTS) == named | {f"{role}.md" for recipe in recipes for role in recipe.roles}
    for name in set(PROMPTS) - {"verification.md", "recheck.md"}:  # Those two have slots for the points.
        assert not re.search(r"\{[{%#]", (panel.project / ".synapse/prompts" / name).read_text())
    assert "protocol.md" in tomllib.loads((panel.project / ".gemini/commands/synapse.toml").read_text())["prompt"]


def test_untouched_files_add_nothing_to_a_brief_and_edited_ones_do(panel):
    def briefs():
        panel.cli("run", "problem.md")
        texts = [path.read_text() for path in sorted((panel.session / "briefs/opinions").iterdir())]
        return texts, "Shaped the prompts" in (panel.session / "consensus.md").read_text()

    panel.configure({"tools": True})
    plain = briefs()
    panel.cli("init")
    assert briefs() == plain
    with (panel.project / ".synapse/criteria.md").open("a") as file:
        file.write("- It must run on a toaster.\n")
    assert all("toaster" in brief and "For example" not in brief for brief in briefs()[0])


@settings(max_examples=examples(40))
@given(
    lines=st.lists(st.sampled_from(["# Rules", "", "  é \t", f"Use `{BEGIN}` to mark it.", "a\x0cb"]), max_size=5),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    mark=st.sampled_from(["", "\ufeff"]),
)
def test_an_existing_agents_file_is_kept_byte_for_byte(tmp_path_factory, lines, ending, mark):
    project = tmp_path_factory.mktemp("project")
    old = (mark + ending.join(lines)).encode()
    (project / "AGENTS.md").write_bytes(old)
    install(project, [])
    new = (project / "AGENTS.md").read_bytes()
    assert new.startswith(old) and BEGIN in new.decode("utf-8-sig").splitlines()
    assert set(re.findall(r"\r\n?|\n", new.decode())) == {ending if len(lines) > 1 else "\n"}
    assert set(actions(project).values()) == {Action.CURRENT}


def test_an_upgrade_renews_what_is_unedited_and_keeps_the_rest(panel, upgrade):
    project = panel.project
    panel.write("AGENTS.md", "\ufeffBefore.\r\n")
    install(project, AGENTS[:1])
    panel.write("AGENTS.md", (project / "AGENTS.md").read_bytes() + b"After.")
    panel.write(".synapse/prompts/explore.md", "Mine.\n")
    general = project / ".synapse/prompts/general.md"
    general.write_bytes(general.read_bytes().replace(b"\n", b"\r\n"))  # As git checks it out on Windows.
    assert outdated(project) == []
    upgrade()
    before = state(project)
    stale = outdated(project)
    assert state(project) == before

    done = actions(project)
    assert done.pop(".synapse/prompts/explore.md") is Action.KEPT
    assert set(done.values()) == {Action.UPDATED} and list(done) == stale and AGENTS[0].command in done
    assert (project / ".synapse/prompts/explore.md").read_text() == "Mine.\n"
    assert general.read_bytes().endswith(b"Newer.\r\n")
    agents = (project / "AGENTS.md").read_bytes().decode()
    assert agents.startswith(f"\ufeffBefore.\r\n\r\n{BEGIN}\r\n") and agents.endswith(f"Newer.\r\n{END}\r\nAfter.")


@pytest.mark.parametrize("manifest", [None, "<<<<<<< HEAD", "[1]"])
def test_an_edited_block_and_a_persons_own_files_stay(panel, upgrade, manifest):
    mine = [panel.write(name, "Mine.") for name in (".claude/commands/synapse.md", ".synapse/Criteria.md")]
    install(panel.project, AGENTS)
    mine.append(panel.write("AGENTS.md", f"{BEGIN}\nMine.\n{END}\n"))
    if manifest:
        panel.write(".synapse/installed.json", manifest)
    before = [path.read_bytes() for path in mine]
    upgrade()
    done = actions(panel.project, AGENTS)
    assert {done[name] for name in ("AGENTS.md", ".claude/commands/synapse.md", ".synapse/criteria.md")} == {
        Action.KEPT
    }
    assert [path.read_bytes() for path in mine] == before
    assert "criteria.md" not in names(panel.project / ".synapse")


@pytest.mark.parametrize("text", [f"{BEGIN}\nMine.\n".encode(), "Mine.".encode("utf-16"), "Café".encode("latin-1")])
def test_an_agents_file_that_cannot_take_the_block_is_left_and_the_rest_is_done(panel, text):
    path = panel.write("AGENTS.md", text)
    assert re.search(r"failed +AGENTS.md .*(Mend that|Save it as UTF-8)", panel.cli("init", code=1).stdout)
    assert path.read_bytes() == text and (panel.project / ".synapse/protocol.md").exists()


@pytest.mark.parametrize(
    ("link", "target", "code"),
    [
        ("AGENTS.md", "../outside/notes.md", 1),
        ("AGENTS.md", "../outside/absent.md", 1),
        ("AGENTS.md", "auth.py", 1),
        ("AGENTS.md", "AGENTS.md", 1),
        (".claude", "../outside", 1),
        (".synapse", "../outside", 2),
    ],
)
def test_nothing_is_written_through_a_link_that_leads_astray(panel, tmp_path, link, target, code):
    write_text(tmp_path / "outside/notes.md", "Mine.")
    (panel.project / link).symlink_to(target)
    before = state(tmp_path / "outside"), (panel.project / "auth.py").read_text()
    done = panel.cli("init", "--agent=claude", code=code)
    assert link in done.stdout + done.stderr
    assert (state(tmp_path / "outside"), (panel.project / "auth.py").read_text()) == before


def test_an_agents_file_that_links_to_claude_md_stays_a_link(panel):
    claude = panel.write("CLAUDE.md", "Mine.\n")
    (panel.project / "AGENTS.md").symlink_to("CLAUDE.md")
    install(panel.project, [])
    assert (panel.project / "AGENTS.md").is_symlink() and claude.read_text().startswith(f"Mine.\n\n{BEGIN}")


def test_a_new_agents_file_does_not_hide_claude_md(panel):
    panel.write("CLAUDE.md", "Mine.\n")
    install(panel.project, [])
    assert "`CLAUDE.md`" in (panel.project / "AGENTS.md").read_text().partition(BEGIN)[0]


def test_the_users_own_prompt_is_not_hidden_by_the_shipped_one(panel):
    for text in ("My way.\n", "My new way.\n"):
        write_text(user_folder() / "prompts/explore.md", text)
        assert str(user_folder()) in panel.cli("init").stdout
        assert (panel.project / ".synapse/prompts/explore.md").read_text() == text


def test_in_synapses_own_checkout_nothing_is_changed_or_hidden(panel):
    shutil.copytree(SHIPPED / "prompts", panel.project / "prompts")
    shutil.copy(SHIPPED / "AGENTS.md", panel.project)
    before = state(panel.project)
    install(panel.project, AGENTS)
    assert before.items() <= state(panel.project).items()
    assert names(panel.project / ".synapse") == ["criteria.md", "decisions.md", "installed.json"]
    assert all("`AGENTS.md`" in (panel.project / agent.command).read_text() for agent in AGENTS)


def test_agents_are_those_named_or_else_those_on_the_machine(panel, home, tmp_path):
    def set_up(*arguments):
        panel.cli("init", *arguments)
        return [agent.name for agent in AGENTS if (panel.project / agent.command).exists()]

    assert set_up() == []
    (tmp_path / "bin/codex").symlink_to(sys.executable)
    write_text(home / ".claude.json", "{}")
    assert set_up("--agent", "Gemini") == ["gemini"]
    assert set_up() == ["claude", "codex", "gemini"]


def test_bad_input_is_refused_before_anything_is_written(panel, home):
    before = state(panel.project)
    assert 'Did you mean "claude"?' in panel.cli("init", "--agent=claud", code=2).stderr
    assert "no agent" in panel.cli("init", "--mcp", code=2).stderr
    assert "home or root" in panel.cli("init", cwd=home, code=2).stderr
    assert (state(panel.project), state(home)) == (before, {})


def test_at_a_terminal_the_models_found_are_offered_once_and_saved(panel, monkeypatch):
    panel.config.write_text("# Mine.\ntimeout: 30\n")
    with Mock() as mock:
        isolate(monkeypatch, mock)
        give_keys(monkeypatch, "openai")
        at_terminal(panel, "\n")
        assert not load_config().models  # A key that merely lies there is never the default.
        shown = at_terminal(panel, "99\nclaud\n1, ollama:b\na\n")
        assert re.search(r"1\. +openai", shown) and "no number 99" in shown and 'Did you mean "claude"' in shown
        assert list(load_config().models) == ["openai:a", "ollama:b"]
        assert panel.config.read_text().startswith("# Mine.\ntimeout: 30\n")
        assert "Your models are openai:a, ollama:b" in at_terminal(panel, "")
    assert not mock.requests


def test_at_a_terminal_the_server_is_registered_only_on_a_yes(panel, home, tmp_path):
    (tmp_path / "bin/gemini").symlink_to(sys.executable)
    at_terminal(panel, "\n")
    assert "MCP" not in at_terminal(panel, "", "--no-mcp")
    assert not (home / ".gemini").exists()
    at_terminal(panel, "y\n")
    server = json.loads((home / ".gemini/settings.json").read_text())["mcpServers"]["synapse"]
    assert server["args"][-3:] == ["mcp", "--config", str(panel.config)]


@pytest.mark.parametrize(
    ("text", "code", "said"),
    [
        ('{\n// Mine.\n"ui": {}}', 1, '"synapse": {"command"'),
        ('{"mcpServers": []}', 1, "left alone"),
        ('{\n// Mine.\n"mcpServers": {"synapse": {"command": "mine"}}}', 0, "already has"),
    ],
)
def test_settings_that_would_lose_something_are_left_alone(panel, home, text, code, said):
    write_text(home / ".gemini/settings.json", text)
    assert said in panel.cli("init", "--mcp", code=code).stdout
    assert (home / ".gemini/settings.json").read_text() == text


def test_an_agent_that_cannot_be_registered_with_stops_no_other(panel):
    said = panel.cli("init", "--mcp", "--agent=claude", "--agent=gemini", code=1).stdout
    assert "claude is not on PATH" in said and "Added the MCP server to gemini" in said


@pytest.mark.parametrize("name", ["codex", "copilot", "gemini"])
def test_variables_are_registered_by_name_and_never_by_value(panel, monkeypatch, name):
    panel.config.write_text("harnesses: {office: {base_url: 'http://127.0.0.1:9/v1', api_key_env: OFFICE_PASS}}\n")
    secrets = {"OFFICE_PASS": "hunter2", "DEEPSEEK_API_KEY": "hunter2", "HTTPS_PROXY": "http://me:hunter2@127.0.0.1:9"}
    for variable, value in secrets.items():
        monkeypatch.setenv(variable, value)
    said = panel.cli("init", "--mcp", f"--agent={name}").stdout
    text = choose_agents([name])[0].settings_files[0].read_text()
    assert all(variable in text for variable in [*secrets, "OPENAI_BASE_URL"]) and "hunter2" not in text + said


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize(
    "entry",
    [
        '[mcp_servers.synapse]\ncommand = "/old/python"\nargs = ["-P", "-m", "synapse", "mcp"]\n',
        '[mcp_servers.synapse]\r\ncommand = "synapse"\r\nargs = ["mcp"]\r\nenv_vars = ["A"]\r\nenv.B = "1"\r\n',
        '[mcp_servers]\nsynapse = {command = "/bin/synapse", args = ["mcp"], env = {B = "1"}}\n',
    ],
)
def test_an_earlier_entry_gains_the_variables_and_loses_nothing(panel, home, entry, mark):
    path, text = home / ".codex/config.toml", f'# Mine.\nmodel = "a"\n{entry}[tui]\ntheme = "b"\n'
    write_text(path, mark + text)
    panel.cli("init", "--mcp")
    before, after = tomllib.loads(text), tomllib.loads(path.read_text())
    old, new = before.pop("mcp_servers")["synapse"], after.pop("mcp_servers")["synapse"]
    assert (after, new["command"], new["args"]) == (before, old["command"], old["args"])
    assert set(new["env_vars"]) > {"XDG_CONFIG_HOME", *old.get("env_vars", ())}
    assert new["env"].items() > old.get("env", {}).items() and "# Mine." in path.read_text()
    assert "already has" in panel.cli("init", "--mcp").stdout


def test_another_program_with_our_name_is_handed_no_keys(panel, home):
    path, text = home / ".codex/config.toml", '[mcp_servers.synapse]\ncommand = "matrix"\nargs = ["mcp"]\n'
    write_text(path, text)
    panel.cli("init", "--mcp")
    assert path.read_text() == text
