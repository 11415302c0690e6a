"""Request tokens. The phone signs a new one for each request, with the key it got at login."""

import hmac

LIFETIME = 60  # seconds


class Denied(Exception):
    pass


def sign(key, session_id, issued_at):
    body = f"{session_id}.{issued_at}"
    return body + "." + hmac.new(key.encode(), body.encode(), "sha256").hexdigest()


def read(token, sessions):
    """The session and issue time of a correctly signed token."""
    try:
        session_id, stamp, _ = token.split(".")
        issued_at = int(stamp)
    except ValueError:
        raise Denied("malformed token") from None
    session = sessions.get(session_id)
    if not session or not hmac.compare_digest(token.encode(), sign(session["key"], session_id, issued_at).encode()):
        raise Denied("invalid token")
    return session, issued_at


def verify(token, sessions, now):
    session, issued_at = read(token, sessions)
    if issued_at > now:
        raise Denied("token not yet valid")
    if now - issued_at > LIFETIME:
        raise Denied("token expired")
    return session
