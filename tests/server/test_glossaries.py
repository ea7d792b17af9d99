"""DeepL's glossaries, through its own client."""

import shutil
import sqlite3
import sys
from pathlib import Path

import deepl
import pytest
from deepl.api_data import MultilingualGlossaryDictionaryEntries as Dictionary
from hypothesis import given
from hypothesis import strategies as st

from manyways.errors import InputError
from manyways.server import glossaries
from tests.server.serving import KEY, assert_error, serving

FIXTURE = Path(__file__).parents[1] / "fixtures" / "glossaries-v1.sqlite"
TERMS = {"dog": "Vierbeiner", "tree": 'Baum "alt"'}


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("MANYWAYS_DATA", str(tmp_path / "data"))
    return tmp_path / "data" / "glossaries.sqlite"


def client_of(server):
    return deepl.DeepLClient(server.key or "any", server_url=server.url)


@pytest.fixture
def client(polite_model):
    with serving(polite_model, key=KEY) as server:
        yield client_of(server)


def test_a_glossary_guides_texts_and_files_after_a_restart(store, tmp_path):
    (tmp_path / "own.tsv").write_text("en\tde\ncat\tMieze\ndog\tKöter\n", encoding="utf-8")
    with serving("starter") as server:
        made = client_of(server).create_glossary("pets", "EN", "DE", TERMS)
    with serving("starter", glossaries=[tmp_path / "own.tsv"]) as server:
        client, text = client_of(server), "I have a dog and a cat."
        assert [(one.name, one.entry_count) for one in client.list_glossaries()] == [("pets", 2)]
        assert client.get_glossary_entries(made) == TERMS
        translation = client.translate_text_with_glossary(text, made).text
        assert "Vierbeiner" in translation and "Mieze" in translation
        assert "Köter" in client.translate_text(text, target_lang="DE").text
        (tmp_path / "in.txt").write_text(text, encoding="utf-8")
        paths = tmp_path / "in.txt", tmp_path / "out.txt"
        client.translate_document_from_filepath(
            *paths, source_lang="EN", target_lang="DE", glossary=made
        )
        assert paths[1].read_text(encoding="utf-8") == translation
        client.delete_glossary(made)
        with pytest.raises(deepl.GlossaryNotFoundException):
            client.get_glossary(made.glossary_id)
    assert b"Vierbeiner" not in store.read_bytes()
    assert sys.platform == "win32" or store.stat().st_mode & 0o077 == 0


def test_the_dictionaries_of_a_multilingual_glossary_change_one_by_one(client):
    def entries(target):
        found = client.get_multilingual_glossary_entries(made, "EN", target).dictionaries
        return found[0].entries

    both = [Dictionary("EN", "DE", TERMS), Dictionary("EN", "FR", {"dog": "chien"})]
    made = client.create_multilingual_glossary("pets", both)
    client.update_multilingual_glossary_dictionary(made, Dictionary("EN", "DE", {"dog": "Hund"}))
    assert entries("DE") == 'dog\tHund\ntree\tBaum "alt"'
    replaced = client.replace_multilingual_glossary_dictionary_from_csv(made, "EN", "FR", "a,b")
    assert (replaced.target_lang, replaced.entry_count, entries("FR")) == ("FR", 1, "a\tb")
    assert client.update_multilingual_glossary_name(made, "=animals").name == "=animals"
    client.delete_multilingual_glossary_dictionary(made, None, "EN", "DE")
    (listed,) = client.list_multilingual_glossaries()
    assert [one.target_lang for one in listed.dictionaries] == ["FR"]
    with pytest.raises(deepl.DeepLException, match=r"no en-de terms\. It has en-fr"):
        client.translate_text("dog", source_lang="EN", target_lang="DE", glossary=made.glossary_id)
    client.delete_multilingual_glossary(made)
    assert client.list_multilingual_glossaries() == []


def test_what_was_stored_behind_a_key_is_hidden_without_one(client, polite_model):
    made = client.create_glossary("secret", "EN", "DE", TERMS)
    with serving(polite_model) as keyless:
        assert client_of(keyless).list_glossaries() == []
        assert_error(keyless.deepl("dog", glossary_id=made.glossary_id), 404)
        assert_error(keyless.call("DELETE", f"/v3/glossaries/{made.glossary_id}"), 404)
    assert client.get_glossary_entries(made) == TERMS


def test_refusals_name_their_cause(polite_model, monkeypatch, store):
    monkeypatch.setattr(glossaries, "MAX_GLOSSARIES", 1)
    good = {"name": "n", "source_lang": "en", "target_lang": "de", "entries": "a\tb"}
    with serving(polite_model, key=KEY, max_request_bytes=200) as server:

        def create(**changes):
            return server.call("POST", "/v2/glossaries", data=good | changes)

        assert_error(server.call("GET", "/v3/glossaries", {"Authorization": None}), 403)
        assert_error(create(entries="a\tb\nc"), 400, "Line 2", "one tab")
        assert_error(create(entries="a\tb\n\na\tc"), 400, "Line 3", "another translation")
        assert_error(create(target_lang="?"), 400, "target_lang")
        nested = {"name": "n", "dictionaries": [good, {"source_lang": "en"}]}
        assert_error(server.call("POST", "/v3/glossaries", json=nested), 400, "[1].target_lang")
        large = create(entries="\n".join(f"{n}\t{n}" for n in range(500)))
        assert large.status_code == 201
        assert_error(create(), 456, "Delete one")
        made = large.json()["glossary_id"]
        assert_error(server.deepl("a", source_lang=None, glossary_id=made), 400, "source_lang")
        store.write_bytes(b"not a database" * 100)
        assert_error(create(), 500, "Cannot use the glossaries")


def test_the_first_format_opens_and_a_later_one_is_refused(tmp_path):
    path = Path(shutil.copy(FIXTURE, tmp_path))
    store = glossaries.GlossaryStore(path, has_key=False)
    (stored,) = store.all()
    assert (stored.name, store.entries(stored.id, ("en", "de"))) == ("pets", "dog\tHündchen")
    database = sqlite3.connect(path)
    database.execute("PRAGMA user_version = 99")
    database.close()
    with pytest.raises(InputError, match="Upgrade"):
        store.all()


terms = st.text('aé ,;"\\=語', min_size=1).map(lambda text: " ".join(text.split())).filter(bool)


@given(st.dictionaries(terms, terms, min_size=1), st.sampled_from(["\n", "\r\n", "\r", "\n\n"]))
def test_entries_come_back_however_they_were_saved(entries, ending):
    quoted = [[cell.replace('"', '""') for cell in row] for row in entries.items()]
    as_csv = "\ufeff" + "".join(f'"{a}"," {b}",en,de{ending}' for a, b in quoted)
    as_tsv = "".join(f"{a}\t{b}\t{ending}" for a, b in entries.items())
    assert glossaries.parse_entries(as_csv, "csv") == entries
    assert glossaries.parse_entries(as_tsv, "tsv") == entries
    assert glossaries.terms_of([glossaries.as_tsv(entries)]) == entries
