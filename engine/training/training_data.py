"""A dataset with a cached analysis of each split, shared by all models that are fitted on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..datasets.dataset import Dataset
from ..domain import Split
from ..features import AnalyzedBatch
from ..models.preprocessor import Preprocessor


@dataclass(frozen=True)
class TrainingData:
    dataset: Dataset
    preprocessor: Preprocessor
    fingerprint: str = ""
    _analyzed_splits: dict[Split, AnalyzedBatch] = field(default_factory=dict)

    def analyze_split(self, split: Split) -> AnalyzedBatch:
        """Return the analyzed instances of `split`, computing them on first use."""
        if split not in self._analyzed_splits:
            self._analyzed_splits[split] = self.preprocessor.analyze_instances(self.dataset.splits[split])
        return self._analyzed_splits[split]

    def select_training_rows(self, rows: Sequence[int] | np.ndarray) -> TrainingData:
        """Return a copy whose training split has only the instances with the indices `rows`."""
        analyzed_splits = {split: self.analyze_split(split) for split in Split}
        analyzed_splits[Split.TRAIN] = analyzed_splits[Split.TRAIN].take(rows)
        dataset = replace(self.dataset, train=[self.dataset.train[row] for row in rows])
        return replace(self, dataset=dataset, _analyzed_splits=analyzed_splits)
