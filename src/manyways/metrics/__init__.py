"""Scores that compare texts."""
