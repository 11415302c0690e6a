"""Finds the lines of a reply that open its Position, Claims and Reasoning, in whatever form the model wrote them."""

import re
from typing import NamedTuple

from synapse.text import prose_lines

LABEL = re.compile(
    r"(?:(?P<heading> {0,3}#{1,6} *)|(?P<item>[-*+] +(?=\*\*)|\d[.)] +))?[^\w\s>#`\"'-]{0,4} ?(?:\d[.)] )?[*_]{0,3}"
    r"(?:(?:my|key|main|new|final|revised|updated) )?"
    r"(?P<name>position|claims|reasoning|answer|recommendation|verdict)"
    r"(?: statement)?(?: \((?P<aside>[^)]{0,40})\))?[*_]{0,3}"
    r"(?: *(?:[:：]| [-–—] )(?:[*_]{1,3}(?= |$))?(?P<rest>.*)|[ #]*$)",
    re.IGNORECASE,
)
LIST_ITEM, OWN_LINE, HEADING = range(3)
"""The forms of a label, from the one that is most easily something else to the plainest."""


class Label(NamedTuple):
    name: str
    line: int
    form: int
    depth: int
    """That of its heading, or 0."""
    aside: str
    """What stands in brackets after the name."""
    rest: str


def find_labels(text: str, short: bool) -> dict[int, Label]:
    """The labels by line number. Of each name, only the uses in the plainest form count."""
    uses: dict[str, list[Label]] = {}
    for number, line in prose_lines(text):
        if found := LABEL.match(line.rstrip()):
            name, depth = found["name"].lower(), (found["heading"] or "").count("#")
            form = HEADING if depth else LIST_ITEM if found["item"] else OWN_LINE
            label = Label(name, number, form, depth, found["aside"] or "", (found["rest"] or "").strip())
            uses.setdefault(name, []).append(label)
    answers = uses.pop("answer", [])
    other_names = [*answers, *uses.pop("recommendation", []), *uses.pop("verdict", [])]
    if answers and short:
        uses.setdefault("position", answers[-1:])
    for label in other_names if "claims" in uses else []:
        if label.form != LIST_ITEM and label.line < uses["claims"][0].line:
            uses.setdefault("position", [label])
    # List items are labels only where the whole reply is laid out as a list.
    main_forms = {label.form for name in ("position", "claims") for label in uses.get(name, [])}
    laid_out_as_list = main_forms <= {LIST_ITEM} and len(uses) > 1
    labels: dict[int, Label] = {}
    for name, candidates in uses.items():
        form = max(label.form for label in candidates)
        plainest = [label for label in candidates if label.form == form]
        under_each_claim = name == "reasoning" and form != HEADING and len(plainest) > 1
        if (form != LIST_ITEM or laid_out_as_list) and not under_each_claim:
            labels |= {label.line: label._replace(name=name) for label in plainest}
    return labels
