"""Findings that need no model, for checks and for candidate translations alike."""
