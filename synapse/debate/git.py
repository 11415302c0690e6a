"""What `--base REF` needs from git. The repository may be a stranger's, so none of its configured programs run."""

import subprocess
from contextlib import suppress
from pathlib import Path

from synapse.debate.problem import PROBLEM_LIMIT
from synapse.errors import BadInput
from synapse.files import MB


def git(folder: Path, *arguments: str, settings: tuple[str, ...] = ()) -> bytes:
    overrides = [word for setting in ("core.fsmonitor=false", *settings) for word in ("-c", setting)]
    command = ["git", "--no-optional-locks", "--literal-pathspecs", *overrides, "-C", str(folder), *arguments]
    try:
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as run:
            output = run.stdout.read(PROBLEM_LIMIT + 1) if run.stdout else b""
            if len(output) > PROBLEM_LIMIT:
                run.kill()
                raise BadInput(f"the change is over the limit of {PROBLEM_LIMIT / MB:g} MB. Choose a nearer --base.")
    except FileNotFoundError:
        raise BadInput("--base needs git, which is not installed. Install it, or attach a diff with --file.") from None
    if run.returncode:
        raise subprocess.CalledProcessError(run.returncode, command)
    return output


def commit(folder: Path, ref: str) -> str:
    try:
        return git(folder, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").decode().strip()
    except subprocess.CalledProcessError:
        raise BadInput(f'--base: {folder} has no git commit "{ref}". Check the name, or fetch it first.') from None


def files_at(folder: Path, base: str, under: str) -> list[str]:
    """The files under a subfolder as they were at a commit, relative to `folder`."""
    listing = git(folder, "ls-tree", "-r", "-z", "--name-only", commit(folder, base), "--", under)
    return listing.decode(errors="replace").split("\0")[:-1]


def changes(folder: Path, base: str) -> tuple[str, list[str]]:
    """The diff of all that changed since the work left `base`, committed or not, and the files git does not track."""
    filters: list[str] = []
    with suppress(subprocess.CalledProcessError):
        filters = git(folder, "config", "--name-only", "--get-regexp", r"^filter\.").decode().splitlines()
    off = tuple(f"{key}={'false' if key.endswith('.required') else ''}" for key in filters)
    flags = ("--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=dirty", "--relative")
    try:
        diff = git(
            folder, "diff", *flags, "--src-prefix=a/", "--dst-prefix=b/", "--merge-base", base, "--", settings=off
        )
    except subprocess.CalledProcessError:
        fix = "In a shallow clone, run: git fetch --unshallow"
        raise BadInput(f"--base: git finds no common history with {base[:12]}. {fix}") from None
    untracked = git(folder, "ls-files", "--others", "--exclude-standard", "--directory", "--no-empty-directory")
    return diff.decode(errors="replace"), untracked.decode(errors="replace").splitlines()
