"""Progress on stderr: a live table at a terminal, and one plain line for each event anywhere else."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from synapse.cli.output import say, table
from synapse.consensus.markdown import one_line, printable
from synapse.debate.events import Event, Listener
from synapse.files import shown
from synapse.report.markdown import dollars


def line(event: Event) -> str:
    if event.kind == "started":
        return f"Session: {shown(Path(event.session))}\n{event.text}"
    if event.kind == "note":
        return event.text
    stage = f"round {event.round}" if event.round else event.stage
    if event.kind == "answered" and event.text in ("reused", "saved"):
        state = event.text
    elif event.kind == "answered":
        cost = [] if event.cost is None else [dollars(event.cost)]
        took = "answered" if event.seconds is None else f"answered in {event.seconds:.1f} s"
        state = ", ".join([took, *cost, *filter(None, [event.text])])
    else:
        state = event.text or "asked"
    return one_line(f"{event.seat} ({event.model}), {stage}: {state}")


@contextmanager
def progress() -> Iterator[Listener]:
    if not sys.stderr.isatty():
        yield lambda event: say(line(event))
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    console = Console(stderr=True)
    busy: dict[str, tuple[Event, float]] = {}

    def working() -> Text:
        now = time.monotonic()
        rows = [
            (e.seat, e.model, e.stage, f"{now - since:.0f} s", e.text or "thinking") for e, since in list(busy.values())
        ]
        return Text(table(rows), style="dim", no_wrap=True, overflow="ellipsis")

    def listen(event: Event) -> None:
        if event.kind in ("asking", "progress"):
            busy[event.seat] = (event, busy.get(event.seat, (event, time.monotonic()))[1])
        else:
            if event.kind != "note":
                busy.pop(event.seat, None)
            console.print(Text(printable(line(event)), style="red" if event.kind == "failed" else ""), soft_wrap=True)

    with Live(console=console, get_renderable=working, transient=True, redirect_stdout=False):
        yield listen
