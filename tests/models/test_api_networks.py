"""API seats behind gateways and proxies, and on limited accounts. Every server here is on loopback."""

import asyncio
import select
import socket
import socketserver
import ssl
import threading
import time
from datetime import datetime
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from synapse.config import Config, Entry
from synapse.models.base import Activity, Call, CallError, Cause
from synapse.models.pool import Pool
from tests.mock import Answer, Mock, in_turn
from tests.models.providers import ask, give_keys, isolate, serve

FORMATS = ["/v1", "/v1/responses", "/v1/messages"]
NAME = "models.test"


@pytest.fixture(autouse=True)
def mock(monkeypatch):
    """The name `models.test` stands for a remote server, and leads to the mock."""
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *rest, **more: resolve("127.0.0.1", *rest, **more))
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    with Mock() as mock:
        isolate(monkeypatch, mock)
        give_keys(monkeypatch)
        yield mock


def at(url):
    return Config(harnesses={"office": Entry(base_url=url)})


def only(mock, path, status=404, body="Not Found"):
    """Make the mock answer at one path alone."""

    def handle(http):
        if http.route != path:
            http.send_json(body, status)

    mock.wires.insert(0, SimpleNamespace(handle=handle))


def together(config, names, **call):
    async def run():
        async with Pool(config) as pool:
            asking = [pool.ask(name, Call("Why?", "seat", "opinion", "", **call)) for name in names]
            return await asyncio.gather(*asking, return_exceptions=True)

    return asyncio.run(run())


@pytest.mark.parametrize("path", FORMATS)
def test_a_reply_streams_past_a_gateway_that_cuts_silent_calls(path, mock):
    mock.respond = lambda request: "In pieces" if request.body.get("stream") else Answer(status=504)
    activity, pieces = Activity(), []
    activity.writes = pieces.append
    assert ask("office:m", at(mock.url + path), activity=activity).text == "In pieces"
    assert pieces == ["In p", "ieces"]


@pytest.mark.parametrize("path", FORMATS)
def test_a_broken_stream_is_never_taken_for_a_whole_reply(path, mock, monkeypatch):
    monkeypatch.setattr("synapse.models.retries.ATTEMPTS", 1)
    mock.respond = lambda request: Answer("Half of this is lost.", cut=True)
    [error] = together(at(mock.url + path), ["office:m"])
    assert error.cause is Cause.CUT_OFF
    if path == "/v1/messages":  # The others count tokens only at the end.
        assert error.spent.tokens_in == 100


@pytest.mark.parametrize(
    "last", [{"choices": []}, {"error": {"code": 502}}, {"type": "error", "error": {"type": "overloaded_error"}}]
)
def test_a_stream_that_stops_early_or_fails_is_tried_again(last, mock):
    mock.respond = in_turn(Answer(events=[{"choices": [{"delta": {"content": "Half"}}]}, last]), "Whole")
    assert ask("openai:m").text == "Whole"


@pytest.mark.parametrize(
    ("words", "field"),
    [
        ("Your organization must be verified to stream this model.", "stream"),
        ("Extra inputs are not permitted: stream_options", "stream_options"),
        ("Unsupported parameter: 'reasoning_effort' is not supported with this model.", "reasoning_effort"),
    ],
)
def test_a_field_that_is_rejected_is_left_out_from_then_on(words, field, mock):
    mock.respond = lambda request: Answer(words, status=400) if field in request.body else "ok"

    async def run():
        async with Pool(Config()) as pool:
            replies = [await pool.ask("openai:m", Call("Why?", "s", "opinion", "", effort="low")) for _ in range(2)]
            return replies, pool.find("openai")[0].takes_effort("m")

    replies, takes_effort = asyncio.run(run())
    assert [reply.text for reply in replies] == ["ok", "ok"] and len(mock.requests) == 3
    assert takes_effort == (field != "reasoning_effort")


def test_effort_is_sent_in_each_formats_own_field(mock):
    for path in FORMATS:
        ask("office:m", at(mock.url + path), effort="high")
    chat, responses, messages = (request.body for request in mock.requests)
    assert chat["reasoning_effort"] == responses["reasoning"]["effort"] == messages["output_config"]["effort"] == "high"


def test_a_model_that_exists_only_on_the_responses_api_works(mock):
    words = "This model is only supported in v1/responses and not in v1/chat/completions."
    mock.respond = lambda request: "ok" if request.path.endswith("/responses") else Answer(words, status=404)
    reply = ask("openai:gpt-5-pro")
    assert (reply.text, reply.cost) == ("ok", pytest.approx((100 * 15 + 20 * 120) / 1e6))
    assert mock.requests[-1].body["store"] is False


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "0.01"}])
def test_seats_take_turns_on_a_key_that_allows_one_call(headers, mock, monkeypatch):
    monkeypatch.setattr("synapse.models.retries.ATTEMPTS", 1)
    busy = threading.Lock()

    def respond(request):
        if not busy.acquire(blocking=False):
            return Answer(status=429, headers=headers)
        time.sleep(0.15)
        busy.release()
        return "ok"

    mock.respond = respond
    entry = Entry(base_url=f"{mock.url}/v1")
    replies = together(Config(harnesses={"one": entry, "two": entry}), ["one:a", "one:b", "two:a", "two:b"])
    assert [reply.text for reply in replies] == ["ok"] * 4


def test_waiting_for_a_turn_ends_with_the_timeout_or_a_lasting_throttle(mock):
    mock.respond = in_turn(Answer(hang=True), Answer(status=429))
    assert {error.cause for error in together(Config(), ["xai:m"] * 3, timeout=0.5)} == {Cause.TIMED_OUT}
    mock.respond = in_turn(Answer(status=429, headers={"Retry-After": "0.01"}))
    assert {error.cause for error in together(Config(), ["xai:m"] * 3)} == {Cause.THROTTLED}


@pytest.mark.parametrize(
    ("given", "served"),
    [
        ("", "/chat/completions"),
        ("", "/v1/chat/completions"),
        ("/openai/", "/openai/v1/chat/completions"),
        ("/v1/ ", "/v1/chat/completions"),
        ("/v1/chat/completions", "/v1/chat/completions"),
        ("/api/paas/v4", "/api/paas/v4/chat/completions"),
        ("/deployments/m?api-version=1", "/deployments/m/chat/completions?api-version=1"),
        ("/deployments/m/chat/completions?api-version=1", "/deployments/m/chat/completions?api-version=1"),
    ],
)
@pytest.mark.parametrize("elsewhere", [(404, "Not Found"), (200, "<html>Welcome</html>")])
def test_any_address_that_a_gateway_gives_works(given, served, elsewhere, mock):
    only(mock, served.partition("?")[0], *elsewhere)
    assert ask("office:m", at(mock.url + given)).text == "ok"
    assert [request.path for request in mock.requests] == [served]


def test_models_are_listed_under_an_address_without_its_v1(mock):
    async def run():
        async with Pool(at(mock.url)) as pool:
            return await pool.find("office")[0].catalog()

    assert [listed.model for listed in asyncio.run(run())] == mock.models


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_gateway_for_anthropic_with_only_chat_completions_works(status, mock):
    serve(mock, "/anthropic/v1/messages", {}, status)
    assert ask("anthropic:m").text == "ok"
    assert mock.requests[0].headers["authorization"] == "Bearer secret-of-anthropic"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_loopback_never_goes_to_a_proxy(host, mock, monkeypatch):
    with Mock() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        monkeypatch.setenv("ALL_PROXY", proxy.url.replace("http", "socks4"))
        monkeypatch.setenv("OLLAMA_HOST", mock.url.replace("127.0.0.1", host))
        assert ask("ollama:m").text == "ok"


@pytest.fixture
def socks(mock):
    """A SOCKS 5 proxy that connects everything to the mock, and records the names that it is asked for."""
    asked = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            client = self.request
            client.recv(100)
            client.sendall(b"\5\0")
            asked.append(client.recv(300)[5:-2].decode())
            client.sendall(b"\5\0\0\1" + bytes(6))
            with socket.create_connection(mock._server.server_address) as server:
                while data := (source := select.select([client, server], [], [])[0][0]).recv(65536):
                    (server if source is client else client).sendall(data)

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        yield f"127.0.0.1:{proxy.server_address[1]}", asked
        proxy.shutdown()


@pytest.mark.parametrize("scheme", ["socks5", "socks5h", "socks"])
def test_a_socks_proxy_is_used_unless_no_proxy_says_otherwise(scheme, socks, mock, monkeypatch):
    address, asked = socks
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://{address}")
    config = at(mock.url.replace("127.0.0.1", NAME) + "/v1")
    assert ask("office:m", config).text == "ok"
    monkeypatch.setenv("NO_PROXY", NAME)
    assert ask("office:m", config).text == "ok"
    assert asked == [NAME]


def test_a_bad_certificate_is_not_tried_again_and_its_fix_works(tmp_path, monkeypatch):
    pem = certificate(tmp_path / "own.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    secure, said = Mock(), []
    secure._server.socket = context.wrap_socket(secure._server.socket, server_side=True)
    with secure:
        config = at(secure.url.replace("http://127.0.0.1", "https://localhost") + "/v1")
        with pytest.raises(CallError) as caught:
            ask("office:m", config, notify=said.append)
        assert "SSL_CERT_FILE" in caught.value.fix and "again" not in str(caught.value) and not said
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        assert ask("office:m", config).text == "ok"


def certificate(path):
    """A key and its self-signed certificate for localhost."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=localhost")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, datetime(2020, 1, 1), datetime(2120, 1, 1))
    signed = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False).sign(key, SHA256())
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    path.write_bytes(private + signed.public_bytes(Encoding.PEM))
    return path
