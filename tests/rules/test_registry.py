"""A rule that is only added to the registry serves checks and translations alike."""

import re

import pytest

import manyways
from manyways.formats.units import Pair
from manyways.rules import registry
from manyways.rules.findings import Fault, Reason, Rule, Scope
from manyways.text.languages import Languages
from tests.support import write_tsv
from tests.translation.scripted import scripted

SOURCE, GOOD, BAD = "Close all doors.", "Schließe alle Türen.", "Schließe alle Tore."
MESSAGE = "The word Tore is forbidden."
LANGUAGES = Languages("en", "de")


def find_forbidden_word(pair, languages):
    found = re.search("Tore", pair.target)
    return Fault(MESSAGE, target_spans=(found.span(),)) if found else None


@pytest.fixture(params=[Scope.PAIRS, Scope.CANDIDATES, Scope.BOTH], ids=str)
def scope(request):
    registry.RULES.append(Rule(find_forbidden_word, Reason.MEANING, request.param, factor=0.05))
    yield request.param
    registry.RULES.pop()


def test_a_new_rule_marks_and_scores_pairs_in_a_check(scope, tmp_path):
    corpus = write_tsv(tmp_path / "pairs.tsv", [(SOURCE, GOOD), (SOURCE, BAD)])
    good, bad = manyways.check(corpus, langs="en-de", detector="rules")
    assert (good.score, good.reasons) == (1, ())
    expected = (0.05, (Reason.MEANING,), ((14, 18),)) if Scope.PAIRS in scope else (1, (), ())
    assert (bad.score, bad.reasons, bad.target_spans) == expected


def test_a_new_rule_chooses_among_candidates_and_warns(scope):
    judges = Scope.CANDIDATES in scope
    assert scripted(lambda _: [BAD]).translate(SOURCE).warnings == ((MESSAGE,) if judges else ())
    assert scripted(lambda _: [BAD, GOOD]).translate(SOURCE).text == (GOOD if judges else BAD)


def test_a_pair_and_a_candidate_get_the_same_message_for_a_number():
    texts = "Take 25 pills.", "Nimm 52 Pillen."
    ((finding,),) = registry.Rules(LANGUAGES).find([Pair("1", *texts)])
    warning = registry.check_candidate(*texts, LANGUAGES).warnings[Reason.NUMBERS]
    assert finding.message == warning == "A number changed: 25 became 52."


def test_the_numbers_of_translators_credits_are_not_compared():
    credits = [Pair("1", "translator-credits", name) for name in ("Ute, 2019", "JosÃ©, 2019")]
    found = registry.Rules(LANGUAGES).find(credits)
    assert [[finding.reason for finding in each] for each in found] == [[], [Reason.LANGUAGE]]
