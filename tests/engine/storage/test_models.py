import pytest
from msgspec.structs import replace

from softmargin.engine.datasets.options import Balancing, DatasetOptions
from softmargin.engine.domain import Layer, Score, SoftmarginError, Split
from softmargin.engine.features import Feature
from softmargin.engine.inspection.context import InspectionContext
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.project import Project

QUICK_RECIPE = Recipe("polarity", "quick", DatasetOptions(folds=2))


def test_models_and_recipes_persist(sample_project):
    model_id = sample_project.train(QUICK_RECIPE)
    recipe = Recipe("stars", dataset=DatasetOptions(balancing=Balancing.UNDERSAMPLE))
    sample_project.models.save_recipe(recipe)
    with Project.open(sample_project.path) as reopened_project:
        (entry,) = reopened_project.models.list()
        model = reopened_project.models.load(model_id)
        assert (entry.id, entry.task, entry.score) == (model_id, "polarity", model.primary_metric[1])
        assert reopened_project.models.get_latest("polarity") == entry
        assert reopened_project.models.get_latest("score") is None
        assert (reopened_project.models.load_recipe("stars"), reopened_project.models.load_recipe("score")) == (
            recipe,
            Recipe("score"),
        )


def test_rename_and_remove_can_be_undone(sample_project):
    models, model_id = sample_project.models, sample_project.train(QUICK_RECIPE)
    models.rename(model_id, "First try")
    models.remove(model_id)
    with pytest.raises(SoftmarginError, match="no model"):
        models.load(model_id)
    sample_project.history.undo()
    assert [entry.name for entry in models.list()] == ["First try"]
    assert models.load(model_id).task.name == "polarity"


def test_a_new_training_label_changes_the_fingerprint(sample_project):
    sample_project.train(QUICK_RECIPE)
    (entry,) = sample_project.models.list()
    assert entry.fingerprint == sample_project.compute_fingerprint("polarity", with_analysis=False)
    document_id = next(
        document.id for document in sample_project.documents if document.score is None and document.split is Split.TRAIN
    )
    sample_project.documents.edit(
        "Score", [document_id], lambda document: document.with_annotations(Layer.SCORE, [Score(3)])
    )
    assert entry.fingerprint != sample_project.compute_fingerprint("polarity", with_analysis=False)


def test_changed_clause_labels_invalidate_only_the_models_that_read_them(sample_project):
    token_model, clause_model = (
        sample_project.fit(recipe) for recipe in (QUICK_RECIPE, Recipe("polarity", learner="rocchio"))
    )
    assert not InspectionContext(clause_model, sample_project).is_stale
    document_id = next(
        document.id for document in sample_project.documents if document.clauses and document.split is Split.TRAIN
    )
    sample_project.documents.edit("Clear", [document_id], lambda document: document.with_annotations(Layer.CLAUSES, []))
    assert InspectionContext(clause_model, sample_project).is_stale
    assert not InspectionContext(token_model, sample_project).is_stale


def test_the_model_name_indicates_custom_features(sample_project):
    for features in (None, (Feature("token_unigrams"),)):
        sample_project.train(replace(QUICK_RECIPE, features=features))
    assert [entry.name for entry in sample_project.models.list()] == [
        "Polarity, quick, own features",
        "Polarity, quick",
    ]
