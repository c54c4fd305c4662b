"""The coefficients match published examples, and NLTK's implementation on unaggregated ratings."""

from collections import Counter
from random import Random

import pytest
from nltk.metrics import AnnotationTask, interval_distance

from softmargin.engine.agreement.coefficients import (
    UndefinedMetricError,
    compute_cohen_kappa,
    compute_fleiss_kappa,
    compute_krippendorff_alpha,
)


def test_cohen_kappa_matches_the_published_example():
    """The first example of Wikipedia's “Cohen's kappa”."""
    ratings = {("yes", "yes"): 20, ("yes", "no"): 5, ("no", "yes"): 10, ("no", "no"): 15}
    assert compute_cohen_kappa(ratings) == pytest.approx(0.4)


def test_fleiss_kappa_matches_the_published_example():
    """The worked example of Wikipedia's “Fleiss' kappa”, with fourteen raters."""
    class_counts_per_item = [
        (0, 0, 0, 0, 14), (0, 2, 6, 4, 2), (0, 0, 3, 5, 6), (0, 3, 9, 2, 0), (2, 2, 8, 1, 1),
        (7, 7, 0, 0, 0), (3, 2, 6, 3, 0), (2, 5, 3, 2, 2), (6, 5, 2, 1, 0), (0, 2, 2, 3, 7),
    ]  # fmt: skip
    ratings = Counter(
        tuple(value for value, count in enumerate(class_counts) for _ in range(count))
        for class_counts in class_counts_per_item
    )
    assert compute_fleiss_kappa(ratings) == pytest.approx(0.210, abs=5e-4)


@pytest.mark.parametrize(("level", "expected"), [("nominal", 0.743), ("ordinal", 0.815), ("interval", 0.849)])
def test_krippendorff_alpha_matches_the_published_example_with_missing_ratings(level, expected):
    """Krippendorff 2011, “Computing Krippendorff's Alpha-Reliability”: four observers and twelve units."""
    observers = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    ratings = Counter(
        tuple(None if value == "." else int(value) for value in unit) for unit in zip(*observers, strict=True)
    )
    assert compute_krippendorff_alpha(ratings, level) == pytest.approx(expected, abs=5e-4)


def test_aggregated_ratings_give_the_same_coefficients_as_nltk():
    rng = Random(0)
    rows = [tuple(rng.choice([gold, gold, rng.randint(1, 5)]) for _ in range(3)) for gold in [1, 2, 4, 4, 5] * 20]
    triples = [(coder, item, value) for item, row in enumerate(rows) for coder, value in enumerate(row)]
    assert compute_fleiss_kappa(Counter(rows)) == pytest.approx(AnnotationTask(triples).pi())
    assert compute_cohen_kappa(Counter(row[:2] for row in rows)) == pytest.approx(
        AnnotationTask(triples).kappa_pairwise(0, 1)
    )
    assert compute_krippendorff_alpha(Counter(rows), "interval") == pytest.approx(
        AnnotationTask(triples, interval_distance).alpha()
    )


@pytest.mark.parametrize("compute_coefficient", [compute_cohen_kappa, compute_fleiss_kappa, compute_krippendorff_alpha])
@pytest.mark.parametrize(
    ("ratings", "expected_reason"), [({(1, None): 5, (None, 2): 5}, "no two"), ({(1, 1): 5}, "only one class")]
)
def test_undefined_coefficient_raises_with_the_reason(compute_coefficient, ratings, expected_reason):
    with pytest.raises(UndefinedMetricError, match=expected_reason):
        compute_coefficient(ratings)
