"""A pane that requests one view at a time from the worker process, displays it, and exports its charts and tables."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QApplication, QLayout, QWidget

from ....engine.domain import SoftmarginError
from ....engine.inspection.charts import Chart, Link
from ....engine.inspection.plotting import IMAGE_FORMATS
from ....engine.inspection.results import ViewResult
from ....engine.services.inspection_worker import InspectionKey, build_view, save_figure, save_full_table, save_table
from ....engine.utils.atomic_write import check_output_path
from ...jobs import Job, JobQueue, LatestRequest
from ...notifications import create_open_path_action
from ...project_session import ProjectSession
from ...widgets.controls import STRETCH, clear_layout, create_column, create_label, create_row
from ...widgets.dialogs import select_output_path
from ...widgets.downloads import create_download_action
from ...widgets.panels import Notice, create_scroll_area
from ...widgets.progress import PROGRESS_DELAY_MS, JobProgressWidget
from .result import ResultView

_MAX_FILE_STEM_LENGTH = 60


class ViewPane(QWidget):
    link_activated = Signal(object)
    result_displayed = Signal(object)
    """Emitted with the `ViewResult` after it is displayed."""

    def __init__(
        self, session: ProjectSession, queue: JobQueue, leading_layout: QLayout, trailing_layout: QLayout
    ) -> None:
        """Create a pane whose title is between `leading_layout` and `trailing_layout`."""
        super().__init__()
        self.session, self._queue = session, queue
        self.result: ViewResult | None = None
        self.title_label = create_label(role="heading", wrap=True)
        self.controls_layout = create_column()
        self._progress_layout, self._content_layout = create_column(), create_column()
        self._error_notice = Notice()
        self._view_request = LatestRequest(queue)
        self._displayed_job: Job | None = None
        self._scroll_area = create_scroll_area(self._content_layout)
        header_layout = create_row(leading_layout, self.title_label, trailing_layout)
        header_layout.setStretch(1, 1)
        layout = create_column(header_layout, self.controls_layout, self._progress_layout, self._error_notice)
        layout.addWidget(self._scroll_area, 1)
        self.setLayout(layout)

    def request_view(self, key: InspectionKey, link: Link) -> None:
        worker_call = self._queue.make_graceful_worker_call(build_view, key, link)
        on_error = partial(self.show_error, retry=partial(self.request_view, key, link))
        job = self._view_request.submit_request("Reading", worker_call, partial(self.show_result, key, link), on_error)
        self.show_progress(job)

    def clear_content(self) -> None:
        self._view_request.cancel()
        self.result = self._displayed_job = None
        self._error_notice.show_message("")
        self.take_focus_from(self._scroll_area)
        clear_layout(self._progress_layout)
        clear_layout(self._content_layout)

    def take_focus_from(self, container: QWidget) -> None:
        """Take the focus if it is in `container`, since deleting the focus widget would move it out of the pane."""
        if (focus_widget := QApplication.focusWidget()) and container.isAncestorOf(focus_widget):
            self.setFocus()

    def show_progress(self, job: Job, delay_ms: int = PROGRESS_DELAY_MS) -> None:
        """Display the progress of `job` if it is still running after `delay_ms`."""
        self._displayed_job = job
        clear_layout(self._progress_layout)

        def add_progress_widget() -> None:
            if self._displayed_job is job:
                self._progress_layout.addLayout(create_row(JobProgressWidget(job), STRETCH))

        def remove_progress_widget() -> None:
            if self._displayed_job is job:
                self._displayed_job = None
                clear_layout(self._progress_layout)

        QTimer.singleShot(delay_ms, self, add_progress_widget)
        job.finished.connect(remove_progress_widget)

    def show_error(self, error: SoftmarginError, retry: Callable[[], object]) -> None:
        """Replace the content by `error`. If a download resolves it, offer that and call `retry` afterwards."""
        self.clear_content()
        self._error_notice.show_message(str(error), action=create_download_action(error, self.session, retry))

    def show_result(self, key: InspectionKey, link: Link, result: ViewResult) -> None:
        self.clear_content()
        self.result = result
        self.title_label.setText(result.title)
        result_view = ResultView(self._queue, result)
        result_view.link_activated.connect(self.link_activated)
        result_view.chart_save_requested.connect(self._save_chart)
        result_view.table_save_requested.connect(partial(self._save_table, key, link, result))
        self._content_layout.addWidget(result_view)
        self._scroll_area.verticalScrollBar().setValue(0)
        self.result_displayed.emit(result)

    def ask_output_path(self, title: str, name: str, suffix: str, name_filters: str) -> Path | None:
        """Open a save dialog that proposes a slug of `name` with `suffix`, in the project's directory."""
        words = "".join(character if character.isalnum() else " " for character in name).lower().split()
        default_path = self.session.project.path.with_name(f"{'-'.join(words)[:_MAX_FILE_STEM_LENGTH]}.{suffix}")
        return select_output_path(self, title, default_path, name_filters)

    def save_in_worker(self, output_path: Path, function: Callable[..., None], *arguments: object) -> None:
        """Call `function(*arguments, output_path)` in the worker process. Closing the project waits for it."""
        check_output_path(output_path)
        action = create_open_path_action("Show the folder", output_path.parent)
        self._queue.submit_job(
            "Saving",
            lambda _: self._queue.worker.run(function, *arguments, output_path),
            lambda _: self.session.notifications.show_message(f"Saved {output_path.name}.", action=action),
        )

    def _save_chart(self, chart: Chart) -> None:
        name_filters = ";;".join(f"{suffix.upper()} (*.{suffix})" for suffix in IMAGE_FORMATS)
        if output_path := self.ask_output_path("Save the Figure", chart.title, IMAGE_FORMATS[0], name_filters):
            self.save_in_worker(output_path, save_figure, chart)

    def _save_table(self, key: InspectionKey, link: Link, result: ViewResult, table_index: int) -> None:
        table = result.tables[table_index]
        if not (output_path := self.ask_output_path("Save the Table", table.title, "csv", "CSV (*.csv)")):
            return
        if table.is_truncated:
            self.save_in_worker(output_path, save_full_table, key, link, table_index)
        else:
            self.save_in_worker(output_path, save_table, table)
