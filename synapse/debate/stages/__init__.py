"""The stages of a debate, in order. To add one, write its file and its prompt, and list it here.

A stage is a function from a `Debate` to the batches of steps that it needs. The steps of a batch are asked at once.
When the function goes on after its `yield`, each step has its `reply`, or None. So one list drives a real run
(`loop.py`), a recount from disk (`replay.py`), the estimate and the check of prompts (`rehearsal.py`).
"""

from synapse.debate.stages.critique import critique
from synapse.debate.stages.opinions import opinions
from synapse.debate.stages.rebuttals import rebuttals
from synapse.debate.stages.synthesis import synthesis
from synapse.debate.stages.verification import verification
from synapse.debate.state import Batches, Debate

STAGES = (opinions, rebuttals, synthesis, verification, critique)


def batches(debate: Debate) -> Batches:
    for stage in STAGES:
        yield from stage(debate)
