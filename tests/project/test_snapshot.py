import os
import shutil
import tempfile
from pathlib import Path

import pytest

from synapse.errors import BadInput
from synapse.project import listing, revisions, snapshot
from tests.project.trees import PNG, commit, git, noise, private_key, write


@pytest.fixture
def project(tmp_path):
    return write(tmp_path / "project", {"app.py": "print(1)\n"})


@pytest.fixture
def take(tmp_path):
    return lambda project, *exclude, **more: snapshot.take(
        project, Path(tempfile.mkdtemp(dir=tmp_path)), exclude, **more
    )


@pytest.fixture(params=["repository", "plain folder"])
def anywhere(request, project):
    if request.param == "repository":
        commit(project)
    return project


def test_copies_todays_text_files_and_nothing_else(anywhere, take):
    write(anywhere, {"app.py": "changed\n", "a b/née.txt": "café\r\n", "empty": "", "logo.png": PNG + b"<xml/>" * 2000})
    os.mkfifo(anywhere / "pipe")
    taken = take(anywhere)
    assert taken.files == ("a b/née.txt", "app.py", "empty")
    assert {p.relative_to(taken.root).as_posix() for p in taken.root.rglob("*") if p.is_file()} == set(taken.files)
    assert all((taken.root / name).read_bytes() == (anywhere / name).read_bytes() for name in taken.files)
    (taken.root / "app.py").write_text("a stray write")
    assert (anywhere / "app.py").read_text() == "changed\n"


def test_honours_gitignore_as_people_save_it(anywhere, take):
    rules = b"\xef\xbb\xbf*.log\r\n# caf\xe9\r\n!\r\n[z-a]\r\n\r\n/build/\r\n"
    write(anywhere, {".gitignore": rules, "sub/.gitignore": "!keep.log\n", "a.log": "", "build/a": ""})
    write(anywhere, {"sub/keep.log": "", "sub/b.log": "", "sub/build/a": ""})
    assert take(anywhere).files == (".gitignore", "app.py", "sub/.gitignore", "sub/build/a", "sub/keep.log")


def test_leaves_out_keys_sessions_and_dependencies(anywhere, take):
    names = """.env .ENV.local sub/prod.env .envrc tls/Server.KEY id_rsa .npmrc .aws/config Credentials.json
        .synapse/criteria.md sub/.Synapse/x out/problem.md out/opinions/a.md a/b/problem.md a/b/session.json
        node_modules/x/i.js env3/pyvenv.cfg env3/lib/x.py fresh/problem.md"""
    write(anywhere, dict.fromkeys(names.split(), "x") | {"deploy": private_key(), "two\nlines": ""})
    kept = {".env.example": "", "credentials.py": "", "docs/problem.md": "", "env/config.py": ""}
    assert take(write(anywhere, kept), anywhere / "fresh").files == tuple(sorted([*kept, "app.py"]))


def test_a_session_in_the_projects_own_folder_shows_no_replies(project, take):
    write(project, {"problem.md": "", "opinions/a.md": "", "consensus.md": "", "result.json": ""})
    write(project, dict.fromkeys(["material.json", "recheck.md", "classify.md", "edited/plan.md", ".lock"], ""))
    assert take(project).files == ("app.py", "problem.md")


def test_a_link_is_copied_only_if_its_target_is(anywhere, take, tmp_path):
    write(tmp_path, {"outside/x.txt": "x"})
    write(anywhere, {".env": "x", ".gitignore": "hidden\n", "hidden": "x", ".synapse/x": "x"})
    targets = ["../outside/x.txt", "../outside", ".env", "hidden", ".synapse/x", ".synapse", ".", "missing", "link8"]
    for number, target in enumerate(targets):
        (anywhere / f"link{number}").symlink_to(target)
    (anywhere / "good").symlink_to("app.py")
    taken = take(anywhere)
    assert taken.files == (".gitignore", "app.py", "good")
    assert not (taken.root / "good").is_symlink()


def test_tracked_files_are_judged_as_they_are_now(project, take, tmp_path):
    commit(write(project, {"gone": "", "kept.log": "", "sub/x": "", ".env": "", "pipe": ""}))
    write(project, {".gitignore": "*.log\n"})
    (project / "gone").unlink()
    (project / "pipe").unlink()
    os.mkfifo(project / "pipe")
    shutil.rmtree(project / "sub")
    (project / "sub").symlink_to(write(tmp_path / "outside", {"x": "private"}))
    assert take(project).files == (".gitignore", "app.py", "kept.log")


def test_a_subfolder_follows_its_repositorys_rules(project, take):
    commit(write(project, {".gitignore": "*.log\n", "sub/a.py": "", "sub/a.log": ""}))
    assert take(project / "sub").files == ("a.py",)


@pytest.mark.parametrize("rule", ["scratch/", "scratch/*", "*"])
def test_a_folder_that_its_repository_ignores_follows_its_own_rules(project, take, rule):
    commit(project)
    write(project, {".gitignore": rule, "scratch/.gitignore": "*.log", "scratch/a.py": "", "scratch/a.log": ""})
    assert take(project / "scratch").files == (".gitignore", "a.py")


def test_reads_submodules_and_nested_repositories(project, take, tmp_path):
    files = {".gitignore": "*.log\n", "x.py": "", "x.log": ""}
    git(commit(project), "submodule", "add", str(commit(write(tmp_path / "library", files))), "module")
    write(project / "module", files)
    commit(write(project / "nested", files))
    expected = ".gitmodules app.py module/.gitignore module/x.py nested/.gitignore nested/x.py"
    assert " ".join(take(project).files) == expected


def test_a_repositorys_config_runs_nothing_and_redirects_nothing(project, take, tmp_path):
    hook = write(tmp_path, {"hook": f"#!/bin/sh\ntouch {tmp_path}/ran\n"}) / "hook"
    hook.chmod(0o755)
    git(commit(project), "config", "core.fsmonitor", str(hook))
    git(project, "status")
    (tmp_path / "ran").unlink()  # plain git does run it
    git(project, "config", "core.worktree", str(tmp_path))
    assert take(write(project, {"new.py": ""})).files == ("app.py", "new.py")
    assert not (tmp_path / "ran").exists()


def test_a_file_in_a_merge_conflict_is_listed_once(project, take):
    commit(project)
    git(project, "checkout", "-b", "other")
    commit(write(project, {"app.py": "other"}))
    git(project, "checkout", "-")
    commit(write(project, {"app.py": "mine"}))
    git(project, "read-tree", "-m", "HEAD~", "HEAD", "other")
    assert take(project).files == ("app.py",)


def test_the_digest_follows_names_and_contents_only(project, take):
    first = take(project).digest
    assert take(write(project, {".synapse/x": "x"})).digest == first
    edited = take(write(project, {"app.py": "print(2)\n"})).digest
    (project / "app.py").rename(project / "main.py")
    assert len({first, edited, take(project).digest}) == 3


def test_too_much_is_refused_before_any_copy(project, tmp_path, monkeypatch):
    into = tmp_path / "into"
    into.mkdir()
    for number in range(41):
        os.truncate(write(project, {f"{number}.txt": "x" * 9000}) / f"{number}.txt", snapshot.MAX_FILE)
    with pytest.raises(BadInput, match="over 2 GB"):
        snapshot.take(project, into)
    monkeypatch.setattr(listing, "MAX_FILES", 1)
    with pytest.raises(BadInput, match="over 1 files"):
        snapshot.take(project, into)
    assert not list(into.iterdir())


def test_binaries_do_not_count_towards_the_size_limit(project, take):
    os.truncate(write(project, {"weights": PNG}) / "weights", 2 * snapshot.MAX_BYTES)
    assert take(project).files == ("app.py",)


@pytest.mark.parametrize("name", ["missing", "app.py"])
def test_the_project_must_be_a_folder(project, take, name):
    with pytest.raises(BadInput, match="not a folder"):
        take(project / name)


def test_many_key_files_are_all_named_and_have_a_short_summary(project, take):
    names = [f"examples/{number}/.env" for number in range(30)]
    taken = take(write(project, dict.fromkeys(names, "A=1")))
    assert all(name in "".join(taken.notes) for name in names)
    [line] = taken.summary
    assert "and 22 more" in line and len(line) < 240


def test_secrets_are_masked_and_every_loss_is_named(project, take):
    key = "sk-ant-api03-" + noise(95)
    files = {"llm.py": f'a\nKEY = "{key}"\nb\n', "old.txt": b"caf\xe9", ".env": "", "big.txt": "x" * 9000}
    write(project, files | {"a.ps1": "héllo".encode("utf-16"), "a.sh": "# note\0"})
    os.truncate(project / "big.txt", snapshot.MAX_FILE + 1)
    taken = take(project)
    texts = [(taken.root / name).read_text("utf-8") for name in ("llm.py", "a.ps1", "a.sh")]
    assert texts == ['a\nKEY = "[masked]"\nb\n', "héllo", "# note␀"]
    assert taken.notes == [
        "Secrets are masked in the snapshot: llm.py.",
        "Characters are lost in the snapshot, as when a file is not UTF-8: old.txt.",
        "Not in the snapshot (a .env or key file): .env.",
        "Not in the snapshot (over 50 MB): big.txt.",
    ]
    assert key in (take(project, allow_secrets=True).root / "llm.py").read_text()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_synapse_ignore_hides_files_from_any_folder_below_it(anywhere, take, encoding):
    rules = "/sub/données/\r\n\r\n*.csv\r\n!keep.csv\r\n".encode(encoding)
    write(anywhere, dict.fromkeys(["sub/données/a", "sub/a.csv", "sub/keep.csv", "sub/own", "own"], ""))
    write(anywhere, {".synapse/ignore": rules, "sub/.synapse/ignore": "own"})
    (anywhere / "link").symlink_to("sub/a.csv")
    assert take(anywhere).files == ("app.py", "own", "sub/keep.csv")
    assert take(anywhere / "sub").notes == ["Not in the snapshot (named in .synapse/ignore): a.csv, données/a, own."]


def test_a_base_brings_its_own_synapse_ignore(project, take):
    commit(write(project, {".synapse/ignore": "hush", "hush": ""}))
    write(project, {".synapse/ignore": "app.py"})
    assert take(project, base=revisions.commit(project, "HEAD")).files == ("app.py",)


def test_other_checkouts_of_the_repository_are_left_out(project, take):
    git(commit(project), "worktree", "add", "trees/fix")
    git(project, "clone", ".", "copy")
    taken = take(project)
    assert taken.files == ("app.py",)
    assert taken.notes == ["Not in the snapshot (another checkout of this repository): copy/, trees/fix/."]


def test_without_git_only_a_folder_that_ignores_nothing_is_read(project, take, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert take(project).files == ("app.py",)
    with pytest.raises(BadInput, match="Install git"):
        take(write(project, {"sub/.gitignore": "*.log"}))
