"""Keeps a session within `--budget`, as far as list prices can tell what a call will cost."""

from synapse.debate.rehearsal import Estimate, PlannedCall, listed_offers
from synapse.errors import BadInput, SynapseError
from synapse.report.wording import dollars
from synapse.session.folder import Session


def refuse_over(limit: float, estimate: Estimate) -> str | None:
    """Refuse a run that is expected to cost too much. Returns a note on the seats that the budget cannot cover."""
    unpriced = f"No price is known in advance for {', '.join(estimate.unpriced)}" if estimate.unpriced else ""
    if (estimate.cost or 0) > limit:
        cause = f"the estimate is {dollars(estimate.cost)}, which is over the budget of {dollars(limit)}"
        fix = "No seat was asked. Raise --budget, or choose fewer or cheaper models."
        raise BadInput(". ".join(filter(None, [cause, unpriced, fix])))
    return f"{unpriced}, so the budget counts only what they report afterwards." if unpriced else None


class Budget:
    def __init__(self, session: Session) -> None:
        self._session, self._limit = session, session.record.budget
        self.offers = listed_offers()
        self._expected: dict[tuple[str, str], float] = {}
        """What the last call of each stage and seat was expected to cost."""

    def admit_call(self, call: PlannedCall) -> int | None:
        """Stop before a call that would pass the budget, together with those under way.

        Returns the input tokens that it may take over all its turns: an equal share, with the other seats and the
        lead, of what is left.
        """
        calls = [made for made in self._session.record.calls if not made.reused]
        self._expected[call.stage, call.seat] = call.cost or 0
        spent = sum(made.cost or 0 for made in calls)
        under_way = [made for made in calls if made.state == "asked" and made.cost is None]
        expected = sum(self._expected.get((made.stage, made.seat), 0) for made in under_way)
        if self._limit is not None and spent + expected > self._limit:
            raise SynapseError(
                f"stopped before a call that would pass the budget of {dollars(self._limit)}. Finished replies are "
                f"saved. To go on, raise it: synapse resume {self._session.handle} --budget DOLLARS"
            )
        if self._limit is None or not call.cost:
            return None
        share = (self._limit - spent) / (len(self._session.record.settings.seats) + 1)
        return int(call.tokens_in * share / call.cost)
