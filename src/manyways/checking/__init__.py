"""Checking and cleaning corpora: a detector's scores and the rules' findings become verdicts."""
