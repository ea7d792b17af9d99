"""Uploading a file and fetching its translation, through both APIs."""

import io
import json
import tempfile
from urllib.parse import urlsplit

import deepl
import docx
import polib
import pytest

from tests.server.serving import KEY, assert_error, serving, text_of, until

PO = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n\nmsgid "{}"\nmsgstr ""\n'
ENDLESS = "".join(f"I have {number} red dog\n" for number in range(50_000))


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert not list(folder.glob("manyways-*"))


def upload(server, name, content, **fields):
    fields = {"target_lang": "DE"} | fields
    return server.call("POST", "/v2/document", data=fields, files={"file": (name, content)})


def libre(server, name, content, **fields):
    fields = {"source": "en", "target": "de"} | fields
    return server.call("POST", "/translate_file", data=fields, files={"file": (name, content)})


def ask(server, handle, route=""):
    return server.call("POST", f"/v2/document/{handle['document_id']}{route}", json=handle)


def test_deepls_client_gets_a_catalogue_back_once(server):
    client, out = deepl.DeepLClient(KEY, server_url=server.url), io.BytesIO()
    source = PO.format("Do you have red dog")
    handle = client.translate_document_upload(
        source, filename="App.PO", source_lang="EN", target_lang="DE", formality="less"
    )
    status = client.translate_document_wait_until_done(handle)
    assert (status.done, status.billed_characters) == (True, len("Do you have red dog"))
    stolen = {"document_id": handle.document_id, "document_key": "é"}
    assert_error(ask(server, stolen, "/result"), 404)
    client.translate_document_download(handle, out)
    assert polib.pofile(out.getvalue().decode())[0].msgstr == "Hast du rot Hund"
    with pytest.raises(deepl.DeepLException, match="No such file"):
        client.translate_document_get_status(handle)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_libretranslate_gives_a_link_that_needs_no_key(server, encoding):
    text = "I have old tree\r\n\r\nI have green cat"
    link = libre(server, "notes.txt", text.encode(encoding)).json()["translatedFileUrl"]
    fetched = server.call("GET", urlsplit(link).path, {"Authorization": None})
    assert fetched.content.decode() == "Ich habe alt Baum\r\n\r\nIch habe grün Katze"
    assert_error(server.call("GET", urlsplit(link).path), 404)


@pytest.mark.parametrize("name", ["../../escaped.txt", "C:\\a\\escaped.txt", "{}/escaped.txt"])
def test_a_name_is_never_a_path_nor_a_header(server, name, tmp_path):
    name = name.format(tmp_path).replace("escaped", "escaped; é")
    link = libre(server, name, "I have old tree").json()["translatedFileUrl"]
    disposition = server.call("GET", urlsplit(link).path).headers["Content-Disposition"]
    assert disposition == "attachment; filename*=UTF-8''escaped%3B%20%C3%A9.de.txt"
    assert not list(tmp_path.rglob("escaped*"))


def test_without_a_source_the_files_language_chooses_the_model(server):
    french = "<p>Nous avons acheté une très vieille maison au bout de la rue.</p>"
    before = server.metric("manyways_characters_total", pair="fr-de")
    assert libre(server, "page.html", french, source="auto").ok
    assert server.metric("manyways_characters_total", pair="fr-de") > before
    german = "Das Haus ist sehr alt und steht am Ende der Straße."
    assert_error(libre(server, "a.txt", german, source="auto"), 400, "German already")


def test_faults_and_warnings_go_to_the_sender_and_not_to_the_log(server, caplog):
    broken = upload(server, "mine.po", PO.format("secret") + "nonsense\n").json()
    status = ask(server, broken).json()
    assert (status["status"], status["error_message"][:10]) == ("error", "mine.po:6:")
    warnings = libre(server, "mine.po", PO.format("I have %s secret 1234")).json()["warnings"]
    assert warnings[0].startswith("mine.po:4: ")
    assert "mine.po" not in caplog.text and "upload.po" not in caplog.text
    assert_error(upload(server, "run.exe", "x"), 400, ".txt")
    assert_error(upload(server, "a.txt", "x", target_lang="JA"), 400, "into ja")
    assert_error(upload(server, "a.txt", "x", output_format="pdf"), 400, "own format")
    assert_error(server.call("POST", "/v2/document", data={"target_lang": "DE"}), 400, "file")
    no_key = server.call("POST", "/translate_file", {"Authorization": None}, data={"source": "en"})
    assert_error(no_key, 400, "API key")


def test_files_expire_and_have_a_limit_of_their_own(polite_model):
    limits = {"max_request_bytes": 200, "max_upload_bytes": 2000, "keep_files_seconds": 0.1}
    with serving(polite_model, **limits) as server:
        assert_error(upload(server, "a.txt", "\n" * 2000), 413, "2,000")
        handle = upload(server, "a.txt", "\n" * 1000).json()
        until(lambda: ask(server, handle).status_code == 404)


def test_a_long_file_holds_up_neither_a_text_nor_the_servers_end(polite_model, temporary):
    with serving(polite_model, shutdown_seconds=0) as server:
        handle = upload(server, "long.txt", ENDLESS, source_lang="EN").json()
        until(lambda: server.metric("manyways_batch_texts_count"))
        assert text_of(server.libre("I have old tree")) == "Ich habe alt Baum"
        assert_error(ask(server, handle, "/result"), 503, "not translated yet")
        assert list(temporary.glob("manyways-*"))


@pytest.mark.parametrize("source", ["EN", None])
def test_every_kind_of_file_comes_back_in_its_format(server, source):
    text = "I have old tree"
    word, document = io.BytesIO(), docx.Document()
    document.add_paragraph(text)
    document.save(word)
    files = {
        "en.json": json.dumps({"a": text}),
        "app_en.arb": json.dumps({"@@locale": "en", "a": text}),
        "en.yml": f"en:\n  a: {text}\n",
        "strings.xml": f'<resources><string name="a">{text}</string></resources>',
        "Main.strings": f'"a" = "{text}";',
        "a.xcstrings": json.dumps({"sourceLanguage": "en", "strings": {text: {}}}),
        "a.properties": f"a={text}",
        "a.md": f"# {text}",
        "a.srt": f"1\n00:00:01,000 --> 00:00:02,000\n{text}\n",
        "a.vtt": f"WEBVTT\n\n00:01.000 --> 00:02.000\n{text}\n",
        "a.docx": word.getvalue(),
    }
    client = deepl.DeepLClient(KEY, server_url=server.url)
    for name, content in files.items():
        handle = client.translate_document_upload(
            content, filename=name, source_lang=source, target_lang="DE"
        )
        status, out = client.translate_document_wait_until_done(handle), io.BytesIO()
        assert (status.error_message, status.billed_characters) == (None, len(text)), name
        client.translate_document_download(handle, out)
        got = docx.Document(out).paragraphs[0].text if "docx" in name else out.getvalue().decode()
        assert "Ich habe alt Baum" in got
