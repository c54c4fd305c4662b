"""Filling the vector cache in short time slices, so that no fit or prediction waits for a pretrained model."""

import time
from collections import deque
from collections.abc import Iterable, Sequence

from ..analysis import AnalysisComponents
from ..analysis.embeddings.pretrained_models import is_downloaded
from ..datasets.prediction_instances import build_prediction_instances
from ..datasets.targets import TargetExtractor
from ..domain import Document, Layer, Scale, SoftmarginError
from ..features import Feature, FeatureUnion
from ..features.model_settings import get_model_name
from ..models.preprocessor import Preprocessor
from ..models.recipe import Recipe
from ..utils.batching import iter_batches
from .recipes import list_pretrained_features

_BATCH_CHARACTERS = 1200  # BERT-base encodes a batch in about half a second.
_MAX_SPAN_TEXT_LENGTH = 5000
"""For a span layer, a model reads the whole text, so a longer text would block the worker for many seconds."""


class VectorPrefetcher:
    """Runs the pretrained models of the `best` preset of `layer`, and records which texts are in the vector cache."""

    def __init__(self, layer: Layer, language: str) -> None:
        self.error_message = ""
        """The reason why the models cannot be run, other than a missing download."""
        self.missing_models: list[str] = []
        self._layer, self._language = layer, language
        self.features: Sequence[Feature] = list_pretrained_features(layer, language)
        self._encoded_hashes: set[int] = set()
        self._backlog: deque[Document] = deque()

    @property
    def is_available(self) -> bool:
        """Whether the models were usable at the last call of `check_models`."""
        return bool(self.features) and not self.missing_models and not self.error_message

    @property
    def has_backlog(self) -> bool:
        return bool(self._backlog) and self.is_available

    def check_models(self) -> None:
        """Update `missing_models`, without using the network."""
        names = dict.fromkeys(filter(None, map(get_model_name, self.features)))
        try:
            self.missing_models = [name for name in names if not is_downloaded(name)]
        except SoftmarginError as error:
            self.error_message = str(error)

    def can_encode(self, document: Document) -> bool:
        return self.is_available and not (self._layer.spec.has_spans and len(document.text) > _MAX_SPAN_TEXT_LENGTH)

    def is_encoded(self, document: Document) -> bool:
        return hash(document.text) in self._encoded_hashes

    def set_backlog(self, documents: Iterable[Document]) -> None:
        """Replace the backlog with those of `documents` that need encoding, in descending order of priority."""
        self._backlog = deque(filter(self._needs_encoding, documents))

    def prepend_backlog(self, documents: Iterable[Document]) -> None:
        self.set_backlog([*documents, *self._backlog])

    def encode_backlog(self, timeout_seconds: float) -> None:
        """Encode at least one batch of the backlog, and start no further batch after `timeout_seconds`."""
        deadline = time.monotonic() + timeout_seconds
        for batch in iter_batches(filter(self._needs_encoding, self._backlog), _BATCH_CHARACTERS):
            self.encode_documents(batch)
            if time.monotonic() >= deadline:
                break
        self.set_backlog(self._backlog)

    def encode_documents(self, documents: Iterable[Document]) -> None:
        """Compute the pretrained features of `documents` as a pipeline does, which stores their vectors."""
        if not (documents := list(filter(self._needs_encoding, documents))):
            return
        analyzers, task = AnalysisComponents(language=self._language), self._layer.value
        extractor = TargetExtractor.from_corpus(task, Recipe(task).dataset, (), (), Scale())
        try:
            if instances := build_prediction_instances(extractor, documents, analyzers):
                FeatureUnion.fit(self.features, Preprocessor(extractor, analyzers).analyze_instances(instances))
        except SoftmarginError as error:
            self.error_message = str(error)
        else:
            self._encoded_hashes.update(hash(document.text) for document in documents)

    def _needs_encoding(self, document: Document) -> bool:
        return not self.is_encoded(document) and self.can_encode(document)
