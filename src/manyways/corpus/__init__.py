"""Pairs and their file formats."""
