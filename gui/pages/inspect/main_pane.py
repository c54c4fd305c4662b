"""The pane for the selected view. A view that retrains starts only on a click, as a cancelable job."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from ....engine.domain import SoftmarginError
from ....engine.inspection.charts import Link
from ....engine.inspection.results import ViewDescriptor, ViewResult
from ....engine.services.inspection_worker import InspectionKey, build_view
from ...jobs import Job, JobQueue
from ...project_session import ProjectSession
from ...widgets.controls import clear_layout, create_button, create_label, create_row
from .options import OptionsBar
from .pane import ViewPane


class MainPane(ViewPane):
    """Retraining jobs outlive a change of view; their results are cached by model, corpus, view and options."""

    options_changed = Signal()

    def __init__(self, session: ProjectSession, queue: JobQueue) -> None:
        super().__init__(session, queue, create_row(), create_row())
        self._options_by_view: dict[str, dict[str, str]] = {}
        self._cached_results: dict[str, ViewResult] = {}
        self._running_jobs: dict[str, Job] = {}
        self._current_cache_key = ""

    def show_view(self, key: InspectionKey, view: ViewDescriptor, *extra_widgets: QWidget) -> None:
        """Create the controls of `view`, with `extra_widgets` after its options, and load its result."""
        self.clear_content()
        self.take_focus_from(self)
        clear_layout(self.controls_layout)
        self.title_label.setText(view.title)
        self._key, self._view = key, view
        self._options_bar = OptionsBar(view.options, self._options_by_view.get(view.name, {}))
        self._options_bar.changed.connect(self.options_changed)
        self._options_bar.changed.connect(self._load_result)
        self._run_button = create_button("Run", self._start_retraining, "play", "primary")
        for widget in (*extra_widgets, self._run_button):
            self._options_bar.row_layout.insertWidget(self._options_bar.row_layout.count() - 1, widget)
        self._run_button.setVisible(view.retrains)
        self.controls_layout.addWidget(create_label(view.question, "muted", wrap=True))
        self.controls_layout.addWidget(self._options_bar)
        self._options_bar.setVisible(bool(view.options or view.retrains or extra_widgets))
        self._load_result()

    def set_view_options(self, link: Link) -> None:
        """Store the options of `link` for the next time that its view is shown."""
        self._options_by_view[link.view] = link.options

    @property
    def _current_link(self) -> Link:
        return Link(self._view.name, self._options_bar.values)

    def _load_result(self) -> None:
        key, link = self._key, self._current_link
        self.set_view_options(link)
        self._current_cache_key = cache_key = repr((key.model_id, key.corpus, link))
        if not self._view.retrains:
            self.request_view(key, link)
            return
        self.clear_content()
        self._run_button.setEnabled(cache_key not in self._running_jobs)
        self._run_button.setText("Run again" if cache_key in self._cached_results else "Run")
        if cache_key in self._running_jobs:
            self.show_progress(self._running_jobs[cache_key], delay_ms=0)
        elif cache_key in self._cached_results:
            self.show_result(key, link, self._cached_results[cache_key])

    def _start_retraining(self) -> None:
        queue, cache_key, link = self.session.user_queue, self._current_cache_key, self._current_link
        self._running_jobs[cache_key] = job = queue.submit_job(
            self._view.title,
            queue.make_worker_call(build_view, self._key, link),
            partial(self._on_job_succeeded, cache_key, self._key.model_id, link.view),
            partial(self._on_job_failed, cache_key),
        )
        job.finished.connect(partial(self._on_job_finished, cache_key))
        self.setFocus()  # `_load_result` disables the focused button.
        self._load_result()

    def _on_job_succeeded(self, cache_key: str, model_id: int, view_name: str, result: ViewResult) -> None:
        self._cached_results[cache_key] = result
        if cache_key == self._current_cache_key:
            self._run_button.setText("Run again")
            self.show_result(self._key, self._current_link, result)
        if not self._is_displayed(cache_key):
            action = "Show it", partial(self.session.navigate_to, "inspect", model=model_id, view=view_name)
            self.session.notifications.show_message(f"“{result.title}” is ready.", action=action)

    def _on_job_failed(self, cache_key: str, error: SoftmarginError) -> None:
        if self._is_displayed(cache_key):
            self.show_error(error, self._load_result)
        else:
            self.session.notifications.report_error(error)

    def _on_job_finished(self, cache_key: str) -> None:
        del self._running_jobs[cache_key]
        if cache_key == self._current_cache_key:
            self._run_button.setEnabled(True)

    def _is_displayed(self, cache_key: str) -> bool:
        return cache_key == self._current_cache_key and self.isVisible()
