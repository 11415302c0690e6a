"""Measures how often a point that 3, 2 or 1 seats made is a known bug, on recorded reviews of pull requests.

    python -m benchmarks.backing briefs PULL_REQUESTS.jsonl FOLDER
    python -m benchmarks.backing count PULL_REQUESTS.jsonl FOLDER

The first writes a brief for each pull request, such as FOLDER/01.md, which holds no word of the known bugs. Save a
lead's reply to each beside it, as 01.json. The second puts the replies through Synapse's count.

Each line of the data is {"title", "bugs": [...], "reviews": {tool: [{"text", "bugs": [index]}]}}.
"""

import argparse
import json
from collections import defaultdict
from itertools import combinations
from pathlib import Path

from synapse.consensus.count import count
from synapse.consensus.ledger import Ledger, letter
from synapse.consensus.result import Seat
from synapse.consensus.synthesis import parse_synthesis
from synapse.evaluate.stats import rate
from synapse.text import one_line

BRIEF = """# Review of: {title}

Group the claims below by ID. Claims are one point only if they say the same thing: the same topic is not enough.
Use each ID at most once, and leave out a claim that stands alone. Reply with one JSON object:
{{"agreements": [{{"claims": ["A1", "B2"]}}], "findings": [{{"claims": ["C1", "C3"]}}], "conflicts": []}}

{claims}
"""


def ledger_of(request):
    """Each tool is a seat, and each of its comments a claim."""
    ledger = Ledger({tool: letter(index) for index, tool in enumerate(request["reviews"])})
    for tool, comments in request["reviews"].items():
        ledger.add_opinions({tool: "## Claims\n" + "\n".join(f"- {one_line(one['text'])}" for one in comments)})
    assert len(ledger.claims) == sum(map(len, request["reviews"].values()))
    return ledger


def write_briefs(requests, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for number, request in enumerate(requests, 1):
        claims = "\n".join(f"[{claim.id}] {claim.text}" for claim in ledger_of(request).standing())
        (folder / f"{number:02}.md").write_text(BRIEF.format(title=request["title"], claims=claims), encoding="utf-8")


def points_of(request, reply):
    """Each point's number of seats, with the known bugs that each of its claims was matched to."""
    ledger = ledger_of(request)
    comments = [comment for comments in request["reviews"].values() for comment in comments]
    bugs = {id: set(comment["bugs"]) for id, comment in zip(ledger.claims, comments, strict=True)}
    result = count(ledger, [Seat(tool, tool) for tool in ledger.letters], "synthesis", parse_synthesis(reply))
    findings = defaultdict(list)
    for finding in result.findings:
        findings[finding.seat, finding.point].append(finding)
    groups = [(len(one.seats), one.claims) for one in result.agreements]
    groups += [(len(option.seats), option.claims) for conflict in result.conflicts for option in conflict.options]
    groups += [(1, claims) for claims in findings.values()]
    return [(seats, [bugs[claim.id] for claim in claims]) for seats, claims in groups], len(result.conflicts)


def measure(requests, folder):
    points, conflicts = [], 0
    for number, request in enumerate(requests, 1):
        found, split = points_of(request, (folder / f"{number:02}.json").read_text(encoding="utf-8"))
        points += [(seats, [{(number, bug) for bug in bugs} for bugs in claims]) for seats, claims in found]
        conflicts += split
    known = sum(len(request["bugs"]) for request in requests)
    print(f"{len(requests)} pull requests, {known} known bugs, {conflicts} conflicts")
    seen = set()
    for seats in (3, 2, 1):
        matched = [set().union(*claims) for backing, claims in points if backing == seats]
        seen.update(*matched)
        right = rate([bool(bugs) for bugs in matched])
        share = f"{right.count}/{right.of} = {right.rate:.0%} ({right.low:.0%} to {right.high:.0%})"
        print(f"{seats} seats: {share} are a known bug; bugs found so far {len(seen)}/{known}")
    # A point of three comments has three chances to be matched, so also give the share of the comments themselves.
    for seats in (3, 2, 1):
        comments = [bugs for backing, claims in points if backing == seats for bugs in claims]
        print(f"{seats} seats: {sum(map(bool, comments))}/{len(comments)} comments are matched to a known bug")
    labelled = [(point, bugs) for point, (_, claims) in enumerate(points) for bugs in claims if bugs]
    pairs = [(bool(one & other), first == second) for (first, one), (second, other) in combinations(labelled, 2)]
    same_bug = [joined for same, joined in pairs if same]
    print(f"Joined {sum(same_bug)}/{len(same_bug)} pairs of comments on one bug")
    print(f"Joined {sum(joined for same, joined in pairs if not same)} pairs of comments on different bugs")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["briefs", "count"])
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    given = parser.parse_args()
    with given.data.open(encoding="utf-8") as lines:
        requests = [json.loads(line) for line in lines if line.strip()]
    (write_briefs if given.action == "briefs" else measure)(requests, given.folder)
