"""The demo app runs, and has exactly the two flaws that its own tests show."""

import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from runpy import run_path

import httpx2

import synapse
from synapse.debate.replay import recount

DEMO = Path(__file__).parents[1] / "demo"


def failures(demo):
    command = [sys.executable, "-B", "-m", "unittest", "discover", "-s", demo / "tests"]
    report = subprocess.run(command, capture_output=True, text=True).stderr
    assert "Ran 8 tests" in report
    return re.findall(r"^(FAIL|ERROR): (\w+)", report, re.MULTILINE)


def test_the_app_serves_a_phone_and_gives_the_reported_error_to_a_fast_one():
    sign = run_path(str(DEMO / "app/auth.py"))["sign"]
    command = [sys.executable, "-B", DEMO / "app/server.py", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            with httpx2.Client(base_url=server.stdout.readline().strip(), trust_env=False, timeout=60) as client:
                session = client.post("/login", headers={"Authorization": "ada"}).json()

                def profile(skew):
                    token = sign(session["key"], session["id"], int(time.time()) + skew)
                    return client.get("/profile", headers={"Authorization": token}).json()

                assert profile(0) == {"user": "ada"}
                assert profile(240) == {"error": "token not yet valid"}
        finally:
            server.kill()


def test_only_the_tests_of_the_two_flaws_fail():
    assert failures(DEMO) == [
        ("FAIL", "test_a_phone_that_is_20_seconds_fast_gets_in"),
        ("FAIL", "test_made_up_tokens_do_not_fill_the_memory"),
    ]


def test_the_sessions_patch_passes_every_test(tmp_path):
    shutil.copytree(DEMO, tmp_path / "demo")
    subprocess.run(["git", "apply", "demo/session/fix.patch"], cwd=tmp_path, check=True)
    assert failures(tmp_path / "demo") == []


def test_the_finished_session_recounts():
    session = synapse.find_session(DEMO / "session")
    result, recounted = synapse.load_result(session), recount(session)[0]
    assert synapse.check(session) == []
    assert synapse.tally(result) == synapse.tally(recounted)
    assert [one.point for one in result.agreements] == [one.point for one in recounted.agreements]
    assert [conflict.picked for conflict in result.conflicts] == [1]
    assert any("cached" in claim.text for claim in result.findings)
    assert result.conflicts[0].decision in synapse.read_plan(session)
