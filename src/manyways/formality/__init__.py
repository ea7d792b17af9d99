"""Telling formal text from informal, and choosing translations by it."""
