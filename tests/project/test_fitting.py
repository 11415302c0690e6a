from hypothesis import given, settings
from hypothesis import strategies as st

from synapse.briefs.fitting import fitted, shorten
from tests.sampling import examples


def changed(name, lines):
    body = "".join(f"+line {number} of {name}\n" for number in range(lines))
    return f"diff --git a/{name} b/{name}\n--- a/{name}\n+++ b/{name}\n@@ -0,0 +1,{lines} @@\n{body}"


def fit(room, problem="Safe?", **attachments):
    parts = {"the problem": problem} | {name.replace("_", " "): text for name, text in attachments.items()}
    return fitted(lambda fit: "\n".join(fit(text, name) for name, text in parts.items()), room, list(parts)[1:])


def test_generated_files_and_commit_messages_give_way_to_the_change():
    app = changed("server/app.py", 30)
    diff = changed("package-lock.json", 600) + app + changed("uv.lock", 600)
    brief = fit(1500, diff=diff, commit_messages="Why\n" * 500)
    assert app in brief.text and len(brief.text) <= 1500 and not brief.unseen
    assert all(name in brief.cuts for name in ("package-lock.json", "uv.lock", "commit messages"))


def test_a_cut_attachment_or_problem_is_unseen():
    assert fit(1000, "plan\n" * 500, notes="x\n" * 900, short="y").unseen == ["the problem", "notes"]


@settings(derandomize=True, max_examples=examples(100), deadline=None)
@given(st.lists(st.tuples(st.sampled_from(["py", "lock"]), st.integers(1, 80)), min_size=1), st.integers(300, 6000))
def test_each_changed_file_is_whole_or_named_and_none_loses_its_middle(sizes, room):
    files = {f"f{number}.{kind}": changed(f"f{number}.{kind}", size) for number, (kind, size) in enumerate(sizes)}
    brief = fit(room, diff="".join(files.values()))
    assert len(brief.text) <= room
    assert set(brief.unseen) == {name for name, text in files.items() if name[-2:] == "py" and text not in brief.text}
    for name, text in files.items():
        lines = [line for line in brief.text.split("\n") if line.endswith(f" of {name}")]
        assert lines == text.split("\n")[4 : 4 + len(lines)]


def test_other_text_keeps_its_first_and_last_lines():
    assert shorten("first\nsecond\nthird\nfourth\nfifth", 20) == "first\n[…]\nfifth"
