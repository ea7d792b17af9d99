import pytest
import wordfreq

from manyways.text.words import word_frequencies


@pytest.mark.parametrize("language", ["de", "zh"])
def test_a_word_list_is_read_as_wordfreq_reads_it(language):
    theirs = wordfreq.get_frequency_dict(language, "small")
    assert list(word_frequencies(f"{language}-CH").items()) == list(theirs.items())


def test_a_language_without_a_list_has_no_words():
    assert word_frequencies("cy") == {}
