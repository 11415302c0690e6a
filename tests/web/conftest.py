import os

import pytest

from tests.harnesses import environment
from tests.mock import Mock
from tests.web.served import served


@pytest.fixture
def server(panel, tmp_path, request):
    """It looks for models that work, so it is shown no harness of this machine, and a mock in place of its Ollama."""
    with Mock(models=()) as ollama:
        variables = os.environ | {"PATH": environment(tmp_path)["PATH"], "OLLAMA_HOST": ollama.url}
        with served(panel, variables, fresh=getattr(request, "param", None) == "fresh") as server:
            yield server
