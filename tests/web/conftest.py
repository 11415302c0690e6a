import pytest

from tests.web.served import served


@pytest.fixture
def server(panel):
    with served(panel) as server:
        yield server
