"""The page in Chromium while the real opencode, claude and codex talk to mock models."""

import json
import re
import threading
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.harnesses import environment, opencode
from tests.harnesses.clis import log_in
from tests.mock import Answer, Mock, ToolCall
from tests.panel import GROUPING, SCRIPT
from tests.seat import grouping
from tests.web.served import button, chromium, served

pytestmark = pytest.mark.real
expect.set_options(timeout=120_000)


def test_progress_a_failed_login_a_rate_limit_the_cost_and_the_budget(panel, tmp_path):
    seen = threading.Event()

    def respond(request):
        """Each opinion reads a file, and then costs ten cents: far more than its estimate."""
        if "# Synapse brief: synthesis" in request.prompt:
            return grouping(request.prompt, GROUPING)
        if not request.results:
            return Answer(tool_calls=[ToolCall("read", {"filePath": "auth.py"})], tokens_in=0, tokens_out=0)
        seen.wait(120)
        return Answer(SCRIPT["opinion/explore"], tokens_in=100_000, tokens_out=0)

    with ExitStack() as stack:
        working, ollama = stack.enter_context(Mock(respond)), stack.enter_context(Mock(models=()))
        variables = environment(tmp_path, "opencode", "claude", "codex", OLLAMA_HOST=ollama.url)
        opencode.configure(variables, working)
        faults = {"claude": Answer(status=401), "codex": Answer(status=429, headers={"Retry-After": "300"})}
        for name, fault in faults.items():
            log_in(name, variables, stack.enter_context(Mock(lambda request, fault=fault: fault)))
        panel.config.write_text(json.dumps({"models": ["opencode:mock/a", "claude", "codex"]}))
        server = stack.enter_context(served(panel, variables | {"SYNAPSE_CONFIG": str(panel.config)}))
        page = stack.enter_context(chromium()).new_page()
        stack.callback(seen.set)
        page.set_default_timeout(120_000)
        budget, models = page.get_by_label("Budget in dollars"), page.get_by_label("Models", exact=True)

        page.goto(server.link)
        page.get_by_label("What do you want opinions on?").fill("Phones get 401")
        models.click()
        expect(button(page, "opencode:mock/a")).to_be_visible()
        budget.fill("0.0001")
        expect(page.locator("#preview")).to_contain_text(re.compile(r"\$0\.00\d+ plus 2 calls of unknown cost"))
        button(page, "Start the debate").click()
        expect(page.locator("main")).to_contain_text(re.compile("over the budget.*Raise “Budget”"))
        assert working.requests == []

        page.get_by_role("link", name="Back to your last question").click()
        expect(page.locator("#problem")).to_have_value("Phones get 401")
        budget.fill("0.15")
        button(page, "Start the debate").click()
        expect(page.locator(".call.asked", has_text="opencode")).to_contain_text("reading auth.py")
        expect(page.locator(".call.failed", has_text="general")).to_contain_text("Run: claude auth login")
        expect(page.locator(".call.failed", has_text="research")).to_contain_text(re.compile("rate|throttled"))
        seen.set()
        expect(page.locator(".call.answered")).to_contain_text("$0.10")
        expect(page.locator("main .notice")).to_contain_text("only 1 of 3 seats answered")

        models.fill("opencode:mock/a, opencode:mock/b, opencode:mock/c")
        button(page, "Go on with these models").click()
        expect(page.locator("main .notice")).to_contain_text("would pass the budget of $0.15")
        expect(page.get_by_text("Spent so far: $0.20")).to_be_visible()
        budget.fill("1")
        button(page, "Resume").click()
        expect(page.locator(".tally")).to_contain_text("3 of 3 seats")
        expect(page.locator("#record")).to_contain_text(re.compile(r"1 reused.*\$0\.20"))
