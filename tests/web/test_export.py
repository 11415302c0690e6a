"""`synapse show --html`: one page that can be sent to anyone."""

import re

from tests.panel import opinion

WITHOUT_THE_EXTRA = (
    "import sys; sys.modules.update(dict.fromkeys(['fastapi', 'starlette', 'uvicorn']));import synapse.__main__"
)


def test_the_page_stands_alone_and_names_no_folder_of_this_machine(panel, tmp_path, monkeypatch):
    notes = tmp_path / "notes.txt"
    notes.write_text("one\ntwo\n")
    said = opinion("Permit skew.", "Libraries relax iat (notes.txt:2).", "Let /tmp/refresh wait. <script>1</script>")
    failure = {"exit": 1, "stderr": f"no {panel.project}/key, nor {tmp_path}/home/clients/acme/key"}
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    panel.script({"opinion/research": said, "opinion/general": failure})
    panel.cli("run", "problem.md", "--file", notes)
    panel.cli("decide", "--pick", "1=My own way")
    done = panel.python(WITHOUT_THE_EXTRA, "show", "--html", "page.html")
    assert done.returncode == 0, done.stderr
    page = (panel.project / "page.html").read_text()
    for text in ("/tmp/refresh", "My own way", "The cache never expires.", "return token.iat &lt;= now"):
        assert text in page
    assert tmp_path.name not in page and "acme" not in page and "token=" not in page
    assert not re.search(r'<script|<link|<img|<form|href="[^#]', page)
