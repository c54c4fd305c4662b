"""Deciding when the suggestions of one layer are refitted, with which preset and on which texts."""

from collections.abc import Sequence
from random import Random

from ..datasets.tasks import TASKS
from ..domain import Document, Label, Layer, Scale
from ..training.trainers import select_trainer
from .query_strategy import NGRAM_FEATURES, merge_ranking, select_by_uncertainty, select_representatives
from .recipes import build_suggestion_recipe, select_training_documents
from .suggester import LayerSuggester
from .suggestions import QueryStrategy
from .vector_prefetcher import VectorPrefetcher

_FIRST_SLICE_SECONDS = 2.5
"""Suggestions for the open text never change, so the first fit waits this long for texts to learn from."""
_SLICE_SECONDS = 0.4
_REFIT_GROWTH_FACTOR = 1.5
_MIN_ENCODED_LABEL_FRACTION = 0.5
"""With a smaller fraction of the labeled texts encoded, `standard` on all of them is used instead of `best`."""


class SuggestionScheduler:
    """Updates `suggester` with only the texts that `prefetcher` has encoded, or else without pretrained models."""

    def __init__(self, layer: Layer, span_layer: Layer | None, language: str) -> None:
        self.suggester, self.prefetcher = LayerSuggester(layer, span_layer, language), VectorPrefetcher(layer, language)
        self.has_corpus = False
        self._layer, self._language = layer, language
        self._labeled: Sequence[Document] = ()
        self._encodable_labeled: Sequence[Document] = ()
        self._pool: Sequence[Document] = ()
        self._fitted_count: int | None = None
        """The number of encoded texts at the last update; None if the corpus has changed since."""
        self._has_started_encoding = False

    def needs_pool(self, strategy: QueryStrategy) -> bool:
        """Return whether training or `strategy` reads unlabeled texts."""
        if strategy.ranks_documents or self._layer not in TASKS:
            return strategy.ranks_documents
        recipe = build_suggestion_recipe(self._layer, (), self._language, use_pretrained=self.prefetcher.is_available)
        return select_trainer(recipe).get_unlabeled_limit(recipe) > 0

    def set_corpus(self, labeled: Sequence[Document], pool: Sequence[Document]) -> None:
        """Set the `labeled` documents, newest first, and a `pool` of unlabeled ones. Neither has test documents."""
        pool = select_training_documents(pool, self._layer)
        self._labeled, self._pool, self._fitted_count, self.has_corpus = labeled, pool, None, True
        self._encodable_labeled = self.suggester.limit_documents(filter(self.prefetcher.can_encode, labeled), True)
        self.prefetcher.set_backlog([*self._encodable_labeled, *pool])

    def encode_backlog(self) -> None:
        self.prefetcher.encode_backlog(_SLICE_SECONDS)

    def update(self, labels: Sequence[Label], scale: Scale, open_document: Document | None) -> bool:
        """Encode `open_document`, and refit if the corpus, the preset or enough vectors are new; return if it did."""
        prefetcher = self.prefetcher
        prefetcher.encode_documents([open_document] if open_document else [])
        if prefetcher.is_available and not self._has_started_encoding:
            self._has_started_encoding = True
            prefetcher.encode_backlog(_FIRST_SLICE_SECONDS)
        labeled = list(filter(prefetcher.is_encoded, self._encodable_labeled))
        pool = list(filter(prefetcher.is_encoded, self._pool))
        use_pretrained = (
            prefetcher.is_available
            and (not open_document or prefetcher.is_encoded(open_document))
            and len(labeled) >= _MIN_ENCODED_LABEL_FRACTION * len(self._encodable_labeled)
            and bool(labeled or not self._labeled)
        )
        encoded_count = len(labeled) + len(pool) if use_pretrained else 0
        if self._fitted_count is not None and use_pretrained == self.suggester.uses_pretrained:
            growth_factor = _REFIT_GROWTH_FACTOR if prefetcher.has_backlog else 1
            if encoded_count <= growth_factor * self._fitted_count:
                return False
        if use_pretrained:
            self.suggester.update(labeled, labels, scale, pool, use_pretrained=True)
        else:
            self.suggester.update(self._labeled, labels, scale, self._pool)
        self._fitted_count = encoded_count
        return True

    def can_predict(self, document: Document) -> bool:
        """Return whether `suggester` predicts `document` without running a pretrained model."""
        return not self.suggester.uses_pretrained or self.prefetcher.is_encoded(document)

    def select_documents(
        self, strategy: QueryStrategy, random_sample: Sequence[Document], skipped_ids: frozenset[str], rng: Random
    ) -> Sequence[Document]:
        """Return `random_sample`, with its training documents replaced by those of the pool that `strategy` prefers."""
        model, count = self.suggester.model, len(random_sample)
        candidates = [item for item in self._pool if item.id not in skipped_ids and self.can_predict(item)]
        if strategy is QueryStrategy.UNCERTAINTY and model and candidates:
            return select_by_uncertainty(model, random_sample, count, rng, candidates)
        if strategy is not QueryStrategy.REPRESENTATIVE:
            return random_sample
        # Visited texts count as covered, so that skipping one does not lead to its nearest neighbors.
        covered = [*self._labeled, *(document for document in self._pool if document.id in skipped_ids)]
        covered = list(filter(self.can_predict, covered))
        embeds_texts = self.suggester.uses_pretrained and not self._layer.spec.has_spans
        features = self.prefetcher.features if embeds_texts else NGRAM_FEATURES
        ranking = select_representatives(candidates, covered, count, features, self._language, model)
        return merge_ranking(random_sample, ranking, rng)
