from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from qt_driver import click_button, find_unnamed_controls, find_widget, get_visible_text, press_keys
from softmargin.engine.domain import Layer, Status

TEXTS = "Tim loved Rome.", "Rome was hot, rome was loud.", "Romeo left Rome."


def get_status(page, layer, document_id="t0"):
    return page.project.documents[document_id].get_annotation_set(layer).status


def get_entity_texts(page):
    return [[document.text[span.start : span.end] for span in document.entities] for document in page.project.documents]


def create_picker_response(text):
    def select_label(dialog):
        QTest.keyClicks(find_widget(dialog, "Label name"), text)
        click_button(dialog, "Use Label")

    return select_label


def test_an_empty_project_shows_the_empty_state(project, open_page):
    page = open_page(project, "annotate")
    press_keys("1", "Return", "C", "PgDown", "F", "D", "U", "S", "3")
    assert "No texts to annotate yet" in get_visible_text(page)


def test_a_score_finishes_its_layer_and_enter_requires_a_score(annotate, window):
    page = annotate(*TEXTS, layer=Layer.SCORE)
    press_keys("4", "PgDown", "Return")
    assert (get_status(page, Layer.SCORE), get_status(page, Layer.SCORE, "t1")) == (Status.FINISHED, Status.UNSEEN)
    assert "score first" in get_visible_text(window.notifications)
    assert page.sidebar.layer_progress.status_counts[Layer.SCORE] == {
        Status.UNSEEN: 2,
        Status.STARTED: 0,
        Status.FINISHED: 1,
    }


def test_leaving_an_unfinished_document_shows_a_finish_action(annotate, window):
    page = annotate(*TEXTS)
    press_keys("Right", "1", "PgDown")
    assert get_status(page, Layer.ENTITIES) is Status.STARTED
    click_button(window, "Finish it")
    assert get_status(page, Layer.ENTITIES) is Status.FINISHED
    press_keys("Right", "2", "PgDown")
    click_button(page, "Go through the unfinished texts")
    assert page.queue.document_ids == ["t1"]


def test_navigation_stays_within_a_queue_until_it_is_left(annotate, window):
    page = annotate(*TEXTS, queue=["t2", "t0"], queue_title="&Odd <b>", span=(11, 15))
    press_keys("2", "Return")
    assert (get_entity_texts(page)[2], page.state.document.id) == (["Rome"], "t0")
    press_keys("Return")
    click_button(window, "Back to all texts")
    press_keys("U")
    assert page.state.document.id == "t1"


def test_reopening_restores_the_document_layer_queue_and_unsaved_note(annotate, window, project, open_page):
    annotate(*TEXTS, queue=["t2", "t1"], queue_title="Two")
    press_keys("PgDown", "T", "F", "N")
    QTest.keyClicks(QApplication.focusWidget(), "see 1 <b>")
    window.close_project()
    page = open_page(project, "annotate")
    document = page.state.document
    assert (document.id, page.layer, page.queue.document_ids) == ("t1", Layer.CATEGORIES, ["t2", "t1"])
    assert (document.note, document.flag, document.categories) == ("see 1 <b>", True, ())


def test_a_note_is_saved_to_its_document_on_navigation(annotate):
    page = annotate(*TEXTS)
    press_keys("N")
    QTest.keyClicks(QApplication.focusWidget(), "odd")
    click_button(page, "Next text")
    assert [document.note for document in page.project.documents] == ["odd", "", ""]
    assert find_widget(page, "Note").toPlainText() == ""


def test_undo_opens_the_changed_document_and_layer(annotate):
    page = annotate(*TEXTS)
    press_keys("Right", "1", "PgDown", "PgDown", "S", "Ctrl+Z")
    assert (page.state.document.id, page.layer, get_entity_texts(page)[0]) == ("t0", Layer.ENTITIES, [])
    press_keys("Ctrl+Shift+Z")
    assert page.editor.view.focus.mark_offsets == (0, 3)


def test_label_all_occurrences_shows_a_preview_and_is_one_undo_step(annotate, dialog_responder):
    page = annotate(*TEXTS)

    def accept_preview(dialog):
        assert "3 more times in 2 texts" in get_visible_text(dialog)
        assert not find_unnamed_controls(dialog)
        click_button(dialog, "Label")

    dialog_responder(accept_preview)
    press_keys("End", "Left", "2", "L")
    assert get_entity_texts(page) == [["Rome"], ["Rome"], ["Rome"]]
    page.project.history.undo()
    assert get_entity_texts(page) == [["Rome"], [], []]


def test_the_label_picker_finds_or_adds_a_label_and_offers_to_review_finished_documents(
    annotate, dialog_responder, window
):
    page = annotate(*TEXTS)
    press_keys("Return", "Right")
    for query, expected in (("or", "ORG"), ("&City <i>", "&City <i>")):
        dialog_responder(create_picker_response(query))
        click_button(page, "Other…")
        assert page.state.document.entities[0].label == expected
    click_button(window, "Go through them")
    assert page.queue.document_ids == ["t0"]
    click_button(page, "Finish and next")
    assert page.project.corpus.find_finished_before_label(Layer.ENTITIES, "&City <i>") == []


def test_the_page_reflects_external_changes(annotate):
    page = annotate(*TEXTS)
    press_keys("Right", "1")
    page.project.labels.update(Layer.ENTITIES, "PER", name="person")
    page.project.settings.update(guidelines="Mark <b>names</b>.")
    assert page.editor.view.scene.marks[0].title == "person"
    assert "Mark <b>names</b>." in get_visible_text(page)
    page.project.documents.remove(["t0"])
    assert page.editor.view.scene.text == TEXTS[1]


def test_an_annotator_reads_and_writes_only_their_annotation_sets(annotate):
    page = annotate({"text": TEXTS[0], "score": 2}, layer=Layer.SCORE)
    page.project.settings.update(annotator="Ana")
    assert page.state.document.score is None
    press_keys("5")
    document = page.project.documents["t0"]
    assert (document.score, document.select_annotator("Ana").score) == (2, 5)


def test_controls_have_accessible_names_and_tab_order_matches_reading_order(annotate):
    page = annotate(*TEXTS)
    for key in "TSRCE":
        press_keys(key)
        assert not find_unnamed_controls(page)
    find_widget(page, "Entities").setFocus()
    focused_names = []
    while page.isAncestorOf(QApplication.focusWidget()):
        focused_names.append(QApplication.focusWidget().accessibleName())
        press_keys("Tab")
    assert focused_names == [
        *("Entities", "Clauses", "Relations", "Score", "Categories", "Next text", "Next unfinished text"),
        *("PER", "LOC", "ORG", "Other…", "Text", "Next name", "Not started", "Finish and next"),
        *("Suggest", "Check my labels", "Edit the guidelines", "Guidelines", "Flag", "Note"),
    ]


def test_a_queue_skips_duplicate_and_removed_ids(annotate, window):
    page = annotate(*TEXTS, queue=["missing", "t1", "t1", "t2"], queue_title="Errors")
    press_keys("PgDown")
    assert (page.queue.document_ids, page.state.document.id) == (["t1", "t2"], "t2")
    window.navigate_to("annotate", document="missing")
    assert "removed" in get_visible_text(window.notifications)
    assert page.state.document.id == "t2"


def test_unsorted_imported_entities_are_all_displayed(annotate):
    spans = [{"start": 10, "end": 14, "label": "LOC"}, {"start": 0, "end": 3, "label": "PER"}]
    page = annotate({"text": "Tim\nloved\nRome.", "entities": spans})
    assert [mark.title for _, block in page.editor.view.get_visible_blocks() for mark in block.chip_rects] == [
        "PER",
        "LOC",
    ]


def test_the_first_unfinished_document_opens_by_default(annotate):
    assert annotate({"text": "Done.", "entities": []}, "To do.").state.document.id == "t1"


def test_undo_from_another_document_scrolls_to_the_changed_span(annotate):
    page = annotate("Many words. " * 400 + "Rome", "Another.")
    press_keys("End", "2", "PgDown", "Ctrl+Z")
    selection = page.editor.view.focus.selection
    assert page.state.document.text[slice(*selection)] == "Rome" and page.editor.view.get_rects(selection)


def test_the_labeling_rate_counts_every_label_of_a_multiple_selection(annotate):
    page = annotate("It was cheap. It was loud. It was clean.")
    press_keys("C", "Shift+Down", "Shift+Down", "1")
    assert page.state.labeling_rate.label_count == 3


def test_an_edit_and_an_undo_each_emit_one_change_and_refresh_the_editor_once(annotate):
    page = annotate(*TEXTS)
    press_keys("Right")
    events = []
    page.state.document_changed.connect(lambda change: events.append("local" if change.is_local else "external"))
    page.editor.refreshed.connect(lambda: events.append("refresh"))
    press_keys("1")
    assert events == ["local", "refresh"]
    events.clear()
    page.project.history.undo()
    assert sorted(events) == ["external", "refresh"]
