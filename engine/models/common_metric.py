"""The metric by which several models of one task are compared."""

from collections.abc import Iterable

from .recipe import Metric


def select_common_metric(primary_metrics: Iterable[str]) -> str:
    """Return the primary metric if the models share it, and otherwise one that is defined for all of them.

    Macro-F1 has precedence, because it indicates rare classes. Micro-F1 equals accuracy for single-label models.
    """
    distinct_metrics = set(primary_metrics)
    if len(distinct_metrics) == 1:
        return distinct_metrics.pop()
    return (Metric.MACRO_F1 if Metric.MACRO_F1 in distinct_metrics else Metric.MICRO_F1).value
