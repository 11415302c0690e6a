"""`synapse serve` as a real process, and Chromium to look at it."""

import json
import shutil
import signal
from contextlib import contextmanager

import httpx2

from tests import forks
from tests.panel import FRESH

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"  # noqa: E501
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


class Served:
    def __init__(self, process):
        self.process, self.link = process, process.stdout.readline().strip()
        assert self.link, process.stderr.read()
        self.origin, _, self.token = self.link.partition("/?token=")
        headers = {"Authorization": f"Bearer {self.token}"}
        self.http = httpx2.Client(base_url=self.origin, headers=headers, timeout=120, trust_env=False)

    def get(self, path):
        return self.http.get(f"/api/sessions{path}").raise_for_status().json()

    def post(self, path, **body):
        return self.http.post(f"/api/sessions{path}", json=body).raise_for_status().json()

    def events(self, name):
        """All of a session's events, and then the end; so this also waits for it."""
        lines = self.http.get(f"/api/sessions/{name}/events").raise_for_status().text.split("\n")
        return [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: ")]

    def debate(self, problem="Phones get 401", **more):
        name = self.post("", problem=problem, **more)["name"]
        self.events(name)
        return name

    def page(self, name):
        return f"{self.origin}/sessions/{name}?token={self.token}"


@contextmanager
def served(panel, variables=None, fresh=False):
    """`fresh` starts a new Python in place of a fork, for a test of the process itself."""
    process = panel.start("serve", env=variables, program=FRESH if fresh else forks.program(forks.WEB))
    try:
        server = Served(process)
        with server.http:
            yield server
    finally:
        process.send_signal(signal.SIGINT)
        _, said = process.communicate(timeout=60)
    assert "Traceback" not in said, said


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    return page.evaluate("document.documentElement.scrollWidth") <= 360


def button(page, name):
    return page.get_by_role("button", name=name)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET.split())
