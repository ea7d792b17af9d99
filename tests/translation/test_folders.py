import json
from pathlib import Path

import pytest

import manyways
from manyways.api import folders
from manyways.text.languages import Languages
from manyways.translation.folders import output_name
from tests.support import assert_refused, cli, write_tsv
from tests.translation.recording import Recording

PO = 'msgid ""\nmsgstr "Language: {}\\n"\n\nmsgid "Good day"\nmsgstr ""\n'


def tree(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    return folder


def names(folder):
    return sorted(one.relative_to(folder).as_posix() for one in folder.rglob("*") if one.is_file())


@pytest.fixture
def loaded(monkeypatch):
    """The languages of each model that is loaded."""
    pairs = []

    def load(model, *, langs, device):
        pairs.append(langs)
        return manyways.Translator(Recording(langs or "en-de"))

    monkeypatch.setattr(folders, "load", load)
    return pairs


def test_the_command_goes_on_after_a_bad_file_and_replaces_nothing(tmp_path):
    files = {"bad.po": "msgid oops", "b/a.html": "<p>Good day</p>", "c.txt": "Hello.\n\nYes.\n"}
    others = {
        "logo.png": "",
        ".git/a.txt": "Hi",
        "requirements.txt": "numpy",
        "d.pot": PO.format(""),
    }
    folder, out = tree(tmp_path, files | others), tmp_path / "german"
    result = cli("translate", folder, "--out", out, "--model", "starter")
    assert (result.status, names(out)) == (1, ["b/a.html", "c.txt", "d.po"])
    assert "bad.po:1: " in result.err and result.err.endswith("bad.po.\n")
    assert "[4/4]" in result.err and "Files left: 2 in other formats." in result.err

    tree(out, {"c.txt": "A person's work"})
    tree(folder, {"bad.po": PO.format("de")})
    result = cli("translate", folder, "--out", out, "--model", "starter")
    assert (result.status, names(out)) == (0, ["b/a.html", "bad.po", "c.txt", "d.po"])
    assert (out / "c.txt").read_text(encoding="utf-8") == "A person's work"


def test_each_language_gets_its_model_once_and_its_own_memory(tmp_path, loaded):
    files = {f"{code}/{name}.po": PO.format(code) for name in "ab" for code in ("de", "fr")}
    folder, out = tree(tmp_path / "in", files | {"x.html": "<p>Hi</p>"}), tmp_path / "out"
    memory = tree(tmp_path, {"m.po": PO.format("fr")[:-3] + '"Bonjour"\n'}) / "m.po"
    done = folders.translate_folder(folder, out=out, memory=memory)
    assert (loaded, names(out), list(done.left)) == (
        ["en-de", "en-fr"],
        sorted(files),
        [folder / "x.html"],
    )
    assert [one.from_memory for one in done.translated.values()] == [0, 0, 1, 1]

    folders.translate_folder(folder, out=tmp_path / "french", langs="en-fr")
    assert names(tmp_path / "french") == ["fr/a.po", "fr/b.po", "x.html"]
    unlabelled = write_tsv(tmp_path / "m.tsv", [("Good day", "Bonjour")])
    with pytest.raises(manyways.InputError, match="does not name its languages"):
        folders.translate_folder(folder, out=tmp_path / "other", memory=unlabelled)


def test_a_translation_beside_its_original_is_no_source(tmp_path, loaded):
    files = dict.fromkeys(
        ["en/a.txt", "fr/a.txt", "it.txt", "b.en.txt", "b.es.txt", "es/it.txt"], "Hi"
    )
    files |= {"c.po": PO.format("de"), "c.pot": PO.format("")}
    done = folders.translate_folder(tree(tmp_path / "in", files), out=tmp_path / "out")
    assert names(tmp_path / "out") == ["b.de.txt", "c.po", "de/a.txt", "it.txt"]
    assert (tmp_path / "in/c.po" in done.translated, loaded) == (True, ["en-de"])


def test_a_folder_goes_on_where_its_engine_failed(tmp_path):
    page = 'msgid "One road"\nmsgstr ""\nmsgid "Two roads"\nmsgstr ""\n'
    folder = tree(tmp_path / "in", {"a.txt": "Red car\nOld car\n", "b.po": page, "c.txt": "Bus\n"})
    for lasts, failed in ((1, 3), (2, 2), (2, 0)):
        model = manyways.Translator(Recording(lasts=lasts))
        assert (
            len(folders.translate_folder(folder, out=tmp_path / "out", model=model).failed)
            == failed
        )
    assert names(tmp_path / "out") == names(folder)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("en.json", "pt-BR.json"),
        ("l10n/app_en.arb", "l10n/app_pt_BR.arb"),
        ("en.lproj/Main.strings", "pt-BR.lproj/Main.strings"),
        ("en_US/a.pot.gz", "pt_BR/a.po.gz"),
        ("res/values/strings.xml", "res/values-pt-rBR/strings.xml"),
        ("messages.properties", "messages_pt_BR.properties"),
        ("garden/open.md", "garden/open.md"),
    ],
)
def test_the_source_language_in_a_name_becomes_the_target(name, expected):
    assert output_name(Path(name), Languages("en", "pt-BR")) == Path(expected)


def test_a_folder_needs_something_to_translate_and_another_folder(tmp_path):
    folder = tree(tmp_path / "in", {"a.png": ""})
    assert_refused(cli("translate", folder, "--out", tmp_path / "out"), "nothing to translate")
    for flags in ([], ["--out", folder / "a.png"]):
        assert_refused(cli("translate", folder, *flags), "give --out a folder")
    tree(folder, {"a.txt": "Hello."})
    assert_refused(cli("translate", folder, "--out", folder, "--langs=en-de"), "another folder")


def test_a_project_is_translated_in_place_and_a_second_run_adds_nothing(tmp_path, loaded):
    android = '<resources><string name="a">Red</string></resources>'
    sources = {
        "web/en/admin/users.json": '{"a": "Red"}',
        "config/devise.en.yml": "en:\n  a: Red\n",
        "java/app.properties": "a=Red\n",
        "spring/messages.properties": "a=Red\n",
        "res/values/strings.xml": android,
        "ios/en.lproj/Main.strings": '"a" = "Red";',
        "guide.en.md": "Red\n",
    }
    others = {
        "web/fr/admin/users.json": '{"a": "Rouge"}',
        "java/app_ast.properties": "a=Bermeyu\n",
        "spring/application.properties": "host=Red\n",
        "res/values/donottranslate.xml": android,
        "README.md": "Red\n",
    }
    tree(tmp_path, sources | others)
    for _ in range(2):
        done = folders.translate_folder(tmp_path, out=tmp_path, langs="en-de")
        assert not done.failed
        made = {name for name in names(tmp_path) if not name.endswith(".manyways")}
        assert made - {*sources, *others} == {
            output_name(Path(name), Languages("en", "de")).as_posix() for name in sources
        }
    assert not any(one.filled for one in done.translated.values())
    assert all((tmp_path / name).read_text("utf-8") == (sources | others)[name] for name in others)


def test_only_an_apps_own_strings_are_taken_and_their_outputs_gain_keys(tmp_path, loaded):
    files = dict.fromkeys(["l/en.json", "l/fr.json", "package.json"], '{"a": "Red", "b": "Old"}')
    files["values/colors.xml"] = '<resources><color name="a">#fff</color></resources>'
    out = tree(tmp_path / "out", {"l/de.json": '{"a": "Rot"}'})
    done = folders.translate_folder(tree(tmp_path / "in", files), out=out)
    assert (list(done.translated), done.failed) == ([tmp_path / "in/l/en.json"], {})
    assert json.loads((out / "l/de.json").read_bytes())["a"] == "Rot"

    folders.translate_folder(tree(tmp_path / "en", {"a.txt": "Hi"}), out=tmp_path / "it")
    assert loaded[-1] == "en-it"
