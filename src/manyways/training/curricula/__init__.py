"""Deciding which examples may be drawn as training goes on."""
