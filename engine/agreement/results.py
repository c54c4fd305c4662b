"""Agreement results as plain values, which can be displayed without importing NLTK or scikit-learn.

The field names are the keys of `softmargin agreement --json`.
"""

from msgspec import Struct

from ..utils.pluralize import format_count

NO_COMMON_ITEMS_REASON = "no two annotators finished and labelled the same text"

_METRIC_TITLES = {
    "exact_f1": "Exact F1",
    "overlap_f1": "Overlap F1",
    "cohen_kappa": "Cohen's κ",
    "fleiss_kappa": "Fleiss' κ",
    "alpha_nominal": "α nominal",
    "alpha_ordinal": "α ordinal",
    "alpha_interval": "α interval",
}


class AgreementMetrics(Struct):
    items: int
    """The number of documents, spans or relations that κ and α are computed on."""
    values: dict[str, float | None]
    """Keyed like `_METRIC_TITLES`. With more than two annotators, Cohen's κ is the mean over pairs and F1 is pooled."""
    undefined: dict[str, str]
    """The reason for each value that is None."""


class LayerAgreement(Struct):
    texts: int
    """The number of documents that at least two annotators finished. All others are ignored."""
    method: str
    """A description of what the metrics compare."""
    overall: AgreementMetrics
    labels: dict[str, AgreementMetrics]
    pairs: dict[str, AgreementMetrics]

    @property
    def summary(self) -> str:
        if not self.texts:
            return f"undefined, since {NO_COMMON_ITEMS_REASON}."
        return f"{format_count(self.texts, 'text')} finished by two annotators or more."

    def build_table(self) -> tuple[list[str], list[list[str | float | None]]]:
        """Return the headers and rows that the window, the command and the report display."""
        label_metrics = {f"Label {name}": metrics for name, metrics in self.labels.items()}
        keys = list(self.overall.values)
        rows: list[list[str | float | None]] = [
            [
                title,
                metrics.items,
                *("undefined" if key in metrics.undefined else metrics.values.get(key) for key in keys),
            ]
            for title, metrics in ({"Overall": self.overall} | label_metrics | self.pairs).items()
        ]
        return ["Between", "Items", *(_METRIC_TITLES[key] for key in keys)], rows

    @property
    def undefined_reasons(self) -> list[str]:
        """One sentence per distinct reason for an undefined value."""
        all_metrics = (self.overall, *self.labels.values(), *self.pairs.values())
        reasons = {reason for metrics in all_metrics for reason in metrics.undefined.values()}
        return [f"Undefined where {reason}." for reason in sorted(reasons)]
