import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from synapse.text import inline, literal, quoted

RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def shown(markdown):
    return html.unescape(re.sub("<[^>]*>", "", RENDERER.render(markdown))).strip()


@pytest.mark.parametrize("write", [inline, quoted, literal])
@pytest.mark.parametrize(
    "text",
    [
        "Wait 5*60*1000 ms, or 2**10 and 3**2, or a * b * c.",
        "See __init__.py, (pkg/__main__.py:3), obj.__dict__ and a_b_c.",
        "Pass *args, **kwargs to f(*args, **kwargs) and a char* p.",
        "Match *.py, src/*.js, **/*.go, tests/* and docs/**.",
        "Use COUNT(*) once and COUNT(*) twice, from _private to class_.",
        r"The pattern \d+\.\d+ and .*foo.* too.",
        r"From HEAD~2 to HEAD~1, x[*] and y[*], &amp; and C:\Users\_a\*.txt.",
        "等待5*60*1000毫秒，见__init__.py文件",
    ],
)
def test_bare_code_survives_rendering(write, text):
    assert shown(write(text)) == text
    assert write(text).replace("`", "").removeprefix("> ") == text


def test_emphasis_and_code_stay_as_they_are():
    text = "Mind **this**, *that*, **one**/**two**, 这是**重要**的, `a*b*c`, **`__x__`** and a_b_c."
    assert inline(text) == literal(text) == text
    assert inline("So **5*60*1000** it is") == "So **`5*60*1000`** it is"
    assert literal("```\n5*60*1000\n```") == "```\n5*60*1000\n```"


@given(st.lists(st.sampled_from([*"`*_\\|( a字", "<img>", "![a](b)", "a*b", "__a__", "http://a/"]), max_size=12))
def test_no_text_comes_alive(pieces):
    for write in (inline, quoted):
        assert not re.search("<(img|a)", RENDERER.render(write("".join(pieces))))
