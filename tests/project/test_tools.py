import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from synapse.project import tools
from synapse.project.tools import MOST_BYTES, TOOLS, WORDS, Toolbox


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "snapshot"
    (root / "src").mkdir(parents=True)
    (root / "src/auth.py").write_bytes(
        b"\xef\xbb\xbfimport time\r\n\x0c\r\ndef check(token):\r\n    return caf\xe9\r\n"
    )
    (root / "long.txt").write_text("".join(f"line {number}\n" for number in range(1, 20_001)))
    (tmp_path / "private").mkdir()
    (tmp_path / "private/note.txt").write_text("hidden words")
    return root


def run(root, name, **arguments):
    return Toolbox(root, len, len).run(name, json.dumps(arguments))


def test_lines_have_their_true_numbers_however_the_file_was_saved(root):
    assert run(root, "read_file", path="./src/auth.py", end_line=1) == "1: import time"
    assert run(root, "read_file", path="src/auth.py", start_line="3") == "3: def check(token):\n4:     return caf�"
    assert run(root, "grep", pattern=r"(?i)^DEF \w+\(token\):$") == "src/auth.py:3:def check(token):"
    assert run(root, "grep", pattern="line 19999", path="long.txt") == "long.txt:19999:line 19999"
    assert run(root, "list_files") == "long.txt\nsrc/auth.py"


def test_a_long_result_says_how_to_get_the_rest(root):
    assert run(root, "read_file", path="long.txt").endswith(
        "line 300\n(The file has 20000 lines. Read on from line 301.)"
    )
    assert run(root, "grep", pattern="line").endswith(WORDS["more_matches"])
    for number in range(300):
        (root / f"src/{number}.py").touch()
    assert run(root, "list_files", path=".") == "long.txt\nsrc/ (301 files)"
    (root / "wide.js").write_text(("語" * 100_000 + "\n") * 20)
    assert len(run(root, "read_file", path="wide.js").encode()) < MOST_BYTES + 100


@pytest.mark.parametrize("tool", [tool["name"] for tool in TOOLS])
def test_nothing_outside_the_snapshot_is_reached(tool, root):
    private = root.parent / "private"
    (root / "folder").symlink_to(private)
    (root / "file").symlink_to(private / "note.txt")
    for path in (
        "..",
        "src/../../private/note.txt",
        private,
        private / "note.txt",
        "file",
        "folder",
        "folder/note.txt",
    ):
        assert run(root, tool, path=str(path), pattern="hidden") == WORDS["outside"]
    assert not re.search("hidden|note", run(root, tool, path=".", pattern="hidden"))


def test_no_pattern_hangs(root, monkeypatch):
    (root / "a.txt").write_text("a" * 50_000 + "!")
    assert run(root, "grep", pattern="^(a+)+$") == WORDS["no_match"]
    assert "not a regular expression" in run(root, "grep", pattern="((a{1000}){1000}){1000}")
    monkeypatch.setattr(tools, "SEARCH_SECONDS", -1)
    assert run(root, "grep", pattern="b") == WORDS["too_slow"]


def test_a_bad_call_says_how_to_mend_it(root):
    assert run(root, "write_file", path="x") == WORDS["unknown_tool"]
    assert run(root, "read_file", path="src/none.py") == WORDS["missing"]
    assert run(root, "read_file", path="src/auth.py", start_line=9) == "There are no such lines. The file has 4."
    assert "start_line" in run(root, "read_file", path="long.txt", start_line="top")
    assert "backslash" in run(root, "grep", pattern="check(")
    assert "cannot be used" in Toolbox(root, len, len).run("grep", '{"pattern": ')


def test_any_arguments_give_a_bounded_result(root):
    values = st.none() | st.integers() | st.text() | st.sampled_from(["src", "src/auth.py", "\0", "x" * 5000])
    names = st.sampled_from(["path", "pattern", "start_line", "end_line"])
    (root / "long.txt").unlink()

    @given(st.sampled_from([tool["name"] for tool in TOOLS]), st.dictionaries(names, values))
    def check(tool, arguments):
        assert 0 < len(run(root, tool, **arguments).encode()) < MOST_BYTES + 100

    check()
