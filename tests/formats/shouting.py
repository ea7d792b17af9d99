"""A translator that answers in capitals and aligns by position, so each tag has a known place."""

from tests.formats.helpers import speaking


def shouting():
    translator = speaking()
    engine = translator._engine
    engine.capabilities = engine.capabilities._replace(alignment=False)
    return translator
