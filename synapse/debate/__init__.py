"""The debate: problem, recipe, briefs, session files and the loop."""
