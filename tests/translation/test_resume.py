import polib
import pytest

import manyways
from manyways.engines.protocol import Context
from manyways.translation.result import Translation
from manyways.translation.resume import journal_for, journal_of
from tests.translation.recording import Recording

TEXTS = [f"Take road {number} home" for number in range(10)]
FILES = {
    "a.po": "".join(f'msgid "{text}"\nmsgstr ""\n' for text in TEXTS),
    "a.html": "".join(f"<p>{text}</p>" for text in TEXTS),
}


def run(folder, name, engine, out="out", **request):
    (folder / name).write_text(FILES[name], encoding="utf-8")
    out = folder / f"{out}-{name}"
    manyways.translate_document(
        folder / name, out=out, model=manyways.Translator(engine), **request
    )
    return out.read_text(encoding="utf-8").partition("Take road 0")[2] or out.read_text("utf-8")


@pytest.mark.parametrize("name", FILES)
def test_a_second_run_asks_only_for_the_rest_and_ends_as_one_run_does(tmp_path, name):
    for lasts in (6, 1):
        with pytest.raises(manyways.JobError, match="down"):
            run(tmp_path, name, Recording(lasts=lasts))
    if name == "a.po":
        assert sum(bool(one.msgstr) for one in polib.pofile(str(tmp_path / "out-a.po"))) == 6
    else:
        assert not (tmp_path / "out-a.html").exists()
    assert run(tmp_path, name, engine := Recording()) == run(tmp_path, name, Recording(), "whole")
    assert [one.text for one in engine.asked] == TEXTS[7:]
    assert not list(tmp_path.glob(".*"))


def test_half_a_file_replaces_no_earlier_output(tmp_path):
    (out := tmp_path / "out-a.po").write_text("earlier work", encoding="utf-8")
    for _ in range(2):
        with pytest.raises(manyways.JobError):
            run(tmp_path, "a.po", Recording(lasts=2))
    assert out.read_text(encoding="utf-8") == "earlier work"


def test_what_another_request_finished_is_not_taken(tmp_path):
    with pytest.raises(manyways.JobError):
        run(tmp_path, "a.po", Recording(lasts=6))
    assert run(tmp_path, "a.po", Recording(), glossary={"road": "Weg"}).lower().count("weg") >= 10


@pytest.mark.parametrize(("version", "kept"), [(1, 1), (2, 0)])
def test_a_stored_journal_opens_as_far_as_it_is_sound(tmp_path, version, kept):
    row = '{"source": "Hi", "text": "Hallo", "score": -0.5}'
    content = f'{{"format_version": {version}}}\nab\t{row}\ncd\t{row[:20]}'
    journal_of(tmp_path / "a.po").write_text(content, encoding="utf-8")
    with journal_for(tmp_path / "a.po") as journal:
        assert len(journal) == kept
        assert journal.get("ab") == (Translation("Hi", "Hallo", -0.5) if kept else None)


def test_a_unit_goes_to_the_engine_with_its_notes_and_neighbours(tmp_path):
    (path := tmp_path / "a.po").write_text(
        'msgid "Door"\nmsgstr "Tür"\n#. Not a verb\nmsgctxt "state"\nmsgid "Open"\nmsgstr ""\n'
        'msgid "Open"\nmsgstr ""\n',
        encoding="utf-8",
    )
    manyways.translate_document(
        path, out=tmp_path / "b.po", model=manyways.Translator(engine := Recording())
    )
    contexts = [Context(("state", "Not a verb"), "Door", "Open"), Context(before="Open")]
    assert [one.context for one in engine.asked] == contexts
