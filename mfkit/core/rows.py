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


def run_numbers(u: np.ndarray) -> np.ndarray:
    """A number for each row of `u` (n, d) that rises with its inputs, and is equal for rows that are the same run."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import cKDTree

    distinct, numbers = np.unique(u, axis=0, return_inverse=True)
    close = cKDTree(distinct).query_pairs(SAME_INPUT, p=np.inf, output_type="ndarray")
    if len(close):
        graph = coo_array((np.ones(len(close)), close.T), shape=(len(distinct),) * 2)
        numbers = connected_components(graph, directed=False)[1][numbers]
    return numbers.ravel()
