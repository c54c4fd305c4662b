import subprocess
import sys

import pytest

from softmargin.engine.datasets.tasks import TASKS
from softmargin.engine.domain import SoftmarginError
from softmargin.engine.estimators.registry import get_learner
from softmargin.engine.features import FEATURE_TYPES, Feature
from softmargin.engine.models.presets import PRESETS, apply_preset_defaults
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.models.required_models import list_required_models
from softmargin.engine.training.grid_search import resolve_grid


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("preset", PRESETS)
def test_preset_completes_the_recipe_and_only_best_needs_a_download(task, preset):
    recipe = apply_preset_defaults(Recipe(task, preset))
    assert recipe.learner == "sgd" if task == "score" else recipe.learner.endswith("svm")
    assert resolve_grid(get_learner(task, recipe.learner), recipe.tuning)
    assert bool(list_required_models(recipe)) == (preset == "best")
    assert Recipe.from_json(recipe.to_json()) == recipe


def test_lecture_preset_has_the_lecture_feature_types_threshold_and_grid():
    recipe = apply_preset_defaults(Recipe("stars", "lecture"))
    excluded_types = {"encoder", "opinion_scores", "opening_words", "edge_words", "word_shapes", "pair_facts"}
    excluded_types |= {"embedding", "keywords", "lexicon_sentiment", "model_sentiment", "tagger"}
    assert {feature.type for feature in recipe.features} == set(FEATURE_TYPES) - excluded_types
    bigrams = next(feature for feature in recipe.features if feature.type == "token_bigrams")
    assert bigrams.parameters == {"min_share": 0.05, "weighting": "distribution"}
    assert recipe.tuning.grid == {"C": (0.001, 0.01, 0.1, 1, 50)}


def test_explicit_fields_override_the_preset_and_unordered_classes_get_no_ordinal_learner():
    features = (Feature("character_trigrams"),)
    recipe = apply_preset_defaults(Recipe("polarity", features=features, learner="naive_bayes"))
    assert (recipe.features, recipe.learner) == (features, "naive_bayes")
    assert apply_preset_defaults(Recipe("polarity"), is_ordered=False).learner == "linear_svm"


def test_unknown_preset_is_rejected():
    with pytest.raises(SoftmarginError, match="quick, standard, best, lecture"):
        apply_preset_defaults(Recipe("score", "fast"))


def test_importing_recipe_does_not_import_numpy():
    code = "import sys; from softmargin.engine import Recipe; Recipe('score'); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
