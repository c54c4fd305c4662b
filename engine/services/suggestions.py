"""Suggestions and label checks for a project."""

import heapq
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING

from msgspec import Struct

from ..active_learning.suggestions import (
    LabelIssue,
    QueryStrategy,
    Suggestion,
    ValidationScore,
    apply_correction,
    format_label,
)
from ..agreement.consensus import resolve_gold_annotations
from ..domain import NULL_PROGRESS, Annotation, Document, Layer, Progress, Split
from ..editing.clause_boundaries import release_tagger_weights
from ..storage.annotators import AnnotatorStore
from ..storage.query.document_ids import list_recently_annotated_ids, list_unfinished_ids
from ..storage.rejections import RejectionStore
from ..utils.batching import limit_total_characters
from ..utils.parallel import limit_to_one_core
from .imported_suggestions import load_imported_suggestions
from .stores import ProjectStores

if TYPE_CHECKING:  # These modules are slow to import, so only the functions that need them import them at run time.
    from ..active_learning.scheduler import SuggestionScheduler
    from ..utils.worker_process import WorkerProcess

_MAX_TRAINING_DOCUMENT_COUNT = 2000
_MAX_CHECKED_DOCUMENT_COUNT = 20_000
_MAX_TEXT_LENGTH = 100_000
_POOL_SIZE = 2500
_MAX_POOL_CHARACTERS = 400_000
_UPCOMING_COUNT = 6
_MIN_PLANNED_COUNT = 3


class SuggestionRequest(Struct, frozen=True):
    layer: Layer
    document_ids: tuple[str, ...] = ()
    """The documents to compute suggestions for. With a pretrained model, only the first is encoded immediately."""
    span_layer: Layer | None = None
    """For relations, the layer of their endpoints."""
    strategy: QueryStrategy = QueryStrategy.IMPORT_ORDER
    skipped_ids: frozenset[str] = frozenset()
    """The documents to exclude from `SuggestionResponse.upcoming_ids`."""
    retrain: bool = True
    """Whether to read the annotations again. If false, they are read only by the first request."""
    cross_validate: bool = False
    """Whether to cross-validate if `SuggestionResponse.needs_revalidation` would otherwise be true."""
    planned_ids: tuple[str, ...] = ()
    """The remaining `SuggestionResponse.upcoming_ids` of the previous response, which are kept where possible."""
    encode_backlog: bool = False
    """Whether to first encode texts for a fraction of a second; see `SuggestionResponse.has_backlog`."""


class SuggestionResponse(Struct, frozen=True):
    suggestions: dict[str, list[Suggestion]]
    """By document id, including `upcoming_ids`. Apply `filter_pending_suggestions` and `filter_rejected` to display."""
    upcoming_ids: list[str]
    """The next unfinished documents according to the query strategy; empty for `QueryStrategy.IMPORT_ORDER`."""
    is_ready: bool
    validation_score: ValidationScore | None
    needs_revalidation: bool
    has_backlog: bool
    """Whether texts wait for a pretrained model. Requests with `encode_backlog` then add and improve suggestions."""
    missing_models: list[str]
    """The pretrained models whose download would improve the suggestions."""
    model_error: str
    """The reason why the downloaded models cannot be used, if any."""


@dataclass(frozen=True)
class SuggestionService:
    """Suggestions and label checks, available as `project.assistant`."""

    _project: ProjectStores

    def get_suggestions(
        self, request: SuggestionRequest, progress: Progress = NULL_PROGRESS, worker: WorkerProcess | None = None
    ) -> SuggestionResponse:
        """Update the suggestion providers with the latest annotations, and compute suggestions.

        Args:
            request: The layer, the documents and the query strategy.
            progress: Cancels the call if it runs in `worker`.
            worker: The process to run in; by default, the calling thread. The models are cached in that process,
                so pass the same worker in each call.

        Returns:
            The suggestions, the documents to annotate next, and the model's validation score.
        """
        return self._project.run_in_worker(worker, _compute_suggestions, request, progress=progress)

    def get_disabled_reason(self, document: Document) -> str:
        """Explain why a document gets no suggestions.

        Args:
            document: A document of this project.

        Returns:
            A message for the user, or an empty string if suggestions are enabled for `document`.
        """
        if len(document.text) > _MAX_TEXT_LENGTH:
            return f"Suggestions are off on texts of more than {_MAX_TEXT_LENGTH:,} characters."
        if document.split is Split.TEST:
            return "Suggestions are off on test texts, so that the evaluation does not agree with itself."
        if AnnotatorStore(self._project.history).is_in_overlap(document.id):
            return "Suggestions are off on texts that several people annotate, so that their agreement is their own."
        return ""

    def reject_suggestion(self, document_id: str, layer: Layer, annotation: Annotation) -> None:
        """Prevent a suggestion from being proposed again, as one undo step.

        Args:
            document_id: The document that the suggestion is for.
            layer: The layer of `annotation`.
            annotation: The suggested annotation.
        """
        self._rejections.add_rejection(
            f"Reject the suggestion {format_label(annotation)}", document_id, layer, annotation
        )

    def filter_rejected(self, document_id: str, layer: Layer, suggestions: Sequence[Suggestion]) -> list[Suggestion]:
        """Remove the suggestions that were rejected or whose label no longer exists.

        Args:
            document_id: The document that `suggestions` are for.
            layer: The layer of `suggestions`.
            suggestions: The suggestions to filter.

        Returns:
            The remaining suggestions, in their original order.
        """
        is_allowed = self._rejections.load_filter(layer, document_id)
        return [suggestion for suggestion in suggestions if is_allowed(document_id, suggestion.annotation)]

    def doubts(
        self, layer: Layer, progress: Progress = NULL_PROGRESS, worker: WorkerProcess | None = None
    ) -> list[LabelIssue]:
        """Find the current annotator's probable label errors. Test documents and a team's overlap are skipped.

        Args:
            layer: The layer to check, or its name.
            progress: Receives progress reports, and can cancel the call.
            worker: The process to run in; by default, the calling thread.

        Returns:
            The label issues, the most probable errors first.
        """
        return self._project.run_in_worker(worker, _find_label_issues, Layer(layer), progress=progress)

    def keep(self, issue: LabelIssue) -> None:
        """Keep the current annotations of a label issue and do not report it again, as one undo step.

        Args:
            issue: An element of the result of `doubts`.
        """
        self._rejections.add_rejection("Keep the label", issue.document, issue.layer, issue.primary_annotation)

    def correct(self, issue: LabelIssue) -> None:
        """Replace the current annotations of a label issue by the proposed ones, as one undo step.

        Args:
            issue: An element of the result of `doubts`.
        """
        self._project.documents.edit(
            "Correct the label", issue.document, lambda document: apply_correction(document, issue), layer=issue.layer
        )

    @property
    def _rejections(self) -> RejectionStore:
        return RejectionStore(self._project.history)


@limit_to_one_core()  # Leave the remaining cores to the GUI process, to keep key-press latency low.
def _compute_suggestions(project: ProjectStores, request: SuggestionRequest, progress: Progress) -> SuggestionResponse:
    settings, language = project.settings.get(), project.settings.get_language()
    scheduler = _get_scheduler(project.path, request.layer, request.span_layer, language)
    suggester, prefetcher = scheduler.suggester, scheduler.prefetcher
    prefetcher.check_models()
    if request.retrain or not scheduler.has_corpus:
        _load_corpus(project, request, scheduler)
    if request.encode_backlog:
        scheduler.encode_backlog()
    open_document = next(iter(_load_enabled_documents(project, request.document_ids[:1])), None)
    is_refitted = scheduler.update(project.labels.all(), settings.scale, open_document)
    if request.cross_validate and suggester.needs_revalidation:
        suggester.cross_validate()
    upcoming_ids = _select_upcoming_ids(project, request, scheduler, is_refitted)
    # The next document is the first of `upcoming_ids` or, if there are none, the second of `document_ids`.
    documents = _load_enabled_documents(project, [*request.document_ids[:1], *upcoming_ids, *request.document_ids[1:]])
    prefetcher.prepend_backlog(documents)
    imported = load_imported_suggestions(project, documents, request.layer, request.span_layer)
    suggestions = imported | suggester.suggest(
        [document for document in documents if document.id not in imported and scheduler.can_predict(document)]
    )
    release_tagger_weights(language)
    return SuggestionResponse(
        suggestions,
        upcoming_ids,
        is_ready=suggester.is_ready or bool(imported),
        validation_score=suggester.validation_score,
        needs_revalidation=suggester.needs_revalidation,
        has_backlog=prefetcher.has_backlog,
        missing_models=prefetcher.missing_models,
        model_error=prefetcher.error_message,
    )


def _load_enabled_documents(project: ProjectStores, document_ids: Sequence[str]) -> list[Document]:
    """Return the distinct documents among `document_ids` that may get suggestions, as their annotator sees them."""
    annotator, get_disabled_reason = project.settings.get().annotator, SuggestionService(project).get_disabled_reason
    documents = project.documents.select(list(dict.fromkeys(document_ids)))
    return [document.select_annotator(annotator) for document in documents if not get_disabled_reason(document)]


def _load_corpus(project: ProjectStores, request: SuggestionRequest, scheduler: SuggestionScheduler) -> None:
    """Pass the latest annotations to `scheduler`, with a pool that is stable, so that its vectors stay cached."""
    database, layer = project.history.database, request.layer
    recent_ids = list_recently_annotated_ids(database, layer, _MAX_TRAINING_DOCUMENT_COUNT)
    unlabeled_ids = set(list_unfinished_ids(database, layer) if scheduler.needs_pool(request.strategy) else ())
    pool_ids = heapq.nsmallest(_POOL_SIZE, unlabeled_ids - set(recent_ids), key=lambda id_: zlib.crc32(id_.encode()))
    annotator = project.settings.get().annotator
    pool = (
        document.select_annotator(annotator)
        for document in project.documents.select(pool_ids)
        if document.split is not Split.TEST and len(document.text) <= _MAX_TEXT_LENGTH
    )
    labeled = resolve_gold_annotations(project.documents.select(recent_ids))
    scheduler.set_corpus(labeled, limit_total_characters(pool, _MAX_POOL_CHARACTERS))


def _select_upcoming_ids(
    project: ProjectStores, request: SuggestionRequest, scheduler: SuggestionScheduler, is_refitted: bool
) -> list[str]:
    """Return `request.planned_ids`, extended if few remain. Uncertainty sampling replaces them after a refit."""
    if request.strategy is QueryStrategy.IMPORT_ORDER:
        return []
    planned_ids = [] if is_refitted and request.strategy is QueryStrategy.UNCERTAINTY else list(request.planned_ids)
    if len(planned_ids) >= _MIN_PLANNED_COUNT:
        return planned_ids
    skipped_ids, rng = request.skipped_ids.union(planned_ids), Random()
    unfinished_ids = list_unfinished_ids(project.history.database, request.layer)
    candidate_ids = [document_id for document_id in unfinished_ids if document_id not in skipped_ids]
    sample = list(project.documents.select(rng.sample(candidate_ids, min(_UPCOMING_COUNT, len(candidate_ids)))))
    selected_documents = scheduler.select_documents(request.strategy, sample, skipped_ids, rng)
    return planned_ids + [document.id for document in selected_documents]


def _find_label_issues(project: ProjectStores, layer: Layer, progress: Progress) -> list[LabelIssue]:
    from ..active_learning.label_issues import find_label_issues

    settings, language = project.settings.get(), project.settings.get_language()
    recent_ids = set(list_recently_annotated_ids(project.history.database, layer, _MAX_CHECKED_DOCUMENT_COUNT))
    documents = [
        document.select_annotator(settings.annotator)
        for document in project.documents.iter_annotated(layer)
        if document.id in recent_ids
    ]
    issues = find_label_issues(documents, project.labels.all(), settings.scale, layer, progress, language)
    is_allowed = RejectionStore(project.history).load_filter(layer)
    is_in_overlap = AnnotatorStore(project.history).is_in_overlap
    return [
        issue
        for issue in issues
        if is_allowed(issue.document, issue.primary_annotation) and not is_in_overlap(issue.document)
    ]


@lru_cache(len(Layer) + 1)
def _get_scheduler(project_path: Path, layer: Layer, span_layer: Layer | None, language: str) -> SuggestionScheduler:
    """Return the cached scheduler. The cache is per process, because a worker reopens the project for each job."""
    from ..active_learning.scheduler import SuggestionScheduler

    return SuggestionScheduler(layer, span_layer, language)
