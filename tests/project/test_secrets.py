import base64
import random
import string
from concurrent.futures import ThreadPoolExecutor

import pytest

from synapse.project.secrets import find_secret
from tests.project.trees import ALNUM, noise, private_key

HEX = "0123456789abcdef"
URL_SAFE = ALNUM + "-_"
KEYS = [
    ("OpenAI", "sk-proj-" + noise(156, URL_SAFE)),
    ("OpenAI", "sk-" + noise(48)),
    ("Anthropic", "sk-ant-api03-" + noise(95, URL_SAFE)),
    ("OpenRouter", "sk-or-v1-" + noise(64, HEX)),
    ("xAI", "xai-" + noise(80)),
    ("Google", "AIza" + noise(35)),
    ("Groq", "gsk_" + noise(52)),
    ("Hugging Face", "hf_" + noise(34)),
    ("AWS", "AKIA" + noise(16, string.ascii_uppercase + "234567")),
    ("AWS", "AWS_SECRET_ACCESS_KEY=" + noise(40)),
    ("Azure", "AccountKey=" + noise(86) + "=="),
    ("Discord", f"M{noise(23)}.{noise(6)}.{noise(27)}"),
    ("GitHub", "ghp_" + noise(36)),
    ("GitHub", f"github_pat_{noise(22)}_{noise(59)}"),
    ("GitLab", "glpat-" + noise(20)),
    ("Mailchimp", noise(32, HEX) + "-us12"),
    ("npm", "npm_" + noise(36)),
    ("PyPI", "pypi-" + "AgEIcHlwaS5vcmc" + noise(90)),
    ("SendGrid", f"SG.{noise(22)}.{noise(43)}"),
    ("Slack", f"xoxb-{noise(12, string.digits)}-{noise(13, string.digits)}-{noise(24)}"),
    ("Square", "sq0csp-" + noise(43)),
    ("Stripe", "sk_live_" + noise(99)),
    ("Telegram", f"{noise(10, string.digits)}:AA{noise(33)}"),
    ("private key", private_key()),
    ("private key", private_key("OPENSSH ", "\r\n")),
    ("private key", private_key("", "\\n")),
    ("private key", private_key("EC ", "\n+")),
]


@pytest.mark.parametrize(("kind", "key"), KEYS, ids=[kind for kind, _ in KEYS])
@pytest.mark.parametrize("line", ["{}", 'KEY = "{}"', "+ curl -H 'Bearer {}'", "密钥是{}。", '"a\\n{}"', "?key%3D{}&a"])
def test_finds_a_key_by_line_and_kind_without_keeping_it(kind, key, line):
    secret = find_secret(f"one\ntwo\n{line.format(key)}\nfour")
    assert secret.line == 3
    assert kind in secret.kind
    assert key[-12:] not in repr(secret)


@pytest.mark.parametrize(
    "text",
    [
        "",
        'api_key = os.environ["OPENAI_API_KEY"]; password = "hunter2"',
        "postgres://user:password@localhost/db",
        f"commit {noise(40, HEX)} sha256:{noise(64, HEX)} sha512-{noise(86)}==",
        "task-" + noise(32, HEX),
        "AKIA" + "IOSFODNN7EXAMPLE",
        "ghp_" + "x" * 36,
        "sk-" + "1234567890abcdef" * 3,
        "sk-ant-api03-" + "your-key-goes-here-" * 3,
        "xoxb-" + "123-token",
        'if line == "-----BEGIN RSA PRIVATE' + ' KEY-----":\n    parse(line)',
        private_key().replace(noise(64), noise(64) + "...").replace(noise(63), ""),
        base64.b64encode(random.Random(0).randbytes(500_000)).decode(),
    ],
    ids=range(13),
)
def test_ordinary_text_passes(text):
    assert find_secret(text) is None


def test_a_placeholder_does_not_hide_a_key_and_the_first_key_is_reported():
    assert find_secret(f"ghp_{'x' * 36}\nghp_{noise(36)}\nxai-{noise(80)}").line == 2


def test_finds_a_key_at_the_end_of_one_huge_line():
    assert find_secret("sk-" * 600_000 + " xai-" + noise(80)).kind == "xAI key"


def test_threads_do_not_disturb_each_other():
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(find_secret, ["\n" * number + key for number, (_, key) in enumerate(KEYS)])
    assert [secret.line for secret in found] == list(range(1, len(KEYS) + 1))
