"""A session with every kind of point: weights, a choice with consequences, a fact, code in a claim."""

import synapse
from tests.panel import opinion

CODE = "Add leeway (auth.py:2):\n\n  ```py\n  if iat > now + LEEWAY:\n      reject()\n  ```"
LEAD = {
    "answer": "Allow for clock skew. I would take 60 seconds.",
    "agreements": [
        {"point": "Tidy the logs some day", "weight": "note", "claims": "~logs"},
        {"point": "Allow for skew", "weight": "must", "claims": "~skew"},
    ],
    "findings": [
        {"point": "Add the leeway in verify", "weight": "should", "claims": "~LEEWAY"},
        {"point": "Bound the cache", "weight": "must", "claims": "~cache"},
    ],
    "conflicts": [
        {
            "question": "How much leeway?",
            "kind": "choice",
            "options": [
                {
                    "option": "60 seconds",
                    "claims": "~one minute",
                    "then": [{"point": "Warn slow phones", "weight": "must", "claims": "~warning"}],
                },
                {
                    "option": "300 seconds",
                    "claims": "~five minutes",
                    "then": [{"point": "Tell Security", "weight": "should", "claims": "~Security"}],
                },
            ],
            "recommended": "60 seconds: stolen tokens die sooner.",
        },
        {
            "question": "Is refresh affected?",
            "kind": "fact",
            "options": [{"option": "It is", "claims": "~shares"}, {"option": "It is spared", "claims": "~separate"}],
            "check": "Read refresh.",
        },
    ],
}
SCRIPT = {
    "opinion/explore": opinion("Allow skew.", "Take one minute.", "Show a warning.", "Refresh shares it.", CODE),
    "opinion/general": opinion(
        "Permit skew.", "Take five minutes.", "Ask Security.", "Refresh is separate.", "Noisy logs."
    ),
    "opinion/research": opinion("Tolerate skew.", "The cache grows (auth.py:1).", "Untidy logs."),
    "synthesis": {"group": LEAD},
}


def start(panel, **options):
    panel.script(SCRIPT)
    synapse.run("Why 401?", synapse.Options(**options))
    return synapse.find_session()


def claim(result, words):
    return next(claim for claim in result.claims() if words in claim.text)
