"""Grammatical markers of address: du or Sie, tu or vous. Each language is a file of data."""

from manyways.formality.markers.labeller import Address, Markers, marked_languages, markers_for

__all__ = ["Address", "Markers", "marked_languages", "markers_for"]
