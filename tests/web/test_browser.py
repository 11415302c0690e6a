"""The page in headless Chromium. Any error in its console, and any request to another host, fails a test."""

import json
import os
import re

import pytest
from playwright.sync_api import expect

from tests.holding import hold
from tests.panel import GROUPING, SCRIPT, opinion
from tests.web.served import CHROMIUM, chromium

pytestmark = pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="chromium is not on PATH")
expect.set_options(timeout=60_000)


@pytest.fixture
def page(server):
    assert CHROMIUM, "Install chromium."
    with chromium() as browser:
        page, faults = browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page(), []
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "status of 400" in said.text or faults.append(said.text))
        page.on("request", lambda request: request.url.startswith(f"{server.origin}/") or faults.append(request.url))
        yield page
    assert faults == []


def stances(page, point):
    row = page.locator(".grid tr", has=page.get_by_role("rowheader", name=point, exact=True))
    return [classes.split()[1] for classes in row.locator(".mark").evaluate_all("all => all.map(m => m.className)")]


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    return page.evaluate("document.documentElement.scrollWidth") <= 360


def test_start_watch_decide_and_read_the_plan(panel, server, page):
    gate = hold(panel, "opinion/research")
    page.goto(server.link)
    page.get_by_label("What do you want opinions on?").fill("Phones get 401")
    page.get_by_label("Models").fill("nobody")
    page.get_by_role("button", name="Start the debate").click()
    expect(page.get_by_role("alert")).to_contain_text('unknown model "nobody"')
    page.get_by_label("Models").fill("a, b, c")
    page.get_by_role("button", name="Start the debate").click()

    expect(page.locator(".call.answered")).to_have_count(2)
    expect(page.get_by_text("The cache never expires.")).to_be_visible()
    expect(page.locator(".call.asked")).to_contain_text("research")
    page.get_by_role("button", name="Stop").click()
    page.get_by_role("button", name="Resume").click()
    gate.touch()

    expect(page.locator(".tally")).to_have_text("89% agreement 2 agreed, 1 conflict, 3 findings, 3 of 3 seats")
    assert stances(page, "Now") == ["for", "against", "against"]
    assert stances(page, "Log rejections.") == ["silent", "for", "silent"]
    quote = page.locator(".grid").get_by_text("Refresh can wait.").first
    expect(quote).to_be_hidden()
    page.get_by_label("general is against").click()
    expect(quote).to_be_visible()

    page.get_by_role("button", name="After the release").click()
    page.get_by_text("Read the plan").click()
    expect(page.locator(".plan")).to_contain_text("Decided: After the release")
    expect(quote).to_be_visible()
    page.get_by_role("button", name="Copy the plan").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    plan = server.http.get(f"/api/sessions/{panel.session.name}/plan").text
    assert page.evaluate("navigator.clipboard.readText()") == plan
    assert fits_a_phone(page)

    page.get_by_role("link", name="All sessions").click()
    expect(page.get_by_role("link", name="Phones get 401")).to_contain_text("done")
    assert fits_a_phone(page)


def test_the_keyboard_is_enough(server, page):
    page.goto(server.link)
    expect(page.locator("#problem")).to_be_focused()
    page.keyboard.type("Phones get 401")
    page.keyboard.press("Control+Enter")
    now = page.get_by_role("button", name=re.compile("^Now"))
    expect(now).to_be_visible()
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(now).to_have_attribute("aria-pressed", "true")
    expect(now).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.type("Do both\n")
    expect(page.locator(".plan")).to_contain_text("Decided: Do both")
    expect(now).to_have_attribute("aria-pressed", "false")


def test_markup_from_a_model_shows_as_text(panel, server, page):
    tags = '"><script>console.log(1)</script> <img src=/x onerror=console.log(2)>'
    markup = f"{tags} ![i](/x.png) [l](/y) {'w' * 300}"
    options = [{"option": markup, "claims": "~today"}, {"option": "Later", "claims": "~wait"}]
    conflict = {"question": markup, "options": options, "recommended": markup, "check": markup}
    panel.script(
        {
            "opinion/explore": opinion(markup, f"Fix it today. {markup}", markup, reasoning=markup),
            "synthesis": {
                "group": {"answer": markup, "agreements": [], "conflicts": [conflict], "learned": {"A": markup}}
            },
        }
    )
    name = server.debate(markup)
    server.post(f"/{name}/decide", picks={1: markup})
    for link in (server.link, server.page(name)):
        page.goto(link)
        expect(page.locator("#live")).to_contain_text(tags)
        assert page.locator("main").locator("script, img, [onerror], a:not(.sessions a)").count() == 0
        assert fits_a_phone(page)
    expect(page.get_by_label("Your own answer")).to_have_value(markup)


def test_disputes_withdrawals_and_missing_seats_show(panel, server, page):
    panel.script(
        {
            "opinion/general-2": {"exit": 1, "stderr": "out of tea"},
            "opinion/explore-2": opinion("Mind the skew.", "Rotate the keys."),
            "rebuttal/general": "- [~cache] dispute: it expires hourly.\n- [~Log] withdraw: too noisy.",
            "rebuttal/research": "- [~Rotate] agree: overdue.",
        }
    )
    panel.cli("run", "problem.md", "--seats", 5, "--rounds", 1)
    page.goto(server.page(panel.session.name))
    expect(page.locator(".notice").first).to_contain_text(re.compile("Missing: general-2.*out of tea"))
    assert stances(page, "Yes, it holds") == ["for", "against", "silent", "silent", "missing"]
    assert stances(page, "No: “it expires hourly.”") == ["against", "for", "silent", "silent", "missing"]
    page.get_by_role("button", name="All quotes").click()
    expect(page.locator(".grid").get_by_text("overdue.")).to_be_visible()
    expect(page.get_by_text("research only after a rebuttal")).to_be_visible()
    expect(page.get_by_text("Withdrawn: too noisy.")).to_be_visible()
    assert fits_a_phone(page)


def test_a_failed_lead_is_tried_again(panel, server, page):
    panel.script({"synthesis": "I would rather not."})
    panel.cli("run", "problem.md", code=1)
    page.goto(server.page(panel.session.name))
    expect(page.get_by_role("heading", name="Claims, not compared")).to_be_visible()
    assert page.locator(".grid").count() == 0
    panel.script()
    page.get_by_role("button", name="Resume").click()
    expect(page.locator(".tally")).to_contain_text("89% agreement")


def test_a_session_that_an_agent_wrote_is_shown_and_decided(panel, server, page):
    folder = ".synapse/sessions/by an agent #1"
    panel.write(f"{folder}/problem.md", "Phones get 401")
    for seat in ("explore", "general", "research"):
        panel.write(f"{folder}/opinions/{seat}.md", SCRIPT[f"opinion/{seat}"])
    page.goto(server.link)
    page.get_by_role("link", name="Phones get 401").click()
    expect(page.get_by_text("The cache never expires.")).to_be_visible()
    options = [{"option": "Now", "claims": ["A3"]}, {"option": "Later", "claims": ["B3", "C3"]}]
    grouping = {"agreements": [], "conflicts": [{"question": "When?", "options": options}]}
    panel.write(f"{folder}/synthesis.json", json.dumps(grouping))
    boxes = "- [ ] 1. Now (explore)\n- [ ] 2. Later (general, research)\n- [ ] Other:\n"
    panel.write(f"{folder}/consensus.md", f"### Conflict 1: When?\n{boxes}")
    page.get_by_role("button", name="Later").click()
    expect(page.locator(".plan")).to_contain_text("Decided: Later")


def test_every_recipe_and_verdict_shows_all_its_claims_and_gives_a_plan(panel, server, page):
    stated = {f"opinion/{seat}": opinion("Block it.", "It loses data.") for seat in ("validator", "security")}
    panel.script(stated | {"synthesis": {"group": GROUPING | {"scores": {"A": 8, "B": 5}}}})
    wishes = [{"recipe": one["name"]} for one in server.http.get("/api/recipes").json()]
    for wish in [*wishes, {"verdict": "majority"}, {"verdict": "none"}, {"seats": 1}, {"seats": 9}]:
        name = server.debate(**wish)
        result = server.get(f"/{name}/result")
        page.goto(server.page(name))
        if page.locator(".grid").count():
            page.get_by_role("button", name="All quotes").click()
        shown = page.locator("#live").inner_text()
        groups = [*result["agreements"], *(option for one in result["conflicts"] for option in one["options"])]
        claims = [*result["findings"], *(claim for group in groups for claim in group["claims"])]
        assert claims and [claim["text"] for claim in claims if claim["text"] not in shown] == [], wish
        assert fits_a_phone(page), wish
        for number in range(1, len(result["conflicts"]) + 1):
            page.locator(f"#pick-{number}-1").click()
        if not result["conflicts"]:
            page.get_by_role("button", name="Write the plan").click()
        expect(page.get_by_role("heading", name="The plan is ready")).to_be_visible()


def test_a_damaged_session_says_what_is_wrong(panel, server, page):
    panel.write(".synapse/sessions/broken/session.json", "{")
    page.goto(server.link)
    page.get_by_role("link", name="broken").click()
    expect(page.locator("main .notice")).to_contain_text("session.json is damaged")
