"""Values that are missing from a field. The fitting code never sees one.

A node that has no value in any run, such as one on land, is *masked*: it is left out, and is NaN in predictions. Any
other missing value is a *gap*, which is filled from the other runs for the fit alone.
"""

from dataclasses import replace

import numpy as np

from mfkit.core.quantity import Quantity
from mfkit.graph.evaluator import Graph
from mfkit.mesh.mesh import Mesh

_DONORS = 40  # runs that a gap is filled from
_COMPARED = 2000  # nodes at which runs are compared
_INPUT_WEIGHTS = (0.0, 0.01, 1.0)
_RIDGES = np.logspace(-9, 1, 11)


def usable(values: np.ndarray, is_history: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the runs (n,) that did not fail, and of the nodes (m,) that two or more of those have a value at.

    A run has failed if it lacks most of those nodes, or is infinite at one. A history that stops early needs only a
    tenth of them.
    """
    if np.isfinite([values.min(), values.max()]).all():  # the usual case, which needs no mask of all values
        return np.ones(len(values), bool), np.ones(values.shape[1], bool)
    finite = np.isfinite(values)
    runs = finite.any(axis=1)
    if finite.all(axis=1)[runs].all():
        return runs, np.ones(values.shape[1], bool)
    nodes = _known_nodes(finite[runs])
    known = finite[:, nodes]
    stops_early = is_history & ~(known[:, 1:] & ~known[:, :-1]).any(axis=1)
    runs &= known.sum(axis=1) >= np.maximum(np.where(stops_early, 0.1, 0.5) * nodes.sum(), 1)
    runs &= ~(np.isinf(values) & nodes).any(axis=1)
    return runs, _known_nodes(finite[runs])


def _known_nodes(finite: np.ndarray) -> np.ndarray:
    return finite.sum(axis=0) >= min(2, len(finite))


def filled_in(values: np.ndarray, u: np.ndarray) -> np.ndarray:
    """The runs `values` (n, m) at the unit inputs `u`, with an estimate in place of each NaN.

    A run's gaps are a weighted sum of similar runs, as in gappy POD. The estimates start as each node's mean, and
    are revised in turn, since those runs may have gaps too.
    """
    missing = np.isnan(values)
    gappy = np.flatnonzero(missing.any(axis=1))
    if not len(gappy):
        return values
    values = np.where(missing, np.nanmean(values, axis=0), values)
    for row in np.tile(gappy, min(len(gappy), 3)):
        gaps, seen = np.flatnonzero(missing[row]), _thinned(np.flatnonzero(~missing[row]))
        lacking = missing[:, _thinned(gaps)]
        remoteness = np.linalg.norm(u - u[row], axis=1) + u.shape[1] * lacking.mean(axis=1)
        remoteness[row] = np.inf
        donors = np.argsort(remoteness, kind="stable")[: min(_DONORS, len(values) - 1)]
        runs = np.append(donors, row)
        wanted = values[np.ix_(donors, _thinned(gaps))]
        weights = _weights(values[np.ix_(runs, seen)], u[runs], wanted, ~lacking[donors])
        values[row, gaps] = weights @ values[np.ix_(donors, gaps)]
    return values


def _thinned(nodes: np.ndarray) -> np.ndarray:
    return nodes[:: 1 + len(nodes) // _COMPARED]


def _weights(seen: np.ndarray, u: np.ndarray, wanted: np.ndarray, is_real: np.ndarray) -> np.ndarray:
    """Weights (r,) of r runs that predict the values `wanted` (r, g) of one more, by kernel ridge regression.

    The features are the values `seen` and the inputs `u` of all r + 1. How much the inputs count, and the ridge, are
    those that best predict the real ones of the `wanted` values when each of the r runs is left out in turn.
    """
    seen, wanted = seen - seen[:-1].mean(axis=0, dtype=float), wanted - wanted.mean(axis=0, dtype=float)
    of_values = seen @ seen.T / ((seen[:-1] ** 2).sum(axis=1).mean() or 1)
    of_inputs = np.exp(-((u[:, None] - u) ** 2).mean(axis=2))
    best, weights = np.inf, np.zeros(len(wanted))
    for input_weight in _INPUT_WEIGHTS:
        kernel = 1 + of_values + input_weight * of_inputs
        energies, vectors = np.linalg.eigh(kernel[:-1, :-1])
        inverses = vectors / (energies.clip(0) + _RIDGES[:, None, None]) @ vectors.T
        left_out = inverses @ wanted / inverses.diagonal(axis1=1, axis2=2)[..., None]
        errors = (left_out**2 * is_real).sum(axis=(1, 2))
        if errors.min() < best:
            best, weights = errors.min(), inverses[errors.argmin()] @ kernel[:-1, -1]
    return weights + (1 - weights.sum()) / len(weights)


def with_masked_nodes(quantity: Quantity, whole: Mesh, kept: np.ndarray) -> Quantity:
    """A quantity that was fitted at the `kept` nodes (m,) of a mesh, on the `whole` of it."""
    index, mask = (np.cumsum(kept) - 1).clip(0), np.where(kept, 1.0, np.nan)
    fitted = quantity.graph.outputs
    masked = {name: fitted[name][:, index] * mask for name in ("mean", "variance", "error")}
    return replace(quantity, graph=Graph({**masked, "support": fitted["support"]}), mesh=whole)
