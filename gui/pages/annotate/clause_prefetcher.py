"""Clause segmentation for the editor, computed in the background before it is needed where possible."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QObject, QTimer, Signal

from ....engine.domain import Progress, Span
from ....engine.domain.languages import ENGLISH
from ....engine.editing.clause_boundaries import propose_clauses, release_tagger_weights
from ....engine.utils.runtime_tuning import set_malloc_thresholds
from ...jobs import JobFunction, LatestRequest
from ...project_session import ProjectSession

_MAX_IN_PROCESS_LENGTH = 50_000
"""Longer texts are segmented in the worker process."""
_WARM_UP_DELAY_MS = 300
_PREFETCH_DELAY_MS = 10
"""Lets the open document be painted first."""
_IDLE_TIMEOUT_MS = 400


class ClausePrefetcher(QObject):
    finished = Signal(object)
    """Emitted with the clauses of a text that was segmented in the worker process."""

    def __init__(self, parent: QObject, session: ProjectSession) -> None:
        super().__init__(parent)
        set_malloc_thresholds()
        self.language = ENGLISH
        self._session = session
        self._worker_request = LatestRequest(session.view_queue)
        self._prefetch_request = LatestRequest(session.view_queue)
        self._prefetch_ids: Sequence[str] = ()
        self._prefetch_timer = self._create_timer(_PREFETCH_DELAY_MS, self._start_prefetch)
        self._idle_timer = self._create_timer(_IDLE_TIMEOUT_MS, lambda: release_tagger_weights(self.language))
        self._create_timer(_WARM_UP_DELAY_MS, self._preload_models).start()

    def get_clauses(self, text: str) -> Sequence[Span]:
        """Return the clauses of `text`. For a long text, return an empty sequence and emit `finished` later."""
        if len(text) > _MAX_IN_PROCESS_LENGTH:
            worker_call = self._session.view_queue.make_worker_call(propose_clauses, text, self.language)
            self._worker_request.submit_request("Finding clauses", worker_call, self.finished.emit)
            return ()
        self._idle_timer.start()
        return propose_clauses(text, self.language)

    def prefetch_clauses(self, document_ids: Sequence[str]) -> None:
        """Cancel the request for the previous document, and segment `document_ids` in the background."""
        self._worker_request.cancel()
        self._prefetch_ids = document_ids
        if document_ids:
            self._prefetch_timer.start()

    def _preload_models(self) -> None:
        self._submit_job(lambda progress: propose_clauses("Ready, when you are.", self.language, progress))

    def _start_prefetch(self) -> None:
        documents = self._session.project.documents.select(self._prefetch_ids)

        def segment_documents(progress: Progress) -> None:
            for document in documents:
                if len(document.text) <= _MAX_IN_PROCESS_LENGTH:
                    propose_clauses(document.text, self.language, progress)

        self._submit_job(segment_documents)

    def _submit_job(self, function: JobFunction) -> None:
        self._prefetch_request.submit_request("Finding clauses", function, lambda _: self._idle_timer.start())

    def _create_timer(self, interval_ms: int, on_timeout: Callable[[], object]) -> QTimer:
        timer = QTimer(self, singleShot=True, interval=interval_ms)
        timer.timeout.connect(on_timeout)
        self._session.closing.connect(timer.stop)
        return timer
