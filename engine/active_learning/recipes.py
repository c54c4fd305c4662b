"""The recipes and training documents of the models behind suggestions and label checks."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from ..datasets.options import DatasetOptions
from ..datasets.targets import TargetExtractor
from ..datasets.tasks import TASKS
from ..domain import SPAN_LAYERS, Document, Layer, Scale, Split
from ..domain.layers import AnnotationType
from ..features import Feature
from ..features.model_settings import get_model_name
from ..models.presets import apply_preset_defaults
from ..models.recipe import Recipe, Tuning

_Grid = dict[str, tuple[float, ...]]

_DEFAULT_GRID: _Grid = {"C": (1.0,)}
_SENTIMENT_GRID: _Grid = {"C": (0.3,)}
_GRIDS: dict[Layer, _Grid] = {
    Layer.ENTITIES: {"C": (0.1,)},
    Layer.CLAUSES: _SENTIMENT_GRID,
    Layer.SCORE: {"regularisation": (1e-4,), "rate": (0.05,), "epochs": (20,)},
}


def build_suggestion_recipe(
    layer: Layer,
    documents: Sequence[Document],
    language: str,
    span_layer: Layer | None = None,
    use_pretrained: bool = False,
) -> Recipe:
    """Return the `best` or `standard` recipe, with fixed hyperparameters, for the task that is named after `layer`."""
    options, preset = DatasetOptions(between=span_layer, folds=3), "best" if use_pretrained else "standard"
    tuning = Tuning(_GRIDS.get(layer, _DEFAULT_GRID), refine=False)
    recipe = apply_preset_defaults(Recipe(layer.value, preset, options, tuning=tuning, language=language))
    if layer.spec.annotation_type is AnnotationType.SPAN:
        # A pretrained tagger has its own default cost. With the features given, "quick" only reduces the epochs.
        return replace(recipe, tuning=Tuning()) if use_pretrained else replace(recipe, preset="quick")
    if layer is Layer.CATEGORIES and not use_pretrained and _has_polarity_labels(documents, options):
        # Categories named positive and negative express sentiment, which needs other features than topics do.
        features = apply_preset_defaults(Recipe("polarity", language=language, prior=False)).features
        return replace(recipe, features=features, learner="linear_svm", tuning=Tuning(_SENTIMENT_GRID, refine=False))
    return recipe


def list_pretrained_features(layer: Layer, language: str) -> list[Feature]:
    """Return the features of the `best` recipe for `layer` that need a model; none if that recipe has no prior."""
    if layer not in TASKS:
        return []
    recipe = build_suggestion_recipe(layer, (), language, use_pretrained=True)
    return list(filter(get_model_name, recipe.features or ())) if recipe.prior else []


def select_training_documents(documents: Iterable[Document], layer: Layer) -> list[Document]:
    """Return the non-test `documents`, without their split and with only the layers that training on `layer` reads."""
    input_layers = (layer, *SPAN_LAYERS) if layer.spec.annotation_type is AnnotationType.RELATION else (layer,)
    return [
        replace(
            document,
            split=None,
            annotation_sets=tuple(
                annotation_set for annotation_set in document.annotation_sets if annotation_set.layer in input_layers
            ),
        )
        for document in documents
        if document.split is not Split.TEST
    ]


def _has_polarity_labels(documents: Sequence[Document], options: DatasetOptions) -> bool:
    return bool(TargetExtractor.from_corpus("polarity", options, (), (), Scale()).extract_instances(documents))
