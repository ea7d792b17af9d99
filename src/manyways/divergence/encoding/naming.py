"""An encoder's name, as it is stored or sent to another process."""

from pathlib import Path


def place_of(encoder: str) -> str:
    """Spell a folder's path in full, and leave a name on the hub as it is."""
    return str(Path(encoder).resolve()) if Path(encoder).is_dir() else encoder
