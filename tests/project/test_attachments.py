import os
import shutil

import pytest

from synapse.errors import BadInput
from synapse.project.attachments import attach
from synapse.project.document import Document
from synapse.project.screening import Screen
from tests.project.trees import PNG, write


@pytest.fixture
def project(tmp_path):
    write(tmp_path, {"outside/notes.md": "outside"})
    files = {"src/app.py": "app", "src/deep/db.py": "db", "src/logo.png": PNG, "src/.env": "A=1", "src/run.log": "log"}
    files |= {".gitignore": "*.log\n", ".git/config": "", "[id].md": "id", "i.md": "i"}
    root = write(tmp_path / "project", files)
    for name, target in {"out": "../outside", "out.md": "../outside/notes.md", "env.txt": "src/.env"}.items():
        (root / name).symlink_to(target)
    return root


def names(project, *patterns, confine=None, room=1000):
    return [document.name for document in attach(patterns, project, Screen(project), confine, room)]


@pytest.mark.parametrize("confined", [False, True])
@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        (["src"], ["src/app.py", "src/deep/db.py"]),
        (["src/*.py"], ["src/app.py"]),
        (["**/*.py"], ["src/app.py", "src/deep/db.py"]),
        (["s*/deep"], ["src/deep/db.py"]),
        (["[id].md"], ["[id].md"]),
        (["src/deep/db.py", "src/", "./src/../src/app.py"], ["src/deep/db.py", "src/app.py"]),
    ],
)
def test_attaches_files_folders_and_globs_once(project, patterns, expected, confined):
    assert names(project, *patterns, confine=project if confined else None) == expected


def test_a_folder_names_what_it_skips(project):
    attach(["src"], project, screen := Screen(project), None, 1000)
    assert sorted(screen.notes) == [
        "Not attached (a .env or key file): src/.env.",
        "Not attached (binary): src/logo.png.",
        "Not attached (ignored or empty): src/run.log.",
    ]


def test_many_skipped_files_are_counted(project):
    write(project, {f"src/{number}.png": PNG for number in range(100)})
    attach(["src"], project, screen := Screen(project), None, 1000)
    assert screen.notes[0].endswith(".png and 81 more.")


def test_a_folder_follows_the_projects_rules_without_a_repository(project):
    shutil.rmtree(project / ".git")
    assert names(project, "src") == ["src/app.py", "src/deep/db.py"]


def test_paths_start_at_the_base_and_text_is_cleaned(project):
    write(project, {"src/win.txt": b"\xef\xbb\xbfa\r\nb\r\n"})
    assert attach(["win.txt"], project / "src", Screen(project), project, 1000) == [Document("src/win.txt", "a\nb\n")]


def test_outside_files_get_the_shortest_name_that_tells_them_apart(project, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(write(tmp_path, {"a/x.md": "", "b/x.md": "", "b/i.md": ""})))
    assert names(project, "~/outside/notes.md", "../a/x.md", "~/b/*.md") == ["notes.md", "a/x.md", "b/i.md", "b/x.md"]


def test_a_flag_may_name_an_ignored_file_or_a_pipe(project):
    reader, writer = os.pipe()
    os.write(writer, b"piped")
    os.close(writer)
    documents = attach(["src/run.log", f"/dev/fd/{reader}"], project, Screen(project), None, 1000)
    os.close(reader)
    assert documents == [Document("src/run.log", "log"), Document(str(reader), "piped")]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("missing.md", "no such file"),
        ("x" * 5000, "no such file"),
        ("~nobody-at-all/x", "no such file"),
        ("", "not a path"),
        ("src/logo.png", "an image"),
        ("src/.env", "key file"),
        ("env.txt", "key file"),
        ("*.rs", "matches no"),
        ("missing/*.py", "matches no"),
        ("i.md/*", "matches no"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_attached_is_bad_input(project, pattern, cause):
    with pytest.raises(BadInput, match=cause):
        names(project, pattern)


@pytest.mark.parametrize(
    "pattern",
    ["../outside/notes.md", "../*/notes.md", "*/../../outside/*", "~/outside", "out", "out/*", "o*/notes.md", "out.md",
     "src/run.log", "src/*.log", ".git/config", ".git", "env.txt"],
)  # fmt: skip
def test_front_matter_reaches_only_what_a_seat_may_see(project, tmp_path, monkeypatch, pattern):
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(BadInput):
        names(project, pattern, confine=project)


@pytest.mark.parametrize("pattern", [".aws", ".aws/config", ".aws/*", "keys"])
def test_a_folder_of_keys_is_refused_even_by_flag(project, pattern):
    (write(project, {".aws/config": "x"}) / "keys").symlink_to(".aws")
    with pytest.raises(BadInput, match="key"):
        names(project, pattern)


def test_the_limit_is_on_the_total(project):
    assert len(names(project, "src", "src/app.py", room=5)) == 2
    with pytest.raises(BadInput, match="limit of 2 MB"):
        names(project, "src", room=4)
