"""Actions that only the window offers. They run in order on one project, and some depend on the previous one."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from PySide6.QtCore import Qt

from softmargin.engine import Layer
from softmargin.engine.datasets.tasks import TASKS
from softmargin.gui.pages.corpus.page import CorpusPage

from ..driver import WindowDriver

Action = Callable[[], object]

_COPY_NAMES = ("C", "D")


def run_corpus_query(driver: WindowDriver, action: Action) -> None:
    """Call `action`, and wait until the Corpus page displays the new results."""
    page: CorpusPage = driver.open_page("corpus")
    emissions = []
    page.results_changed.connect(lambda: emissions.append(True), Qt.ConnectionType.SingleShotConnection)
    action()
    driver.wait_until(lambda: emissions)


def submit_search(driver: WindowDriver, query: str) -> None:
    page: CorpusPage = driver.open_page("corpus")
    page.filter_bar.search_edit.setText(query)
    page.filter_bar.search_edit.returnPressed.emit()


def iter_filter_actions(page: CorpusPage) -> Iterator[Action]:
    filter_bar = page.filter_bar
    combo_boxes = filter_bar.status_combo, filter_bar.label_combo, filter_bar.score_combo, filter_bar.split_combo
    for combo_box, index in zip(combo_boxes, (3, 1, 2, 1), strict=True):
        yield filter_bar.clear_filters
        yield partial(combo_box.setCurrentIndex, index)
    yield filter_bar.clear_filters


def iter_sort_actions(page: CorpusPage) -> Iterator[Action]:
    for column in range(page.table.model().columnCount()):
        yield partial(page.table.sortByColumn, column, Qt.SortOrder.DescendingOrder)


def _load_page(page_name: str, driver: WindowDriver, **arguments: object) -> None:
    driver.open_page(page_name, **arguments)
    driver.wait_until_idle()


def _type_keys(keys: str, driver: WindowDriver) -> None:
    for key in keys.split():
        driver.press_keys(key)
        driver.process_events(1)


def _open_first_document(driver: WindowDriver) -> None:
    driver.open_page("annotate", layer=Layer.ENTITIES)
    driver.process_events(1000)


def _run_corpus_queries(iter_actions: Callable[[CorpusPage], Iterator[Action]], driver: WindowDriver) -> None:
    for action in iter_actions(driver.open_page("corpus")):
        run_corpus_query(driver, action)


def _run_searches(driver: WindowDriver) -> None:
    for query in ("film", '"is a"', ""):
        run_corpus_query(driver, partial(submit_search, driver, query))


def _remove_all_documents(driver: WindowDriver) -> None:
    page: CorpusPage = driver.open_page("corpus")
    page.table.selectAll()
    page.table.scrollToBottom()
    driver.click_button(page, "Remove")
    assert not len(driver.window.project.documents)


def _undo_change(driver: WindowDriver) -> None:
    driver.window.trigger_action("undo")


def _run_dialog(keys: str, driver: WindowDriver, response: Callable[[Any], object]) -> None:
    """Type `keys`, and call `response` with the dialog if they open one."""
    driver.answer_dialogs(response)
    _type_keys(keys, driver)
    driver.wait_until_idle()
    driver.answer_dialogs.pending_responses.clear()


def _review_label_issues(driver: WindowDriver) -> None:
    _run_dialog("S K", driver, lambda dialog: dialog.reject())


def _label_occurrences(driver: WindowDriver) -> None:
    def accept_dialog(dialog: Any) -> None:
        driver.wait_until(dialog.accept_button.isEnabled)
        dialog.accept()

    _run_dialog("E Home Right 1 L", driver, accept_dialog)


def _edit_last_label(button_name: str, driver: WindowDriver) -> None:
    def edit_label(dialog: Any) -> None:
        driver.find_widget(dialog, "Labels").selectRow(len(driver.window.project.labels.of(Layer.ENTITIES)) - 1)
        driver.answer_dialogs(lambda confirmation: confirmation.accept())
        driver.click_button(dialog, button_name)
        dialog.reject()

    driver.answer_dialogs(edit_label)
    driver.window.trigger_action("labels")


def _save_copies(driver: WindowDriver) -> None:
    for name in _COPY_NAMES:
        driver.answer_dialogs(driver.window.project.path.with_stem(name))
        driver.window.trigger_action("save_copy")


def _assign_documents(driver: WindowDriver) -> None:
    def enter_annotators(dialog: Any) -> None:
        driver.find_widget(dialog, "Annotators").setText("A, B")
        dialog.accept()

    driver.answer_dialogs(enter_annotators)
    driver.click_button(driver.open_page("team"), "Share out")


def _merge_copies(driver: WindowDriver) -> None:
    """Merge the saved copies; the file name of each becomes its annotator's name."""
    driver.answer_dialogs(lambda dialog: dialog.accept())
    driver.open_page("team", merge=[driver.window.project.path.with_stem(name) for name in _COPY_NAMES])


def _open_team_tab(index: int, driver: WindowDriver) -> None:
    driver.open_page("team").tabs.setCurrentIndex(index)
    driver.wait_until_idle()


def _reopen_project(driver: WindowDriver) -> None:
    path = driver.window.project.path
    driver.window.close_project()
    driver.open_project(path)


PAGE_ACTIONS: dict[str, Callable[[WindowDriver], object]] = {
    "open the first text and read for a second": _open_first_document,
    "mark and delete an entity": partial(_type_keys, "End Left 1 Del"),
    "label, split and merge clauses": partial(_type_keys, "C 1 2 Right Right Space M"),
    "label a relation": partial(_type_keys, "R 1 2"),
    "set a score and a category": partial(_type_keys, "S 1 2 T 1 2"),
    "undo and redo": partial(_type_keys, "Ctrl+Z Ctrl+Shift+Z"),
    "flag, finish and navigate back": partial(_type_keys, "F Return PgUp"),
    "label all occurrences": _label_occurrences,
    "undo the occurrence labels": _undo_change,
    "check my labels": _review_label_issues,
    "show, count and index the corpus": partial(_load_page, "corpus"),
    "search three times": _run_searches,
    "apply four filters": partial(_run_corpus_queries, iter_filter_actions),
    "sort by each column": partial(_run_corpus_queries, iter_sort_actions),
    "remove all texts": _remove_all_documents,
    "undo the removal": _undo_change,
    "merge a label": partial(_edit_last_label, "Merge into…"),
    "delete a label": partial(_edit_last_label, "Delete…"),
    **{f"show the dataset of {task}": partial(_load_page, "dataset", task=task) for task in TASKS},
    "save two copies": _save_copies,
    "share out": _assign_documents,
    "merge two files": _merge_copies,
    "show the agreement": partial(_open_team_tab, 1),
    "show the disagreements": partial(_open_team_tab, 2),
    "close and reopen": _reopen_project,
}
