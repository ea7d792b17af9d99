"""WebVTT is read as SRT is. It is registered apart, so that neither gets the other's name."""

from manyways.formats.subtitles import stated, units, write_edits

__all__ = ["stated", "units", "write_edits"]
