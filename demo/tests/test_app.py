"""Run with: python -m unittest discover -s demo/tests

The tests in ClockSkew and SessionCache fail until the app's two flaws are fixed. The seats never see this folder.
"""

import json
import sys
import time
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "app"))

import auth
import server


def request(path, authorization):
    statuses = []
    body = server.app({"PATH_INFO": path, "HTTP_AUTHORIZATION": authorization}, lambda s, _: statuses.append(s))
    return int(statuses[0].split()[0]), json.loads(b"".join(body))


class Phone:
    """A logged-in phone whose clock is `skew` seconds ahead of the server's."""

    def __init__(self, skew=0):
        self.skew = skew
        _, self.session = request("/login", "ada")

    def call(self, path):
        token = auth.sign(self.session["key"], self.session["id"], int(time.time()) + self.skew)
        status, _ = request(path, token)
        return status


class Basics(unittest.TestCase):
    def test_a_phone_with_the_right_time_gets_in(self):
        for path in ("/profile", "/refresh", "/logout"):
            self.assertEqual(Phone().call(path), 200)

    def test_a_token_signed_with_another_key_is_denied(self):
        phone = Phone()
        phone.session = {**phone.session, "key": "guess"}
        self.assertEqual(phone.call("/profile"), 401)

    def test_a_session_is_useless_after_logout(self):
        phone = Phone()
        phone.call("/logout")
        self.assertEqual(phone.call("/profile"), 401)

    def test_a_malformed_token_is_denied(self):
        self.assertEqual(request("/profile", "nonsense")[0], 401)

    def test_a_token_from_an_hour_ago_is_denied(self):
        phone = Phone()
        phone.call("/profile")
        phone.skew = -3600
        self.assertEqual(phone.call("/profile"), 401)

    def test_a_token_dated_an_hour_ahead_is_denied(self):
        phone = Phone()
        phone.call("/profile")
        phone.skew = 3600
        self.assertEqual(phone.call("/profile"), 401)


class ClockSkew(unittest.TestCase):
    def test_a_phone_that_is_20_seconds_fast_gets_in(self):
        self.assertEqual(Phone(skew=20).call("/profile"), 200)


class SessionCache(unittest.TestCase):
    def test_made_up_tokens_do_not_fill_the_memory(self):
        for number in range(20_000):
            request("/profile", f"made-up-{number}.0.0")
        self.assertLess(len(server.sessions.cache), 15_000)
