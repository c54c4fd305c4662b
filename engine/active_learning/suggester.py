"""Updating the suggestion providers of one layer, and selecting the most accurate one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..domain import Document, Label, Layer, Scale
from ..domain.annotations import get_annotation_key
from ..domain.languages import ENGLISH
from ..domain.layers import AnnotationType
from ..models.model import Model
from ..utils.batching import limit_total_characters
from .providers import PROVIDER_TYPES
from .providers.base import ProviderContext, SuggestionPairs, SuggestionProvider
from .providers.trained_model import TrainedModelProvider
from .recipes import select_training_documents
from .suggestions import Suggestion, ValidationScore, format_label, get_annotation_offsets

# The amount of training text that one fit processes in about a second.
_DEFAULT_MAX_CHARACTERS = 1_500_000
_MAX_CHARACTERS = {AnnotationType.SPAN: 300_000, AnnotationType.RELATION: 600_000}
_MAX_PRETRAINED_CHARACTERS = {
    AnnotationType.SPAN: 25_000,
    AnnotationType.SEGMENT: 70_000,
    AnnotationType.SCORE: 800_000,
}


class LayerSuggester:
    """Suggests annotations of `layer` with the ready provider that best predicts the existing annotations."""

    def __init__(self, layer: Layer, span_layer: Layer | None = None, language: str = ENGLISH) -> None:
        self.layer = layer
        self._context = ProviderContext(layer, span_layer, language, [], (), Scale())
        self._providers = [provider_type() for provider_type in PROVIDER_TYPES]
        [self._trained] = (provider for provider in self._providers if isinstance(provider, TrainedModelProvider))
        self._selected_provider: SuggestionProvider | None = None
        self._selection_key: object = None

    @property
    def is_ready(self) -> bool:
        return self._selected_provider is not None and self._selected_provider.is_ready

    @property
    def model(self) -> Model | None:
        """The model trained on the annotations. Uncertainty sampling uses it even if another provider is selected."""
        return self._trained.model

    @property
    def validation_score(self) -> ValidationScore | None:
        return self._trained.validation_score

    @property
    def needs_revalidation(self) -> bool:
        """Whether `cross_validate` is due."""
        return self._trained.needs_revalidation

    @property
    def uses_pretrained(self) -> bool:
        return self._context.use_pretrained

    def limit_documents(self, documents: Iterable[Document], use_pretrained: bool) -> list[Document]:
        """Return the first training documents of `documents`, as many as one fit processes in about a second."""
        limits = _MAX_PRETRAINED_CHARACTERS if use_pretrained else _MAX_CHARACTERS
        max_characters = limits.get(self.layer.spec.annotation_type, _DEFAULT_MAX_CHARACTERS)
        return limit_total_characters(select_training_documents(documents, self.layer), max_characters)

    def update(
        self,
        documents: Iterable[Document],
        labels: Sequence[Label],
        scale: Scale,
        unlabeled: Sequence[Document] = (),
        use_pretrained: bool = False,
    ) -> None:
        """Update all providers. Pass `documents` newest first, because a large corpus is truncated."""
        context = replace(
            self._context,
            documents=self.limit_documents(documents, use_pretrained),
            labels=labels,
            scale=scale,
            unlabeled=unlabeled,
            use_pretrained=use_pretrained,
        )
        if context == self._context:
            return
        self._context = context
        for provider in self._providers:
            provider.update(context)
            if provider.is_ready:
                context = replace(context, has_ready_provider=True)
        self._select_provider()

    def cross_validate(self) -> None:
        """Retrain `model` with cross-validation, and compare the providers again."""
        self._trained.cross_validate(self._context)
        self._select_provider()

    def suggest(self, documents: Sequence[Document]) -> dict[str, list[Suggestion]]:
        """Return the suggestions by document id, sorted by offsets and then by descending confidence."""
        provider = self._selected_provider
        return self._group_by_document(
            documents, provider.suggest(documents) if documents and provider and provider.is_ready else ()
        )

    def _select_provider(self) -> None:
        """Compare the ready providers. This is slow, so it is skipped unless they or `validation_score` changed."""
        ready_providers = [provider for provider in self._providers if provider.is_ready]
        if (key := (ready_providers, self.validation_score)) != self._selection_key:
            self._selection_key = key
            if len(ready_providers) > 1:
                ready_providers = [max(ready_providers, key=self._compute_held_out_f1)]
            self._selected_provider = next(iter(ready_providers), None)

    def _compute_held_out_f1(self, provider: SuggestionProvider) -> float:
        """Return the micro F1 of `provider` on the annotated documents, ignoring suggestions that cannot be judged."""
        documents = self._context.documents
        suggestions = self._group_by_document(documents, provider.suggest_held_out(documents))
        is_segmentation = self.layer.spec.annotation_type is AnnotationType.SEGMENT
        gold_count = true_positive_count = false_positive_count = 0
        for document in documents:
            gold_set = document.get_annotation_set(self.layer)
            gold_annotations = list(filter(format_label, gold_set.annotations))
            gold_keys = set(map(get_annotation_key, gold_annotations))
            labeled_offsets = set(map(get_annotation_offsets, gold_annotations))
            gold_count += len(gold_keys)
            for suggestion in suggestions[document.id]:
                if get_annotation_key(suggestion.annotation) in gold_keys:
                    true_positive_count += 1
                elif get_annotation_offsets(suggestion.annotation) in labeled_offsets or (
                    gold_set.is_finished and not is_segmentation
                ):
                    false_positive_count += 1
        return 2 * true_positive_count / max(gold_count + true_positive_count + false_positive_count, 1)

    def _group_by_document(self, documents: Sequence[Document], pairs: SuggestionPairs) -> dict[str, list[Suggestion]]:
        """Group and sort `pairs`, and map their trimmed offsets back to the stored offsets in `documents`."""
        suggestions_by_id: dict[str, list[Suggestion]] = {document.id: [] for document in documents}
        for document_id, suggestion in pairs:
            if document_id in suggestions_by_id:  # Out-of-fold predictions may predate the removal of a document.
                suggestions_by_id[document_id].append(suggestion)
        for document in documents:
            suggestions = suggestions_by_id[document.id]
            annotations = document.restore_offsets(self.layer, (suggestion.annotation for suggestion in suggestions))
            confidences = [suggestion.confidence for suggestion in suggestions]
            suggestions_by_id[document.id] = sorted(
                map(Suggestion, annotations, confidences, strict=True),
                key=lambda suggestion: (get_annotation_offsets(suggestion.annotation), -suggestion.confidence),
            )
        return suggestions_by_id
