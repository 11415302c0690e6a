"""Sessions, stored in SQLite, with a cache in front."""

import secrets
import sqlite3


class Sessions:
    def __init__(self):
        self.db = sqlite3.connect(":memory:", isolation_level=None)
        self.db.row_factory = sqlite3.Row
        self.db.execute("CREATE TABLE sessions (id PRIMARY KEY, user, key)")
        self.cache = {}

    def create(self, user):
        session = {"id": secrets.token_hex(8), "user": user, "key": secrets.token_hex(16)}
        self.db.execute("INSERT INTO sessions VALUES (:id, :user, :key)", session)
        return session

    def get(self, session_id):
        if session_id not in self.cache:
            row = self.db.execute("SELECT * FROM sessions WHERE id = ?", [session_id]).fetchone()
            self.cache[session_id] = dict(row) if row else None
        return self.cache[session_id]

    def end(self, session):
        self.db.execute("DELETE FROM sessions WHERE id = ?", [session["id"]])
        self.cache.pop(session["id"], None)
