"""Adding a learner takes one module. The test appends its directory to the package path in a subprocess."""

import subprocess
import sys

from softmargin.engine.models.model import Model

PLUGIN_SOURCE = """
from .base import CLASS_KINDS, Learner


def fit_logistic(training_set, parameters):
    from sklearn.linear_model import LogisticRegression

    def fit_binary(targets, sample_weights):
        estimator = LogisticRegression(C=parameters["C"]).fit(training_set.matrix, targets, sample_weights)
        return estimator.coef_, estimator.intercept_

    return training_set.planes(fit_binary, training_set.matrix.shape[1])


LEARNERS = [Learner("logistic", "Logistic regression", CLASS_KINDS, fit_logistic, {"C": (1.0, 10.0)})]
"""
LAUNCHER_SCRIPT = """
import sys
from softmargin.engine import cli, estimators
from softmargin.engine.estimators import registry

estimators.__path__.append(sys.argv[1])
registry.LEARNERS.update(registry.discover_learners())
sys.exit(cli.run_command(sys.argv[2:]))
"""


def test_plugin_learner_trains_a_model_that_loads_without_the_plugin(sample_project, tmp_path):
    (tmp_path / "logistic.py").write_text(PLUGIN_SOURCE)
    model_path = tmp_path / "model.smodel"
    options = ["--task", "polarity", "--preset", "quick", "--learner", "logistic", "-o", model_path]
    command = [sys.executable, "-c", LAUNCHER_SCRIPT, tmp_path, "train", sample_project.path, *options]
    subprocess.run(command, check=True)
    assert "Logistic regression" in sample_project.models.list()[0].title
    model = Model.load(model_path)
    assert model.recipe.learner == "logistic"
    assert model.get_weights().values.shape[0] == len(model.classes) == 3
