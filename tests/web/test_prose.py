import re

from hypothesis import given
from hypothesis import strategies as st

from synapse.web.prose import phrase, prose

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
