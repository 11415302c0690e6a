import shutil

import pytest
from textual.events import Key

from synapse.config import load_config
from tests.tui.driver import in_loop, opened


@in_loop
async def test_sessions_are_marked_and_searchable_and_a_damaged_one_hides_no_other(panel):
    panel.cli("run", "Why are phones rejected?")
    first = panel.session
    (shutil.copytree(first, first.with_name("broken")) / "session.json").write_text("{")
    panel.cli("run", "Is the cache stale?")
    panel.cli("decide", "--pick", "1=1")
    async with opened() as user:
        await user.press("s", see="3 of 3")
        await user.see("undecided", "done", "damaged")
        await user.press("u", see="Open sessions: 2 of 3")
        assert "cache" not in user.text
        await user.press("slash", *"DAMAGED", "enter", see="1 of 3")
        await user.press("enter", see="damaged")
        await user.press("escape", see="2 of 3")
        await user.press("slash", *"why phones", "enter", "enter", see="Conflict 1 of 1")


@in_loop
async def test_settings_are_checked_and_saved_and_the_rest_of_the_config_stays(panel):
    rest = "# my own notes\nharnesses:\n  llm: {command: [llm]}  # kept\n"
    panel.config.write_text(rest + "persona: a student\n")
    async with opened() as user:
        await user.press("comma", see="a student")
        await user.press("enter", *"lln", "enter", see="unknown model")
        await user.press("backspace", *"m, file", "enter", see="llm, file")
        await user.press("down", "down", "enter", "home", "enter", see="ask")
        await user.press("down", "enter", *"11", "enter", see="from 0 to 10")
        await user.press("ctrl+u", "0", "enter", "down", "down", "d")
        await user.until(lambda: "a student" not in user.text)
    config = load_config()
    assert (config.models, config.recipe, config.rounds, config.persona) == (["llm", "file"], "ask", 0, None)
    assert panel.config.read_text().startswith(rest)


@in_loop
async def test_a_broken_config_is_named_on_each_screen_and_never_overwritten(panel):
    panel.config.write_text("modles: [a]\n")
    async with opened((200, 50)) as user:
        for key in ("comma", "n", "m"):
            await user.press(key, see='"modles"')
            await user.press("enter", "d", "escape", see="Latest sessions")
    assert panel.config.read_text() == "modles: [a]\n"


@pytest.mark.parametrize(
    ("keys", "listed"),
    [([], "Past sessions"), (["n", "tab"], "Add a seat"), (["s"], "Reload"), (["m"], "tiny"), (["comma"], "default")],
)
@in_loop
async def test_each_screen_lists_its_keys(panel, keys, listed):
    async with opened() as user:
        await user.press(*keys, see="? Keys")
        await user.press("question_mark", see="This list")
        assert listed in user.text
        await user.press("escape")
        assert "This list" not in user.text


@pytest.mark.parametrize("opening", [["n"], ["m", "slash"], ["s", "slash"]])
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
