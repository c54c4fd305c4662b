import pytest
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QCheckBox, QPushButton

from corpora import annotate_document
from qt_driver import click_button, find_unnamed_controls, find_widget, get_visible_text, press_keys, select_option
from softmargin.engine.active_learning.suggestions import QueryStrategy
from softmargin.engine.domain import Category, Layer, Origin, Span
from softmargin.gui.pages.annotate import suggestion_controller
from suggestion_corpora import ENTITY_TEXT, NEWS_TEXTS, make_entity_records, make_news_records, make_topic_records

REVIEW = "The room was wonderful. The food was terrible. The staff were great."


@pytest.fixture
def annotate_with_suggestions(annotate, synchronous_worker, monkeypatch, window, wait_until_idle):
    """Return a function that imports training records and opens the first in a layer, with suggestions enabled."""
    monkeypatch.setattr(suggestion_controller, "_START_MS", 0)
    QSettings().setValue("suggestions", True)

    def open_annotate_page(layer, *records):
        page = annotate(*({"split": "train", **record} for record in records), layer=layer)
        wait_until_idle()
        return page

    return open_annotate_page


def get_suggested_labels(page):
    return [mark.title for mark in page.editor.view.scene.marks if mark.is_tentative and mark.suffix]


def test_entity_suggestions_are_accepted_and_rejected_with_keys_and_mouse(annotate_with_suggestions, wait_until_idle):
    page = annotate_with_suggestions(Layer.ENTITIES, {"text": ENTITY_TEXT}, *make_entity_records(12))
    press_keys("S", "E")
    wait_until_idle()
    assert get_suggested_labels(page) == ["PER", "LOC"] and not page.project.documents["t0"].annotation_sets
    press_keys("A")  # The suggestions arrived after the document was opened, so none had the focus.
    assert "Suggested: PER (" in get_visible_text(page) and not page.state.document.entities
    press_keys("A", "X")
    assert page.state.document.entities == (Span(0, 3, "PER", Origin.SUGGESTED),) and not get_suggested_labels(page)
    press_keys("Ctrl+Z")
    assert get_suggested_labels(page) == ["LOC"]
    page.mouse.click("Oslo")
    click_button(page, "Accept")
    assert [span.label for span in page.state.document.entities] == ["PER", "LOC"]
    assert not find_unnamed_controls(page)


def test_finishing_stores_no_suggestion_and_the_next_document_has_prefetched_suggestions(annotate_with_suggestions):
    page = annotate_with_suggestions(
        Layer.ENTITIES, {"text": ENTITY_TEXT}, *make_entity_records(12), {"text": "Joe flew to Rome today."}
    )
    press_keys("Return")
    assert not page.project.documents["t0"].entities
    assert page.queue.current_id == "t13" and page.editor.tool.focused_suggestion
    press_keys("3", "A")
    assert [(span.label, span.origin) for span in page.state.document.entities] == [
        ("ORG", Origin.TYPED),
        ("LOC", Origin.SUGGESTED),
    ]
    press_keys("PgUp")
    assert page.queue.current_id == "t0"


def test_the_import_order_strategy_opens_documents_in_order(annotate_with_suggestions, wait_until_idle):
    page = annotate_with_suggestions(
        Layer.CATEGORIES, {"text": "The soup."}, *make_topic_records(12), {"text": "The bed."}
    )
    select_option(page, "Order of the texts", "Next: as imported")
    wait_until_idle()
    press_keys("Shift+A", "Return")
    assert page.queue.current_id == "c0" and page.project.documents["t0"].categories == ("food",)
    assert [score.label_count for score in page.sidebar.model_panel.plot.curve] == [12]


def test_clause_suggestions_need_no_training_and_are_accepted_in_one_undo_step(annotate_with_suggestions):
    page = annotate_with_suggestions(Layer.CLAUSES, {"text": REVIEW})
    assert get_suggested_labels(page) == ["positive", "negative", "positive"]
    press_keys("2", "Shift+A")
    assert [clause.label for clause in page.state.document.clauses] == ["neutral", "negative", "positive"]
    assert page.state.document.get_annotation_set(Layer.CLAUSES).is_finished
    press_keys("Ctrl+Z")
    assert get_suggested_labels(page) == ["negative", "positive"]


def test_a_merged_clause_gets_a_new_suggestion(annotate_with_suggestions, wait_until_idle):
    page = annotate_with_suggestions(Layer.CLAUSES, {"text": REVIEW})
    press_keys("Down", "M")
    wait_until_idle()
    assert len(get_suggested_labels(page)) == len(page.state.document.clauses) == 2


def test_displayed_suggestions_are_stable_during_retraining(annotate_with_suggestions, wait_until_idle):
    records = [{"id": f"z{index}", "text": f"Zork, the soup {index}."} for index in range(20)]
    page = annotate_with_suggestions(
        Layer.CATEGORIES, {"text": "Zork, the soup."}, {"text": "Other"}, *make_topic_records(8), *records
    )
    initial_suggestions = page.editor.tool.suggestions
    page.project.documents.edit(
        "Label",
        [record["id"] for record in records],
        lambda document: annotate_document(document, Layer.CATEGORIES, [Category("room")]),
    )
    press_keys("E", "T")
    wait_until_idle()
    assert page.editor.tool.suggestions == initial_suggestions
    press_keys("PgDown")
    wait_until_idle()
    press_keys("PgUp")
    wait_until_idle()
    assert [suggestion.annotation.label for suggestion in (*initial_suggestions, *page.editor.tool.suggestions)] == [
        "food",
        "room",
    ]


def test_relations_and_scores_are_suggested(sample_project, annotate_with_suggestions, open_page, wait_until_idle):
    document_id = next(
        document.id
        for document in sample_project.documents
        if not document.annotation_sets and document.split != "test"
    )
    page = open_page(sample_project, "annotate", document=document_id, layer=Layer.RELATIONS)
    wait_until_idle()
    assert page.editor.view.scene.arcs and all("%" in arc.title for arc in page.editor.view.scene.arcs)
    press_keys("A")
    assert [relation.origin for relation in page.state.document.relations] == [Origin.SUGGESTED]
    press_keys("S")
    wait_until_idle()
    press_keys("Shift+A")
    assert page.project.documents[document_id].score and page.queue.current_id != document_id


def test_suggestions_are_disabled_on_test_documents_and_by_the_check_box(annotate_with_suggestions):
    page = annotate_with_suggestions(Layer.CLAUSES, {"text": "It was awful.", "split": "test"}, {"text": REVIEW})
    press_keys("Shift+A")
    assert "off on test texts" in get_visible_text(page) and not page.state.document.clauses
    press_keys("PgDown")
    assert get_suggested_labels(page)
    find_widget(page, "Suggest", QCheckBox).click()
    assert not get_suggested_labels(page) and not QSettings().value("suggestions", type=bool)


def test_label_issues_are_resolved_with_one_key_each(annotate, synchronous_worker, dialog_responder):
    mislabeled_records = [
        {"split": "train", "text": f"The soup was salty {word}.", "categories": ["room"]} for word in ("again", "too")
    ]
    page = annotate(*mislabeled_records, *make_topic_records(40), layer=Layer.CATEGORIES)

    def get_categories():
        return sorted(name for document_id in ("t0", "t1") for name in page.project.documents[document_id].categories)

    def resolve_issues(dialog):
        assert "1 of 2: you gave room; the proposal is food." in get_visible_text(dialog)
        assert not find_unnamed_controls(dialog)
        press_keys("A", "A")
        assert get_categories() == ["food", "food"]
        press_keys("Ctrl+Z", "X", "Up", "E")

    dialog_responder(resolve_issues)
    press_keys("K")
    assert get_categories() == ["food", "room"] and page.state.document.categories == ("food",)
    issues = page.project.assistant.doubts(Layer.CATEGORIES)
    assert all(page.project.documents[issue.document].categories != ("room",) for issue in issues)


@pytest.mark.parametrize(("review_keys", "is_finished"), [(["A"], False), (["A", "X"], True), (["A", "A"], True)])
def test_enter_finishes_another_layer_only_without_pending_suggestions(
    annotate_with_suggestions, wait_until_idle, review_keys, is_finished
):
    page = annotate_with_suggestions(Layer.ENTITIES, {"text": ENTITY_TEXT}, *make_entity_records(12))
    press_keys("S", "E")
    wait_until_idle()
    press_keys("A", *review_keys, "S", "4", "Return")
    document = page.project.documents["t0"]
    assert document.entities and document.get_annotation_set(Layer.SCORE).is_finished
    assert document.get_annotation_set(Layer.ENTITIES).is_finished == is_finished


def test_the_unfinished_warning_has_no_finish_action_with_pending_suggestions(
    annotate_with_suggestions, wait_until_idle, window
):
    annotate_with_suggestions(Layer.ENTITIES, {"text": ENTITY_TEXT}, *make_entity_records(12))
    press_keys("S", "E")
    wait_until_idle()
    press_keys("A", "A", "PgDown")
    assert "unfinished in entities" in get_visible_text(window)
    assert not [button for button in window.notifications.findChildren(QPushButton) if button.isVisible()]


def test_category_names_give_suggestions_and_a_rename_refreshes_them(
    annotate_with_suggestions, pretrained_suggestions, wait_until_idle
):
    page = annotate_with_suggestions(Layer.CATEGORIES, *make_news_records())
    for name in NEWS_TEXTS:
        page.project.labels.add(Layer.CATEGORIES, name)
    wait_until_idle()
    assert "Suggested: sports (" in get_visible_text(page) and "Get better" not in get_visible_text(page)
    page.project.labels.update(Layer.CATEGORIES, "sports", name="athletics")
    wait_until_idle()
    press_keys("Shift+A", "Return")
    assert page.project.documents["sports 0"].categories == ("athletics",)
    assert page.editor.tool.suggestions


def test_download_is_offered_without_a_dialog_until_it_is_declined(
    annotate_with_suggestions, dialog_responder, wait_until_idle, monkeypatch, tmp_path
):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    page = annotate_with_suggestions(Layer.CATEGORIES, {"text": "The soup."}, *make_topic_records(12))

    def decline_download(dialog):
        assert "e5-small-v2" in get_visible_text(dialog)
        dialog.reject()

    dialog_responder(decline_download)
    click_button(page, "Get better suggestions…")
    wait_until_idle()
    assert "Suggested: food (" in get_visible_text(page) and "Get better" not in get_visible_text(page)


def test_stored_order_overrides_the_default(annotate_with_suggestions, project):
    project.settings.save_view_state({"ordering.entities": "learning"})
    page = annotate_with_suggestions(Layer.ENTITIES, {"text": ENTITY_TEXT})
    assert page.state.suggestion_controller.query_strategy is QueryStrategy.UNCERTAINTY
    press_keys("T")
    assert page.state.suggestion_controller.query_strategy is QueryStrategy.REPRESENTATIVE
