from dataclasses import dataclass, replace

import numpy as np
import pytest

from corpora import make_entity_document, make_entity_documents, make_reviews, make_scored_document, train_quick_model
from softmargin.engine.analysis import AnalysisComponents
from softmargin.engine.datasets.options import DatasetOptions, Negatives
from softmargin.engine.datasets.tasks import TargetType
from softmargin.engine.domain import Document, Scale, SoftmarginError
from softmargin.engine.estimators.decision_rules import Decision
from softmargin.engine.models.model import Model
from softmargin.engine.models.pipelines.base import Pipeline
from softmargin.engine.models.predictions import Predictions
from softmargin.engine.models.recipe import Metric, Recipe
from softmargin.engine.serialization.registry import serializable
from softmargin.engine.services.prediction_export import iter_csv_rows
from softmargin.engine.training import trainers
from softmargin.engine.training.base import FitResult, Trainer
from softmargin.engine.training.candidate_trainer import CandidateTrainer
from softmargin.engine.training.feature_trainer import FeatureTrainer
from softmargin.engine.training.sequence_prior_trainer import SequencePriorTrainer
from softmargin.engine.training.sequence_trainer import SequenceTrainer
from softmargin.engine.training.train import prepare_training_data, preview_training, refit_model, train_model


@serializable("keyword pipeline")
@dataclass(frozen=True)
class KeywordPipeline(Pipeline):
    """Predicts the class whose name occurs most often in the text."""

    classes: list[str]
    analyzers: AnalysisComponents

    def predict(self, instances, batch=None):
        counts = [[instance.document.text.count(name) for name in self.classes] for instance in instances]
        outputs = np.array(counts, float).reshape(-1, len(self.classes))
        decision = Decision.from_classes(outputs.argmax(axis=1), np.ones(len(instances)))
        return Predictions.from_decision(TargetType.MULTICLASS, self.classes, instances, outputs, decision)

    def rename_labels(self, renames, targets, entity_renames):
        return replace(self, classes=[renames.get(name, name) for name in self.classes])


class KeywordTrainer(Trainer[KeywordPipeline]):
    def fit(self, training_data, recipe, progress):
        pipeline = KeywordPipeline(["food", "pool"], training_data.preprocessor.analyzers)
        return FitResult(pipeline, {}, Metric.ACCURACY, [], pipeline.predict([]), [])

    def get_validation_error(self, dataset):
        return None


@pytest.mark.parametrize(
    ("recipe", "expected_type"),
    [
        (Recipe("entities"), SequencePriorTrainer),
        (Recipe("entities", prior=False), SequenceTrainer),
        (Recipe("entities", learner="naive_bayes"), CandidateTrainer),
        (Recipe("entities", dataset=DatasetOptions(negatives=Negatives.NOUN_PHRASES)), CandidateTrainer),
        (Recipe("clauses", learner="linear_svm"), FeatureTrainer),
    ],
)
def test_recipe_selects_its_trainer(recipe, expected_type):
    assert type(trainers.select_trainer(recipe)) is expected_type


def test_one_table_row_adds_a_pipeline_that_needs_no_labels(monkeypatch, tmp_path):
    documents, recipe = [Document("The pool was warm.", "unlabeled")], Recipe("categories", "quick")
    assert "No text has labels" in preview_training(documents, [], Scale(), recipe).validation_error
    row = (lambda recipe: recipe.task == "categories", KeywordTrainer())
    monkeypatch.setattr(trainers, "TRAINERS", [row, *trainers.TRAINERS])
    assert preview_training(documents, [], Scale(), recipe).validation_error is None
    train_model(documents, [], Scale(), recipe).save(tmp_path / "model.smodel")
    model = Model.load(tmp_path / "model.smodel")
    assert [row["prediction"] for row in iter_csv_rows(model, documents)] == ["pool"]
    assert model.get_weights() is None
    with pytest.raises(SoftmarginError, match="does not support explanations"):
        list(iter_csv_rows(model, documents, explain=True))


@pytest.mark.parametrize("learner", ["linear_svm", "ordinal_svm"])
def test_refitted_classifier_learns_new_texts_and_keeps_its_trials(learner):
    documents = make_reviews([1, 3, 5] * 10)
    model = train_quick_model(documents, learner=learner)
    for word, score in (("zorp", 5), ("blick", 1)):
        documents += [make_scored_document(f"{word} {word}{index}", score) for index in range(8)]
    refitted = refit_model(model, prepare_training_data(documents, [], Scale(), model.recipe))
    assert [row.predicted for row in refitted.predict(["zorp", "blick"])] == ["positive", "negative"]
    assert refitted.trials == model.trials


def test_refitted_tagger_learns_a_new_type_and_keeps_its_calibration():
    documents = make_entity_documents(20)
    model = train_quick_model(documents, "entities", None)
    documents += [make_entity_document(f"Zed sang {index} songs.", {"Zed": "BAND"}) for index in range(8)]
    refitted = refit_model(model, prepare_training_data(documents, [], Scale(), model.recipe))
    assert [row.predicted for row in refitted.predict(["Zed sang again."])] == ["BAND"]
    assert refitted.pipeline.tagger.calibration == model.pipeline.tagger.calibration
