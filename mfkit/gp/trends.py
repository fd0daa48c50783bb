"""Polynomial trends."""

from itertools import combinations_with_replacement

import numpy as np


def polynomial(x: np.ndarray, order: int) -> np.ndarray:
    """All monomials (n, terms) of the centred unit inputs `x` (n, d) up to total degree `order`, lowest first."""
    columns = [np.ones(len(x))]
    for degree in range(1, order + 1):
        columns += [(x[:, terms] - 0.5).prod(1) for terms in combinations_with_replacement(range(x.shape[1]), degree)]
    return np.column_stack(columns)
