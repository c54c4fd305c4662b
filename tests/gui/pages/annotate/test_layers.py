import random

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from qt_driver import click_button, find_widget, press_keys
from softmargin.engine.domain import Layer, Scale, Status

REVIEW = "Tim Berg was kind. It rained in New York. We left early."
CLAUSES = [{"start": 0, "end": 18}, {"start": 19, "end": 41}, {"start": 42, "end": 56}]
SEGMENTED_RECORD = {"text": REVIEW, "clauses": CLAUSES, "unfinished": ["clauses"]}
ALT = Qt.KeyboardModifier.AltModifier


def get_span_texts(page, layer=Layer.ENTITIES, document_id="t0"):
    document = page.project.documents[document_id]
    return [(document.text[span.start : span.end], span.label) for span in document.get_spans(layer)]


def get_relation_triples(page):
    document = page.project.documents["t0"]
    return [
        (
            document.text[slice(*relation.source)].split()[0],
            relation.label,
            document.text[slice(*relation.target)].split()[0],
        )
        for relation in document.relations
    ]


def assert_every_layer_is_annotated(page):
    assert get_span_texts(page) == [("Tim Berg", "PER"), ("New York", "LOC")]
    assert get_span_texts(page, Layer.CLAUSES) == [
        ("Tim Berg was kind.", "positive"),
        ("It rained in New York.", "negative"),
        ("We left early.", "neutral"),
    ]
    assert get_relation_triples(page) == [
        ("It", "contrast", "Tim"),
        ("It", "cause", "We"),
        ("Tim", "background", "New"),
    ]
    document = page.project.documents["t0"]
    assert (document.score, document.categories) == (4, ("service", "location"))
    assert all(document.get_annotation_set(layer).is_finished for layer in Layer)
    assert page.state.document.id == "t1"


def test_all_layers_can_be_annotated_with_the_keyboard(annotate):
    page = annotate(REVIEW, "Next.")
    press_keys("Right", "Shift+Right", "1", "Space", "2")
    press_keys(
        "C", "Home", *["Shift+Down"] * 5, "M"
    )  # Merge all proposed clauses, so that the test is independent of the model.
    press_keys(*["Right"] * 5, "Space", "3", *["Right"] * 6, "Space", "1", "2")
    press_keys("R", "2", "Up", "Shift+Down", "3", "R", "Home", "Space", "Right", "4")
    press_keys("S", "4", "T", "2", "3", "Return")
    assert_every_layer_is_annotated(page)


def test_all_layers_can_be_annotated_with_the_mouse(annotate):
    page = annotate(SEGMENTED_RECORD, "Next.")
    mouse, viewport = page.mouse, page.editor.view.viewport()
    mouse.drag(mouse.get_position("Tim"), mouse.get_position("Berg"))
    click_button(viewport, "PER")
    mouse.drag(mouse.get_position("York"), mouse.get_position("New"))
    click_button(page, "LOC")
    click_button(page, "Clauses")
    mouse.click("rained")
    click_button(page, "Merge up")
    mouse.double_click("It")
    for name in ("positive", "negative", "neutral"):
        click_button(page, name)
    click_button(page, "Relations")
    mouse.drag(mouse.get_position("rained"), mouse.get_position("kind"))
    click_button(viewport, "contrast")
    mouse.click("rained")
    click_button(page, "Start here")
    mouse.click("left")
    click_button(viewport, "cause")
    click_button(page, "Between entities")
    mouse.drag(mouse.get_position("Tim"), mouse.get_position("York"))
    click_button(viewport, "background")
    for name in ("Score", "4", "Categories", "service", "location", "Finish and next"):
        click_button(page, name)
    assert_every_layer_is_annotated(page)


def test_overlapping_entities_can_be_relabeled_and_deleted(annotate):
    page = annotate("The New York Times Square office")
    press_keys("Right", "Right", "Shift+Right", "2", "Shift+Right", "3", "End", "Left", "Shift+Left", "1")
    assert get_span_texts(page) == [("New York", "LOC"), ("New York Times", "ORG"), ("Times Square", "PER")]
    press_keys("2", "Ctrl+Up", "Del")
    assert get_span_texts(page) == [("New York", "LOC"), ("Times Square", "LOC")]
    page.mouse.double_click("office")
    press_keys("3")
    assert get_span_texts(page)[-1] == ("office", "ORG")


def test_span_boundaries_move_with_keys_and_handles(annotate):
    page = annotate(REVIEW)
    press_keys("Right", "Right", "1", "Ctrl+Left", "Ctrl+Shift+Right", "Ctrl+Shift+Right", "Ctrl+Shift+Left")
    assert get_span_texts(page) == [("Tim Berg was", "PER")]
    page.mouse.drag(page.mouse.get_position("was", 1), page.mouse.get_position("rained"))
    page.mouse.drag(page.mouse.get_position("Tim", 0), page.mouse.get_position("kind"))
    assert get_span_texts(page) == [("kind. It rained", "PER")]


def test_alt_selects_by_character(annotate):
    page = annotate("Die Hotelbar, 我爱北京。")
    page.mouse.drag(page.mouse.get_position("Hotel", 0), page.mouse.get_position("Hotel", 1), ALT)
    press_keys("3", "Alt+Right", *["Alt+Right"] * 5, "Alt+Shift+Right", "Alt+Shift+Right", "2")
    page.mouse.drag(page.mouse.get_position("北", 0.1), page.mouse.get_position("京", 0.9))
    press_keys("2")
    assert get_span_texts(page) == [("Hotel", "ORG"), ("bar", "LOC"), ("北京", "LOC")]


@pytest.mark.parametrize(
    ("phrase", "start_fraction", "end_fraction"),
    [
        ("Cafe\u0301", 0.2, 0.8),
        ("👩‍👩‍👧", 0.1, 0.9),
        ("two\r\nlines", 0.2, 0.8),
        ("שלום עולם", 0.9, 0.1),
        ("a\u00a0\tb", 0, 1),
    ],
)
def test_a_dragged_span_is_stored_exactly_and_painted_identically_after_reopening(
    annotate, open_page, window, project, phrase, start_fraction, end_fraction
):
    page = annotate(f"\ufeff😀 <b>𝒳</b>\r\n\r\nsee  {phrase} and more")
    page.mouse.drag(page.mouse.get_position(phrase, start_fraction), page.mouse.get_position(phrase, end_fraction))
    selection_rects = page.editor.view.get_rects(page.editor.view.focus.selection)
    press_keys("2")
    assert get_span_texts(page) == [(phrase, "LOC")]
    window.close_project()
    view = open_page(project, "annotate").editor.view
    assert view.get_rects(view.scene.marks[0].offsets) == selection_rects


def test_proposed_clauses_are_stored_with_the_first_label(annotate):
    page = annotate("The room was lovely. The food was awful.", layer=Layer.CLAUSES)
    assert len(page.editor.view.scene.marks) == 2
    assert not page.project.documents["t0"].annotation_sets
    press_keys("3")
    assert get_span_texts(page, Layer.CLAUSES) == [("The room was lovely.", "positive"), ("The food was awful.", None)]
    assert find_widget(page, "Sentiment flow").accessibleDescription() == "positive"
    press_keys("Ctrl+Z", "1")
    assert get_span_texts(page, Layer.CLAUSES)[0] == ("The room was lovely.", "negative")


def test_a_long_text_is_segmented_in_the_background(annotate):
    page = annotate("The room was lovely. " * 2500, layer=Layer.CLAUSES)
    assert len(page.editor.view.scene.marks) > 1000


def test_clicking_an_arc_label_selects_the_relation_for_deletion_and_relabeling(annotate):
    page = annotate(SEGMENTED_RECORD, layer=Layer.RELATIONS)
    press_keys("End", "Shift+Up", "Shift+Up", "1")
    view = page.editor.view
    [label_rect] = [
        rect.translated(0, top) for top, block in view.get_visible_blocks() for rect in block.arc_label_rects.values()
    ]
    QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=label_rect.center().toPoint())
    press_keys("Del")
    assert get_relation_triples(page) == []
    press_keys("2")
    assert get_relation_triples(page) == [("We", "contrast", "Tim")]


def test_a_fine_grained_scale_accepts_keys_and_the_slider(annotate):
    page = annotate(REVIEW, layer=Layer.SCORE)
    page.project.settings.update(scale=Scale(-50, 50, 0.5))
    press_keys("-", "1", "2", ".", "5", "Right")
    assert page.project.documents["t0"].score == -12
    find_widget(page, "Score on the scale").setValue(200)
    assert page.project.documents["t0"].score == 50


@pytest.mark.parametrize("seed", range(2))
def test_undo_and_redo_invert_a_random_key_sequence(annotate, seed):
    page = annotate(REVIEW, "😀 שלום e\u0301\r\n北京 is far, but  it is nice.", SEGMENTED_RECORD, " x")

    def take_snapshot():
        return [
            (
                document.flag,
                [
                    (document.get_annotation_set(layer).status, document.get_annotation_set(layer).annotations)
                    for layer in Layer
                ],
            )
            for document in page.project.documents
        ]

    keys = [*"EECCRRSTMFDU", *"123" * 4, *["Right", "Shift+Right", "Space"] * 3, "Left", "Up", "Down", "Del", "Esc"]
    keys += [
        "Shift+Down",
        "Alt+Right",
        "Alt+Shift+Left",
        "Ctrl+Left",
        "Ctrl+Shift+Right",
        "Ctrl+Down",
        "End",
        "PgUp",
        "Return",
    ]
    initial_snapshot = take_snapshot()
    for key in random.Random(seed).choices(keys, k=150):
        press_keys(key)
        QApplication.processEvents()
    final_snapshot, undo_count = take_snapshot(), 0
    assert any(status is not Status.UNSEEN for _, layer_states in final_snapshot[:2] for status, _ in layer_states)
    while page.project.history.undo():
        undo_count += 1
    assert take_snapshot() == initial_snapshot
    for _ in range(undo_count):
        page.project.history.redo()
    assert take_snapshot() == final_snapshot
