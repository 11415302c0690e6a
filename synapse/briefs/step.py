"""One call that a session needs. Each stage subclasses this, to say what is asked and what counts as an answer."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from synapse.consensus.opinion import spoken
from synapse.session.records import CallRecord, SeatSettings, step_key


@dataclass
class Step:
    stage: ClassVar[str]
    """The name of its prompt, of its files, and in `SYNAPSE_STAGE`."""
    reads_project: ClassVar[bool] = False
    asked_twice: ClassVar[bool] = False
    """Whether a model whose reply is unusable gets a second try."""

    seat: str
    models: list[str]
    """In the order they are tried."""
    shown: dict[str, Any] = field(default_factory=dict)
    """What its brief shows of the debate, with seats as letters. If this changes, a saved reply is out of date."""
    speaker: SeatSettings | None = None
    """The seat whose role and lens it speaks in."""
    round: int = 0
    closes: str = ""
    """The name of the round that it belongs to. Once that is over, a seat that missed it is not asked again."""
    focus: str = ""
    """The points whose code its brief should show first."""
    reply: str | None = None
    """The usable reply, once there is one."""
    call: CallRecord | None = None
    """The last attempt to get it."""

    @property
    def key(self) -> str:
        return step_key(self.stage, self.seat, self.round)

    def variables(self) -> dict[str, Any]:
        """What its prompt gets beside the problem and the material."""
        return self.shown

    def prompts(self) -> dict[str, str]:
        """Further variables, each of which holds another prompt, by its name."""
        return {"role": self.speaker.role} if self.speaker else {}

    def schema(self, small: bool) -> dict[str, Any] | None:
        """The reply's JSON schema, if it has one. A `small` model gets plainer briefs."""
        return None

    def fault(self, reply: str) -> str | None:
        """Why the reply cannot be used."""
        return None if spoken(reply) else "it holds nothing but thinking"

    def whole(self, reply: str) -> bool:
        """Whether a reply file looks finished, rather than half written."""
        return False

    def sample(self) -> str:
        """A made-up reply of the usual size, for the estimate and for trying the prompts."""
        return filler(100)


def filler(words: int) -> str:
    return " ".join(["sample"] * words) + "."
