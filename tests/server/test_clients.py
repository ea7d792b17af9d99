"""The clients that users already have, unchanged, against a real server."""

import html
import json
import re
from urllib.error import HTTPError

import deepl
import pytest
from libretranslatepy import LibreTranslateAPI

from tests.server.serving import KEY, assert_error, serving, text_of

QUESTION, FORMAL, INFORMAL = "Do you have red dog", "Haben Sie rot Hund", "Hast du rot Hund"
GERMAN = "Das Haus ist sehr alt und steht am Ende der Straße."
FRENCH = "Nous avons acheté une très vieille maison au bout de la rue."
ENGLISH = "We have bought a very old house at the end of the street."


@pytest.fixture
def client(server):
    return deepl.DeepLClient(KEY, server_url=server.url)


def test_deepl_translates_in_order_and_counts_usage(client):
    before = client.get_usage().character.count
    texts = ["I have old tree", "", "★", "I have green cat"]
    results = client.translate_text(texts, source_lang="en", target_lang="de", context="unused")
    assert [one.text for one in results] == ["Ich habe alt Baum", "", "★", "Ich habe grün Katze"]
    assert [one.billed_characters for one in results] == list(map(len, texts))
    assert {one.detected_source_lang for one in results} == {"EN"}
    usage = client.get_usage()
    assert usage.character.count - before == sum(map(len, texts))
    assert not usage.any_limit_reached


@pytest.mark.parametrize(
    ("formality", "expected"),
    [("more", FORMAL), ("less", INFORMAL), ("prefer_more", FORMAL), ("prefer_less", INFORMAL)],
)
def test_deepl_formality(client, formality, expected):
    result = client.translate_text(
        QUESTION, source_lang="EN", target_lang="DE", formality=formality
    )
    assert result.text == expected


def test_a_model_without_the_switch_is_served_with_formality_if_it_writes_german(relabelled):
    with serving(relabelled("en", "de")) as server:
        client = deepl.DeepLClient(KEY, server_url=server.url)
        assert [one.supports_formality for one in client.get_target_languages()] == [True]
        for formality, expected in (("more", FORMAL), ("less", INFORMAL)):
            answer = client.translate_text(QUESTION, target_lang="DE", formality=formality)
            assert answer.text == expected


def test_without_the_switch_more_is_refused_and_prefer_more_falls_back(client, server):
    with pytest.raises(deepl.DeepLException, match="no formality switch") as refusal:
        client.translate_text(QUESTION, target_lang="PT-BR", formality="more")
    assert refusal.value.http_status_code == 400
    preferred = client.translate_text(QUESTION, target_lang="PT-BR", formality="prefer_more")
    assert preferred.text == client.translate_text(QUESTION, target_lang="PT-BR").text
    (answer,) = server.deepl(QUESTION, target_lang="PT-BR", formality="prefer_more").json()[
        "translations"
    ]
    assert "no formality switch" in answer["warnings"][0]


def test_deepl_lists_languages_and_each_target_works(client):
    assert [one.code for one in client.get_source_languages()] == ["EN", "FR", "DE"]
    targets = {one.code: one.supports_formality for one in client.get_target_languages()}
    assert targets == {"DE": True, "EN-GB": False, "EN-US": False, "PT-BR": False}
    for code in targets:
        assert client.translate_text("red dog", target_lang=code).text
    pairs = [(one.source_lang, one.target_lang) for one in client.get_glossary_languages()]
    assert pairs == [("en", "de"), ("fr", "de"), ("de", "en"), ("en", "pt")]


def test_deepl_detects_each_text_among_the_sources_served(client, server):
    results = client.translate_text([FRENCH, ENGLISH, GERMAN, "42"], target_lang="DE")
    assert [one.detected_source_lang for one in results] == ["FR", "EN", "DE", "EN"]
    assert results[2].text == GERMAN
    (answer,) = server.deepl(FRENCH, source_lang=None, target_lang="PT-BR").json()["translations"]
    assert "seems to be French" in answer["warnings"][0]


def test_deepl_errors_become_the_clients_own(client, server):
    with pytest.raises(deepl.AuthorizationException):
        deepl.DeepLClient("wrong", server_url=server.url).get_usage()
    with pytest.raises(deepl.DeepLException, match=r"Bad request.*into ja.*en-de, fr-de"):
        client.translate_text("red", target_lang="JA")
    with pytest.raises(deepl.DeepLException, match="Text 2: The XML is broken"):
        client.translate_text(["red", "<b>dog"], target_lang="DE", tag_handling="xml")
    with pytest.raises(deepl.DeepLException, match="413"):
        client.translate_text("red " * 40_000, target_lang="DE")
    with pytest.raises(deepl.DeepLException, match="no glossary with this id"):
        client.translate_text("red", source_lang="EN", target_lang="DE", glossary="an-id")


def test_deepl_splitting_and_tags_reach_the_translator(starter_server, starter):
    client = deepl.DeepLClient("any", server_url=starter_server.url)
    text = "I like <t>red</t> apples and<s>the house</s>\nis old."
    cases = [
        ({"split_sentences": "1"}, {}),
        (
            {"tag_handling": "xml", "split_sentences": "nonewlines"},
            {"markup": "xml", "split": "punctuation"},
        ),
        ({"tag_handling": "xml", "ignore_tags": "t,u"}, {"markup": "xml", "ignore_tags": ["t"]}),
        (
            {"tag_handling": "xml", "splitting_tags": "s"},
            {"markup": "xml", "splitting_tags": ["s"]},
        ),
    ]
    found = [client.translate_text(text, target_lang="DE", **asked).text for asked, _ in cases]
    # As in DeepL, a line break ends a sentence unless the request says otherwise.
    assert found == [
        starter.translate(text, settings={"split": "all"} | settings).text for _, settings in cases
    ]
    assert len(set(found)) == len(cases)
    joined = client.translate_text(text, target_lang="DE", split_sentences="nonewlines").text
    assert joined == starter.translate(text, settings={"split": "punctuation"}).text != found[0]


def test_libretranslate_client(server):
    client = LibreTranslateAPI(server.url, KEY)
    assert client.translate("I have old tree", "en", "de") == "Ich habe alt Baum"
    assert client.detect(GERMAN)[0]["language"] == "de"
    assert client.detect("😀 42") == [{"language": "en", "confidence": 0}]
    targets = {one["code"]: one["targets"] for one in LibreTranslateAPI(server.url).languages()}
    assert targets == {
        "en": ["de", "pt-BR", "pt"],
        "de": ["en"],
        "fr": ["de"],
        "pt-BR": [],
        "pt": [],
    }
    for key, target, status in [(None, "de", 400), ("wrong", "de", 403), (KEY, "ja", 400)]:
        with pytest.raises(HTTPError) as refusal:
            LibreTranslateAPI(server.url, key).translate("red", "en", target)
        assert (refusal.value.code, list(json.load(refusal.value))) == (status, ["error"])


def test_libretranslate_fields_come_only_when_asked_and_follow_the_shape_of_q(server):
    assert server.libre("I have old tree").json() == {"translatedText": "Ich habe alt Baum"}
    assert list(server.libre("I have old tree", alternatives=-1).json()) == ["translatedText"]
    one = server.libre(QUESTION, source="AUTO", alternatives=1000).json()
    assert {FORMAL, INFORMAL} <= {one["translatedText"], *one["alternatives"]}
    assert one["translatedText"] not in one["alternatives"]
    assert len(one["alternatives"]) <= 10
    assert one["detectedLanguage"]["language"] == "en"
    several = server.libre(
        [QUESTION, "🙂"], source="auto", alternatives=1, formality="formal"
    ).json()
    assert several["translatedText"] == [FORMAL, "🙂"]
    assert several["alternatives"][1] == []
    assert [found["language"] for found in several["detectedLanguage"]] == ["en", "en"]
    assert (
        server.libre(f"<p>{QUESTION}</p>", format="html", alternatives=2).json()["alternatives"]
        == []
    )


def test_weblates_sequence_of_deepl_requests(starter_server, server):
    def languages(served, resource):
        return served.call("GET", "/v3/languages", params={"resource": resource}).json()

    listed = {one["lang"].upper(): one for one in languages(server, "translate_text")}
    assert [code for code, one in listed.items() if one["usable_as_source"]] == ["EN", "FR", "DE"]
    assert [code for code, one in listed.items() if "formality" in one["features"]] == ["DE"]
    assert not listed["FR"]["usable_as_target"]
    assert {one["lang"].upper() for one in languages(server, "glossary")} == set(listed)
    assert languages(server, "write") == []
    more = server.deepl([QUESTION], formality="more", tag_handling="xml", ignore_tags=["x"])
    assert text_of(more) == FORMAL

    text = '<x id="0"></x> bought <x id="10"></x> books' + html.escape(" for Tom's friends & me.")
    answer = text_of(
        starter_server.deepl([text], formality="default", tag_handling="xml", ignore_tags=["x"])
    )
    assert sorted(re.findall("<.*?></x>", answer)) == ['<x id="0"></x>', '<x id="10"></x>']
    assert "Bücher" in answer
    assert "&" not in re.sub(r"&#?\w+;", "", answer)


def test_weblate_can_save_a_server_that_has_other_pairs(relabelled, server):
    with serving(relabelled("fr", "de"), relabelled("en", "nl")) as other:
        as_deepl = other.deepl(["test"], source_lang="en", target_lang="de", tag_handling="xml")
        as_form = other.call("POST", "/translate", data="q=test&source=en&target=de")
        assert text_of(as_deepl) == text_of(as_form) == "test"
        assert "No model translates en into de" in as_form.json()["warnings"][0]
        assert_error(other.libre("red"), 400, "No model translates en into de")
        assert_error(other.libre("test", target="fr"), 400, "No model translates into fr")
    assert "No model" not in server.libre("test").text


@pytest.mark.parametrize("name", ["translate_text", "translate_document"])
def test_version_3_gives_each_language_and_feature_a_status_and_names_the_features(server, name):
    resources = server.call("GET", "/v3/languages/resources").json()
    (resource,) = (one for one in resources if one["name"] == name)
    needs = {feature.pop("name"): feature for feature in resource["features"]}
    assert needs["formality"] == {"needs_target_support": True}
    query = {"resource": resource["name"], "include": ["beta", "external"]}
    languages = server.call("GET", "/v3/languages", params=query).json()
    assert {name for one in languages for name in one["features"]} == set(needs)
    for language in languages:
        assert {one["status"] for one in (language, *language["features"].values())} == {"stable"}
        assert ("auto_detection" in language["features"]) == language["usable_as_source"]


def test_libretranslates_frontend_settings_need_no_key_and_are_true(server, starter_server):
    offered = server.call("GET", "/frontend/settings", {"Authorization": None}).json()
    assert offered["language"]["target"] == {"code": "de", "name": "German"}
    assert (offered["keyRequired"], offered["filesTranslation"]) == (True, True)
    assert {".txt", ".po", ".html"} <= set(offered["supportedFilesFormat"])
    assert not starter_server.call("GET", "/frontend/settings").json()["keyRequired"]
    longest = {"q": "😀" * offered["charLimit"], "source": "en", "target": "de", "api_key": KEY}
    assert server.call("POST", "/translate", data=longest).ok
    assert server.call("POST", "/translate", json=longest).ok


def test_weblates_sequence_of_libretranslate_requests(server):
    no_header = {"Authorization": None}
    codes = [one["code"] for one in server.call("GET", "/languages", no_header).json()]
    assert {"en", "pt"} <= set(codes)  # it looks for both sides among the codes
    body = {"api_key": KEY, "q": ["I have old tree"], "source": "en", "target": "de"}
    assert text_of(server.call("POST", "/translate", no_header, json=body)) == ["Ich habe alt Baum"]


@pytest.mark.parametrize("form", ["data", "params", "files"])
def test_forms_queries_and_multipart_give_what_json_gives(server, form):
    fields = [("text", QUESTION), ("text", "★ & ✓"), ("target_lang", "de"), ("source_lang", "")]
    fields += [("formality", "LESS"), ("auth_key", KEY), ("tag_handling", "")]
    if form == "files":
        fields = [(name, (None, value)) for name, value in fields]
    response = server.call("POST", "/v2/translate", {"Authorization": None}, **{form: fields})
    assert [one["text"] for one in response.json()["translations"]] == [INFORMAL, "★ & ✓"]


@pytest.mark.parametrize(
    "body",
    ["q=★&source=en&target=de", '\ufeff{"q": "★", "source": "en", "target": "de", "format": null}'],
)
def test_bodies_as_curl_sends_them(server, body):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    assert text_of(server.call("POST", "/translate", headers, data=body.encode())) == "★"


def test_another_region_is_served_with_a_warning(server):
    assert "warnings" not in server.libre("I have old tree", target="pb").json()
    assert server.libre("I have old tree", source="EN_us", target="pt-PT").json()["warnings"] == [
        "The model writes pt-BR, not pt-PT."
    ]
    assert_error(
        server.libre("red", source="fr", target="pt"), 400, "No model translates fr into pt"
    )
