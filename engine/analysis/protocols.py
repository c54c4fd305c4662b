"""The subsets of `Analysis` that its steps read. They let the steps be typed without importing the pipeline."""

from typing import Protocol

import numpy as np

from ..utils.ragged import Segments, SymbolSequences
from .components import AnalysisComponents
from .tokenizer import Tokens
from .window_features import AttributeSource


class TokenAnalysis(AttributeSource, Protocol):
    """The results that are available before clause segmentation."""

    @property
    def components(self) -> AnalysisComponents: ...

    @property
    def tokens(self) -> Tokens: ...

    @property
    def sentences(self) -> Segments: ...

    @property
    def tags(self) -> SymbolSequences: ...

    @property
    def opinion_scores(self) -> np.ndarray: ...


class ClauseAnalysis(TokenAnalysis, Protocol):
    """The results that are available to the sentiment and relation classifiers."""

    @property
    def clauses(self) -> Segments: ...

    @property
    def pair_left_clauses(self) -> np.ndarray: ...

    @property
    def pair_indptr(self) -> np.ndarray: ...

    @property
    def sentiment_features(self) -> np.ndarray: ...
