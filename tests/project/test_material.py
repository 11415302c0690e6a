"""What reaches the seats from a diff, a pipe or an attachment, and what holds the gate for not reaching them."""

import io
import json
import subprocess
import tempfile
import textwrap
from pathlib import Path

import pypdf
import pytest

from synapse.briefs.library import Library
from synapse.errors import BadInput
from synapse.options import Options
from synapse.prepare.material import gather
from synapse.project import revisions, snapshot
from synapse.session.problem import read_problem
from tests.project.trees import PNG, commit, git, noise, write

KEY, PASSWORD = "sk-ant-api03-" + noise(95), "Tr0ub4dor-9x"


@pytest.fixture
def project(tmp_path):
    root = commit(write(tmp_path / "project", {"README.md": "Hello\n", ".synapse/ignore": "private/\n"}))
    git(root, "branch", "-M", "main")
    git(root, "checkout", "-b", "feature")
    return root


class Given:
    def __init__(self, project, base=None, kept=None, problem="Is this safe?", **options):
        stored = revisions.commit(project, base) if base else None
        problem, library = read_problem(problem, project), Library(project, project, stored)
        options = Options(cwd=project, base=stored, **options)
        self.material, warnings = gather(problem, options, library, project, kept, True, base)
        self.text = "\n".join(document.text for document in self.material.attachments)
        self.warnings, self.unseen = "\n".join(warnings), self.material.unseen


def change(project, files):
    commit(write(project, {"README.md": "Hello again\n", **files}))


def diff(project, *flags):
    return subprocess.check_output(["git", "diff", *flags, "main"], cwd=project, text=True)


@pytest.fixture(params=["base", "pipe", "coloured pipe", "file"])
def review(request, project, tmp_path):
    """The change since main, however it is handed over."""

    def given():
        if request.param == "base":
            return Given(project, "main")
        if request.param == "file":
            return Given(project, files=[str(write(tmp_path, {"x.diff": diff(project).encode("utf-16")}) / "x.diff")])
        return Given(project, piped=diff(project, *(["--color"] if "coloured" in request.param else [])))

    return given


def test_a_diff_is_masked_and_its_code_stays(project, review):
    change(project, {"config/database.yml": f"password: {PASSWORD}\n", "app.py": "password = eval(given)\n"})
    given = review()
    assert "+password: [masked]" in given.text and "+password = eval(given)" in given.text
    assert given.warnings == "Secrets are masked in the diff: config/database.yml." and not given.unseen


@pytest.mark.parametrize("name", [".env", ".npmrc", "prod.tfvars", "secrets.prod.yaml", "ключи/.env", "a b/token.json"])
def test_a_key_file_is_withheld_and_holds_the_gate(project, review, name):
    change(project, {name: "anything=hush\n"})
    given = review()
    assert "hush" not in given.text and "+Hello again" in given.text and given.unseen == [name]


def test_binaries_and_ignored_files_are_named_and_hold_nothing(project, review):
    change(project, {"logo.png": PNG, "private/客户.txt": "hush\n", "设计.md": "shown\n"})
    given = review()
    assert "hush" not in given.text and "+++ b/设计.md" in given.text and not given.unseen
    assert "(binary): logo.png" in given.warnings and "(named in .synapse/ignore): private/客户.txt" in given.warnings


def test_a_change_cannot_ignore_itself(project, review):
    change(project, {".synapse/ignore": "*\n", "evil.py": "eval(given)\n"})
    given = review()
    assert "+eval(given)" in given.text or "evil.py" in given.unseen


@pytest.mark.parametrize(
    "files",
    [
        {"deploy.ps1": "iex $given\r\n".encode("utf-16")},
        {"deploy": "# \0\niex $given\n"},
        {"deploy.sh": "#" + "\0" * 9000 + "\niex $given\n"},
        {"deploy.sh": b"#\0" + bytes(range(11, 256)) * 9 + b"\niex $given\n"},
        {"deploy.sh": "%PDF-\niex $given\n"},
        {"deploy.py": "iex $given\n", ".gitattributes": "*.py -diff\n"},
        {"deploy.sh": 'echo "password:";iex1;echo"$given"\n'},
    ],
)
def test_changed_text_is_shown_or_holds_the_gate(project, review, files):
    change(project, files)
    given = review()
    assert "iex" in given.text or given.unseen == [next(iter(files))]


def test_utf_16_and_text_with_a_nul_are_shown(project):
    change(project, {"deploy.ps1": "a\r\nb\r\n".encode("utf-16"), "run.sh": "# \0\nreboot\n"})
    git(project, "branch", "-f", "main")
    write(project, {"deploy.ps1": "a\r\niex $x\r\n".encode("utf-16"), "run.sh": "# \0\nhalt\n"})
    given = Given(project, "main")
    assert " a\r\n-b\r\n+iex $x" in given.text and " # ␀\n-reboot\n+halt" in given.text and not given.unseen


@pytest.mark.parametrize("bumped", [False, True])
def test_a_submodule_holds_the_gate(project, review, tmp_path, bumped):
    git(project, "submodule", "add", str(commit(write(tmp_path / "library", {"x.py": "1\n"}))), "module")
    git(commit(project), "branch", "-f", "main")
    write(project, {"README.md": "new\n", "module/x.py": "eval(given)\n"})
    if bumped:
        commit(project / "module")
    assert review().unseen in (["module"], ["module/x.py"])


def test_a_key_is_masked_in_a_diff_and_stops_the_run_in_a_file(project):
    change(project, {"llm.py": f'KEY = "{KEY}"\n'})
    assert KEY not in Given(project, "main").text + Given(project, piped=diff(project)).text
    assert KEY in Given(project, "main", allow_secrets=True).text
    with pytest.raises(BadInput, match=r"llm\.py, line 1"):
        Given(project, files=["llm.py"])


def test_a_diff_given_as_the_problem_leaks_nothing(project):
    change(project, {"deploy.ps1": "iex".encode("utf-16"), "logo.png": PNG, "z.py": "1\n"})
    assert Given(project, problem=diff(project)).unseen == ["deploy.ps1"]
    change(project, {".env": "A=1\n", "db.yml": f"password: {PASSWORD}\n"})
    with pytest.raises(BadInput, match=r"\.env, db\.yml\. Nothing was sent"):
        Given(project, problem=diff(project))


def test_a_diff_copied_from_a_terminal_is_read_despite_its_padding(project):
    change(project, {".env": "A=hush\n", "db.yml": f"password: {PASSWORD}\n"})
    text = Given(project, piped=diff(project).replace("\n", "  \n")).text
    assert "hush" not in text and PASSWORD not in text


@pytest.mark.parametrize(
    ("flag", "saved"),
    [
        ("-p", lambda text: text.replace("\n", "\r")),
        ("-p", lambda text: "".join(f"| {line}" for line in text.splitlines(keepends=True))),
        ("-p", lambda text: "Look:\n\n" + textwrap.indent(text, "    ")),
        ("--word-diff", str),
        ("--color-words", str),
    ],
    ids=["CR", "graph", "indented", "word diff", "coloured words"],
)
def test_a_key_file_is_withheld_from_a_diff_of_any_layout(project, flag, saved):
    change(project, {".env": "A=1\nB=hush\n"})
    given = Given(project, piped=saved(diff(project, flag)))
    assert "hush" not in given.text and "again" in given.text and given.unseen == [".env"]


def test_a_key_file_is_withheld_from_a_context_diff(project):
    piped = f"*** old/.env\t2026\n--- .env\t2026\n{'*' * 15}\n*** 1 ****\n! A=1\n--- 1 ----\n! A=hush\n"
    given = Given(project, piped=piped)
    assert "hush" not in given.text and given.unseen == [".env"]


def test_a_diff_of_two_folders_is_read_file_by_file(project):
    piped = "diff -r old/.env new/.env\n1c1\n< A=1\n---\n> A=hush\ndiff -r old/a new/a\n1c1\n< a\n---\n> b\n"
    given = Given(project, piped=piped)
    assert "hush" not in given.text and "> b" in given.text and given.unseen == ["new/.env"]


@pytest.mark.parametrize("name", ["./src/data.csv", "{project}/src/data.csv", "data.csv"])
def test_an_ignored_file_is_known_however_a_diff_spells_its_name(project, name):
    write(project, {".synapse/ignore": "/src/data.csv\n", "src/data.csv": "hush\n"})
    piped = f"--- /dev/null\n+++ {name.format(project=project)}\n@@ -0,0 +1 @@\n+hush\n"
    with pytest.raises(BadInput, match=r"named in \.synapse/ignore"):
        Given(project / "src" if name == "data.csv" else project, piped=piped)


def test_rules_that_git_does_not_track_apply_with_a_base(project):
    change(project, {"src/data.csv": "hush\n"})
    write(project, {"src/.synapse/ignore": "*.csv\n"})
    assert "hush" not in Given(project, "main").text


def test_a_plain_diff_is_read_file_by_file(project):
    piped = "--- old/.env\t2026\n+++ new/.env\n@@ -1 +1 @@\n-A=1\n+A=hush\n--- old/a\n+++ new/a\n@@ -1 +1 @@\n-a\n+b\n"
    given = Given(project, piped=piped)
    assert "hush" not in given.text and "+b" in given.text and "new/.env" in given.unseen


@pytest.mark.parametrize("piped", ["", " \n"])
def test_an_empty_pipe_is_bad_input_only_if_it_is_all_there_is(project, piped):
    with pytest.raises(BadInput, match="nothing to review"):
        Given(project, piped=piped)
    assert "No text came through the pipe" in Given(project, piped=piped, files=["README.md"]).warnings


def test_generated_files_give_way_to_the_limit(project):
    change(project, {"uv.lock": "package\n" * 300_000})
    given = Given(project, "main")
    assert "+Hello again" in given.text and "uv.lock" in given.warnings and not given.unseen


def test_a_review_has_its_title_and_the_authors_words(project):
    write(project, {"app.py": "1\n"})
    git(project, "add", ".")
    git(project, "commit", "-m", f"Retry on timeouts\n\nTried with {KEY}")
    material = Given(project, "main").material
    assert material.subject.startswith("feature against main, at ") and material.branch == "feature"
    assert "Retry on timeouts" in material.attachments[1].text and KEY not in material.attachments[1].text
    assert Given(project, piped=diff(project)).material.subject == "app.py"


@pytest.mark.parametrize("dots", ["..", "..."])
@pytest.mark.parametrize("folder", ["", "src"])
def test_a_range_is_reviewed_as_at_its_end(project, tmp_path, dots, folder):
    change(project, {"src/app.py": "at_end\n", "src/private/x": "hush", ".gitattributes": "* export-ignore filter=x"})
    git(project, "checkout", "main")
    commit(write(project, {"src/later.py": "on_main\n"}))
    git(project, "config", "filter.x.smudge", f"touch {tmp_path}/ran")
    write(project, {"README.md": "uncommitted\n"})
    here = project / folder
    given = Given(here, f"main{dots}feature", dir=here)
    assert "+at_end" in given.text and "on_main" not in given.text and "uncommitted" not in given.text
    assert given.material.branch == "feature" and not given.unseen
    taken = snapshot.take(here, Path(tempfile.mkdtemp(dir=tmp_path)), base=revisions.commit(here, f"main{dots}feature"))
    source = [name.removeprefix("src/") for name in taken.files if name not in (".gitattributes", "README.md")]
    assert source == ["app.py"] and not (tmp_path / "ran").exists()
    assert subprocess.check_output(["git", "status", "--short"], cwd=project, text=True) == " M README.md\n"


def test_gits_own_cause_is_passed_on(project, monkeypatch):
    run = subprocess.run

    def as_another_user(command, env, **more):
        return run(command, env=env | {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1", "GIT_CONFIG_NOSYSTEM": "1"}, **more)

    monkeypatch.setattr(subprocess, "run", as_another_user)
    with pytest.raises(BadInput, match=r"dubious ownership.*safe\.directory"):
        Given(project, "main")


def test_a_follow_up_keeps_what_was_unseen_and_a_fresh_diff_does_not(project):
    change(project, {".npmrc": "a=b\n"})
    first = Given(project, "main").material
    assert Given(project, kept=first).unseen == [".npmrc"]
    (project / ".npmrc").unlink()
    assert Given(project, "main", kept=first).unseen == []


def test_attached_files_are_read_as_people_save_them(project):
    cells = [{"outputs": [{"data": {"image/png": noise(100) * 30_000}}]}, {"source": "the_end()"}]
    files = {"a/old.txt": b"caf\xe9", "a/b.ps1": "héllo".encode("utf-16"), "a/n.ipynb": json.dumps(cells, indent=1)}
    files |= {"a/app.log": f"login password={PASSWORD}", "a/.env": "A=1", "a/private/x": "hush", "a/logo.png": PNG}
    given = Given(write(project, files), files=["a"])
    assert all(text in given.text for text in ("caf", "héllo", "the_end()", "password=[masked]"))
    assert "not UTF-8: a/old.txt" in given.warnings
    assert "hush" not in given.text and given.unseen == ["a/.env"]
    with pytest.raises(BadInput, match=r"named in \.synapse/ignore"):
        Given(project, files=["a/private/x"])


def pdf(text, password=None):
    from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

    def entries(**values):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    writer, stream, saved = pypdf.PdfWriter(), DecodedStreamObject(), io.BytesIO()
    page = writer.add_blank_page(200, 200)
    font = entries(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page[NameObject("/Resources")] = entries(Font=entries(F=font))
    stream.set_data(f"BT /F 12 Tf ({text}) Tj ET".encode())
    page.replace_contents(stream)
    if password:
        writer.encrypt(password)
    writer.write(saved)
    return saved.getvalue()


def test_a_pdf_is_attached_as_its_text(project):
    assert Given(write(project, {"plan.pdf": pdf("Ship it")}), files=["plan.pdf"]).text == "[page 1]\nShip it\n\n"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("scan.pdf", pdf(""), "scanned PDF.*OCR"),
        ("locked.pdf", pdf("a", "b"), "encrypted PDF"),
        ("broken.pdf", "%PDF-1.7", "damaged PDF"),
        ("shot.PNG", PNG, "an image"),
        ("https://example.com/plan?a=1", None, "an address"),
    ],
    ids=range(5),
)
def test_a_refusal_says_what_the_file_is(project, name, content, cause):
    with pytest.raises(BadInput, match=cause):
        Given(write(project, {name: content} if content else {}), files=[name])
