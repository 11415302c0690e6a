"""The points that stand, as SARIF 2.1.0, which code scanning tools put on a pull request."""

import json
from collections import Counter
from urllib.parse import quote

from synapse.consensus.result import Location, Result
from synapse.files import digest
from synapse.report.view import view
from synapse.text import one_line

_RULES = {
    "must": ("error", "Do not go ahead without this"),
    "should": ("warning", "Worth doing now"),
    "note": ("note", "Good to know"),
}
_NOWHERE = Location(".synapse", 1, 1)
"""GitHub refuses a whole file for one result without a location, so a point that cites nothing gets this one."""


def sarif(result: Result) -> str:
    shown, results, before = view(result), [], Counter[str]()
    conditions = shown.conditions()
    for point in shown.standing():
        if point.repeats_verdict:
            continue
        place = point.location or _NOWHERE
        option = conditions.get(point.claims[0].id)
        lines = [f"{f'If “{option}”: ' if option else ''}{point.text} ({', '.join([point.backing, *point.remarks])})"]
        lines += [f"{claim.seat} ({claim.id}): {claim.text}" for claim in point.claims]
        # In a message, SARIF reads square brackets as a link.
        text = "\n\n".join(map(one_line, lines)).replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
        # The fingerprint leaves out the line, the weight and the claims' IDs, which all move between runs.
        identity = digest(place.path, one_line(point.text).casefold())
        before[identity] += 1
        region = {"startLine": place.line, "endLine": max(place.line, place.end_line)}
        results.append(
            {
                "ruleId": point.weight,
                "level": _RULES[point.weight][0],
                "message": {"text": text},
                "locations": [{"physicalLocation": {"artifactLocation": {"uri": quote(place.path)}, "region": region}}],
                "partialFingerprints": {"synapsePoint/v1": f"{identity}:{before[identity]}"},
            }
        )
    rules = [
        {"id": weight, **{key: {"text": meaning} for key in ("shortDescription", "fullDescription", "help")}}
        for weight, (_, meaning) in _RULES.items()
    ]
    run = {"tool": {"driver": {"name": "Synapse", "rules": rules}}, "results": results}
    log = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(log, indent=1) + "\n"
