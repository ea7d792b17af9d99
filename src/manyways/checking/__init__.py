"""Checking and cleaning corpora."""
