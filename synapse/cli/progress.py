"""Progress on stderr: a live table at a terminal, and one plain line for each event anywhere else."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from synapse.api import Event, Listener, stage_title
from synapse.cli.output import say, table
from synapse.files import shown
from synapse.report.wording import dollars
from synapse.text import one_line, printable


def line(event: Event) -> str:
    if event.kind == "started":
        return f"Session: {shown(Path(event.session))}\n{event.text}"
    if event.kind == "note":
        return event.text
    state = event.text or "asked"
    if event.kind == "answered" and event.detail not in ("reused", "saved"):
        cost = [] if event.cost is None else [dollars(event.cost)]
        took = "answered" if event.seconds is None else f"answered in {event.seconds:.1f} s"
        state = ", ".join([took, *cost, *filter(None, [event.text])])
    return one_line(f"{event.seat} ({event.model}), {stage_title(event.stage, event.round)}: {state}")


def _log(event: Event) -> None:
    if not event.is_activity and event.detail != "quorum":
        say(line(event))


@contextmanager
def progress(go_on: threading.Event | None = None) -> Iterator[Listener]:
    """At a terminal, Enter sets `go_on`."""
    if not sys.stderr.isatty():
        yield _log
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    console, keyboard = Console(stderr=True), go_on is not None and _has_keyboard()
    busy: dict[tuple[str, str], tuple[Event, float]] = {}
    offer = ""

    def working() -> Text:
        now = time.monotonic()
        rows = [
            (one.seat, one.model, stage_title(one.stage, one.round), f"{now - since:.0f} s", one.text or "thinking")
            for one, since in list(busy.values())
        ]
        if offer and go_on and _pressed_enter():
            go_on.set()
        return Text("\n".join(filter(None, [table(rows), offer])), style="dim", no_wrap=True, overflow="ellipsis")

    def listen(event: Event) -> None:
        nonlocal offer
        call = (event.stage, event.seat)
        if event.kind in ("asking", "progress"):
            busy[call] = (event, busy[call][1] if call in busy else time.monotonic())
        elif event.detail == "quorum":
            while keyboard and _pressed_enter():  # what was typed before the offer does not accept it
                pass
            offer = "Press Enter to go on without the seats still thinking." if keyboard else ""
        else:
            busy.pop(call, None)
            offer = offer if busy else ""
            console.print(Text(printable(line(event)), style="red" if event.kind == "failed" else ""), soft_wrap=True)

    with Live(console=console, get_renderable=working, transient=True, redirect_stdout=False):
        yield listen


def _has_keyboard() -> bool:
    """A job in the background would be suspended if it read the terminal."""
    if not (sys.stdin and sys.stdin.isatty()):
        return False
    try:
        return sys.platform == "win32" or os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False


def _pressed_enter() -> bool:
    """Without waiting."""
    if sys.platform == "win32":
        import msvcrt

        return msvcrt.kbhit() and msvcrt.getwch() == "\r"
    import select

    return _has_keyboard() and bool(select.select([0], [], [], 0)[0]) and bool(os.read(0, 1024))
