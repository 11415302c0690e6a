"""A finished session: decide its conflicts with one key each, and read the report, the diff and the plan."""

from typing import ClassVar

from rich.console import RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from synapse import api
from synapse.consensus.markdown import printable
from synapse.files import shown
from synapse.report.markdown import plural
from synapse.terminal import prose
from synapse.tui import views
from synapse.tui.dialogs import Ask
from synapse.tui.form import Form
from synapse.tui.page import Page, Pane
from synapse.tui.text import line, lines, plain

TABS = {
    "conflicts": ("c", "The conflicts, to decide"),
    "report": ("r", "The whole report, consensus.md"),
    "diff": ("x", "The diff from the first opinion to the final answer"),
    "insights": ("i", "What each seat contributed, what happened, what it cost"),
    "plan": ("p", "The plan, written once every conflict is decided"),
}


class Outcome(Page):
    AUTO_FOCUS = "Pane"
    BINDINGS: ClassVar = [
        Binding("1", "pick(1)", "Decide", key_display="1-9", tooltip="Decide for that option"),
        *(Binding(str(number), f"pick({number})", show=False) for number in range(2, 10)),
        Binding("o", "own", "Own answer", tooltip="Decide in your own words", priority=True),
        Binding("right", "step(1)", "Next", tooltip="Next conflict", priority=True),
        Binding("l", "step(1)", "Next conflict", show=False),
        Binding("left,h", "step(-1)", "Previous conflict", show=False, priority=True),
        *(Binding(key, f"tab('{name}')", meaning, show=False) for name, (key, meaning) in TABS.items()),
        Binding("tab", "next_tab", "Next view", show=False),
        Binding("y", "copy", "Copy", tooltip="Copy the plan to the clipboard"),
        Binding("s", "seats", "Seats", tooltip="Each seat's own reply"),
        Binding(
            "f", "follow_up", "Follow up", tooltip="Ask a follow-up that knows the answer and decisions", priority=True
        ),
    ]

    def __init__(self, session: api.Session) -> None:
        super().__init__()
        self.session, self.result = session, api.load_result(session)
        self.heading = self.result.title
        self.tabs = [name for name in TABS if self.result.conflicts or name != "conflicts"]
        self.tab = "conflicts" if self.result.open_conflicts else "report"
        self.number = next(iter(self.result.open_conflicts), 1)
        self.status, self.strip, self.pane = Static(id="status"), Static(id="tabs"), Pane("body")
        self.follow_up = Form(self.synapse.config_file, follows=session)

    def content(self) -> ComposeResult:
        yield self.status
        yield self.strip
        yield self.pane

    def on_mount(self) -> None:
        self.action_tab(self.tab)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        deciding = self.tab == "conflicts"
        return {
            "pick": deciding,
            "own": deciding,
            "step": deciding and len(self.result.conflicts) > 1,
            "tab": bool(parameters) and parameters[0] in self.tabs,
            "copy": self.tab == "plan" and not self.result.open_conflicts,
            "seats": not self.session.by_agent,
        }.get(action, True)

    def action_tab(self, name: str) -> None:
        self.tab = name
        try:
            self.result = api.load_result(self.session)  # boxes may have been ticked in an editor meanwhile
            self.pane.show(*self._view())
        except (api.SynapseError, OSError) as error:
            self.pane.show(name.title(), plain(str(error), "red"))
        self.status.update(self._status())
        self.strip.update(Text(" ").join(map(self._label, self.tabs)))
        self.refresh_bindings()

    def action_next_tab(self) -> None:
        self.action_tab(self.tabs[(self.tabs.index(self.tab) + 1) % len(self.tabs)])

    def _label(self, name: str) -> Text:
        left = len(self.result.open_conflicts) if name == "conflicts" else 0
        text = f"{name.title()}{f' ({left} open)' if left else ''} "
        if name == self.tab:
            return Text(f" {TABS[name][0]} {text}", "bold reverse")
        return Text.assemble((f" {TABS[name][0]} ", "bold cyan"), text)

    def _status(self) -> Text:
        """Missing seats and warnings come first, as in the report, which has them all and in full."""
        result = self.result
        missing = [f"Missing: {seat.name} ({seat.model}): {seat.error}" for seat in result.seats if not seat.answered]
        warnings = [line(text, "yellow") for text in [*missing, result.error, *result.warnings] if text]
        if len(warnings) > 2:
            warnings[1:] = [line(f"{plural(len(warnings) - 1, 'more warning')} in the report.", "yellow")]
        return lines(*warnings, line(api.tally(result), "bold"))

    def _view(self) -> tuple[str, RenderableType]:
        session, result = self.session, self.result
        if self.tab == "conflicts":
            title = f"Conflict {self.number} of {len(result.conflicts)}"
            return title, views.conflict(result, result.conflicts[self.number - 1])
        if self.tab == "report":
            return "consensus.md", prose(api.report_of(session))
        if self.tab == "diff":
            return "From the first opinion to the final answer", views.diff(session)
        if self.tab == "insights":
            return "Insights", views.insights(session, result)
        decided = self._decide({})
        if not decided.plan:
            return "Plan", Text(f"{plural(len(result.open_conflicts), 'conflict')} to decide first. Press c.", "yellow")
        return str(shown(decided.plan)), prose(api.read_plan(session) or "")

    def _decide(self, picks: dict[int, int | str]) -> api.Decided:
        decided = api.decide(self.session, picks, api.Options(config=self.synapse.config_file))
        if decided.kept:
            self.notify(f"Your edited plan is kept as {shown(decided.kept)}.")
        return decided

    def _settle(self, pick: int | str) -> None:
        """Tick the box, then move on: to the next open conflict, or to the plan."""
        left = self._decide({self.number: pick}).result.open_conflicts
        self.number = next((number for number in left if number > self.number), left[0] if left else self.number)
        self.action_tab("conflicts" if left else "plan")
        if not left:
            self.notify("All decided. plan.md is written.", timeout=3)

    def action_pick(self, option: int) -> None:
        with self.synapse.reporting():
            self._settle(option)

    async def action_own(self) -> None:
        conflict = self.result.conflicts[self.number - 1]

        def accept(text: str) -> None:
            self._settle(int(text) if text in map(str, range(1, len(conflict.options) + 1)) else text)

        before = "" if conflict.picked else conflict.decision or ""
        await self.app.push_screen(Ask("Your own answer, or an option's number", conflict.question, accept, before))

    def action_step(self, by: int) -> None:
        self.number = (self.number - 1 + by) % len(self.result.conflicts) + 1
        self.action_tab("conflicts")

    def action_copy(self) -> None:
        with self.synapse.reporting():
            self.app.copy_to_clipboard(printable(api.read_plan(self.session) or ""))
            self.notify("Copied, if your terminal allows it.")

    def action_seats(self) -> None:
        from synapse.tui.running import Running

        with self.synapse.reporting():
            self.app.push_screen(Running(self.session))

    async def action_follow_up(self) -> None:
        from synapse.tui.new import New

        await self.app.push_screen(New(self.follow_up))
