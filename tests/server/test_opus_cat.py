"""The requests of OPUS-CAT's plug-ins, and what they do with the answers."""

import pytest

from tests.server.serving import KEY, assert_error, serving, until

ASKED = {"tokenCode": "0", "srcLangCode": "en", "trgLangCode": "de", "modelTag": ""}


def call(server, route, method="GET", headers=None, json=None, **query):
    headers = {"Authorization": None, "Content-Type": "application/json"} | (headers or {})
    return server.call(method, f"/MtRestService/{route}", headers, params=ASKED | query, json=json)


def joined(tokens):
    return "".join(tokens).replace("▁", " ").removeprefix(" ")


@pytest.mark.parametrize(
    "text", ["The dog is old.", "", " ", "★ 42", "Hello,  Tom! 你好 {0}\n", "I sleep. " * 200]
)
def test_the_tokens_spell_the_texts_and_each_has_a_link(starter_server, text):
    answer = call(starter_server, "TranslateJson", input=text).json()
    source, target = answer["SegmentedSourceSentence"], answer["SegmentedTranslation"]
    assert joined(source) == text
    assert joined(target) == answer["translation"] == answer["Translation"]
    links = {tuple(map(int, link.split("-"))) for link in answer["AlignmentString"].split()}
    forward, backward = (
        {
            (int(key), at)
            for key, places in answer[f"SegmentedAlignment{way}"].items()
            for at in places
        }
        for way in ("SourceToTarget", "TargetToSource")
    )
    assert links == forward == {link[::-1] for link in backward}
    assert [set(side) for side in zip(*links, strict=True)] == [
        set(range(len(tokens))) for tokens in (source, target)
    ]


def test_a_tag_follows_its_word_to_another_place(starter_server):
    answer = call(starter_server, "TranslateJson", input="I have bought a red car.").json()
    word = answer["SegmentedSourceSentence"].index("▁bought")
    linked = answer["SegmentedAlignmentSourceToTarget"][str(word)]
    assert "▁gekauft" in [answer["SegmentedTranslation"][at] for at in linked]


def test_each_plug_ins_spelling_is_understood(starter_server):
    plain = call(starter_server, "TranslateJson", input="Can you help me?").json()
    query = ASKED | {"input": "Can you help me?", "srcLangCode": "en-US"}
    assert starter_server.call("GET", "/MTRestService/translatejson", params=query).json() == plain
    memoq = {"srcLangCode": "eng", "trgLangCode": "ger-DE", "modelTag": '""'}
    assert call(starter_server, "TranslateJson", input="Can you help me?", **memoq).json() == plain
    assert_error(call(starter_server, "TranslateJson", trgLangCode="fi"), 400, "en-de")


def test_trados_chooses_a_register_by_the_model_tag(starter_server):
    assert call(starter_server, "ListSupportedLanguagePairs").json() == ["en-de"]
    tags = call(starter_server, "GetLanguagePairModelTags").json()
    answers = [
        call(starter_server, "TranslateJson", input="Can you help me?", modelTag=tag)
        for tag in tags
    ]
    assert {tag: one.json()["translation"] for tag, one in zip(tags, answers, strict=True)} == {
        "formal": "Können Sie mir helfen?",
        "informal": "Kannst du mir helfen?",
    }
    assert "formal register" in call(starter_server, "CheckModelStatus", modelTag="formal").json()
    assert call(starter_server, "GetLanguagePairModelTags", trgLangCode="fi").json() == []
    assert "No model" in call(starter_server, "CheckModelStatus", trgLangCode="fi").json()
    assert_error(call(starter_server, "Customize", "POST", json={}), 400, "manyways train")


def test_a_segment_that_was_ordered_ahead_is_translated_once(polite_model):
    texts = ["I have old tree", "I have green cat"]
    with serving(polite_model) as server:
        assert_error(call(server, "PreOrderBatch", "POST", json=[]), 400, "list")
        assert call(server, "PreOrderBatch", "POST", json=texts * 2).ok
        until(lambda: server.metric("manyways_characters_total") == len("".join(texts)))
        answer = call(server, "TranslateJson", input=texts[1]).json()
        assert answer["translation"] == "Ich habe grün Katze"
        assert server.metric("manyways_characters_total") == len("".join(texts))


def test_with_a_key_the_routes_answer_only_if_opened_and_never_to_other_sites(server, polite_model):
    assert_error(call(server, "TranslateJson", input="red"), 403, "open_opus_cat")
    with serving(polite_model, key=KEY, open_opus_cat=True) as opened:
        assert call(opened, "TranslateJson", input="red").ok
        for foreign in ({"Origin": "https://other.example"}, {"Host": "other.example"}):
            assert_error(call(opened, "TranslateJson", headers=foreign, input="red"), 403)
        assert_error(opened.call("GET", "/v2/usage", {"Authorization": None}), 403)
