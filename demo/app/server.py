"""The mobile API. Run it with: python server.py [PORT]"""

import json
import sys
import time
from wsgiref.simple_server import make_server

import auth
from sessions import Sessions

sessions = Sessions()


def login(user, now):
    # The single sign-on gateway has already checked the user.
    return sessions.create(user)


def profile(token, now):
    return {"user": auth.verify(token, sessions, now)["user"]}


def logout(token, now):
    sessions.end(auth.verify(token, sessions, now))
    return {}


def refresh(token, now):
    """Swap a session for a new one, with a new key. Phones call this once a day."""
    session, issued_at = auth.read(token, sessions)
    if not 0 <= now - issued_at <= 30:
        raise auth.Denied("stale token")
    sessions.end(session)
    return sessions.create(session["user"])


ROUTES = {"/login": login, "/profile": profile, "/logout": logout, "/refresh": refresh}


def app(request, respond):
    route = ROUTES.get(request["PATH_INFO"])
    status, body = "404 Not Found", {}
    if route:
        try:
            status, body = "200 OK", route(request.get("HTTP_AUTHORIZATION", ""), int(time.time()))
        except auth.Denied as error:
            status, body = "401 Unauthorized", {"error": str(error)}
    respond(status, [("Content-Type", "application/json")])
    return [json.dumps(body).encode()]


if __name__ == "__main__":
    server = make_server("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8000, app)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
