import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from synapse.api import Location
from synapse.web.fields import reworded
from synapse.web.prose import cited, phrase, prose

PIECES = [
    "<script>",
    "<img src=x>",
    "![a](b)",
    "[a](b)",
    "[a]: b",
    "[a]",
    "<http://a.example>",
    "&lt;",
    '"',
    "`",
    "```",
]
PIECES += ["\n", "\n\n", " ", "# ", "> ", "- ", "7. ", "*", "a|b\n:-|-:\n", "===", "\\", "x"]
HARMLESS = (
    r'</?(p|em|strong|code|pre|ul|ol|li|blockquote|table|thead|tbody|tr|th|td|hr /|br /)( (class|start)="[\w ]+")?>'
)


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_markdown_gives_only_harmless_tags(text):
    for html in (prose(text), phrase(text)):
        assert "<" not in re.sub(HARMLESS, "", html)


def test_formatting_survives_and_a_link_keeps_its_address():
    assert prose("## A\n**b** [c](d)") == '<p class="heading h2">A</p>\n<p><strong>b</strong> [c](d)</p>\n'


def test_bare_code_loses_no_character():
    for html in (prose("5*60*1000 in __init__.py"), phrase("5*60*1000 in __init__.py")):
        assert html.striptags() == "5*60*1000 in __init__.py"


def test_each_citation_opens_its_own_place():
    places = [Location("a/x.py", 2, 2), Location("b/x.py", 2, 4), Location('"<y>.py', 9, 9)]
    html = cited(phrase("See a/x.py:2, b/x.py:2-4 and redis:6379."), places)
    assert re.findall(r'popovertarget="(.*?)">(.*?)<', html) == [
        ("at-a/x.py-2-2", "a/x.py:2"),
        ("at-b/x.py-2-4", "b/x.py:2-4"),
        ("at-%22%3Cy%3E.py-9-9", "&#34;&lt;y&gt;.py:9"),
    ]


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Raise --budget, or pass --general.", "Raise “Budget”, or use “Read no project”."),
        ("Raise --timeout, or try again.", "Raise “timeout” in your config, or try again."),
        ("Remove it, or pass --allow-secrets.", "Remove it, or use the command line's --allow-secrets."),
        ("If you trust it, attach it with --file.", "If you trust it, attach it with the command line's --file."),
        ("Saved. To go on, raise it: synapse resume x --budget DOLLARS", "Saved."),
        ("a: failed\nContinue with: synapse resume x\nOr with other models: synapse rerun x --seat S=M", "a: failed"),
        ("app/auth.py is shallow. Run: git fetch --unshallow", "app/auth.py is shallow. Run: git fetch --unshallow"),
    ],
)
def test_messages_name_the_fields_of_the_page(message, shown):
    assert reworded(message) == shown
