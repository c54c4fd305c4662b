"""Class balancing of the training instances."""

import numpy as np

from .options import Balancing

_RARE_CLASS_FRACTION = 1 / 3  # Relative to the mean class size.


def has_rare_class(counts: np.ndarray) -> bool:
    """Return whether the smallest nonzero count in `counts` is below `_RARE_CLASS_FRACTION` of their mean."""
    nonzero_counts = counts[counts > 0]
    return bool(len(nonzero_counts) and nonzero_counts.min() < _RARE_CLASS_FRACTION * nonzero_counts.mean())


def balance_classes(classes: np.ndarray, balancing: Balancing, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the row indices to fit on and their sample weights, which average 1.

    `classes` has the class of each row, and `seed` seeds undersampling and oversampling.
    """
    _, class_indices, counts = np.unique(classes, return_inverse=True, return_counts=True)
    rows = np.arange(len(classes))
    if balancing is Balancing.WEIGHTS:
        return rows, (len(classes) / len(counts) / counts)[class_indices]
    if balancing in (Balancing.UNDERSAMPLE, Balancing.OVERSAMPLE):
        class_size = compute_balanced_counts(counts, balancing)[0]
        rng = np.random.default_rng(seed)
        # Resizing cuts a shuffled class short or repeats it, so no instance is copied more than it has to be.
        sampled_rows = [
            np.resize(rng.permutation(rows[class_indices == class_index]), class_size)
            for class_index in range(len(counts))
        ]
        rows = np.sort(np.concatenate(sampled_rows))
    return rows, np.ones(len(rows))


def compute_balanced_counts(counts: np.ndarray, balancing: Balancing) -> np.ndarray:
    """Return each class's instance count, or the sum of its weights, after applying `balancing` to `counts`."""
    nonzero_counts = counts[counts > 0]
    if not len(nonzero_counts) or balancing is Balancing.NONE:
        return counts
    sizes = {Balancing.UNDERSAMPLE: nonzero_counts.min(), Balancing.OVERSAMPLE: nonzero_counts.max()}
    return np.asarray(np.where(counts > 0, sizes.get(balancing, round(nonzero_counts.mean())), 0))
