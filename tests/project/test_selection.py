import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from synapse.project.selection import rank, select, shorten
from synapse.project.snapshot import Snapshot
from tests.project.trees import noise, write

FILLER = {f"lib/part{number}/index.js": "// the user fails to log in\nexport const value = 1\n" for number in range(20)}


def snapshot(root, files):
    return Snapshot(write(root, files), tuple(sorted(files)), "")


@pytest.mark.parametrize(
    ("query", "name", "text"),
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
        ("टोकन सत्यापन विफल", "z/x.py", "# सत्यापन"),
        ("Le cafe\u0301 est froid", "z/x.py", "# Café"),
    ],
)
def test_the_file_that_the_problem_is_about_comes_first(tmp_path, query, name, text):
    assert rank(snapshot(tmp_path, FILLER | {name: text}), query)[0] == name


def test_lock_and_generated_files_come_last_unless_named(tmp_path):
    generated = {"package-lock.json": "leftpad", "a.min.js": "leftpad", "a.go": "// generated. DO NOT EDIT. leftpad"}
    taken = snapshot(tmp_path, FILLER | generated)
    assert set(rank(taken, "leftpad")[-3:]) == set(generated)
    assert rank(taken, "leftpad in package-lock.json")[0] == "package-lock.json"


def test_the_question_at_the_end_of_a_huge_query_counts(tmp_path):
    log = " ".join(f"line{number}" for number in range(50_000))
    assert rank(snapshot(tmp_path, FILLER | {"z.py": "leeway = 0"}), f"{log} Is the leeway right?")[0] == "z.py"


def test_an_empty_project_gives_an_empty_selection(tmp_path):
    taken = snapshot(tmp_path, {})
    assert select(taken, rank(taken, "why?"), 100).documents == []


def test_a_small_project_goes_in_whole_with_clean_text(tmp_path):
    taken = snapshot(tmp_path, FILLER | {"win.txt": b"\xef\xbb\xbfa\r\ncaf\xe9\r\n"})
    chosen = select(taken, rank(taken, "win.txt"), 10_000)
    assert chosen.documents[0].text == "a\ncaf\ufffd\n"
    assert (len(chosen.documents), chosen.shortened, chosen.omitted) == (21, [], 0)


def test_a_long_best_file_keeps_its_first_lines_and_leaves_room_for_others(tmp_path):
    taken = snapshot(tmp_path, FILLER | {"long.py": "a line\n" * 1000})
    chosen = select(taken, rank(taken, "long.py"), 1000)
    assert chosen.shortened == ["long.py"]
    assert set(chosen.documents[0].text.splitlines()) == {"a line"}
    assert 1 < len(chosen.documents) < 21


def test_a_file_with_a_secret_is_left_out_and_named(tmp_path):
    taken = snapshot(tmp_path, {"a.py": "a", "config.py": f"KEY = 'xai-{noise(80)}'"})
    chosen = select(taken, taken.files, 1000)
    assert ([document.name for document in chosen.documents], chosen.secret, chosen.omitted) == (
        ["a.py"],
        ["config.py"],
        0,
    )
    assert len(select(taken, taken.files, 1000, allow_secrets=True).documents) == 2


def test_no_budget_lets_part_of_a_key_through(tmp_path):
    taken = snapshot(tmp_path, {"config.py": f"xai-{noise(80)}"})
    assert not any(select(taken, taken.files, budget).documents for budget in range(120))


@given(st.lists(st.text("aé\n", max_size=200), max_size=6), st.integers(-5, 800))
def test_the_budget_holds_and_every_file_is_accounted_for(texts, budget):
    files = {f"f{number}": text for number, text in enumerate(texts)}
    with tempfile.TemporaryDirectory() as folder:
        chosen = select(snapshot(Path(folder), files), list(files), budget)
    assert sum(len(d.text) + 6 * len(d.text.splitlines()) for d in chosen.documents) <= max(budget, 0)
    assert all(files[d.name].startswith(d.text) for d in chosen.documents)
    assert chosen.shortened == [d.name for d in chosen.documents if d.text != files[d.name]]
    assert len(chosen.documents) + chosen.omitted == len(files)


@given(st.text("ab\n", max_size=200), st.integers(5, 150))
def test_shortening_keeps_head_and_tail_and_counts_the_rest(text, limit):
    short, left_out = shorten(text, limit)
    head, _, tail = short.partition("\n[…]\n")
    assert len(short) <= limit
    assert (left_out == 0) == (len(text) <= limit)
    assert text == head + text[len(head) : len(head) + left_out] + tail


def test_shortening_cuts_at_line_ends():
    assert shorten("first\nsecond\nthird\nfourth\nfifth", 20) == ("first\n[…]\nfifth", 21)
