"""Each predictor must reproduce the outputs of the corresponding scikit-learn estimator."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge, SGDRegressor
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR
from sklearn.tree import DecisionTreeClassifier

from softmargin.engine.datasets.options import Balancing
from softmargin.engine.datasets.tasks import TargetType
from softmargin.engine.estimators.base import TrainingSet
from softmargin.engine.estimators.decision_rules import compute_log_softmax
from softmargin.engine.estimators.registry import LEARNERS

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

rng = np.random.default_rng(0)
X = sparse.csr_matrix(rng.random((130, 30)) * (rng.random((130, 30)) < np.linspace(0.03, 0.6, 30)) / 2)
X_TRAIN, X_TEST = X[:100], X[100:]
LATENT_SCORES = X_TRAIN @ rng.normal(size=(30, 3))
LATENT_SCORES -= LATENT_SCORES.mean(axis=0)
Y_REGRESSION = 3 + LATENT_SCORES[:, :1]

PRIMAL_OPTIONS = {"dual": False, "tol": 5e-3}
MLP_OPTIONS = {"alpha": 0.01, "learning_rate_init": 0.01, "max_iter": 5, "batch_size": 10, "random_state": 0}
CLASSIFIER_CASES = {
    "linear_svm": ({"C": 2}, OneVsRestClassifier(LinearSVC(C=2, **PRIMAL_OPTIONS))),
    "polynomial_svm": (
        {"C": 2, "gamma": 0.5, "degree": 3},
        OneVsRestClassifier(SVC(C=2, kernel="poly", gamma=0.5, degree=3, coef0=1)),
    ),
    "rbf_svm": ({"C": 2, "gamma": 0.5}, OneVsRestClassifier(SVC(C=2, gamma=0.5))),
    "naive_bayes": ({"smoothing": 0.1}, MultinomialNB(alpha=0.1)),
    "rocchio": ({}, NearestCentroid()),
    "nearest_neighbours": ({"k": 5}, KNeighborsClassifier(5)),
    "decision_tree": ({"leaf size": 3}, DecisionTreeClassifier(min_samples_leaf=3, random_state=0)),
    "random_forest": ({"trees": 5, "leaf size": 2}, RandomForestClassifier(5, min_samples_leaf=2, random_state=0)),
    "neural_network": ({"units": 8, "epochs": 5, "regularisation": 0.01}, MLPClassifier((8,), **MLP_OPTIONS)),
}
LINEAR_SVR_CASE = (
    {"C": 2},
    LinearSVR(C=2, epsilon=0.1, loss="squared_epsilon_insensitive", dual=True, tol=0.05, random_state=0),
)
REGRESSOR_CASES = {
    "sgd": (
        {"regularisation": 1e-4, "rate": 0.05, "epochs": 10},
        SGDRegressor(
            alpha=1e-4, learning_rate="constant", eta0=0.05, max_iter=10, tol=None, average=500, random_state=0
        ),
    ),
    "svr": LINEAR_SVR_CASE,
    "ordinal_svm": LINEAR_SVR_CASE,
    "rbf_svr": ({"C": 2, "gamma": 0.5}, SVR(C=2, gamma=0.5, epsilon=0.1)),
    "ridge": ({"regularisation": 0.3}, Ridge(0.3)),
}


def make_multiclass_set(gold, class_count):
    return TrainingSet.from_multiclass(X_TRAIN, gold, class_count, Balancing.NONE, 0)


def make_regression_set(matrix=X_TRAIN):
    return TrainingSet.from_regression(matrix, Y_REGRESSION, np.zeros(100), Balancing.NONE, 0)


def compute_test_outputs(learner_name, training_set, parameters):
    return LEARNERS[learner_name].fit(training_set, parameters).compute_outputs(X_TEST)


def test_every_learner_has_a_reference_estimator():
    assert {*CLASSIFIER_CASES, *REGRESSOR_CASES, "relevance_svm"} == set(LEARNERS)


def test_learners_are_listed_in_display_order():
    assert list(LEARNERS) == [
        *("linear_svm", "ordinal_svm", "relevance_svm", "naive_bayes", "rocchio", "sgd", "svr", "ridge"),
        *("polynomial_svm", "rbf_svm", "rbf_svr"),
        *("nearest_neighbours", "decision_tree", "random_forest", "neural_network"),
    ]


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("name", CLASSIFIER_CASES)
def test_classifier_matches_sklearn(name, class_count):
    (parameters, estimator), gold = CLASSIFIER_CASES[name], LATENT_SCORES[:, :class_count].argmax(axis=1)
    outputs = compute_test_outputs(name, make_multiclass_set(gold, class_count), parameters)
    estimator.fit(X_TRAIN, gold, **({"sample_weight": np.ones(100)} if name == "random_forest" else {}))
    assert outputs.argmax(axis=1).tolist() == estimator.predict(X_TEST).tolist()
    if name.endswith("svm"):
        decision_values = outputs if class_count > 2 else outputs[:, 1]
        assert decision_values == pytest.approx(estimator.decision_function(X_TEST), abs=2e-3)
    elif name in ("naive_bayes", "neural_network"):
        assert np.exp(compute_log_softmax(outputs)) == pytest.approx(estimator.predict_proba(X_TEST), abs=1e-4)
    elif name != "rocchio":
        assert outputs == pytest.approx(estimator.predict_proba(X_TEST), abs=1e-6)


def test_relevance_svm_weights_features_by_relevance_frequency():
    gold, is_nonzero = LATENT_SCORES.argmax(axis=1), X_TRAIN.toarray() > 0
    factors = np.log2(2 + is_nonzero[gold == 1].sum(axis=0) / is_nonzero[gold != 1].sum(axis=0).clip(1))
    estimator = LinearSVC(C=2, **PRIMAL_OPTIONS).fit(X_TRAIN.toarray() * factors, gold == 1)
    outputs = compute_test_outputs("relevance_svm", make_multiclass_set(gold, 3), {"C": 2})
    assert outputs[:, 1] == pytest.approx(estimator.decision_function(X_TEST.toarray() * factors), abs=2e-3)


@pytest.mark.parametrize("name", REGRESSOR_CASES)
def test_regressor_matches_sklearn(name):
    parameters, estimator = REGRESSOR_CASES[name]
    estimator.fit(X_TRAIN, ((Y_REGRESSION - Y_REGRESSION.mean()) / Y_REGRESSION.std())[:, 0])
    expected = estimator.predict(X_TEST) * Y_REGRESSION.std() + Y_REGRESSION.mean()
    assert compute_test_outputs(name, make_regression_set(), parameters)[:, 0] == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("name", ["linear_svm", "rbf_svm"])
def test_multilabel_output_ignores_instances_with_a_missing_label(name):
    (parameters, estimator), gold = CLASSIFIER_CASES[name], (LATENT_SCORES > 0).astype(np.int8)
    gold[:40, 1] = -1
    training_set = TrainingSet.from_multilabel(X_TRAIN, gold, Balancing.NONE, 0)
    assert training_set.target_type is TargetType.MULTILABEL
    expected = estimator.fit(X_TRAIN[40:], gold[40:, 1]).decision_function(X_TEST)
    assert compute_test_outputs(name, training_set, parameters)[:, 1] == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("name", CLASSIFIER_CASES)
@pytest.mark.parametrize("present_classes", [[0, 2], [1]])
def test_class_without_training_instances_is_never_predicted(name, present_classes):
    gold = np.array(present_classes)[LATENT_SCORES[:, : len(present_classes)].argmax(axis=1)]
    outputs = compute_test_outputs(name, make_multiclass_set(gold, 3), CLASSIFIER_CASES[name][0])
    assert set(outputs.argmax(axis=1)) == set(present_classes)


def test_sgd_does_not_diverge_on_an_instance_with_a_large_norm():
    matrix = sparse.vstack([X_TRAIN[0] * 100, X_TRAIN[1:]], format="csr")
    assert abs(compute_test_outputs("sgd", make_regression_set(matrix), REGRESSOR_CASES["sgd"][0]) - 3).max() < 3


def test_merged_sgd_passes_match_running_every_epoch():
    training_set = make_regression_set()
    estimator = SGDRegressor(
        alpha=1e-5, learning_rate="constant", eta0=1e-4, max_iter=5000, tol=None, average=250_000, random_state=0
    )
    expected = estimator.fit(X_TRAIN, training_set.targets[:, 0]).predict(X_TEST) * Y_REGRESSION.std()
    outputs = compute_test_outputs("sgd", training_set, {"regularisation": 1e-5, "rate": 1e-4, "epochs": 5000})
    assert outputs[:, 0] - Y_REGRESSION.mean() == pytest.approx(expected, abs=5e-3)
