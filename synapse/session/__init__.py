"""A session's folder: its files, records, permissions and history."""
