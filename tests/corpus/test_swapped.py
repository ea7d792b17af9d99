import pytest

from tests.support import TINY_FLAGS, cli, write_tsv

PAIRS = [
    ("We are planting apple trees behind the house.", "Wir pflanzen hinter dem Haus Apfelbäume."),
    ("The train leaves early in the morning.", "Der Zug fährt früh am Morgen ab."),
    ("She could not find her keys anywhere.", "Sie konnte ihre Schlüssel nirgends finden."),
]
BACKWARDS = [pair[::-1] for pair in PAIRS]


@pytest.mark.parametrize("command", ["train", "evaluate", "check", "convert"])
@pytest.mark.parametrize(
    ("rows", "warns"), [(BACKWARDS, True), (PAIRS, False), ([("de", "en"), *BACKWARDS], False)]
)
def test_sides_that_seem_swapped_are_pointed_out(tmp_path, command, rows, warns):
    (output := tmp_path / "output").write_text("Ja.\n" * len(PAIRS))
    flags = {
        "train": [*TINY_FLAGS, "--updates=1", "--out", tmp_path / "model"],
        "evaluate": ["--langs=en-de", "--hypotheses", output],
        "check": ["--langs=en-de", "--detector=rules"],
        "convert": [tmp_path / "a.tmx", "--langs=en-de"],
    }
    result = cli(command, write_tsv(tmp_path / "a.tsv", rows), *flags[command])
    assert result.status == 0
    assert ("seems to be de-en, not en-de" in result.err) == warns
