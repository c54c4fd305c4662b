"""Evaluation metrics on numpy arrays. `gold` and `predicted` have one row per instance, in one of three encodings:

- regression: floats;
- multiclass and spans: class indices, negative where that side has no class (a missed or a spurious span);
- multilabel: one indicator column per class; `gold` is negative where the class was not annotated.
"""

from .baselines import predict_constant_baseline, predict_random_baseline
from .comparison import PairedTestResult, is_significant_improvement, run_paired_test
from .confidence_intervals import compute_confidence_intervals
from .scores import REGRESSION_METRICS, compute_confusion_matrix, compute_metric, compute_metrics

__all__ = [
    "REGRESSION_METRICS",
    "PairedTestResult",
    "compute_confidence_intervals",
    "compute_confusion_matrix",
    "compute_metric",
    "compute_metrics",
    "is_significant_improvement",
    "predict_constant_baseline",
    "predict_random_baseline",
    "run_paired_test",
]
