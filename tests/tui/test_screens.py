import shutil

import pytest
from textual.events import Key

import synapse
from synapse.config import load_config
from synapse.options import CONFIG, names
from tests.tui.driver import debate, in_loop, opened


@in_loop
async def test_sessions_are_marked_and_searchable_and_a_damaged_one_hides_no_other(panel):
    await debate("Why are phones rejected?\n\nIt began in Lisbon.")
    first = panel.session
    (shutil.copytree(first, first.with_name("broken")) / "session.json").write_text("{")
    await debate("Is the cache stale?")
    synapse.decide(synapse.find_session(), {1: "Ask the zookeeper"})
    async with opened() as user:
        await user.see("undecided", "done", "damaged")
        await user.press("u", see="Open sessions: 2 of 3")
        assert "cache" not in user.text
        await user.press("u", "s")
        await user.enter("DAMAGED", see="1 of 3")
        await user.press("escape", "slash", see="3 of 3")
        await user.enter("ZOOKEEPER", see="1 of 3")
        assert "cache" in user.text
        await user.press("escape", "slash", see="3 of 3")
        await user.enter("lisbon leeway", see="2 of 3")


@in_loop
async def test_settings_are_checked_and_saved_and_the_rest_of_the_config_stays(panel):
    rest = "# my own notes\nharnesses:\n  llm: {command: [llm]}  # kept\n"
    panel.config.write_text(rest + "persona: a student\n")
    async with opened() as user:
        await user.press("comma", see="a student")
        await user.see(*names(CONFIG))
        await user.change("models")
        await user.enter("lln", see="unknown model")
        await user.enter("llm, file", see="llm, file")
        await user.change("rounds")
        await user.enter("11", see="0 to 10")
        await user.enter("0")
        await user.change("budget")
        await user.enter("$1.50", see="1.5")
        for name in ("recipe", "effort", "verify"):
            await user.change(name, see="(default)")
            await user.press("home", "enter")
        await user.change("persona")
        await user.press("escape", "d")
        await user.until(lambda: "a student" not in user.text)
    config = load_config()
    assert (config.models, config.recipe, config.rounds, config.persona) == (["llm", "file"], "ask", 0, None)
    assert (config.budget, config.effort, config.verify) == (1.5, "low", True)
    assert panel.config.read_text().startswith(rest)


@in_loop
async def test_a_broken_config_is_named_on_each_screen_and_never_overwritten(panel):
    panel.config.write_text("modles: [a]\n")
    async with opened((160, 24)) as user:
        for key in ("comma", "n", "m"):
            await user.press(key, see='"modles"')
            await user.press("enter", "d", "escape", see="Latest sessions")
    assert panel.config.read_text() == "modles: [a]\n"


@in_loop
async def test_each_screen_lists_its_keys(panel):
    async with opened() as user:
        for keys, listed in [([], "Hide or show"), (["n", "tab"], "Add a seat"), (["m"], "tiny")]:
            await user.press(*keys, see="? Keys")
            await user.press("question_mark", see="This list")
            assert listed in user.text
            await user.press("escape", "escape", see="Latest sessions")


@pytest.mark.parametrize("opening", [["n"], ["m", "slash"], ["s"]])
@in_loop
async def test_text_typed_ahead_of_the_screen_is_text_and_not_commands(panel, opening):
    async with opened() as user:
        for key in opening:
            user.app.post_message(Key(key, key.replace("slash", "/")))
        for letter in "Pquestion":
            user.app.post_message(Key(letter, letter))
        await user.see("Pquestion")
    assert not panel.calls()


def test_without_a_terminal_the_bare_command_prints_the_help(panel):
    assert "Usage:" in panel.cli().stdout
