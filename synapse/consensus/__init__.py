"""From replies to a report: parse, count, write. No model and no network."""
