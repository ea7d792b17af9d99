"""Telling a change of address from any other change. Every example is model-written."""

import pytest

from manyways.formality.markers import markers_for

ONLY_ADDRESS = """
de | Hol das Ruder! | Holen Sie das Ruder!
de | Bitte setz dich ans Feuer. | Bitte setzen Sie sich ans Feuer.
de | Nimm dir einen Keks und sei leise. | Nehmen Sie sich einen Keks und seien Sie leise.
de | Fährst du mit deinem Kanu? | Fahren Sie mit Ihrem Kanu?
de | Du liest, während er rudert. | Sie lesen, während er rudert.
de | Habt ihr euer Zelt? | Haben Sie Ihr Zelt?
de | Ich rudere schneller als du. | Ich rudere schneller als Sie.
de | Ich danke Dir für Deinen Brief. | Ich danke Ihnen für Ihren Brief.
de | Probier’s mit Salz. | Probieren Sie’s mit Salz.
de | KANNST DU RUDERN? | KÖNNEN SIE RUDERN?
de | Wenn ihr Hilfe braucht, ruft an. | Wenn Sie Hilfe brauchen, rufen Sie an.
de | Ihr sollt ihr winken. | Sie sollen ihr winken.
de | Habt Ihr Ruder? | Haben Sie Ruder?
fr | Allez, lève-toi. | Allez, levez-vous.
de | Habt ihr Zeit? | Haben Sie Zeit?
de | Ich zeige dir ihr Boot. | Ich zeige Ihnen ihr Boot.
es | Guarda tu foto. | Guarde su foto.
it | Salva il file. | Salvi il file.
fr | Je t’attends près de ton canot. | Je vous attends près de votre canot.
fr | Lève-toi, s'il te plaît. | Levez-vous, s'il vous plaît.
fr | Ne te penche pas. | Ne vous penchez pas.
fr | Peux-tu finir tes crêpes ? | Pouvez-vous finir vos crêpes ?
es | ¿Tienes tu remo? | ¿Tiene su remo?
it | Puoi prendere il tuo remo? | Può prendere il Suo remo?
pt | Tu tens um remo? | O senhor tem um remo?
nl | Heb je je roeispaan? | Heeft u uw roeispaan?
ru | Ты взял твоё весло? | Вы взяли ваше весло?
cs | Máš svoje veslo? | Máte svoje veslo?
pl | Czy masz wiosło? | Czy ma pan wiosło?
"""
MORE_THAN_ADDRESS = """
de | Hol das Ruder! | Hol das Ruder!
de | Hol das Ruder! | Holen Sie das Ruder.
de | Hol das Ruder! | Bringen Sie das Ruder!
de | Hol das Ruder! | Holen Sie bitte das Ruder!
de | Kennst du Ernst? | Kennen Sie Ernen?
de | Hast du ein Boot? | Haben Sie ein Boote?
de | Kannst du rudern? | Könnten Sie rudern?
de | Angelst du gern? | Angelst Sie gern?
de | Angeln du gern? | Angeln Sie gern?
de | Hast du dein Ruder? | Haben Sie dein Ruder?
de | Hast du dein Ruder? | Haben Sie ihr Ruder?
de | Setz dich ans Feuer. | Setzen Sie Sie ans Feuer.
de | Hat dir Ute geholfen? | Hat Ute Ihnen geholfen?
de | Ich sehe dich am Steg. | Ich sehe sie am Steg.
de | Warte, ich helfe dir. | Warte, ich helfe Ihnen.
de | Ihr Auto ist rot. | Sie Auto ist rot.
de | Dort steht ihr Auto. | Dort steht Sie Auto.
de | Haben Sie deinen Pass? | Haben Sie Ihren Pass?
es | Disculpe, ¿tienes tu remo? | Disculpe, ¿tiene su remo?
fr | Tu rames bien. | Vous nagez bien.
fr | Tu rames bien. | Vous rames bien.
fr | Tu es prêt à ramer. | Vous êtes prêts à ramer.
fr | Tu vois les rames ? | Vous voyez les ramez ?
"""


def rows(table: str) -> list[list[str]]:
    return [line.split(" | ") for line in table.strip().splitlines()]


@pytest.mark.parametrize(
    ("language", "one", "other", "expected"),
    [(*row, True) for row in rows(ONLY_ADDRESS)]
    + [(*row, False) for row in rows(MORE_THAN_ADDRESS)],
)
def test_only_address_may_differ(language: str, one: str, other: str, expected: bool) -> None:
    markers = markers_for(language)
    assert markers is not None
    assert markers.differ_only_in_address(one, other) is expected
    assert markers.differ_only_in_address(other, one) is expected
