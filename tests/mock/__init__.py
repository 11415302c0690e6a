"""A scriptable model server on loopback.

    with Mock(lambda request: Answer(f"You said {request.prompt}")) as mock:
        ...  # point a client at mock.url, then look at mock.requests

To add a wire format, add a `wire_*.py` beside this file with `handle(http)`, as in `wire_openai.py`.
"""

from tests.mock.server import Answer, Http, Mock, Request, ToolCall, in_turn, using_tools

__all__ = ["Answer", "Http", "Mock", "Request", "ToolCall", "in_turn", "using_tools"]
