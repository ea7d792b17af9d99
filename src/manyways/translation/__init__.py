"""From a user's text to its translation, through any engine. Start at `pipeline`."""
