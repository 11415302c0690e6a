"""Seats on an HTTP API."""
