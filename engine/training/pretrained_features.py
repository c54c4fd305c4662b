"""The part of training that runs pretrained models, which dominates its duration."""

from collections.abc import Callable, Sequence

from ..analysis import AnalysisComponents
from ..datasets.prediction_instances import build_prediction_instances
from ..datasets.targets import TargetExtractor
from ..domain import Document, Label, Progress, Scale
from ..domain.languages import ENGLISH
from ..features import FeatureUnion
from ..features.model_settings import get_model_name
from ..models.preprocessor import Preprocessor
from ..models.recipe import Recipe


def create_encoding_function(
    labels: Sequence[Label], scale: Scale, recipe: Recipe, progress: Progress
) -> Callable[[list[Document]], None]:
    """Return a function that computes and caches the pretrained features of the resolved `recipe` for documents."""
    targets = TargetExtractor.from_corpus(recipe.task, recipe.dataset, (), labels, scale)
    preprocessor = Preprocessor(targets, AnalysisComponents(language=recipe.language or ENGLISH))
    features = list(filter(get_model_name, recipe.features or ()))

    def encode_documents(documents: list[Document]) -> None:
        if instances := build_prediction_instances(targets, documents, preprocessor.analyzers):
            FeatureUnion.fit(features, preprocessor.analyze_instances(instances), progress=progress)

    return encode_documents
