"""The interface of a source of suggestions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from ...domain import Document, Label, Layer, Scale
from ..suggestions import Suggestion

SuggestionPairs = Iterable[tuple[str, Suggestion]]
"""Suggestions, each with the id of its document."""


@dataclass(frozen=True)
class ProviderContext:
    """The state of a project that suggestions for one layer are derived from."""

    layer: Layer
    span_layer: Layer | None
    """For relations, the layer of their endpoints."""
    language: str
    documents: Sequence[Document]
    """The annotated documents, without test documents."""
    labels: Sequence[Label]
    scale: Scale
    unlabeled: Sequence[Document] = ()
    """A sample of the training documents that are not annotated."""
    use_pretrained: bool = False
    """Whether to use the pretrained models. If so, the vectors of `documents` and `unlabeled` are cached."""
    has_ready_provider: bool = False
    """Whether a provider that precedes this one in `PROVIDER_TYPES` is ready."""


class SuggestionProvider(Protocol):
    """A source of suggestions. One instance per layer is constructed, without arguments."""

    @property
    def is_ready(self) -> bool:
        """Whether `suggest` may be called. It is false before `update`, and for layers that are not supported."""

    def update(self, context: ProviderContext) -> None:
        """Adapt to `context`, which has changed since the previous call."""

    def suggest(self, documents: Sequence[Document]) -> SuggestionPairs:
        """Return the suggestions for `documents`, in any order."""

    def suggest_held_out(self, documents: Sequence[Document]) -> SuggestionPairs:
        """Return suggestions for the context's `documents` that do not depend on their labels, to compare providers.

        A provider that is trained on the context must override this method.
        """
        return self.suggest(documents)
