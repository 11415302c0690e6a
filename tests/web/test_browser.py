"""The page in headless Chromium. Any error in its console, and any request to another host, fails a test."""

import json
import os
import re
import shutil
import subprocess
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from synapse.options import REMOTE, names
from tests.holding import held_seat, hold
from tests.mock import Mock
from tests.panel import GROUPING, SCRIPT, opinion
from tests.web.served import CHROMIUM, button, chromium, fits_a_phone

pytestmark = pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="chromium is not on PATH")
PATIENCE = 60_000
expect.set_options(timeout=PATIENCE)
NOW, LATER = "1. Now", "2. After the release"


@pytest.fixture(scope="module")
def browser():
    assert CHROMIUM, "Install chromium."
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(server, browser):
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        faults = []
        context.set_default_timeout(PATIENCE)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda said: "status of 4" in said.text or faults.append(said.text))
        context.on("request", lambda sent: sent.url.startswith((server.origin, "file:")) or faults.append(sent.url))
        yield context.new_page()
    assert faults == []


@pytest.fixture
def debated(server, page):
    """The page of a finished debate with one conflict."""
    page.goto(server.page(server.debate()))
    return page


def stances(page, point):
    marks = page.locator(".row > summary", has_text=point).first.locator(".mark")
    return [classes.split()[1] for classes in marks.evaluate_all("all => all.map(mark => mark.className)")]


def ask(page, problem):
    page.get_by_label("What do you want opinions on?").fill(problem)


def field(page, label):
    return page.get_by_label(label, exact=True)


def edit(panel, old, new, name="consensus.md"):
    path = panel.session / name
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_start_watch_decide_and_read_the_plan(panel, server, page):
    gate = hold(panel, "opinion/research")
    page.goto(server.link)
    ask(page, "Phones get 401")
    field(page, "Models").fill("nobody")
    button(page, "Start the debate").click()
    expect(page.get_by_role("alert")).to_contain_text('unknown model "nobody"')
    field(page, "Models").fill("a, b, c")
    button(page, "Start the debate").click()

    expect(page.locator(".call.answered")).to_have_count(2)
    expect(page.get_by_text("The cache never expires.")).to_be_visible()
    expect(page.locator(".call.asked")).to_contain_text("research")
    button(page, "Stop").click()
    button(page, "Resume").click()
    assert fits_a_phone(page)
    page.locator("footer").scroll_into_view_if_needed()
    gate.touch()

    expect(page.locator(".tally")).to_have_text("89% agreement 2 agreed, 1 conflict, 3 findings, 3 of 3 seats")
    expect(page.locator(".tally")).to_be_in_viewport()
    assert not re.search(r"\b[A-C]\d\b", page.locator("#page").inner_text())
    assert stances(page, NOW) == ["for", "against", "against"]
    assert stances(page, "Log rejections.") == ["silent", "for", "silent"]
    quote = page.locator(".grid").get_by_text("Refresh can wait.").first
    expect(quote).to_be_hidden()
    page.get_by_role("link", name="The seats' words").click()
    expect(quote).to_be_visible()

    button(page, LATER).click()
    expect(page.get_by_text("The plan is ready", exact=True)).to_be_in_viewport()
    expect(quote).to_be_visible()
    button(page, "Read the plan").click()
    expect(page.locator("#plan").get_by_text("Decided: After the release")).to_be_visible()
    page.keyboard.press("Escape")
    button(page, "Copy the plan").click()
    expect(button(page, "Copied")).to_be_visible()
    plan = server.http.get(f"/api/sessions/{panel.session.name}/plan").text
    assert page.evaluate("navigator.clipboard.readText()") == plan
    assert fits_a_phone(page)

    page.get_by_role("link", name="All sessions").click()
    expect(page.get_by_role("listitem")).to_contain_text("done")
    assert fits_a_phone(page)


def test_the_keyboard_is_enough(server, page):
    def tab_to(target):
        for _ in range(20):
            page.keyboard.press("Tab")
            if target.evaluate("target => target === document.activeElement"):
                return
        raise AssertionError(f"Tab never reached {target}")

    page.goto(server.link)
    expect(page.locator("#problem")).to_be_focused()
    page.keyboard.type("Phones get 401")
    page.keyboard.press("Control+Enter")
    now = button(page, NOW)
    expect(now).to_be_visible()
    tab_to(now)
    page.keyboard.press("Enter")
    expect(now).to_have_attribute("aria-pressed", "true")
    expect(now).to_be_focused()
    tab_to(page.get_by_label("Your own answer"))
    page.keyboard.type("Do both\n")
    expect(page.locator("#plan")).to_contain_text("Decided: Do both")
    expect(now).to_have_attribute("aria-pressed", "false")
    tab_to(button(page, "auth.py:2").first)
    page.keyboard.press("Enter")
    expect(page.locator(".cited")).to_be_visible()
    page.keyboard.press("Escape")
    tab_to(page.locator("#point-" + page.locator("[data-dismiss]").nth(1).get_attribute("data-dismiss") + " > button"))
    page.keyboard.press("Enter")
    page.keyboard.type("Known\n")
    expect(page.locator("#dismissed")).to_contain_text("Known")


def test_what_stands_beside_start_is_what_is_sent(panel, server, page):
    for command in ("init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm first"):
        subprocess.run(["git", *command.split()], check=True)
    panel.write("auth.py", "CHANGED = 1\n")
    panel.write("notes.txt", "A private note.")
    page.goto(server.link)
    preview = page.locator("#preview")
    expect(preview).to_contain_text("explore (a), general (b), research (c), lead (a)")
    expect(preview).to_contain_text(re.compile(r"this project.*Estimate: 4 calls"))
    page.get_by_text("More options").click()
    assert {one.get_attribute("name") for one in page.locator("[data-kind]").all()} == set(names(REMOTE))
    field(page, "Attach").fill("notes.txt")
    field(page, "Diff against").fill("HEAD")
    field(page, "Pins").fill("general = c")
    field(page, "Effort").select_option("high")
    expect(preview).to_contain_text(re.compile(r"general \(c\).*notes\.txt"))
    expect(preview).to_contain_text("diff")
    ask(page, "First")
    button(page, "Start the debate").click()
    expect(page.locator(".tally")).to_be_visible()
    assert "A private note." in panel.calls()[0]["brief"] and "CHANGED" in panel.calls()[0]["brief"]
    settings = json.loads((panel.session / "session.json").read_text())["settings"]
    assert settings["in_force"]["effort"] == "high"
    panel.asked()

    page.go_back()
    expect(field(page, "Pins")).to_be_visible()
    ask(page, "---\nmodels: [b]\nfiles: [notes.txt]\n---\nSecond")
    field(page, "Read no project").select_option("yes")
    expect(preview.get_by_text("Seats read: the problem", exact=True)).to_be_visible()
    button(page, "Start the debate").click()
    expect(page.locator(".tally")).to_be_visible()
    briefs = "".join(call["brief"] for call in panel.calls())
    assert "models: [b]" in briefs and "A private note." not in briefs and "CHANGED" not in briefs
    assert {call["model"] for call in panel.calls()} == {"a", "c"}


def test_working_models_are_offered_and_a_spare_one_is_named(server, page):
    page.goto(server.link)
    field(page, "Models").click()
    offers = page.get_by_role("group", name="Models that work here")
    for name in "abc":
        offers.get_by_role("button", name=name, exact=True).click()
    expect(field(page, "Models")).to_have_value("a, b, c")
    assert "claude" not in offers.inner_text()
    field(page, "Recipe").select_option("oxford")
    expect(page.locator("#preview")).to_contain_text("for (a), against (b), lead (c)")
    field(page, "Recipe").select_option("validate")
    expect(page.locator("#preview")).to_contain_text("Not used, since there are more models than seats: b, c.")


def test_a_draft_is_kept_and_an_invalid_field_is_shown(panel, server, page):
    page.goto(server.link)
    ask(page, "Half a thought")
    page.reload()
    page.get_by_role("link", name="Synapse").click()
    expect(page.locator("#problem")).to_have_value("Half a thought")
    page.get_by_text("More options").click()
    field(page, "Rounds").fill("1.5")
    page.get_by_text("More options").click()
    button(page, "Start the debate").click()
    expect(field(page, "Rounds")).to_be_focused()
    field(page, "Rounds").fill("11")
    expect(page.locator("#preview")).to_have_text("“Rounds” takes 0 to 10 rounds, not 11. Change it.")
    assert panel.calls() == []


def test_when_every_seat_fails_other_models_go_on(panel, server, page):
    failing = {"exit": 1, "stderr": "out of tea"}
    seats = zip(("explore", "general", "research"), "abc", strict=True)
    panel.script({f"opinion/{seat}/{model}": failing for seat, model in seats})
    page.goto(server.page(server.debate()))
    expect(page.locator("main .notice")).to_contain_text("only 0 of 3 seats answered")
    assert not re.search("--|synapse re", page.locator("main").inner_text())
    field(page, "Models").fill("b, c, a")
    button(page, "Go on with these models").click()
    expect(page.locator(".tally")).to_contain_text("3 of 3 seats")


def test_a_double_click_on_stop_only_stops(panel, server, page):
    hold(panel, "opinion/research")
    page.goto(server.page(server.post("", problem="Phones get 401")["name"]))
    held_seat(panel)
    button(page, "Stop").click()
    expect(button(page, "Resume")).to_be_visible()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.keyboard.press("Enter")
    with page.expect_response(lambda response: response.request.method == "GET"):
        pass
    assert server.get("")[0]["state"] == "unfinished" and len(panel.calls()) == 3


def test_a_seat_shows_its_words_so_far(panel, server, page):
    def start_a_reply(http):
        chunk = {"choices": [{"index": 0, "delta": {"content": "The clock is fast"}}]}
        http.send_response(200)
        http.send_header("Content-Type", "text/event-stream")
        http.end_headers()
        http.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
        http.sent = http.mock.closed.wait()

    with Mock() as mock:
        mock.wires.insert(0, SimpleNamespace(handle=lambda http: http.command == "POST" and start_a_reply(http)))
        panel.configure(models=["slow:a"], harnesses={"slow": {"base_url": f"{mock.url}/v1"}})
        page.goto(server.page(server.post("", problem="Phones get 401", recipe="validate")["name"]))
        expect(page.locator(".call.asked")).to_contain_text("writing, 4 words: …The clock is fast")


def test_going_on_without_a_slow_seat_names_it(panel, server, page):
    hold(panel, "opinion/research")
    page.goto(server.page(server.post("", problem="Phones get 401")["name"]))
    button(page, "Go on without research").click()
    expect(page.locator(".tally")).to_contain_text("2 of 3 seats")
    expect(page.locator("main .notice").first).to_contain_text("Missing: research")


def test_a_citation_opens_the_lines_as_the_seats_saw_them(panel, debated):
    panel.write("auth.py", "rewritten\nsince\n")
    debated.reload()
    debated.locator("#agreements").get_by_role("link", name="3 of 3").last.click()
    button(debated.locator(".grid"), "auth.py:2").click()
    expect(debated.locator(".cited")).to_have_text("2    return token.iat <= now")
    button(debated, "The whole reply of explore").click()
    expect(debated.get_by_role("dialog", name="explore (a)").get_by_text("I read the code.")).to_be_visible()


def test_a_click_beside_a_sheet_closes_it_and_decides_nothing(panel, debated):
    button(debated, "auth.py:2").first.click()
    option, posted = button(debated, NOW).bounding_box(), []
    debated.on("request", lambda request: request.method == "POST" and posted.append(request.url))
    debated.mouse.click(option["x"] + 5, option["y"] + 20)
    expect(debated.locator(".cited")).to_be_hidden()
    button(debated, "Skip").click()
    expect(debated.locator("#plan")).to_contain_text("Left open on purpose")
    assert len(posted) == 1


def test_weights_dependent_points_facts_and_refuted_points(panel, server, page):
    then = [{"point": "Ship it behind a flag", "weight": "must", "claims": "~cache"}]
    options = [{"option": "Now", "claims": "~today", "then": then}, {"option": "Later", "claims": "~wait"}]
    findings = [{"point": "Log it", "weight": "must", "claims": "~Log"}]
    conflicts = [{"question": "When?", "kind": "fact", "options": options}]
    verdicts = (
        "- [~JWT] wrong: it has one (auth.py:1).\n- [~Log] holds: none (auth.py:2).\n- [~today] holds: see auth.py:2."
    )
    group = GROUPING | {"conflicts": conflicts, "findings": findings}
    panel.script({"synthesis": {"group": group}, "verification": verdicts})
    page.goto(server.page(server.debate(verify=True)))
    expect(page.locator("#conflict-1")).to_contain_text(re.compile("question of fact.*Holds.*Must Ship it", re.S))
    expect(page.locator("#findings")).to_contain_text(re.compile("Must Log it.*verified", re.S))
    assert "JWT" not in page.locator("#page").inner_text()
    expect(page.locator(".row", has_text="JWT")).to_contain_text(re.compile("refuted.*it has one", re.S))
    button(page, "Write the plan").click()
    expect(page.locator("#plan")).to_contain_text("Check first")


def test_sessions_are_searched_and_a_follow_up_links_to_its_parent(panel, server, page):
    old = server.debate("The Kestrel migration")
    server.post(f"/{server.debate('Something settled')}/decide", picks={1: 1})
    for number in range(92):
        shutil.copytree(panel.session, panel.session.with_name(f"later-{number}"), copy_function=shutil.copy)
    page.goto(server.link)
    rows = page.get_by_role("listitem")
    expect(rows).to_have_count(50)
    button(page, "Show older sessions").click()
    expect(rows).to_have_count(94)
    page.get_by_label("Undecided only").check()
    expect(rows).to_have_count(1)
    page.get_by_label("Undecided only").uncheck()
    expect(rows).to_have_count(94)
    page.get_by_label("Search sessions").fill("kestrel")
    expect(rows).to_have_count(1)
    rows.click()
    page.get_by_role("link", name="Ask a follow-up").click()
    ask(page, "---\nrecipe: nothing\n---\nAnd the rollback?")
    button(page, "Start the debate").click()
    page.get_by_role("link", name=f"follows {old}").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("The Kestrel migration")


def test_an_own_answer_looks_decided_only_once_it_is_saved(debated):
    page, own = debated, debated.get_by_label("Your own answer")
    own.fill("2")
    own.press("Enter")
    expect(button(page, LATER)).to_have_attribute("aria-pressed", "true")
    expect(own).to_have_value("")
    expect(button(page, "Save answer")).to_be_hidden()
    own.fill("Do both")
    button(page, "Save answer").click()
    expect(page.locator("#plan")).to_contain_text("Decided: Do both")
    expect(page.get_by_text("Not saved yet")).to_be_hidden()
    own.fill("Do neither")
    expect(page.get_by_text("Not saved yet. The decision is still: Do both")).to_be_visible()


def test_skip_clear_dismiss_restore_and_recheck(panel, debated):
    page, plan = debated, debated.locator("#plan")
    button(page, "Skip").click()
    expect(plan).to_contain_text("Left open on purpose")
    button(page, "Clear").click()
    expect(page.get_by_role("link", name="Decide or skip 1 conflict")).to_be_visible()
    expect(plan).to_have_count(0)
    button(page, NOW).click()
    expect(plan).to_contain_text("iat is strict")
    button(page.locator("#agreements li", has_text="iat is strict"), "Dismiss").click()
    page.get_by_label("Why").fill("By design")
    button(page, "Dismiss the point").click()
    expect(page.locator("#dismissed")).to_contain_text("By design")
    expect(plan).not_to_contain_text("iat is strict")
    button(page.locator("#dismissed"), "Restore").click()
    expect(plan).to_contain_text("iat is strict")

    gate = panel.log / "gate"
    panel.script({"recheck": {"say": "- [~skew] done: added (auth.py:2).\n- [~iat] open: no.", "until": str(gate)}})
    button(page, "Recheck").click()
    expect(page.get_by_text("Checking today's code")).to_be_in_viewport()
    gate.touch()
    expect(page.get_by_role("heading", name="Last recheck: 1 done, 1 open, 1 unsure")).to_be_in_viewport()


def test_edits_of_the_files_are_explained_and_never_give_the_opposite_plan(panel, debated):
    page, conflict = debated, debated.locator("#conflict-1")
    button(page, NOW).click()
    expect(page.locator("#plan")).to_contain_text("Decided: Now")
    edit(panel, "# Plan", "# My plan", "plan.md")
    edit(panel, "- [ ] 2.", "- [x] 2.")
    expect(conflict).to_contain_text("has 2 ticks")
    expect(button(page, "Copy the plan")).to_have_count(0)
    edit(panel, "- [x] 1.", "- [ ] 1.")
    edit(panel, "2. After the release (general, research)", "2. Next week (general, research)\n  Ask ops first")
    expect(conflict).to_contain_text(re.compile("reworded option 2 as: Next week.*note: Ask ops first", re.S))
    button(page, "Write the plan").click()
    expect(page.get_by_role("alert")).to_contain_text(re.compile(r"kept as \.synapse/.*edited/plan\.md"))
    expect(page.locator("#plan")).to_contain_text("Decided: Next week")


def test_a_second_tab_replaces_no_answer_in_silence(panel, server, debated):
    page, stale = debated, []
    page.route("**/sessions/*?token=*", lambda route: stale.append(route))  # This tab has not yet seen the change.
    server.post(f"/{panel.session.name}/decide", picks={1: "Typed in the first tab"})
    button(page, NOW).click()
    expect(page.get_by_role("alert")).to_contain_text("changed elsewhere, and is now: Typed in the first tab")
    assert "Other: Typed in the first tab" in (panel.session / "consensus.md").read_text()
    page.unroute_all()
    page.reload()
    button(page, NOW).click()
    expect(page.get_by_role("alert")).to_have_text("That replaced your own answer: Typed in the first tab")


def test_a_tab_from_before_a_restart_says_what_to_do(server, page):
    page.goto(server.link)
    page.evaluate("history.replaceState(null, '', '/?token=of-the-last-start')")
    expect(page.get_by_role("alert")).to_contain_text("was restarted")
    page.reload()
    expect(page.get_by_role("heading")).to_have_text("This link has expired")


def test_the_grid_keeps_its_headings_on_a_phone(panel, server, page):
    panel.script({"opinion/general": opinion("Tolerate skew.", *(f"Finding number {n}." for n in range(60)))})
    page.goto(server.page(server.debate(seats=8)))
    assert fits_a_phone(page)
    row = page.locator(".row", has_text="Finding number 50.")
    row.scroll_into_view_if_needed()
    names, marks = page.locator(".seats .marks > span").all(), row.locator(".mark").all()
    assert len(names) == 8
    for name, mark in zip(names, marks, strict=True):
        expect(name).to_be_in_viewport(ratio=1)
        assert abs(name.bounding_box()["x"] - mark.bounding_box()["x"]) < 10


def test_the_saved_page_opens_from_a_file_and_its_citations_work(debated, tmp_path):
    with debated.expect_download() as download:
        debated.get_by_role("link", name="Save as one page").click()
    download.value.save_as(tmp_path / "page.html")
    debated.goto((tmp_path / "page.html").as_uri())
    button(debated, "auth.py:2").first.click()
    expect(debated.locator(".cited")).to_be_visible()
    assert fits_a_phone(debated)


def test_markup_from_a_model_shows_as_text(panel, server, page):
    tags = '"><script>console.log(1)</script> <img src=/x onerror=console.log(2)> 5*60*1000 __init__.py'
    markup = f"{tags} ![i](/x.png) [l](/y) {'w' * 300}"
    options = [{"option": markup, "claims": "~today"}, {"option": "Later", "claims": "~wait"}]
    conflict = {"question": markup, "options": options, "recommended": markup, "check": markup}
    group = {"answer": markup, "agreements": [], "conflicts": [conflict], "learned": {"A": markup}}
    said = opinion(markup, f"Fix it today. {markup}", markup, reasoning=markup)
    panel.script({"opinion/explore": said, "synthesis": {"group": group}})
    name = server.debate(markup)
    server.post(f"/{name}/decide", picks={1: markup})
    for link in (server.link, server.page(name)):
        page.goto(link)
        expect(page.locator("#live")).to_contain_text(tags[:70])
        assert page.locator("main").locator("script, img, [onerror], a[href='/y']").count() == 0
        assert fits_a_phone(page)
    expect(page.locator(".answer")).to_contain_text(tags)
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
    expect(page.locator("main .notice").first).to_contain_text(re.compile("Missing: general-2.*out of tea"))
    assert stances(page, "Yes, it holds") == ["for", "against", "silent", "silent", "missing"]
    assert stances(page, "it expires hourly") == ["against", "for", "silent", "silent", "missing"]
    button(page, "All quotes").click()
    expect(page.locator(".grid").get_by_text("overdue.")).to_be_visible()
    expect(page.locator("#page").get_by_text("research only after a rebuttal")).to_be_visible()
    expect(page.get_by_text("Withdrawn: too noisy.")).to_be_visible()
    assert fits_a_phone(page)


def test_a_failed_lead_is_tried_again(panel, server, page):
    panel.script({"synthesis": "I would rather not."})
    panel.cli("run", "problem.md", code=1)
    page.goto(server.page(panel.session.name))
    expect(page.get_by_role("heading", name="Claims, not compared", level=2)).to_be_visible()
    assert page.locator(".mark").count() == 0
    panel.script()
    button(page, "Resume").click()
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
    button(page, "Later").click()
    expect(page.locator("#plan")).to_contain_text("Decided: Later")


def test_every_recipe_and_verdict_shows_all_its_claims_and_gives_a_plan(panel, server, page):
    stated = {f"opinion/{seat}": opinion("Block it.", "It loses data.") for seat in ("validator", "security")}
    panel.script(stated | {"synthesis": {"group": GROUPING | {"scores": {"A": 8, "B": 5}}}})
    wishes = [{"recipe": one["name"]} for one in server.http.get("/api/recipes").json()]
    for wish in [*wishes, {"verdict": "majority"}, {"verdict": "none"}, {"seats": 1}, {"seats": 9}]:
        name = server.debate(**wish)
        result = server.get(f"/{name}/result")
        page.goto(server.page(name))
        if page.locator(".row:not([open])").count():
            button(page, "All quotes").click()
        shown = page.locator(".grid").inner_text()
        groups = [*result["agreements"], *(option for one in result["conflicts"] for option in one["options"])]
        claims = [*result["findings"], *(claim for group in groups for claim in group["claims"])]
        assert claims and [claim["text"] for claim in claims if claim["text"] not in shown] == [], wish
        assert fits_a_phone(page), wish
        for number in range(1, len(result["conflicts"]) + 1):
            page.locator(f"#pick-{number}-1").click()
        if not result["conflicts"]:
            button(page, "Write the plan").click()
        expect(page.get_by_role("heading", name="The plan is ready")).to_be_visible()


def test_a_damaged_session_says_what_is_wrong(panel, server, page):
    panel.write(".synapse/sessions/broken/session.json", "{")
    page.goto(server.link)
    page.get_by_role("link", name="broken").click()
    expect(page.locator("main .notice")).to_contain_text("session.json is damaged")
