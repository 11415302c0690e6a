import shutil

import pytest
from textual._compositor import Compositor

from tests.mock import Mock
from tests.models.providers import give_keys, isolate, serve


@pytest.fixture(autouse=True)
def mock(monkeypatch, no_user_settings, tmp_path):
    """Every provider, and the source of the scores, is on loopback. The only program on the PATH is git."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    with Mock(models=[]) as mock:
        isolate(monkeypatch, mock)
        monkeypatch.setenv("PATH", str(tmp_path / "bin"))
        yield mock


@pytest.fixture(autouse=True)
def no_terminal(monkeypatch):
    """The driver draws the screen when it reads it, so frames for a terminal that is not there are not drawn."""
    monkeypatch.setattr(Compositor, "render_update", lambda *arguments, **more: None)


@pytest.fixture
def listing(mock, monkeypatch, panel):
    """OpenRouter's list of models in its own format, with made-up figures: dollars per million, and a score."""
    made_up = {"big": (10, 60), "dear": (20, 50), "fair": (1, 45), "free": (0, 10), "new": (2, None), "weak": (2, 30)}
    models = [
        {
            "id": f"acme/{name}",
            "context_length": 64000,
            "pricing": {"prompt": str(price / 1e6), "completion": str(price / 1e6)},
            "architecture": {"output_modalities": ["text"]},
            "benchmarks": {"artificial_analysis": {"intelligence_index": score}, "design_arena": []},
        }
        for name, (price, score) in made_up.items()
    ]
    give_keys(monkeypatch, "openrouter")
    serve(mock, "/openrouter/v1/models", {"data": models})
