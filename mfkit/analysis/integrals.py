"""The weights with which a field's values add up to its integral."""

from dataclasses import replace

import numpy as np

from mfkit.mesh.cells import known_weights, tiling_of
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


def weights_of(domain: Domain, kept: np.ndarray) -> tuple[np.ndarray, bool]:
    """A weight for each `kept` value in space and time, and whether those are true sizes or only in proportion.

    A cell or a time step counts only if none of its corners is masked.
    """
    known = kept.reshape(-1, domain.mesh.size)
    sizes = _sizes(domain) if domain.mesh.weights is None else None
    whole = next(each for each in (domain.mesh.weights, sizes, np.ones(domain.mesh.size)) if each is not None)

    def in_space(mask: np.ndarray) -> np.ndarray:
        part = None if sizes is None or mask.all() else _sizes(domain, mask)
        return whole * mask if part is None else part

    if domain.times is None or len(known) == 1:
        return in_space(known[0])[kept], sizes is not None
    masks = known[:-1] & known[1:]
    is_new = np.r_[True, (masks[1:] != masks[:-1]).any(axis=1)]  # a mask seldom changes from one step to the next
    spatial = np.array([in_space(mask) for mask in masks[is_new]])[is_new.cumsum() - 1]
    halves = np.diff(domain.times)[:, None] / 2 * spatial
    weights = np.pad(halves, ((0, 1), (0, 0))) + np.pad(halves, ((1, 0), (0, 0)))
    return weights.ravel()[kept], sizes is not None


def _sizes(domain: Domain, known: np.ndarray | None = None) -> np.ndarray | None:
    if domain.mesh.size == 1:
        return None if domain.times is None or known is not None else np.ones(1)
    if (tiling := tiling_of(domain.grid)) is None:
        return None
    sizes = known_weights(tiling, np.ones(domain.mesh.size, bool) if known is None else known, bool(domain.carrier))
    return sizes if sizes.sum() > 0 else None
