"""Synapse: several blind opinions on one problem, and a report that code has counted."""

__version__ = "0.1.0"
