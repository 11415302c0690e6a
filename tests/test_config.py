import pytest

from synapse import schema
from synapse.config import load_config, save_config
from synapse.errors import BadInput
from synapse.options import Options
from synapse.session.recipe import Recipe

CLEAN = 'models: [claude, x]\nfallback: openrouter\nharnesses:\n  x: {command: [sleep, "5"], tools: true}\n'


@pytest.fixture
def file(tmp_path):
    return tmp_path / "config.yaml"


def loaded(file, text):
    file.write_bytes(text.encode())
    return load_config(file)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        f"# Mine\n\n---\n{CLEAN}lead:\n",
        CLEAN.replace(" ", "\xa0"),
        CLEAN.replace("models", "Models").replace("openrouter", "OpenRouter"),
        CLEAN.replace('"5"', "5").replace("true", "yes"),
    ],
)
def test_a_config_as_people_type_it(file, text):
    assert loaded(file, text) == loaded(file, CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lead: a\nmodles: [a]", 'line 2: unknown key "modles". Did you mean "models"?'),
        ("harnesses:\n  x:\n    comand: [a]", 'line 3: unknown key "comand"'),
        ("harnesses:\n  x: {command: a b}", "Expected list"),
        ("harnesses:\n  x: {tools: true}", "either command"),
        ("timeout: soon", "line 1: timeout"),
        ("fallback: openruter", 'Did you mean "openrouter"?'),
        ("lead:claude", "a space after the colon"),
        ("lead: !!python/object/apply:os.system [id]", "line 1"),
    ],
)
def test_a_bad_config_names_its_line_and_fix(file, text, message):
    with pytest.raises(BadInput) as error:
        loaded(file, text)
    assert message in str(error.value)


def test_yes_and_no_can_be_choices():
    assert schema.load("roles: [a]\nchoices: [yes, no]\nverdict: None", Recipe, "r").choices == ["yes", "no"]


def test_saving_keeps_comments_other_keys_and_links(file, tmp_path):
    before = loaded(file, f"# Mine\n{CLEAN}")
    (link := tmp_path / "link.yaml").symlink_to(file)
    save_config({"lead": "x", "fallback": None}, link)
    after = load_config(file)
    assert (after.lead, after.fallback, after.harnesses) == ("x", None, before.harnesses)
    assert file.read_text().startswith("# Mine") and link.is_symlink()


def test_a_fault_inside_a_harness_names_its_own_key_and_line(tmp_path):
    (path := tmp_path / "config.yaml").write_text("harnesses:\n  mine:\n    command: python3 seat.py\n")
    with pytest.raises(BadInput, match=r"line 3: command: .*Write it as a list"):
        load_config(path)


@pytest.mark.parametrize(
    "entries", ["  a:\n    command: [ok]\n  b:\n    command: no list\n", "  b: {command: no list}\n"]
)
def test_a_fault_is_never_put_on_the_line_of_a_sound_key(tmp_path, entries):
    (path := tmp_path / "config.yaml").write_text(f"lead: a\nharnesses:\n{entries}")
    with pytest.raises(BadInput, match="line 2: command: "):
        load_config(path)


def test_one_model_or_file_need_not_be_in_a_list():
    options = Options(models="claude", files="a.md", fail_on="block")
    assert (options.models, options.files, options.fail_on) == (["claude"], ["a.md"], ["block"])
