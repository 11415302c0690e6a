"""Small projects and made-up keys for tests. Keys are built at run time, so that no scanner finds one in the source."""

import os
import random
import string
import subprocess

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
ALNUM = string.ascii_letters + string.digits


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def git(root, *arguments):
    settings = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always"]
    settings += ["-c", "maintenance.auto=false"]  # Otherwise each commit starts a second git.
    environment = {"PATH": os.environ["PATH"], "HOME": str(root), "GIT_CONFIG_NOSYSTEM": "1"}
    subprocess.run(["git", *settings, *arguments], cwd=root, env=environment, check=True, capture_output=True)


def commit(root):
    git(root, "init")
    git(root, "add", ".")
    git(root, "commit", "-m", "Start")
    return root


def noise(length, alphabet=ALNUM):
    return "".join(random.Random(length).choices(alphabet, k=length))


def private_key(kind="RSA ", line_end="\n"):
    lines = [f"-----BEGIN {kind}PRIVATE" + " KEY-----", noise(64), noise(63) + "=", f"-----END {kind}PRIVATE KEY-----"]
    return line_end.join(lines)
