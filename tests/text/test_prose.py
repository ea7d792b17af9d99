import pytest
from hypothesis import given
from hypothesis import strategies as st

from manyways.text.prose import (
    accelerator_offsets,
    blank_markup,
    find_placeholders,
    without_accelerator,
)

PIECES = [*"%{}<>/&_~()# a1$@é", "%s", "<b>", "</b>", "{n, plural, one {", "http://"]
TEXTS = st.lists(st.sampled_from(PIECES)).map("".join)


@pytest.mark.parametrize(
    "placeholder",
    [
        *("%s", "%1$s", "%-08.3lf", "%*d", "%.*s", "%zu", "%(name)s", "%@", "%1", "%L2", "%NAME%"),
        *("%<PRIu64>", "%{a}", "{}", "{0}", "{0:N2}", "{name}", "{a.b!r}", "{{name}}", "${name}"),
        "%(count)",
    ],
)
def test_a_placeholder_is_found_whole(placeholder):
    (found,) = find_placeholders(f"See {placeholder} now")
    assert found.span == (4, 4 + len(placeholder))


@pytest.mark.parametrize(
    "text", ["100% sure", "50 % de", "20%ige", "5%%d", "a < b > c", "<Enter>", "{a b}", "No. #1"]
)
def test_text_is_not_markup(text):
    assert find_placeholders(text) == []
    assert blank_markup(text) == text


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('<a href="%s">Open</a> {name} at https://a.example/x?y=1.', "Open at ."),
        ("Write to me@example.org now", "Write to now"),
        ("{n, plural, =0 {No file} other {# files of {who}}} left", "No file files of left"),
    ],
)
def test_blanking_leaves_the_words(text, words):
    assert blank_markup(text).split() == words.split()


@given(TEXTS)
def test_blanking_only_turns_characters_into_spaces(text):
    assert all(new in (old, " ") for old, new in zip(text, blank_markup(text), strict=True))


@pytest.mark.parametrize(
    ("text", "bare"),
    [
        ("C&ontinue", "Continue"),
        ("_File", "File"),
        ("Op_en...", "Open..."),
        ("~Save", "Save"),
        ("Speichern u_nter", "Speichern unter"),
        ("ファイル(&F)", "ファイル"),
    ],
)
def test_accelerators_are_removed(text, bare):
    assert without_accelerator(text) == bare


@pytest.mark.parametrize(
    "text",
    ["R&D", "AT&T", "a &amp; b", "A && B", "snake_case_names", "Set file_name", "MAX_SIZE", "~/a"],
)
def test_other_marks_stay(text):
    assert accelerator_offsets(text) == []
