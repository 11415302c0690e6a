"""What each model has cost, and how long it has taken, in the user's own sessions."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from synapse.consensus.result import Usage
from synapse.errors import SynapseError
from synapse.session.folder import Session
from synapse.session.history import session_folders
from synapse.session.records import CallRecord
from synapse.session.usage import usage


@dataclass(frozen=True)
class Measured:
    """Medians over debates, of all that one model did in each."""

    debates: int
    seconds: float
    cost: float | None
    """Dollars, over the debates in which each of its calls had a price."""


def measured(cwd: Path | None = None) -> dict[str, Measured]:
    """By --model value. A call counts for the name that was asked for, and for the model that answered."""
    seen: defaultdict[str, list[Usage]] = defaultdict(list)
    for folder in session_folders(cwd):
        for model, used in _shares(Session(folder)):
            seen[model].append(used)
    found = {}
    for model, debates in seen.items():
        costs = [used.cost for used in debates if used.cost is not None and not used.unpriced]
        found[model] = Measured(
            len(debates), median(used.seconds for used in debates), median(costs) if costs else None
        )
    return found


def _shares(session: Session) -> Iterator[tuple[str, Usage]]:
    """Each model's share of a finished session, unless reused replies would make it look cheaper than it is."""
    try:
        record = session.record
    except (SynapseError, OSError):
        return
    calls: defaultdict[str, list[CallRecord]] = defaultdict(list)
    for call in record.calls if record.state == "finished" else ():
        for model in {call.model, call.who}:
            calls[model].append(call)
    for model, own in calls.items():
        if any(call.state == "answered" for call in own) and not any(call.reused for call in own):
            yield model, usage(own)
