"""The lazily evaluated analysis pipeline for a batch of texts."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ..domain import Span
from ..domain.languages import ENGLISH
from ..utils.ragged import Segments, SymbolSequences, factorize, get_group_indices, take_groups
from . import lexicons  # noqa: F401  (registers the lexicon classes for deserialization)
from .components import AnalysisComponents
from .punctuation import find_sentences
from .relations import ClausePairs
from .segmentation import AnnotatedClauses, decode_phrases, predict_clause_starts
from .sentiment import POLARITIES, SentimentModel, compute_sentiment_features, discretize_flow
from .token_attributes import compute_token_attribute
from .tokenizer import Tokens, tokenize
from .window_features import ItemAttribute

_TOKENS_PER_CHUNK = 1_000_000  # A model needs about 150 bytes per token while it runs, and a few for its result.


class Analysis:
    """The linguistic analysis of a batch of texts. Each step runs on first access, and its result is cached.

    Results are flat arrays over all texts. For `SymbolSequences`, such as `tags`, `of(i)` lists those of text `i`.

    Args:
        texts: The texts to analyze.
        components: The models and lexicons to run. Defaults to the pretrained English ones.
        clauses: For each text, its annotated clauses in order, or `None` to segment that text automatically. By
            default, all texts are segmented.
        label_values: The sentiment value of each clause label, from 0 (negative) to 1 (positive). A clause in `clauses`
            with one of these labels gets that sentiment instead of the predicted one.
    """

    def __init__(
        self,
        texts: Sequence[str],
        components: AnalysisComponents | None = None,
        clauses: Sequence[Sequence[Span] | None] | None = None,
        label_values: Mapping[str, float] | None = None,
    ) -> None:
        self.texts = texts
        self.components = components or AnalysisComponents()
        self._clauses_by_text = clauses or [None] * len(texts)
        self._label_values = label_values or {}
        self._attribute_cache: dict[str, ItemAttribute] = {}

    def __len__(self) -> int:
        return len(self.texts)

    def select_texts(self, text_indices: Sequence[int] | np.ndarray) -> Analysis:
        """Return the analysis of a subset of the texts, reusing the cached results.

        Args:
            text_indices: Indices into `texts`, in the order of the result. They may repeat.
        """
        text_indices = np.asarray(text_indices, np.int64)
        texts = [self.texts[index] for index in text_indices]
        clauses = [self._clauses_by_text[index] for index in text_indices]
        subset = Analysis(texts, self.components, clauses, self._label_values)

        def copy_cached_rows(indptr: np.ndarray, *steps: Any) -> None:
            rows, _ = take_groups(indptr, text_indices)
            for step in filter(self._is_cached, steps):
                vars(subset)[step.attrname] = vars(self)[step.attrname][rows]

        if self._is_cached(Analysis.tokens):
            subset.tokens = self.tokens.select_texts(text_indices)
            copy_cached_rows(
                self.indptr, Analysis.tag_ids, Analysis.phrase_tag_ids, Analysis.sense_scores, Analysis.opinion_scores
            )
        if self._is_cached(Analysis.clauses):
            subset.clauses = self.clauses.select_texts(text_indices, self.indptr)
            copy_cached_rows(
                self.clauses.indptr, Analysis.sentiment_features, Analysis.predicted_sentiment, Analysis._annotated_flow
            )
            copy_cached_rows(self.pair_indptr, Analysis.relation_ids)
        return subset

    def _is_cached(self, step: Any) -> bool:
        """Return whether `step`, a `cached_property` of this class, has been computed."""
        return step.attrname in vars(self)

    # Tokens

    @cached_property
    def tokens(self) -> Tokens:
        """The tokens of all texts."""
        return tokenize(self.texts)

    @property
    def indptr(self) -> np.ndarray:
        """Text `i` has the tokens `indptr[i]:indptr[i + 1]`."""
        return self.tokens.indptr

    def get_attribute(self, name: str) -> ItemAttribute:
        """Return an attribute of each token.

        Args:
            name: An attribute name from `token_attributes`, such as "word", "shape" or "tag".
        """
        if name not in self._attribute_cache:
            self._attribute_cache[name] = compute_token_attribute(self, name)
        return self._attribute_cache[name]

    @cached_property
    def tag_ids(self) -> np.ndarray:
        """For each token, the index of its part-of-speech tag in `tags.names`."""
        return self._compute_in_chunks(self.components["tags"].predict)

    @property
    def tags(self) -> SymbolSequences:
        """The Penn Treebank part-of-speech tag of each token."""
        return SymbolSequences(self.components["tags"].classes, self.tag_ids, self.indptr)

    @cached_property
    def sense_scores(self) -> np.ndarray:
        """Each token's SentiWordNet positivity and negativity: first sense, then mean. NaN for unknown words."""
        return np.asarray(self.components["senses"].get_token_scores(self.tokens.words, self.tags))

    @cached_property
    def opinion_scores(self) -> np.ndarray:
        """Each token's VADER valence, from -4 to 4, and its polarity in Hu and Liu's word lists: -1, 0 or 1."""
        words = self.tokens.words
        return np.asarray(self.components["opinions"].get_rows(words.names).take(words.ids, axis=0))

    # Sentences, phrases and clauses

    @cached_property
    def sentences(self) -> Segments:
        """The token range of each sentence."""
        language = self.components.language
        return self.tokens.sentences if language == ENGLISH else find_sentences(self.tokens, language)

    @cached_property
    def phrase_tag_ids(self) -> np.ndarray:
        """For each token, the index of its BIO tag (`B-NP`, `I-NP`, `O`, ...) in the phrase model's classes."""
        return self._compute_in_chunks(self.components["phrases"].predict, dependencies=[self.tag_ids])

    @property
    def phrases(self) -> Segments:
        """The token range of each phrase."""
        return self._decoded_phrases[0]

    @property
    def phrase_types(self) -> SymbolSequences:
        """The type of each phrase, such as `NP`."""
        return self._decoded_phrases[1]

    @cached_property
    def _decoded_phrases(self) -> tuple[Segments, SymbolSequences]:
        return decode_phrases(SymbolSequences(self.components["phrases"].classes, self.phrase_tag_ids, self.indptr))

    @cached_property
    def clauses(self) -> Segments:
        """The token range of each clause, annotated or predicted."""
        is_annotated = self._annotated_clauses.text_mask
        if is_annotated.all():
            start_mask = np.zeros(len(self.tokens), bool)
        else:
            dependency = self.tag_ids if self.components.language == ENGLISH else self.tokens
            start_mask = self._compute_in_chunks(predict_clause_starts, dependencies=[dependency])
        predicted_clauses = Segments.from_start_mask(start_mask, self.indptr)
        if is_annotated.any():
            return self._annotated_clauses.merge_with_predicted(self.tokens, predicted_clauses)
        return predicted_clauses

    @cached_property
    def clause_offsets(self) -> tuple[np.ndarray, np.ndarray]:
        """The start and end offset of each clause. Annotated clauses keep their offsets, even within a token."""
        return self._annotated_clauses.get_offsets(self.tokens, self.clauses)

    def clause_spans(self) -> list[list[Span]]:
        """Return, for each text, its clauses as unlabeled spans."""
        spans = list(map(Span, *(offsets.tolist() for offsets in self.clause_offsets), strict=True))
        return [spans[start:end] for start, end in pairwise(self.clauses.indptr)]

    @cached_property
    def _annotated_clauses(self) -> AnnotatedClauses:
        return AnnotatedClauses(self._clauses_by_text)

    # Sentiment

    @cached_property
    def sentiment_features(self) -> np.ndarray:
        """For each clause, the values of `sentiment.SENTIMENT_FEATURE_NAMES`."""
        return self._compute_in_chunks(compute_sentiment_features, dependencies=[self.clauses])

    @cached_property
    def predicted_sentiment(self) -> np.ndarray:
        """For each clause, the predicted probabilities of `POLARITIES`, regardless of its label."""

        def predict_chunk(chunk: Analysis) -> np.ndarray:
            return chunk._run_component("sentiment", SentimentModel.predict_proba, chunk.clauses.indptr)

        return self._compute_in_chunks(predict_chunk, dependencies=[self.sentiment_features])

    @cached_property
    def sentiment_probabilities(self) -> np.ndarray:
        """For each clause, the probabilities of `POLARITIES`. They are one-hot for annotated sentiment."""
        is_annotated = ~np.isnan(self._annotated_flow)
        probabilities = self.predicted_sentiment.copy()
        probabilities[is_annotated] = np.eye(3)[discretize_flow(self._annotated_flow[is_annotated])]
        return probabilities

    @cached_property
    def polarities(self) -> SymbolSequences:
        """The most probable of `POLARITIES` for each clause."""
        return SymbolSequences(POLARITIES, self.sentiment_probabilities.argmax(axis=1), self.clauses.indptr)

    @cached_property
    def sentiment_flow(self) -> np.ndarray:
        """The sentiment value of each clause, from 0 (negative) to 1 (positive)."""
        return np.where(np.isnan(self._annotated_flow), self.polarities.ids / 2, self._annotated_flow)

    @cached_property
    def _annotated_flow(self) -> np.ndarray:
        """The value of each clause's label in `label_values`, or NaN."""
        flow = np.full(len(self.clauses), np.nan)
        values = [self._label_values.get(span.label or "", np.nan) for span in self._annotated_clauses.spans]
        flow[self._annotated_clauses.get_clause_mask(self.clauses)] = values
        return flow

    # Relations

    @cached_property
    def pair_left_clauses(self) -> np.ndarray:
        """For each pair of adjacent clauses in one text, the index of the left clause."""
        return np.flatnonzero(np.diff(get_group_indices(self.clauses.indptr)) == 0)

    @property
    def pair_indptr(self) -> np.ndarray:
        """Text `i` has the clause pairs `pair_indptr[i]:pair_indptr[i + 1]`."""
        return np.searchsorted(self.pair_left_clauses, self.clauses.indptr)

    @cached_property
    def relation_ids(self) -> np.ndarray:
        """For each clause pair, an index into the relation model's classes."""

        def predict_relations(model: Any, analysis: Analysis) -> np.ndarray:
            return np.asarray(model.predict(ClausePairs(analysis)))

        def predict_chunk(chunk: Analysis) -> np.ndarray:
            return chunk._run_component("relations", predict_relations, chunk.pair_indptr)

        return self._compute_in_chunks(predict_chunk, dependencies=[self.tag_ids, self.clauses])

    @property
    def relations(self) -> SymbolSequences:
        """The discourse relation of each clause pair."""
        adapted = self.components.adapted.get("relations")
        # The pretrained model has one class per subtype, and the subtypes of a relation share its name.
        names, name_ids = factorize((adapted.model if adapted else self.components["relations"]).classes)
        return SymbolSequences(names, name_ids.take(self.relation_ids), self.pair_indptr)

    # Model execution

    def _compute_in_chunks(
        self, compute: Callable[[Analysis], np.ndarray], dependencies: Sequence[object] = ()
    ) -> np.ndarray:
        """Return `compute(self)`, evaluated on chunks of about `_TOKENS_PER_CHUNK` tokens to bound the memory.

        Pass the steps that `compute` reads as `dependencies`. Evaluating that argument caches them on `self`; otherwise
        they would be computed on each chunk and discarded with it.
        """
        split_indices = np.flatnonzero(np.diff(self.indptr[:-1] // _TOKENS_PER_CHUNK)) + 1
        if not len(split_indices):
            return compute(self)
        chunks = np.split(np.arange(len(self)), split_indices)
        return np.concatenate([compute(self.select_texts(text_indices)) for text_indices in chunks])

    def _run_component(
        self, name: str, predict: Callable[[Any, Analysis], np.ndarray], indptr: np.ndarray
    ) -> np.ndarray:
        """Call `predict` with the adapted component `name` if there is one, and otherwise with the pretrained one."""
        adapted = self.components.adapted.get(name)
        return adapted.predict_out_of_fold(predict, self, indptr) if adapted else predict(self.components[name], self)


def segment_clauses(text: str, language: str = ENGLISH) -> list[Span]:
    """Return the clauses of `text`, using the pretrained models if `language` is English and punctuation otherwise."""
    return Analysis([text], AnalysisComponents(language=language)).clause_spans()[0]
