"""Scaling a feature type's values to a norm that suits margin-based learners and gradient descent."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..serialization.registry import serializable
from .base import Matrix

_MIN_DEVIATION = 1e-9
_MAX_Z_SCORE = 5.0
"""Standardized dense values are clipped to this, so that an outlier, such as a very long text, cannot dominate."""


@serializable("feature scaling", means="centres", max_magnitude="limit")
@dataclass(frozen=True)
class FeatureScaler:
    """Subtracts `means`, multiplies by `factors` and clips to `max_magnitude`. Sparse values are not centered."""

    means: np.ndarray | None
    factors: np.ndarray
    max_magnitude: float | None

    @classmethod
    def fit(cls, values: Matrix, target_norm: float, columns_comparable: bool) -> FeatureScaler:
        """Return the scaler that gives the rows of `values` the root mean square norm `target_norm`.

        The columns are first standardized individually, unless `columns_comparable` is true.
        """
        means = None
        if sparse.issparse(values):
            values = sparse.csr_matrix(values)
            deviations = np.sqrt(np.bincount(values.indices, values.data**2, values.shape[1]) / values.shape[0])
        else:
            means, deviations = np.mean(values, axis=0, dtype=float), np.std(values, axis=0, dtype=float)
        is_nonconstant = deviations > _MIN_DEVIATION
        column_factors = is_nonconstant / (1.0 if columns_comparable else np.maximum(deviations, _MIN_DEVIATION))
        norm_factor = target_norm / (float(np.linalg.norm(deviations * column_factors)) or 1.0)
        is_standardized = means is not None and not columns_comparable
        return cls(means, column_factors * norm_factor, _MAX_Z_SCORE * norm_factor if is_standardized else None)

    def transform(self, values: Matrix) -> Matrix:
        if self.means is None:
            values = sparse.csr_matrix(values)
            scaled_data = values.data * self.factors[values.indices]
            return sparse.csr_matrix((scaled_data, values.indices, values.indptr), shape=values.shape)
        scaled_values = (values - self.means) * self.factors
        if self.max_magnitude is None:
            return scaled_values
        return scaled_values.clip(-self.max_magnitude, self.max_magnitude)
