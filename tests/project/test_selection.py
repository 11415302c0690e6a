import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from synapse.briefs.passages import Passages
from synapse.models.base import Reading
from synapse.project.document import Document
from synapse.project.ranking import rank
from synapse.project.selection import select
from synapse.project.snapshot import Snapshot
from synapse.session.material import Material
from tests.project.trees import write

FILLER = {f"lib/part{number}/index.js": "// the user fails to log in\nexport const value = 1\n" for number in range(20)}


def snapshot(root, files):
    return Snapshot(write(root, files), tuple(sorted(files)), "")


def chosen(root, files, problem, *attached, budget=10_000):
    taken = snapshot(root, files)
    return select(taken, rank(taken, problem, attached), budget).files


def long_file(**special):
    """3,000 lines, of which `at_700="text"` sets one."""
    return "".join(f"{special.get(f'at_{number}', f'step({number})')}\n" for number in range(1, 3001))


def diff(name, *lines):
    hunks = "".join(f"@@ -{line} +{line} @@\n-old\n+the user fails to log in\n" for line in lines)
    return f"diff --git a/{name} b/{name}\n--- a/{name}\n+++ b/{name}\n{hunks}"


@pytest.mark.parametrize(
    ("problem", "name", "text"),
    [
        ("The user fails to log in, see z/auth.py:31.", "z/auth.py", ""),
        ('The user fails to log in: File "C:\\srv\\z\\Auth.py"', "z/auth.py", ""),
        ("What is wrong in part7/index.js?", "lib/part7/index.js", ""),
        ("The user fails: invoices are wrong", "z/invoice.go", "package z"),
        ("The user fails in verifyToken", "z/x.py", "def verify_token(): pass"),
        ("The user has a skewed clock", "z/x.java", "int maxClockSkew;"),
        ("The user has a skewed clock", "z/x.c", "#define CLOCK_SKEW 0"),
        ("Не работает проверка подписи", "z/x.py", "# Проверку ПОДПИСЕЙ делаем тут"),
        ("为什么令牌验证失败", "z/x.py", "# 这里验证令牌"),
        ("为什么z/auth.py出错 the user fails to log in", "z/auth.py", ""),
        ("See 文档/说明.py, the user fails to log in", "文档/说明.py", ""),
        ("टोकन सत्यापन विफल", "z/x.py", "# सत्यापन"),
        ("Le cafe\u0301 est froid", "z/x.py", "# Café"),
    ],
)
def test_the_file_that_the_problem_is_about_comes_first(tmp_path, problem, name, text):
    assert next(iter(chosen(tmp_path, FILLER | {name: text}, problem))) == name


def test_a_passage_deep_in_a_long_file_is_found_with_its_true_number(tmp_path):
    files = FILLER | {"z.rs": long_file(at_2700="fn clock_skew() {}")}
    assert chosen(tmp_path, files, "The clock is skewed", budget=1500)["z.rs"][2700] == "fn clock_skew() {}"


@pytest.mark.parametrize(
    "place",
    [
        "z/auth.py:2700",
        "z/auth.py:2700:14",
        'File "/srv/app/auth.py", line 2700, in verify',
        'File "/venv/lib/python3.12/site-packages/z/auth.py", line 2700',
        "https://example.com/blob/main/z/auth.py#L2700",
        "at z.Auth.verify(auth.py:2700)",
        "z\\auth.py(2700,3): error",
        "in z/auth.py on line 2700",
    ],
)
def test_a_line_that_the_problem_gives_comes_first(tmp_path, place):
    shown = chosen(tmp_path, FILLER | {"z/auth.py": long_file()}, f"The user fails to log in\n{place}", budget=300)
    assert list(shown) == ["z/auth.py"]
    assert shown["z/auth.py"][2700] == "step(2700)"


def test_a_frame_in_another_library_does_not_name_its_namesake(tmp_path):
    problem = 'The user fails to log in\nFile "/usr/lib/python3.12/json/decoder.py", line 2700'
    assert rank(snapshot(tmp_path, {"z/decoder.py": long_file()}), problem).places == []


def test_a_named_file_goes_in_whole_or_leaves_room_for_others(tmp_path):
    files = FILLER | {"long.py": long_file(), "clock.py": "def clock_skew(): pass"}
    assert len(chosen(tmp_path, files, "Review long.py", budget=120_000)["long.py"]) == 3000
    assert list(chosen(tmp_path, files, "The clock is skewed, see long.py", budget=4000)) == ["long.py", "clock.py"]


@pytest.mark.parametrize(
    ("name", "subject"),
    [
        ("CHANGELOG.md", "changelog"),
        ("app/locale/de.po", "translation"),
        (".github/ISSUE_TEMPLATE/bug.md", "template"),
        ("vendor/jwt/jwt.go", "vendored code"),
        ("tests/check.py", "test"),
        ("app/check_test.go", "tests"),
        ("app/CheckTest.java", "tests"),
        ("docs/guide.rst", "documentation"),
    ],
)
def test_source_comes_first_unless_the_problem_is_about_the_other_kind(tmp_path, name, subject):
    files = FILLER | {"app/contest.py": "clock skew", name: "clock skew leeway"}
    assert next(iter(chosen(tmp_path, files, "Clock skew has no leeway"))) == "app/contest.py"
    assert next(iter(chosen(tmp_path, files, f"Clock skew has no leeway in the {subject}"))) == name


def test_lock_and_generated_files_come_last_unless_named(tmp_path):
    generated = {"package-lock.json": "leftpad", "a.min.js": "leftpad", "a.go": "// generated. DO NOT EDIT. leftpad"}
    assert set(list(chosen(tmp_path, FILLER | generated, "leftpad"))[-3:]) == set(generated)
    assert next(iter(chosen(tmp_path, FILLER | generated, "leftpad in package-lock.json"))) == "package-lock.json"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_every_change_of_a_diff_gets_its_surroundings_before_anything_else(tmp_path, line_end):
    files = FILLER | dict.fromkeys(["a.go", "my dir/Makefile", "go.sum"], long_file())
    patch = diff("go.sum", 5) + diff("a.go", 700, 2700) + diff("my dir/Makefile", 1500)
    shown = chosen(tmp_path, files, "Review this", patch.replace("\n", line_end), budget=1700)
    assert set(list(shown)[:2]) == {"a.go", "my dir/Makefile"}
    assert {690, 710, 2690, 2710} <= shown["a.go"].keys()
    assert {1490, 1510} <= shown["my dir/Makefile"].keys()
    assert "go.sum" not in shown


def test_the_question_at_the_end_of_a_huge_problem_counts(tmp_path):
    log = " ".join(f"line{number}" for number in range(50_000))
    assert (
        next(iter(chosen(tmp_path, {"a.py": "a = 0", "z.py": "leeway = 0"}, f"{log}\nIs the leeway right?"))) == "z.py"
    )


def test_an_empty_project_gives_an_empty_selection(tmp_path):
    assert chosen(tmp_path, {}, "why?") == {}


def test_a_small_project_goes_in_whole_with_clean_text(tmp_path):
    shown = chosen(tmp_path, FILLER | {"win.txt": b"\xef\xbb\xbfa\r\nb\x0c\r\ncaf\xe9\r\n"}, "win.txt")
    assert shown["win.txt"] == {1: "a", 2: "b\x0c", 3: "caf\ufffd"}
    assert len(shown) == 21


def test_a_very_long_line_does_not_take_all_the_room(tmp_path):
    shown = chosen(tmp_path, FILLER | {"data.js": "leeway " * 50_000}, "leeway")
    assert shown["data.js"][1].endswith("…")
    assert len(shown) == 21


@given(st.lists(st.text("aé \n", max_size=300), max_size=6), st.integers(-5, 1500), st.integers(0, 200))
def test_the_budget_holds_and_every_line_is_true(texts, budget, line):
    files = {f"f{number}.c": text for number, text in enumerate(texts)}
    with tempfile.TemporaryDirectory() as folder:
        shown = chosen(Path(folder), files, f"aé f0.c:{line} f1.c", budget=budget)
    lines = [(name, number, text) for name in shown for number, text in shown[name].items()]
    assert sum(len(f"{number}: {text}\n") for _, number, text in lines) <= max(budget, 0)
    assert all(number > 0 and files[name].split("\n")[number - 1] == text for name, number, text in lines)


def passages(root, files, problem, *attachments):
    return Passages(snapshot(root, files), problem, Material(attachments=list(attachments)))


def size(shown):
    return sum(len(file["text"]) for file in shown.variables["files"])


@pytest.mark.parametrize("files", [1, 10])
def test_a_seat_with_tools_starts_from_a_small_part_of_the_full_selection(tmp_path, files):
    source = passages(tmp_path, {f"{number}.py": long_file() for number in range(files)}, "A step fails")
    small, full = size(source.shown(Reading.TOOLS, None)), size(source.shown(Reading.PASSAGES, None))
    assert 0 < 4 * small < full <= 120_000
    assert size(source.shown(Reading.PASSAGES, 2000)) < 2000


def test_the_summary_is_short_and_the_listing_has_every_passage(tmp_path):
    source = passages(tmp_path, FILLER | {"z.py": long_file()}, "z.py:100 and z.py:2000")
    shown = source.shown(Reading.PASSAGES, 1200)
    assert shown.summary == "Seats without tools are shown passages of 1 of the project's 21 files."
    assert ": z.py:" in shown.listing
    assert "85-115,1985-2015" in shown.listing


def test_what_the_brief_holds_already_is_not_selected_again(tmp_path):
    files = {"problem.md": "# Skewed clocks\n", "plan.md": "clocks", "clock.py": "skew = 0"}
    source = passages(tmp_path, files, "# Skewed clocks", Document("plan.md", "clocks"))
    assert [file["name"] for file in source.shown(Reading.PASSAGES, None).variables["files"]] == ["clock.py"]


def test_the_code_that_a_point_cites_comes_first_for_its_checker(tmp_path):
    source = passages(tmp_path, FILLER | {"z.py": long_file()}, "The user fails to log in")
    first = source.shown(Reading.TOOLS, None, focus="It leaks (z.py:2000).").variables["files"][0]
    assert "2000: step(2000)" in first["text"]


def test_briefs_share_everything_up_to_the_role(panel):
    panel.cli("run", "problem.md", "--rounds", "1")
    for stage in ("opinion", "rebuttal"):
        briefs = [call["brief"] for call in panel.calls(stage)]
        [shared] = {brief.partition("## Your role")[0] for brief in briefs}
        assert len(set(briefs)) == 3
        assert "Some phones are rejected" in shared
        assert "\n2:     return token.iat <= now\n" in shared


def test_a_users_template_that_numbers_the_files_shows_true_numbers(panel):
    template = (
        "{% for document in files %}\n{{ document.text | numbered | fence }}\n{% endfor %}{{ omitted }} {{ tools }}"
    )
    panel.write(".synapse/prompts/parts/project.md", template)
    panel.write("long.py", long_file(at_2700="def reject_phones(): pass") * 5)
    panel.cli("run", "problem.md")
    assert "\n14700: def reject_phones(): pass\n" in panel.calls("opinion")[0]["brief"]
