"""A trainer that needs neither labels nor pretrained models: it fits a synthetic corpus instead of the project's."""

from dataclasses import replace

from corpora import make_entity_documents, make_reviews, make_topic_documents, train_quick_model
from softmargin.engine.training import trainers
from softmargin.engine.training.base import FitResult, Trainer


class SyntheticPriorTrainer(Trainer):
    def fit(self, training_data, recipe, progress):
        documents = {
            "categories": make_topic_documents(30, max_topic_count=1),
            "entities": make_entity_documents(20),
        }.get(recipe.task) or make_reviews([1, 3, 5] * 10)
        model = train_quick_model(documents, recipe.task, None)
        pipeline = model.pipeline
        if recipe.task == "categories":
            pipeline = replace(pipeline, target_type=training_data.dataset.target_type)
        return FitResult(pipeline, {}, model.metric, [], pipeline.predict([]), [])

    def get_validation_error(self, dataset):
        return None


def install_synthetic_prior(monkeypatch):
    monkeypatch.setattr(
        trainers, "TRAINERS", [(lambda recipe: recipe.prior, SyntheticPriorTrainer()), *trainers.TRAINERS]
    )
