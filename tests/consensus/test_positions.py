import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from synapse.consensus.opinion import parse_opinion
from synapse.consensus.positions import equal_groups

SAME = [
    ["Paris", "Paris.", "**Paris**", "**Paris**.", "_Paris_", "`Paris`", "“Paris”", "'Paris'."],
    ["Paris", '"Paris."'],
    ["Use **Postgres** for this.", "Use Postgres for this", "Use `Postgres` for this"],
    ["42", "42.", "42.0", "+42", "4.2e1", "'42'", "**`42`**", "```\n42\n```", r"$\boxed{42}$"],
    ["0.5", ".5", "0.50"],
    ["-5", "−5"],
    ["yes", "Yes.", "**YES**"],
    ["True", "true"],
    ["[1, 2]", "[1,2]", "[ 1,\n 2.0 ]", "`[1, 2]`", "'[1, 2]'"],
    ["{'a': True, 'b': None}", '{"b": null, "a": true}'],
    ["東京", "東京。", "「東京」"],
    ["Москва", "«Москва»."],
    ["दिल्ली", "दिल्ली।"],
    ["caf\u00e9", "cafe\u0301"],
    ["2*3*4", "`2*3*4`", "**`2*3*4`**"],
    ["__init__", "`__init__`", "'__init__'"],
    ["*a*", "'*a*'"],
    ["end.", "'end.'", '"end."'],
    [r"C:\new", r"'C:\new'"],
    ["a\nb", r"'a\nb'"],
]
DIFFERENT = [
    ["Paris", "paris", "PARIS", "Paris?", "Paris!", "Paris...", "Paris, Texas"],
    ["Use Postgres", "Do not use Postgres", "Use Postgres or MySQL"],
    ["5", "-5", "5%", "$5", "5 m", "5 mm", "5 M", "5!", "~5", "05", "5,0", "(5,)", "[5]", "5²"],
    ["2*3*4", "234", "24", "2**3**4"],
    ["__init__", "init", "init__"],
    ["1", "True", "yes", "[1]", "[True]", "['1']"],
    ["0", "False", "no", "None", "''", "' '", "[]", "()", "{}"],
    ["1,000", "1000", "1.000", "1 000", "(1, 0)"],
    ["9007199254740993", "9007199254740992"],
    ["0.1", "0.10000000000000001"],
    ["[1, 2]", "[2, 1]", "(1, 2)", "{1, 2}", "1, 2", "[[1, 2]]"],
    ["['a b']", "['a  b']", "['A b']", "['a b.']", "['*a* b']"],
    ["a b", "a  b", "' a b'", "'a b '"],
    ["'end.'", "end"],
    ['"end."', '"end"'],
    ["'1.0'", "'1'"],
    ["`*a*`", "a"],
    ["[1] # or [2]", "[1]"],
    ["'a' # 'b'", "'a'"],
    ["COP", "\u0421\u041e\u0420"],
    ["b'a'", "'a'"],
]


@pytest.mark.parametrize("positions", SAME)
def test_spellings_of_one_answer_are_one_group(positions):
    assert equal_groups(positions) == [list(range(len(positions)))]
    for other in positions[1:]:
        assert equal_groups([positions[0], other]) == [[0, 1]], other


@pytest.mark.parametrize("positions", DIFFERENT)
def test_near_misses_stay_apart(positions):
    assert equal_groups(positions) == [[index] for index in range(len(positions))]


def test_a_bare_answer_joins_the_quoted_one_that_it_spells():
    assert equal_groups(["end", "'end.'", "end.", "'end'", "**end**"]) == [[0, 3, 4], [1, 2]]


def test_choices_decide_where_the_recipe_has_them():
    positions = ["Block: it leaks.", "**accept** - fine", "block, since it is slow", "Blocking is needless"]
    assert equal_groups(positions, ["accept", "block"]) == [[0, 2], [1], [3]]


@given(st.lists(st.text("ab1.0,'\"*_`[] \\#", max_size=7), max_size=5), st.randoms())
def test_any_positions_are_each_in_one_group_whatever_their_order(positions, random):
    def grouped(texts):
        return sorted(sorted(texts[index] for index in group) for group in equal_groups(texts))

    groups = grouped(positions)
    assert sorted(text for group in groups for text in group) == sorted(positions)
    assert sum(len(set(group)) for group in groups) == len(set(positions))
    assert grouped(random.sample(positions, len(positions))) == groups


@pytest.mark.parametrize(
    ("reply", "position"),
    [
        ('{"reasoning": "r", "answer": "42"}', "42"),
        ('{"Answer": 1.50, "reasoning": "r"}', "1.50"),
        ('Let me see.\n\n```json\n{\n "reasoning": "a "b"\n c",\n "answer": "[1, 2]"\n}\n```\nDone.', "[1, 2]"),
        ('**Answer:**\n```json\n{"answer": "x"}\n```', "x"),
        ('{"answer": "1"}\n\nWait, no.\n\n{"answer": "2"}', "2"),
        ('{"answer": {"answer": 1, "position": 2}}', '{"answer": 1, "position": 2}'),
        ('{"answer": "x", "steps": [{"position": 2}]}', "x"),
        ('{"answer": "["a", "b"]"}', '["a", "b"]'),
        ('{"answer": "say "a", "b"", "reasoning": "r"}', 'say "a", "b"'),
        ('{"answer": (1, 2)}', "(1, 2)"),
        ("{'reasoning': 'r', 'answer': 'x'}", "'x'"),
        ("{\n \"answer\": {1: 'a', 'b': 2}\n}", "{1: 'a', 'b': 2}"),
        ('{"reasoning": "no comma" "answer": "x"}', "x"),
        ('{"answer": "x", "reasoning": "d is {\'answer\': 1}"}', "x"),
        ('It loads {"position": 3}.\n\nAnswer: 4', "4"),
        ('{"answer": " a "}', "' a '"),
        ('{"answer": "\'a\' "}', "'a'"),
        ('{"answer": ""}', "''"),
        ('## Position\n7\n\n## Reasoning\nIt prints {"answer": 8}.', "7"),
    ],
)
def test_the_answer_is_read_from_json_however_broken(reply, position):
    assert parse_opinion(reply, short=True).position == position


@given(st.text("ab .", max_size=6), st.text("ab .", max_size=6))
def test_json_strings_that_differ_by_more_than_a_full_stop_stay_apart(one, other):
    positions = [parse_opinion(json.dumps({"answer": text}), short=True).position for text in (one, other)]
    if one.rstrip(".") != other.rstrip("."):
        assert len(equal_groups(positions)) == 2
