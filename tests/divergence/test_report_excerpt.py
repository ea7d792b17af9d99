from hypothesis import example, given
from hypothesis import strategies as st

from manyways.checking.report.summary import excerpt, shorten
from manyways.text.words import merge_spans


@st.composite
def marked_texts(draw):
    text = draw(st.text("ab 😀ع\n", max_size=30)) * draw(st.integers(1, 40))
    offsets = st.integers(0, len(text))
    starts = draw(st.lists(st.tuples(offsets, st.integers(1, 150)), max_size=12))
    return text, merge_spans((start, min(start + size, len(text))) for start, size in starts)


@given(marked_texts(), st.integers(40, 1200), st.integers(40, 1200))
@example(("a " * 500, tuple((n, n + 1) for n in range(0, 1000, 2))), 400, 100)
def test_what_is_shown_keeps_its_place_and_its_mark_however_often_shortened(case, first, second):
    text, spans = case
    in_span = {offset for span in spans for offset in range(*span)}
    stretches = shorten(excerpt(text, spans, first), second)
    offset = 0
    for marked, head, omitted, tail, _ in stretches:
        end = offset + len(head) + omitted + len(tail)
        assert text[offset:end].startswith(head) and text[offset:end].endswith(tail)
        marks = {position in in_span for position in range(offset, end)}
        assert marks == {marked} if head else marked == any(marks)
        offset = end
    assert offset == len(text)
    shown = sum(stretch.shown for stretch in stretches)
    assert shown == len(text) if len(text) <= min(first, second) else shown <= min(first, second)


def test_a_mark_deep_in_a_long_text_keeps_whole_words_on_both_sides():
    text = "before " * 1000 + "HERE" + " after" * 1000
    before, mark, after = excerpt(text, [(7000, 7004)], 100)
    assert mark == (True, "HERE", 0, "", False)
    assert set((before.tail + after.head).split()) == {"before", "after"}
