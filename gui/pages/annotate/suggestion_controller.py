"""Requests suggestions from a model in a worker process, and keeps those of the open document stable."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject, QSettings, QTimer, Signal
from PySide6.QtWidgets import QWidget

from ....engine.active_learning.suggestions import (
    LabelIssue,
    QueryStrategy,
    Suggestion,
    ValidationScore,
    filter_pending_suggestions,
    get_annotation_offsets,
)
from ....engine.domain import Document, Layer, Progress, SoftmarginError, SpanOffsets
from ....engine.services.suggestions import SuggestionRequest, SuggestionResponse
from ...jobs import LatestRequest
from ...project_session import ProjectSession
from ...widgets.downloads import request_downloads

_START_MS = 700
"""The delay of the first request, which lets the window open first."""
_RETRY_MS = 100
_ENABLED_SETTING = "suggestions"
_DECLINED_MODELS_KEY = "declined_models"


class _Task(NamedTuple):
    layer: Layer
    span_layer: Layer | None = None
    """For relations, the layer of their endpoints."""


class SuggestionController(QObject):
    changed = Signal()

    def __init__(self, parent: QObject, session: ProjectSession) -> None:
        super().__init__(parent)
        self.is_enabled = bool(QSettings().value(_ENABLED_SETTING, True, bool))
        self.prefetch_ids: Sequence[str] = ()
        """The next documents in the queue, whose suggestions are prefetched."""
        self._session, self._queue = session, session.create_queue()
        self._latest_request = LatestRequest(self._queue, cancel_running=False)
        self._service, self._database = session.project.assistant, session.project.history.database
        self._worker_lock = threading.Lock()
        self._task = _Task(Layer.ENTITIES)
        self._document, self._span_offsets = Document(""), frozenset[SpanOffsets]()
        self._disabled_reason = self._error_message = ""
        self._response: SuggestionResponse | None = None
        self._displayed: dict[_Task, tuple[frozenset[SpanOffsets], list[Suggestion]]] = {}
        """The suggestions of the open document, with the offsets of the spans that they were computed for."""
        self._visited_ids: dict[Layer, set[str]] = defaultdict(set)
        self._requested_ids: Sequence[str] = ()
        self._trained_tasks: set[_Task] = set()
        self._is_stale = False
        self._delay_timer = QTimer(self, singleShot=True)
        self._delay_timer.timeout.connect(self._submit_request)
        self._delay_timer.start(_START_MS)
        session.closing.connect(self._delay_timer.stop)

    @property
    def status_message(self) -> str:
        """The reason why the open document has no suggestions."""
        if message := self._disabled_reason or self._error_message:
            return message
        if self._document.get_annotation_set(self._task.layer).is_finished:
            return "A finished text gets no suggestions."
        if self._response and not self._response.is_ready and not self._response.has_backlog:
            return "Suggestions begin once you have finished a few texts."
        return "Nothing more to suggest here." if self._task in self._displayed else "Learning from your labels…"

    @property
    def query_strategy(self) -> QueryStrategy:
        stored_value = self._session.get_view_state(self._strategy_key)
        if stored_value in tuple(QueryStrategy):
            return QueryStrategy(stored_value)
        return QueryStrategy.get_default(self._task.layer)

    @property
    def upcoming_ids(self) -> list[str]:
        """The unvisited documents that the query strategy selected; empty if it selected none."""
        document_ids = self._response.upcoming_ids if self.is_enabled and self._response else ()
        return [document_id for document_id in document_ids if document_id not in self._visited_ids[self._task.layer]]

    @property
    def learning_curve(self) -> list[ValidationScore]:
        return [ValidationScore(*point) for point in self._session.get_view_state(self._learning_curve_key) or ()]

    @property
    def offered_models(self) -> list[str]:
        """The missing models that would improve the suggestions, except those that the user has declined."""
        names = self._response.missing_models if self.is_enabled and self._response else ()
        return [name for name in names if name not in self._declined_models]

    @property
    def model_error(self) -> str:
        return self._response.model_error if self.is_enabled and self._response else ""

    def offer_download(self, parent: QWidget) -> None:
        """Ask whether to download `offered_models`. If the user declines, this project does not offer them again."""
        names = self.offered_models
        if not request_downloads(parent, self._session, names, self._on_models_downloaded):
            self._session.set_view_state(_DECLINED_MODELS_KEY, [*self._declined_models, *names])
            self.changed.emit()

    def set_enabled(self, is_enabled: bool) -> None:
        self.is_enabled = is_enabled
        QSettings().setValue(_ENABLED_SETTING, is_enabled)
        self._invalidate_response()

    def set_query_strategy(self, strategy: QueryStrategy) -> None:
        self._session.set_view_state(self._strategy_key, strategy)
        self._invalidate_response()

    def discard_suggestions(self) -> None:
        """Drop the displayed and the prefetched suggestions, and the result of a running request."""
        self._latest_request.cancel()
        self._displayed, self._requested_ids, self._trained_tasks = {}, (), set()
        self._response, self._is_stale = None, True

    def get_suggestions(self, document: Document, layer: Layer, span_layer: Layer | None) -> list[Suggestion]:
        """Return the pending suggestions for `layer` of `document`; for relations, those on `span_layer`.

        Opening or finishing a document triggers retraining.
        """
        self._update_context(document, _Task(layer, span_layer))
        if not self.is_enabled or self._disabled_reason or self._task not in self._displayed:
            return []
        _, suggestions = self._displayed[self._task]
        pending_suggestions = filter_pending_suggestions(suggestions, document, layer)
        return self._service.filter_rejected(document.id, layer, pending_suggestions)

    def has_pending_suggestions(self, document: Document, layer: Layer) -> bool:
        """Return whether `layer` of the open `document` displays suggestions that are neither applied nor rejected."""
        if not self.is_enabled or self._disabled_reason:
            return False
        suggestions = [
            suggestion for task, (_, batch) in self._displayed.items() if task.layer is layer for suggestion in batch
        ]
        pending_suggestions = filter_pending_suggestions(suggestions, document, layer)
        return bool(pending_suggestions and self._service.filter_rejected(document.id, layer, pending_suggestions))

    def find_label_issues(self, layer: Layer, progress: Progress) -> list[LabelIssue]:
        """Return the label issues of `layer`, computed in the running worker process. Thread-safe."""
        with self._worker_lock:
            return self._service.doubts(layer, progress, self._queue.worker)

    @property
    def _declined_models(self) -> list[str]:
        return list(self._session.get_view_state(_DECLINED_MODELS_KEY) or ())

    @property
    def _strategy_key(self) -> str:
        return f"ordering.{self._task.layer}"

    @property
    def _learning_curve_key(self) -> str:
        return ".".join(filter(None, ("quality", *self._task)))

    def _update_context(self, document: Document, task: _Task) -> None:
        """Record the open `document` and `task`, and request suggestions if they invalidate the last response."""
        layer = task.layer
        self._disabled_reason = self._service.get_disabled_reason(document) if self.is_enabled else ""
        # Suggestions for relations and segments refer to existing spans, so they depend on those offsets.
        span_layer = task.span_layer or (None if layer.spec.allows_overlap else layer)
        spans = document.get_spans(span_layer) if span_layer and self.is_enabled and not self._disabled_reason else ()
        span_offsets = frozenset(span.offsets for span in spans)
        is_new_document = document.id != self._document.id
        was_finished = self._document.get_annotation_set(layer).is_finished
        has_status_changed = document.get_annotation_set(layer).is_finished != was_finished
        self._is_stale |= (
            is_new_document or has_status_changed or task != self._task or span_offsets != self._span_offsets
        )
        if task != self._task:
            self._response, self._error_message, self._requested_ids = None, "", ()
        self._document, self._task, self._span_offsets = document, task, span_offsets
        self._visited_ids[layer].add(document.id)
        if is_new_document:
            self._displayed = {}
            self._update_displayed(span_offsets)
        self._submit_request()

    def _update_displayed(self, span_offsets: frozenset[SpanOffsets]) -> None:
        """Keep the displayed suggestions unchanged, and add those for the new elements of `span_offsets`."""
        if self._response and self._response.is_ready and self._document.id in self._response.suggestions:
            received = self._response.suggestions[self._document.id]
            covered_offsets, displayed = self._displayed.setdefault(self._task, (span_offsets, received))
            if new_offsets := span_offsets - covered_offsets:
                added = [
                    suggestion
                    for suggestion in received
                    if new_offsets.intersection(get_annotation_offsets(suggestion.annotation))
                ]
                self._displayed[self._task] = covered_offsets | new_offsets, displayed + added

    def _on_models_downloaded(self) -> None:
        self.discard_suggestions()
        self.changed.emit()

    def _invalidate_response(self) -> None:
        self._response, self._is_stale = None, True
        self.changed.emit()

    def _submit_request(self) -> None:
        """Submit a request if one is needed and none is running. A running one completes, to keep its process alive."""
        response = self._response
        needs_request = self._is_stale or bool(response and (response.needs_revalidation or response.has_backlog))
        if not self.is_enabled or self._queue.jobs or self._delay_timer.isActive() or not needs_request:
            return
        if self._database.has_active_writer:
            self._delay_timer.start(_RETRY_MS)
            return
        task, document_id = self._task, self._document.id
        # If the open document has no suggestions yet, the current model predicts them before it is retrained.
        defer_training = (
            task in self._trained_tasks
            and task not in self._displayed
            and not self._disabled_reason
            and document_id not in self._requested_ids
        )
        document_ids = document_id, *self.prefetch_ids
        request = SuggestionRequest(
            task.layer,
            document_ids,
            task.span_layer,
            self.query_strategy,
            frozenset(self._visited_ids[task.layer]),
            retrain=self._is_stale and not defer_training,
            cross_validate=not self._is_stale,
            planned_ids=tuple(self.upcoming_ids),
            encode_backlog=not self._is_stale,
        )
        self._is_stale, self._requested_ids = defer_training and self._is_stale, document_ids
        on_response = partial(self._on_response, request, self._span_offsets)
        job = self._latest_request.submit_request(
            "Suggesting", partial(self._run_request, request), on_response, self._on_error
        )
        job.finished.connect(self._submit_request)

    def _run_request(self, request: SuggestionRequest, progress: Progress) -> SuggestionResponse:
        with self._worker_lock:
            return self._service.get_suggestions(request, progress, self._queue.worker)

    def _on_response(
        self, request: SuggestionRequest, span_offsets: frozenset[SpanOffsets], response: SuggestionResponse
    ) -> None:
        if self._database.has_active_writer:  # During a bulk edit, any read would block the GUI thread.
            self._is_stale, self._requested_ids = True, ()
            return
        task = _Task(request.layer, request.span_layer)
        if response.is_ready:
            self._trained_tasks.add(task)
        if task != self._task or request.strategy is not self.query_strategy:
            return
        is_unchanged, displayed = response == self._response, self._displayed.get(task)
        self._response, self._error_message = response, ""
        self._update_displayed(span_offsets if request.document_ids[0] == self._document.id else self._span_offsets)
        if score := response.validation_score:
            earlier_scores = [
                point
                for point in self.learning_curve
                if point.label_count < score.label_count and point.metric == score.metric
            ]
            self._session.set_view_state(self._learning_curve_key, [list(point) for point in (*earlier_scores, score)])
        if not is_unchanged or self._displayed.get(task) is not displayed:
            self.changed.emit()

    def _on_error(self, error: SoftmarginError) -> None:
        """Report `error` in `status_message` instead of a notification, because the user did not start the job."""
        self._response, self._error_message = None, str(error)
        self.changed.emit()
