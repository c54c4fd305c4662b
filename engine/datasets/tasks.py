"""The supervised tasks that a corpus supports."""

from enum import StrEnum

from msgspec import Struct

from ..domain import Layer, SoftmarginError

MAX_CLASS_COUNT = 1000


class TargetType(StrEnum):
    """The type of a model's output for one instance."""

    MULTICLASS = "class"
    MULTILABEL = "classes"
    REGRESSION = "score"
    SPANS = "spans"


class Task(Struct, frozen=True):
    name: str
    title: str
    description: str
    layer: Layer
    target_type: TargetType
    """`categories` becomes `TargetType.MULTILABEL` if a training text has no category or several."""
    unit: str = "text"
    """The subject of one prediction."""
    is_ordered: bool = False
    """Whether the classes are usually ordinal."""

    @property
    def layers(self) -> tuple[Layer, ...]:
        """The layers from which targets are extracted."""
        return (self.layer, Layer.CATEGORIES) if self.name == "polarity" else (self.layer,)

    @property
    def analysis_layers(self) -> tuple[Layer, ...]:
        """The layers whose labels adapt the analysis components."""
        return () if self.has_spans else (Layer.CLAUSES, Layer.RELATIONS)

    def get_input_layers(self, with_analysis: bool) -> tuple[Layer, ...]:
        return self.layers + (self.analysis_layers if with_analysis else ())

    @property
    def feature_parts(self) -> tuple[str, ...]:
        """The parts of an instance that a feature type can read."""
        if self.unit == "relation":
            return "source", "target", "between", "text"
        return ("text", "previous", "next") if self.has_spans else ("text",)

    @property
    def unit_plural(self) -> str:
        """The plural of `unit`."""
        return "entities" if self.target_type is TargetType.SPANS else f"{self.unit}s"

    @property
    def has_spans(self) -> bool:
        return self.unit != "text"


TASKS = {
    task.name: task
    for task in (
        Task("score", "Score", "the review score as a number, within the scale", Layer.SCORE, TargetType.REGRESSION),
        Task(
            "polarity", "Polarity", "negative, neutral or positive", Layer.SCORE, TargetType.MULTICLASS, is_ordered=True
        ),
        Task("stars", "Stars", "the score as a class", Layer.SCORE, TargetType.MULTICLASS, is_ordered=True),
        Task("categories", "Categories", "a text's class or classes", Layer.CATEGORIES, TargetType.MULTICLASS),
        Task(
            "clauses",
            "Clause sentiment",
            "each clause's sentiment",
            Layer.CLAUSES,
            TargetType.MULTICLASS,
            "clause",
            True,
        ),
        Task(
            "relations",
            "Relations",
            "how two clauses or entities relate",
            Layer.RELATIONS,
            TargetType.MULTICLASS,
            "relation",
        ),
        Task("entities", "Entities", "spans and their types in raw text", Layer.ENTITIES, TargetType.SPANS, "entity"),
    )
}


def get_task(name: str) -> Task:
    if name not in TASKS:
        raise SoftmarginError(f"There is no task “{name}”; choose one of {', '.join(TASKS)}.")
    return TASKS[name]
