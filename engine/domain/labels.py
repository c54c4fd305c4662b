"""Label definitions, and the default labels of a new project."""

from msgspec import Struct

from .layers import Layer

PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#B8A800", "#8C6BB1", "#8A8F98")
"""Based on the Okabe-Ito palette, which is distinguishable with color vision deficiency."""


class Label(Struct, frozen=True):
    """A label definition.

    Attributes:
        layer: The layer whose annotations use the label.
        name: The name, which is unique within `layer`.
        color: The display color, as `#RRGGBB`.
        value: The polarity of a clause label in the sentiment flow, from 0 (negative) to 1 (positive).
        uid: An identifier that is stable across renames and across copies of the project.
        description: What the label means, for annotators and for pretrained models.
        keywords: Words or phrases that indicate the label.
    """

    layer: Layer
    name: str
    color: str = PALETTE[0]
    value: float = 0.5
    uid: str = ""
    description: str = ""
    keywords: tuple[str, ...] = ()

    @classmethod
    def from_name(cls, layer: Layer, name: str, color: str) -> Label:
        """Return a label of `layer` with `color`, whose `value` is inferred from a `name` such as NEG or Positive."""
        return cls(layer, name, color, {"neg": 0.0, "pos": 1.0}.get(name[:3].lower(), 0.5))


def _create_labels(layer: Layer, *names: str) -> list[Label]:
    return [Label(layer, name, color) for name, color in zip(names, PALETTE, strict=False)]


STARTER_LABELS = (
    *_create_labels(Layer.ENTITIES, "PER", "LOC", "ORG"),
    Label(Layer.CLAUSES, "negative", "#D55E00", 0.0),
    Label(Layer.CLAUSES, "neutral", "#8A8F98", 0.5),
    Label(Layer.CLAUSES, "positive", "#0072B2", 1.0),
    *_create_labels(Layer.RELATIONS, "elaboration", "contrast", "cause", "background", "condition", "sequence"),
    *_create_labels(Layer.CATEGORIES, "room", "service", "location", "food", "value"),
)
