"""Which rows of inputs are the same run."""

import numpy as np

#: Unit inputs that differ by no more than this in every column are the same run.
SAME_INPUT = 1e-6


def same_rows(known: np.ndarray, wanted: np.ndarray, tolerance: float = SAME_INPUT) -> np.ndarray:
    """For each row of `wanted` (q, d), the nearest row of `known` (n, d) within `tolerance` in every column, or -1."""
    from scipy.spatial import cKDTree

    if not known.shape[1]:
        return np.zeros(len(wanted), int)
    distance, index = cKDTree(known).query(wanted, p=np.inf, distance_upper_bound=2 * tolerance)
    return np.where(distance <= tolerance, index, -1)
