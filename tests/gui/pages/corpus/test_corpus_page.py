import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from qt_driver import click_button, find_unnamed_controls, find_widget, get_visible_text, press_keys, select_option
from softmargin.engine.domain import Layer
from softmargin.gui.pages.corpus.delegate import CELL_ROLE

LEFT_BUTTON = Qt.MouseButton.LeftButton


@pytest.fixture
def page(open_page, sample_project):
    return open_page(sample_project, "corpus")


@pytest.fixture
def get_listed_documents(page, wait_until_idle):
    """Return a function that waits for pending jobs and returns the documents in the table."""

    def get_documents():
        wait_until_idle()
        return list(page.project.documents.select(page.table.document_ids))

    return get_documents


@pytest.fixture
def navigation_calls(page):
    """Record the calls of `navigate_to` instead of changing the page."""
    calls = []
    page.session.navigate_to = lambda page_name, **arguments: calls.append((page_name, arguments))
    return calls


def get_column_index(page, title):
    return [column.title for column in page.table.table_model.columns].index(title)


def get_cell(page, row_index, title):
    return page.table.model().index(row_index, get_column_index(page, title)).data(CELL_ROLE)()


def test_empty_project_shows_import_button(open_page, project):
    page = open_page(project, "corpus")
    assert "No texts yet" in get_visible_text(page)
    assert find_widget(page, "Import files")


def test_search_highlights_match_in_snippet(window, page, get_listed_documents, qtbot):
    window.trigger_action("search")
    with qtbot.waitSignal(page.results_changed):
        QTest.keyClicks(window.focusWidget(), "BREAKFAST")
    documents = get_listed_documents()
    assert 0 < len(documents) < 180
    assert f"{len(documents)} of 180 texts" in get_visible_text(page)
    for row_index in range(10):
        cell = get_cell(page, row_index, "Text")
        assert [cell.text[start:end].lower() for start, end in cell.highlights] == ["breakfast"]


def test_search_without_matches_shows_reset_button(page, get_listed_documents):
    QTest.keyClicks(page.filter_bar.search_edit, '<b>"NEAR(\r')
    assert get_listed_documents() == []
    click_button(page, "Show all texts")
    assert len(get_listed_documents()) == 180


def test_combined_filters_define_annotation_queue(page, get_listed_documents, navigation_calls, sample_documents):
    select_option(page, "Label", "PER")
    select_option(page, "Score", "Score 5")
    select_option(page, "Split", "Train")
    expected_documents = [
        document
        for document in sample_documents
        if (document.score, document.split) == (5, "train") and any(span.label == "PER" for span in document.entities)
    ]
    assert expected_documents
    assert get_listed_documents() == expected_documents
    click_button(page, "Annotate")
    queue = [document.id for document in expected_documents]
    title = "PER (entities), Score 5, Train"
    assert navigation_calls == [
        ("annotate", {"document": queue[0], "layer": Layer.ENTITIES, "queue": queue, "queue_title": title})
    ]


def test_status_flag_and_metadata_filters(page, get_listed_documents, wait_until_idle):
    select_option(page, "Status", "Score: unseen")
    assert [document.score for document in get_listed_documents()] == [None] * 30
    click_button(page, "Clear the filters")
    select_option(page, "Metadata column", "trip")
    wait_until_idle()
    select_option(page, "Metadata value", "family")
    QTest.keyClick(page.filter_bar.search_edit, Qt.Key.Key_Return)  # Bypasses the debounce timer.
    assert {document.metadata["trip"] for document in get_listed_documents()} == {"family"}
    flagged_id = page.table.document_ids[3]
    page.project.documents.edit("Flag", flagged_id, lambda document: replace(document, flag=True))
    click_button(page, "Flagged")
    assert [document.id for document in get_listed_documents()] == [flagged_id]
    assert find_unnamed_controls(page) == []


def test_activating_bar_sets_filter(page, get_listed_documents):
    chart = find_widget(page, "Score distribution")
    assert [bar.size for bar in chart.bars] == [30] * 5
    QTest.mouseClick(chart, LEFT_BUTTON, pos=QPoint(30, 30))
    assert {document.score for document in get_listed_documents()} == {2}
    QTest.keyClick(chart, Qt.Key.Key_Down)
    QTest.keyClick(chart, Qt.Key.Key_Space)
    assert {document.score for document in get_listed_documents()} == {3}


def test_header_click_cycles_ascending_descending_unsorted(page, get_listed_documents, sample_documents):
    header = page.table.horizontalHeader()
    first_documents = []
    for _ in range(3):
        position = QPoint(header.sectionViewportPosition(get_column_index(page, "Score")) + 20, 10)
        QTest.mouseClick(header.viewport(), LEFT_BUTTON, pos=position)
        first_documents.append(get_listed_documents()[0])
    assert [document.score for document in first_documents[:2]] == [1, 5]
    assert first_documents[2] == sample_documents[0]
    assert page.table.selected_ids == []


def test_rows_are_loaded_on_scroll(page, qtbot, sample_documents):
    page.table.scrollToBottom()
    qtbot.waitUntil(lambda: get_cell(page, 179, "Id").text == sample_documents[-1].id)


def test_return_key_opens_selected_document(page, navigation_calls):
    page.table.selectRow(4)
    QTest.keyClick(page.table, Qt.Key.Key_Return)
    [(_, arguments)] = navigation_calls
    assert (arguments["document"], arguments["queue"]) == (page.table.document_ids[4], None)


def test_document_removal_can_be_undone(window, page, get_listed_documents, sample_documents):
    page.table.setFocus()
    page.table.selectRow(3)
    press_keys("Shift+Down", "Del")
    assert get_listed_documents() == sample_documents[:3] + sample_documents[5:]
    click_button(window.notifications, "Undo")
    expected_entities = [(document.id, document.entities) for document in sample_documents]
    assert [(document.id, document.entities) for document in get_listed_documents()] == expected_entities


def test_search_without_index_shows_partial_result_first(page, wait_until_idle, monkeypatch):
    monkeypatch.setattr("softmargin.engine.storage.query.search_index._PARTIAL_SCAN_LIMIT", 60)
    snapshots = []

    def record_snapshot():
        is_searching = "still searching" in get_visible_text(page)
        snapshots.append((list(page.table.document_ids), is_searching, page.table.selected_ids))
        page.table.selectRow(1)

    page.results_changed.connect(record_snapshot)
    QTest.keyClicks(page.filter_bar.search_edit, "breakfast\r")
    wait_until_idle()
    (partial_ids, was_searching, _), (all_ids, is_searching, selected_ids) = snapshots
    assert was_searching and not is_searching
    assert 1 < len(partial_ids) < len(all_ids) and all_ids[: len(partial_ids)] == partial_ids
    assert selected_ids == [partial_ids[1]]
