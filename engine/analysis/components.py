"""The fitted models and lexicons that an `Analysis` runs."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

from ..domain.languages import ENGLISH
from ..serialization.archive import read_archive
from ..serialization.registry import serializable
from ..utils.paths import RESOURCES_DIRECTORY
from .cross_fitting import CrossFittedModel

PRETRAINED_DIRECTORY = RESOURCES_DIRECTORY / "analysers"


@serializable("analysers", pretrained="parts", adapted="own")
@dataclass(frozen=True, eq=False)
class AnalysisComponents:
    """Components by name. The names are stored in model files.

    A pretrained component is added on first access, so a saved model contains only those that its training used.
    """

    pretrained: dict[str, Any] = field(default_factory=dict)
    adapted: dict[str, CrossFittedModel] = field(default_factory=dict)
    """The `sentiment` and `relations` models fitted on the user's labels. They override the pretrained ones."""
    language: str = ENGLISH
    """Selects the segmentation algorithm and the entity tagger's templates. The pretrained components are English."""

    def __getitem__(self, name: str) -> Any:
        if name not in self.pretrained:
            self.pretrained[name] = _load_pretrained(name)
        return self.pretrained[name]


@cache
def _load_pretrained(name: str) -> Any:
    """Read the component `name` once per process, because the editor creates an `Analysis` per document."""
    return read_archive(PRETRAINED_DIRECTORY / f"{name}.zip")
