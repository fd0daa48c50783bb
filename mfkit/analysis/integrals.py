"""The weights with which a field's values add up to its integral."""

from dataclasses import replace

import numpy as np

from mfkit.mesh.cells import cell_sizes, integral_weights, tiling_of
from mfkit.mesh.domain import Domain
from mfkit.mesh.meshing import with_any_cells

_ALIKE = 0.1  # share of the total by which stated weights may differ from the mesh's and still be its sizes


def for_integrals(domain: Domain) -> Domain:
    """With cells if its nodes lie on a curve or fill a part of a plane, and without weights that the cells can replace.

    A model keeps only the proportions of stated weights. The cells also give their size, and that in any other shape.
    """
    if not domain.carrier and domain.mesh.size > 1:
        domain = replace(domain, mesh=with_any_cells(domain.mesh))
    sizes, stated = _sizes(domain), domain.mesh.weights
    if sizes is None or stated is None:
        return domain
    are_alike = np.abs(stated / stated.sum() - np.abs(sizes) / np.abs(sizes).sum()).sum() < _ALIKE
    has_quadratic_cells = (sizes <= 0).any()
    return replace(domain, mesh=replace(domain.mesh, weights=None)) if are_alike or has_quadratic_cells else domain


def weights_of(domain: Domain) -> tuple[np.ndarray, bool]:
    """A weight (m,) for each value in space and time, and whether those are true sizes or only in proportion."""
    weights, are_sizes = domain.mesh.weights, False
    if weights is None:
        sizes = _sizes(domain)
        weights, are_sizes = (np.ones(domain.mesh.size), False) if sizes is None else (sizes, True)
    if domain.times is not None and domain.steps > 1:
        steps = np.diff(domain.times)
        weights = np.outer(np.r_[steps, 0] + np.r_[0, steps], weights).ravel() / 2
    return weights, are_sizes


def _sizes(domain: Domain) -> np.ndarray | None:
    if domain.mesh.size == 1:
        return None if domain.times is None else np.ones(1)
    if (tiling := tiling_of(domain.grid)) is None:
        return None
    sizes = cell_sizes(tiling) if domain.carrier else integral_weights(tiling)
    return sizes if sizes.sum() > 0 else None
