"""One environment per tool under .tools/peers, all on the same Python 3.12, all with compiled bytecode.

python -m benchmarks.environments    installs them ahead of a run that will have no network
"""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / ".tools" / "peers"
UV = ROOT / "scripts" / "uv"
PINS = {
    "synapse": ["--editable", str(ROOT)],
    "quorate": ["quorate==0.1.1"],
    "the-llm-council": ["the-llm-council==0.8.5"],
    # It imports scikit-learn at start, and declares it only in an extra that also brings several GB of PyTorch.
    "llm-consortium": ["llm-consortium==0.8.0", "llm==0.36", "scikit-learn"],
}


def program(tool: str, name: str) -> Path:
    return FOLDER / tool / "bin" / name


def install() -> None:
    """Make each environment that is missing or whose pins have changed."""
    for tool, pins in PINS.items():
        stamp = FOLDER / tool / "installed.txt"
        wanted = " ".join(pins) + ((ROOT / "pyproject.toml").read_text() if tool == "synapse" else "")
        if not stamp.exists() or stamp.read_text() != wanted:
            print(f"Installing {tool} into {FOLDER / tool}", file=sys.stderr)
            _do(UV, "venv", "--quiet", "--allow-existing", "--python", _python(), FOLDER / tool)
            _do(UV, "pip", "install", "--quiet", "--compile-bytecode", "--python", program(tool, "python"), *pins)
            stamp.write_text(wanted)
    _do(program("synapse", "python"), "-m", "compileall", "-q", ROOT / "synapse")


def _python() -> str:
    own = FOLDER / "python" / "bin" / "python"
    if not own.exists():
        found = subprocess.run([UV, "python", "find", "--system", "3.12"], capture_output=True, text=True)
        if found.returncode == 0:
            return found.stdout.strip()
        if not shutil.which("micromamba"):
            sys.exit("The peers need Python 3.12. Run `scripts/uv python install 3.12`, or install micromamba.")
        channel = ["--override-channels", "--channel", "conda-forge"]
        _do("micromamba", "create", "--quiet", "--yes", "--prefix", own.parents[1], *channel, "python=3.12")
    return str(own)


def _do(*command: str | Path) -> None:
    if subprocess.run(command, stdout=sys.stderr).returncode:
        sys.exit("The tools could not be installed. With a network, run: python -m benchmarks.environments")


if __name__ == "__main__":
    install()
