"""Scoring systems on a test set."""
