"""The `[F]..[/F]` around the words of a reference that show its register."""

OPEN, CLOSE = "[F]", "[/F]"


def strip_marks(reference: str) -> str:
    return reference.replace(OPEN, "").replace(CLOSE, "")


def marked_phrases(reference: str) -> list[str]:
    closed = reference.split(CLOSE)[:-1]
    return [part.partition(OPEN)[2] for part in closed if OPEN in part]
