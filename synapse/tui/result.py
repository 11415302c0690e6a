"""A finished session: its page, on which the person decides, then the Evidence, the plan and the recheck."""

from contextlib import suppress
from typing import Any, ClassVar

from rich.console import Group, RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widgets import Static

from synapse import api
from synapse.files import shown
from synapse.report.shown import Point, ShownConflict
from synapse.report.ticks import read_pick, undecided
from synapse.report.wording import plural
from synapse.terminal import prose
from synapse.text import printable
from synapse.tui import drawing
from synapse.tui.dialogs import Ask
from synapse.tui.form import DebateForm
from synapse.tui.new import NewScreen
from synapse.tui.pane import Pane
from synapse.tui.screen import BaseScreen
from synapse.tui.text import line, plain

TABS = {
    "page": ("c", "The page, with the conflicts to decide"),
    "evidence": ("e", "The Evidence behind the point under the cursor"),
    "plan": ("p", "The plan, written once every choice is decided"),
    "recheck": ("v", "What of the plan is done in today's code"),
    "report": ("r", "The whole report, consensus.md"),
    "diff": ("x", "What was kept, dropped or added since the first opinion"),
    "insights": ("i", "What each seat contributed, and what it cost"),
}


class ResultScreen(BaseScreen):
    AUTO_FOCUS = "#page"
    BINDINGS: ClassVar = [
        Binding("1", "pick(1)", "Decide", key_display="1-9", tooltip="Decide for that option"),
        *(Binding(str(number), f"pick({number})", show=False) for number in range(2, 10)),
        Binding("o", "own", "Own answer", tooltip="Decide in your own words", priority=True),
        Binding("n", "skip", "Skip", tooltip="Leave the conflict open on purpose"),
        Binding("d", "drop", "Dismiss", tooltip="Dismiss the point, which drops it from the plan", priority=True),
        Binding("u", "undo", "Undo", tooltip="Clear the decision, or restore the point"),
        Binding("enter", "recheck", "Recheck now", tooltip="Recheck: one call to a model"),
        Binding("enter", "tab('evidence')", "Evidence", tooltip=TABS["evidence"][1]),
        Binding("a", "every_point", "List every point, or only the page's", show=False),
        Binding("right,l", "step(1)", "Next conflict", show=False, priority=True),
        Binding("left,h", "step(-1)", "Previous conflict", show=False, priority=True),
        *(Binding(key, f"tab('{name}')", meaning, show=False) for name, (key, meaning) in TABS.items()),
        Binding("tab", "next_tab", "Next view", show=False),
        Binding("y", "copy", "Copy", tooltip="Copy the plan to the clipboard"),
        Binding("s", "seats", "Each seat's own reply", show=False),
        Binding("f", "follow_up", "Ask a follow-up that knows the answer and decisions", show=False, priority=True),
        Binding("escape", "tab('page')", "Page", tooltip=TABS["page"][1]),
        Binding("escape", "app.pop_screen", "Back"),
    ]

    def __init__(self, session: api.Session) -> None:
        super().__init__()
        self.session, self.folder, self.runs = session, session.folder, self.shell.runs
        self._read()
        self.heading, self.tab, self.every_point = self.view.title, "page", False
        self.seen: object = None
        self.strip, self.page, self.pane = Static(id="tabs"), Pane("page"), Pane("body")
        self.page.cursor = next((one.number for one in self.view.conflicts if one.state == "open"), None)
        self.follow_up = DebateForm(self.runs.options, session)

    def _read(self) -> None:
        self.report = api.report_of(self.session)
        self.view = api.view(api.load_result(self.session), self.report)

    @property
    def item(self) -> ShownConflict | Point | None:
        """What is under the cursor."""
        if isinstance(key := self.page.cursor, int):
            return self.view.conflicts[key - 1]
        return next((point for point in self.view.points() if point.claims[0].id == key), None)

    @property
    def rechecking(self) -> bool:
        return any(run.session.folder == self.folder for run in self.runs.active())

    def content(self) -> ComposeResult:
        yield self.strip
        with Container(id="split"):
            yield self.page
            yield self.pane

    def on_mount(self) -> None:
        self.look()
        self.set_interval(0.1, self.look)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        on_page = self.tab in ("page", "evidence")
        item = self.item if on_page and not self.rechecking else None
        if action in ("pick", "own", "skip"):
            return isinstance(item, ShownConflict)
        return {
            "drop": isinstance(item, Point) and item.dismissed is None,
            "undo": item.dismissed is not None if isinstance(item, Point) else bool(item and item.state != "open"),
            "tab": parameters != (self.tab,),
            "recheck": self.tab == "recheck" and not self.rechecking,
            "step": on_page and bool(self.view.conflicts),
            "copy": self.tab == "plan" and not undecided(self.report),
        }.get(action, True)

    def look(self) -> None:
        """Draw again if an editor, another front end or a recheck has changed one of the session's texts."""
        with suppress(OSError):
            now = self.rechecking, {path.name: path.stat().st_mtime_ns for path in self.session.folder.glob("*.md")}
            if now != self.seen:
                self.seen = now
                self._redraw()

    def _redraw(self) -> None:
        try:
            self._read()
            self.page.border_title = None
        except (api.SynapseError, OSError) as error:
            self.page.border_title = line(str(error), "red")
        self.page.show_blocks(drawing.page(self.view, self.every_point))
        self.action_tab(self.tab)
        self.show_top()

    def on_rows_moved(self) -> None:
        if self.tab in ("page", "evidence"):
            self.action_tab(self.tab)

    def action_tab(self, name: str) -> None:
        """In a wide terminal the page stays beside the other views. In a narrow one, one of the two steps aside."""
        self.tab = name
        self.page.set_class(name != "page", "-aside")
        self.pane.set_class(name == "page", "-aside")
        self.set_focus(self.page if name == "page" else self.pane)
        try:
            self.pane.show(*self._tab_content())
        except (api.SynapseError, OSError) as error:
            self.pane.show(name.title(), plain(str(error), "red"))
        self.strip.update(Text().join(map(self._label, TABS)))
        self.refresh_bindings()

    def action_next_tab(self) -> None:
        self.action_tab([*TABS, "page"][list(TABS).index(self.tab) + 1])

    def _label(self, name: str) -> Text:
        left = undecided(self.report) if name == "page" else 0
        text = f"{name.title()} ({left} open) " if left else f"{name.title()} "
        if name == self.tab:
            return Text(f" {TABS[name][0]} {text}", "bold reverse")
        return Text.assemble((f" {TABS[name][0]} ", "bold cyan"), text)

    def _tab_content(self) -> tuple[str, RenderableType]:
        if self.tab == "report":
            return "consensus.md", prose(self.report)
        if self.tab == "diff":
            return "From the first opinion to the final answer", drawing.diff(self.session)
        if self.tab == "insights":
            return "Insights", drawing.insights(self.view)
        if self.tab in ("plan", "recheck"):
            return ("plan.md", self._plan()) if self.tab == "plan" else ("Recheck", self._recheck())
        if not (item := self.item):
            return "Evidence", Text("The page has no point. Press r for the whole report.", "dim")
        name = f"conflict {item.number}" if isinstance(item, ShownConflict) else item.claims[0].id
        return f"Evidence for {name}", drawing.evidence(self.session, item)

    def _plan(self) -> RenderableType:
        if not (plan := api.read_plan(self.session)) and not self.rechecking:
            self._write()
            plan = api.read_plan(self.session)
        if plan:
            return Group(line(str(shown(self.session.folder / "plan.md")), "dim"), prose(plan))
        return Text(f"{plural(undecided(self.report), 'conflict')} to decide first. Press c.", "yellow")

    def _recheck(self) -> RenderableType:
        run, last = self.runs.latest.get(self.session.name), api.last_recheck(self.session)
        state = Text("Press enter to have a model check the points and decisions against today's code.", "dim")
        if run and run.active:
            state = line(f"Rechecking… {' '.join(list(run.doing.values()))}", "bold yellow")
        elif run and run.error:
            state = plain(str(run.error), "red")
        return Group(state, prose(last.markdown(self.view.title) if last else ""))

    def _write(self, **changes: Any) -> None:
        if kept := api.decide(self.session, options=self.runs.options, **changes).kept:
            self.notify(f"Your edited plan is kept as {shown(kept)}.")

    def _settle(self, conflict: ShownConflict, **changes: Any) -> None:
        """Decide the conflict as it was shown, then move on: to the next open one, or to the plan."""
        self._write(seen={conflict.number: conflict.decision}, **changes)
        self._redraw()
        if left := [one.number for one in self.view.conflicts if one.state == "open"]:
            self.page.go_to(next((number for number in left if number >= conflict.number), left[0]))
        elif conflict.state == "open":
            self.action_tab("plan")

    def action_pick(self, option: int) -> None:
        if isinstance(conflict := self.item, ShownConflict):
            self._settle(conflict, picks={conflict.number: option})

    async def action_own(self) -> None:
        def accept(text: str) -> None:
            self._settle(conflict, picks={conflict.number: read_pick(text)})

        if isinstance(item := self.item, ShownConflict):
            conflict, before = item, "" if item.picked else item.decision or ""
            await self.app.push_screen(Ask("Your own answer, or an option's number", item.question, accept, before))

    def action_skip(self) -> None:
        if isinstance(conflict := self.item, ShownConflict):
            self._settle(conflict, skip=[conflict.number])

    async def action_drop(self) -> None:
        if isinstance(point := self.item, Point):
            id, title = point.claims[0].id, "Why dismiss it? You can leave this empty"
            await self.app.push_screen(Ask(title, point.text, lambda why: self._write(dismiss={id: why})))

    def action_undo(self) -> None:
        if isinstance(item := self.item, ShownConflict):
            self._settle(item, clear=[item.number])
        elif item:
            self._write(restore=[item.claims[0].id])

    def action_every_point(self) -> None:
        self.every_point, self.tab = not self.every_point, "page"
        self._redraw()

    def action_step(self, by: int) -> None:
        count, at = len(self.view.conflicts), self.page.cursor
        self.page.go_to((at - 1 + by) % count + 1 if isinstance(at, int) else 1)

    def action_recheck(self) -> None:
        self.shell.attend(self.runs.recheck(api.Session(self.session.folder)))
        self._redraw()

    def action_copy(self) -> None:
        if plan := api.read_plan(self.session):
            self.app.copy_to_clipboard(printable(plan))
            self.notify("Copied, if your terminal allows it.")

    def action_seats(self) -> None:
        self.shell.open_session(self.session.folder, seats=True)

    async def action_follow_up(self) -> None:
        await self.app.push_screen(NewScreen(self.follow_up))
