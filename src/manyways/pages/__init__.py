"""What the translator, the review page and the report share, so that they have one look."""

from importlib import resources


def read_look() -> str:
    """Return the stylesheet that each page loads before its own."""
    return resources.files(__package__).joinpath("look.css").read_text(encoding="utf-8")
