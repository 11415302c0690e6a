"""Running a session: the loop, its stages, calls and events."""
