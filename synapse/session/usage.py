"""What a session's calls took in time, tokens and money."""

from collections.abc import Sequence

from synapse.consensus.result import Usage
from synapse.session.records import CallRecord


def usage(calls: Sequence[CallRecord]) -> Usage:
    """Time is the time during which some call was under way, so the pause before a resume does not count."""
    made = [call for call in calls if not call.reused]
    replied = [call for call in made if call.state == "answered" or call.cause == "unusable" or call.tokens_in]
    seconds, until = 0.0, 0.0
    for call in sorted(made, key=lambda call: call.started):
        end = call.started + (call.seconds or 0)
        seconds, until = seconds + max(0, end - max(call.started, until)), max(until, end)
    counted = all(call.tokens_in is not None and call.tokens_out is not None for call in replied)
    priced = [call.cost for call in replied if call.cost is not None]
    return Usage(
        len(made),
        len(calls) - len(made),
        round(seconds, 2),
        sum(call.tokens_in or 0 for call in replied) if counted else None,
        sum(call.tokens_out or 0 for call in replied) if counted else None,
        sum(priced) if priced or not replied else None,
        len(replied) - len(priced),
    )
