"""The annotation layers, and the properties by which storage, formats, agreement and the window treat them."""

from enum import Enum, StrEnum, auto
from typing import NamedTuple


class AnnotationType(Enum):
    """What a layer's annotations are. It selects the storage encoding, the agreement metrics and the editor tool."""

    SPAN = auto()
    """Labeled spans, which may overlap."""
    SEGMENT = auto()
    """Spans that do not overlap, and that have no label while only their boundaries are known."""
    RELATION = auto()
    SCORE = auto()
    CATEGORY = auto()


class LayerSpec(NamedTuple):
    annotation_type: AnnotationType
    noun: str
    """One annotation, in the singular."""
    shortcut: str
    """The key that selects the layer in the editor."""

    @property
    def has_spans(self) -> bool:
        return self.annotation_type in (AnnotationType.SPAN, AnnotationType.SEGMENT)

    @property
    def has_labels(self) -> bool:
        return self.annotation_type is not AnnotationType.SCORE

    @property
    def allows_overlap(self) -> bool:
        return self.annotation_type is not AnnotationType.SEGMENT


class Layer(StrEnum):
    """The values are stored in projects, model fingerprints and JSON Lines."""

    ENTITIES = "entities"
    CLAUSES = "clauses"
    RELATIONS = "relations"
    SCORE = "score"
    CATEGORIES = "categories"

    @property
    def spec(self) -> LayerSpec:
        return _LAYER_SPECS[self]


_LAYER_SPECS = {
    Layer.ENTITIES: LayerSpec(AnnotationType.SPAN, "entity", "E"),
    Layer.CLAUSES: LayerSpec(AnnotationType.SEGMENT, "clause", "C"),
    Layer.RELATIONS: LayerSpec(AnnotationType.RELATION, "relation", "R"),
    Layer.SCORE: LayerSpec(AnnotationType.SCORE, "score", "S"),
    Layer.CATEGORIES: LayerSpec(AnnotationType.CATEGORY, "category", "T"),
}

SPAN_LAYERS = tuple(layer for layer in Layer if layer.spec.has_spans)
