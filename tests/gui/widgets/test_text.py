from itertools import combinations, pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PySide6.QtCore import QPointF

from softmargin.engine.domain import Layer
from softmargin.engine.editing.word_boundaries import WordBoundaries
from softmargin.gui.widgets.text_view import AnnotatedTextView, Arc, Mark, Scene
from softmargin.gui.widgets.text_view.chunks import (
    MAX_CHUNK_LENGTH,
    TextChunk,
    compute_paragraph_starts,
    compute_row_starts,
)
from strategies import TEXTS

allow_shared_view = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def view(qtbot):
    view = AnnotatedTextView("Text")
    qtbot.addWidget(view)
    view.resize(420, 2000)
    view.show()
    return view


@given(TEXTS)
def test_offsets_round_trip_through_utf16(text):
    chunk = TextChunk(f"ab{text}", 2, len(text) + 2)
    assert len(chunk.display_text) == len(text.rstrip())
    for offset in range(len(chunk.display_text) + 1):
        utf16_offset = chunk.to_utf16_offset(offset + 2)
        assert utf16_offset == len(text[:offset].encode("utf-16-le")) // 2
        assert chunk.from_utf16_offset(utf16_offset) == offset + 2


@allow_shared_view
@given(TEXTS)
def test_hit_test_returns_the_word_at_its_painted_rects(view, text):
    view.show_scene(Scene(text, layer=Layer.ENTITIES))
    boundaries, offset = WordBoundaries(text), 0
    while word := boundaries.find_next(offset):
        offset = word[1]
        for rect in view.get_rects(word):
            if rect.width() > 2:
                assert boundaries.find_previous(view.hit_test(rect.center()).character_offset + 1) == word
        assert view.get_rects(word) or "\ufeff" in text[slice(*word)]


@allow_shared_view
@given(st.sets(st.tuples(st.integers(0, 29), st.integers(1, 12)), min_size=2, max_size=12), st.booleans())
def test_chips_and_arc_labels_overlap_neither_the_text_nor_each_other(view, spans, has_arcs):
    text = "we saw " * 30
    marks = sorted(
        {
            Mark(7 * word_index, min(7 * (word_index + word_count), 210) - 1, "location")
            for word_index, word_count in spans
        },
        key=lambda mark: mark.start,
    )
    arcs = [Arc(source.offsets, target.offsets, "near") for source, target in pairwise(marks) if has_arcs]
    view.show_scene(Scene(text, marks, arcs, Layer.ENTITIES, has_arcs))
    view.grab()
    [(_, block)] = view.get_visible_blocks()
    assert (len(block.chip_rects), len(block.arc_label_rects)) == (len(marks), len(arcs))
    rects = [*block.chip_rects.values(), *block.arc_label_rects.values(), *block.get_rects((0, len(text)))]
    assert not [pair for pair in combinations(rects, 2) if pair[0].intersects(pair[1])]


def test_the_first_chip_causes_no_layout_shift(view):
    text = "The staff at the Belmira were kind. " * 5
    view.show_scene(Scene(text, layer=Layer.ENTITIES))
    initial_rects = view.get_rects((0, len(text)))
    view.show_scene(Scene(text, [Mark(17, 24, "organisation")], layer=Layer.ENTITIES))
    assert view.get_rects((0, len(text))) == initial_rects


@pytest.mark.parametrize("substring", ["word ", "a\n", "北", "👩‍👩‍👧", "x", " "])
def test_a_long_text_is_split_into_bounded_chunks_and_scrolls_to_its_end(view, substring):
    text = substring * (300_000 // len(substring))
    for starts in (compute_paragraph_starts(text), compute_row_starts(text, [])):
        assert all(0 < end - start <= MAX_CHUNK_LENGTH for start, end in pairwise([*starts, len(text)]))
        assert all(start % len(substring) == 0 for start in starts)
    view.resize(600, 400)
    view.show_scene(Scene(text + "end"))
    view.ensure_visible(len(text))
    assert view.viewport().rect().contains(view.get_caret_rect(len(text)).center().toPoint())
    assert view.hit_test(view.get_caret_rect(len(text)).center() + QPointF(2, 0)).character_offset == len(text)
