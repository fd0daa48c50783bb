"""Distances from boxes."""

import numpy as np

from mfkit.graph.tensor import Values


def beyond(x: Values, low: np.ndarray | float, high: np.ndarray | float) -> Values:
    """How far each value of `x` lies outside its interval."""
    return np.maximum(np.maximum(low - x, x - high), 0)
