"""From a problem and options to a draft of a session: its recipe, seats and material."""
