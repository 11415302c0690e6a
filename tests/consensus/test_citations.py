import pytest

from synapse.consensus.citations import Citations
from synapse.consensus.result import Claim, Location

NAMES = [
    "app/auth.py",
    "a/util.py",
    "b/util.py",
    "код/вход.py",
    "源/登录.py",
    "हिंदी.py",
    "cafe\u0301.py",
    "my notes.txt",
]
DIFF = "+++ b/src/new.py\n@@ -0,0 +1,20 @@\n"


def marked(text, names=NAMES, **more):
    claim = Claim("A1", "ann", text)
    Citations(names, lambda name: 3, DIFF, **more).mark([claim])
    return claim


@pytest.mark.parametrize(
    ("text", "bad"),
    [
        ("auth.py:4 and `app/auth.py:0`", ["auth.py:4", "app/auth.py:0"]),
        ("auth.py:2-99", ["auth.py:2-99"]),
        ("auth.py#L99", ["auth.py:99"]),
        ("`auth.py` line 99, auth.py (lines 2–9), line 7 of auth.py.", ["auth.py:99", "auth.py:2-9", "auth.py:7"]),
        ("lib/auth.py:1 and gone.ts:1", ["lib/auth.py:1", "gone.ts:1"]),
        ("见auth.py：99，код/вход.py:9", ["auth.py:99", "код/вход.py:9"]),
        ("redis.svc:6379, Node.js:18, example.com:443, 10.0.0.1:80, python:3.12, http://x/a.py:9, 12:30", []),
        ("src/new.py:99", []),
    ],
)
def test_only_a_place_that_does_not_exist_is_marked(text, bad):
    claim = marked(text)
    assert (claim.bad_citations, claim.locations) == (bad, [])


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("(auth.py:2)", ("app/auth.py", 2, 2)),
        ("[`repo/app/auth.py:1-3`], app\\auth.py#L1-L3", ("app/auth.py", 1, 3)),
        ("util.py:1 or ./a/util.py:2", ("a/util.py", 2, 2)),
        ("问题在源/登录.py:2处", ("源/登录.py", 2, 2)),
        ("हिंदी.py:1", ("हिंदी.py", 1, 1)),
        ("caf\u00e9.py:1", ("cafe\u0301.py", 1, 1)),
        ("my notes.txt:1", ("my notes.txt", 1, 1)),
        ("new.py:20", ("src/new.py", 20, 20)),
    ],
)
def test_a_citation_that_exists_is_a_location_from_the_projects_top(text, place):
    claim = marked(text)
    assert (claim.bad_citations, claim.locations) == ([], [Location(*place)])


def test_with_no_project_read_nothing_is_missing():
    assert marked("gone.py:1", []).bad_citations == []
    assert marked("gone.py:1, a.py:9", ["a.py"], project_read=False).bad_citations == ["a.py:9"]
