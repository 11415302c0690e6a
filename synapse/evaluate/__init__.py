"""Measures a panel and its prompts on questions with known answers."""
