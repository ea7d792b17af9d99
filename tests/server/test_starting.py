"""The command: what it loads, what it refuses, and how it stops."""

import contextlib
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from manyways.errors import InputError
from manyways.server import app
from manyways.server.catalogue import load_catalogue
from manyways.server.connections import listen
from manyways.server.languages import LanguageCode
from manyways.server.settings import ServeSettings
from tests.server.serving import KEY, Server, assert_error, serving, text_of
from tests.support import assert_refused, cli, toy_pairs, write_tsv


def catalogue_of(*models, glossaries=(), **settings):
    names, files = [*map(str, models)], [*map(str, glossaries)]
    return load_catalogue(names, files, ServeSettings.parse(settings), device="cpu")


WITH_AN_ENDLESS_SEARCH = """
import sys, threading
from manyways.cli.main import main
from manyways.engines.ctranslate2 import CTranslate2Backend

def search(backend, batch, settings, real=CTranslate2Backend._search):
    if len(batch) > 10:
        print("searching", file=sys.stderr)
        threading.Event().wait()
    return real(backend, batch, settings)

CTranslate2Backend._search = search
main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="SIGTERM cannot be caught there")
def test_on_sigterm_the_server_ends_without_waiting_for_a_search(polite_model):
    command = [sys.executable, "-c", WITH_AN_ENDLESS_SEARCH, "serve", "--model", polite_model]
    command += ["--port=0", "--formality=informal", "--set=shutdown_seconds=0.1"]
    environment = os.environ | {"MANYWAYS_API_KEY": f"{KEY}\n"}
    with contextlib.ExitStack() as stack:
        process = stack.enter_context(
            subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, encoding="utf-8")
        )
        stack.callback(process.kill)
        assert "en-de" in process.stderr.readline()
        url = re.match(r"Serving at (http://127\.0\.0\.1:\d+)", process.stderr.readline())[1]
        assert_error(Server(url, None).deepl("red"), 403)
        server = Server(url, KEY)
        pool = stack.enter_context(ThreadPoolExecutor())
        endless = pool.submit(server.libre, [source for source, _ in toy_pairs(200)])
        assert process.stderr.readline() == "searching\n"
        assert text_of(server.libre(["Do you have red dog"] * 6)) == ["Hast du rot Hund"] * 6
        process.send_signal(signal.SIGTERM)
        assert_error(endless.result(), 503, "stopping")
        assert (process.wait(60), process.stderr.read()) == (0, "")


def test_a_busy_port_is_one_line():
    with listen("127.0.0.1", 0) as taken:
        result = cli("serve", "--port", taken.getsockname()[1])
    assert_refused(result, "Cannot listen on 127.0.0.1", "another --port")
    assert result.err.count("\n") == 1


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["--api-key", ""], "API key"),
        (["--api-key", "schlüssel"], "ASCII"),
        (["--set", "queue_character=9"], "Did you mean queue_characters?"),
        (["--set", "alternatives=2"], "each request chooses"),
        (["--set", "sample=latent"], "no latent variables"),
        (["--glossary", "absent.tsv"], "absent.tsv"),
        (["--langs", "en-fr"], "translates en-de, not en-fr"),
    ],
)
def test_bad_options_stop_the_start(polite_model, arguments, phrase):
    assert_refused(cli("serve", "--port=0", "--model", polite_model, *arguments), phrase)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert_refused(cli("serve"), "pip install 'manyways[serve]'")


@pytest.mark.parametrize(
    ("loopback", "arguments", "warns"),
    [(True, [], False), (False, [], True), (False, ["--api-key", KEY], False)],
)
def test_only_an_open_server_without_a_key_warns(
    polite_model, monkeypatch, loopback, arguments, warns
):
    # Tests bind to loopback alone, so the wider address is pretended.
    if not loopback:
        monkeypatch.setattr("manyways.server.connections.is_loopback", lambda _: False)
    monkeypatch.setattr(app.uvicorn.Server, "run", lambda *_: None)
    monkeypatch.setattr(app.gc, "freeze", lambda: None)
    monkeypatch.setattr(app.signal, "signal", lambda *_: None)
    result = cli("serve", "--port=0", "--model", polite_model, *arguments)
    assert result.status == 0
    assert ("warning: Anyone who can reach" in result.err) == warns


def test_two_models_of_one_pair_are_refused(polite_model):
    with pytest.raises(InputError, match="both translate en-de"):
        catalogue_of(polite_model, f"{polite_model}@en-de")


def test_the_default_formality_serves_the_models_that_take_it(polite_model, relabelled, caplog):
    plain = relabelled("en", "nl")
    with serving(polite_model, plain, formality="informal") as server:
        assert f"--formality does not apply to {plain}" in caplog.text
        question = "Do you have red dog"
        assert text_of(server.libre(question)) == "Hast du rot Hund"
        assert text_of(server.deepl(question, formality="default")) == "Hast du rot Hund"
        assert text_of(server.deepl(question, formality="more")) == "Haben Sie rot Hund"
        assert list(server.libre(question, target="nl").json()) == ["translatedText"]
    with pytest.raises(InputError, match="none here has one"):
        catalogue_of(plain, formality="formal")
    assert catalogue_of(plain, formality="formal", rerank=True).models[0].formality == "formal"


def test_the_glossary_serves_both_apis(tmp_path, starter_server):
    terms = write_tsv(tmp_path / "terms.tsv", [("car", "Wagen")])
    text = "Where is the car?"
    assert "Wagen" not in text_of(starter_server.libre(text))
    with serving("starter", glossaries=[terms]) as server:
        assert "Wagen" in text_of(server.libre(text))
        assert "Wagen" in text_of(server.deepl(text))


def test_a_glossary_goes_only_to_its_own_pair(polite_model, relabelled, tmp_path):
    def having(*glossaries):
        models = catalogue_of(polite_model, dutch, glossaries=glossaries).models
        return [str(model) for model in models if model.glossary]

    dutch = relabelled("en", "nl")
    bare = write_tsv(tmp_path / "bare.tsv", [("dog", "hond")])
    headed = write_tsv(tmp_path / "a@en-fr.tsv", [("en", "de"), ("dog", "Köter")])
    assert having(headed) == ["en-de"]
    assert having(f"{bare}@en-nl") == ["en-nl"]
    assert having(headed, f"{bare}@en-nl") == ["en-de", "en-nl"]
    with pytest.raises(InputError, match=r"Cannot tell which pair.*bare\.tsv@en-de"):
        having(bare)
    with pytest.raises(InputError, match="is for en-fr; the models translate en-de, en-nl"):
        having(f"{bare}@en-fr")
    with pytest.raises(InputError, match="second glossary for en-de"):
        having(headed, headed)


def test_the_closest_variety_answers_and_a_script_is_never_swapped(relabelled):
    pairs = [("en", "pt-BR"), ("en", "pt-PT"), ("en", "zh-Hant"), ("zh-TW", "no")]
    catalogue = catalogue_of(*(relabelled(*pair) for pair in pairs))

    def found(source, target):
        return str(catalogue.find(LanguageCode.parse(source), LanguageCode.parse(target)))

    assert [found("en-GB", code) for code in ("PT-PT", "pb", "pt")] == [
        "en:pt-PT",
        "en:pt-BR",
        "en:pt-BR",
    ]
    assert {found("EN", code) for code in ("ZH-HANT", "zt", "zh_TW")} == {"en:zh-Hant"}
    assert found("ZH", "NB") == "zh-TW:no"
    with pytest.raises(InputError, match="No model translates en into zh-Hans"):
        found("en", "zh-hans")


def test_a_memory_answers_only_for_the_pairs_that_it_holds(polite_model, relabelled, tmp_path):
    source, target = "I have old tree in garden", "Im Garten steht mein alter Baum"
    headed = write_tsv(tmp_path / "headed.tsv", [("en", "de"), (source, target)])
    bare = write_tsv(tmp_path / "bare.tsv", [(source, target)])
    models = polite_model, relabelled("en", "nl")
    for memory in (headed, f"{bare}@en-de"):
        with serving(*models, memories=[memory]) as server:
            assert text_of(server.deepl(source)) == text_of(server.libre(source)) == target
            assert text_of(server.libre(source, target="nl")) != target
    for memory, cause in [(bare, "Cannot tell which pair"), (f"{bare}@en-fi", "not served")]:
        with pytest.raises(InputError, match=cause), serving(*models, memories=[memory]):
            pass
