"""Where a quantity's error comes from, and how further runs would lower it.

The planning model is fitted to the runs alone, so it serves every method. Each source is a GP of the inputs plus a
linear map of the cheaper sources. The target's squared error is then a sum with one term per source: that source's
posterior variance, times the effect that its errors have on the target. Variances do not depend on the values of new
runs, so a whole batch can be planned before any is made.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mfkit.core.level import Level
from mfkit.dr.linear import LinearBasis, principal
from mfkit.gp.algebra import Scaled, Sum
from mfkit.gp.fitting import Noise, condition, fit_gp
from mfkit.gp.geometry import Geometry, learn_geometry
from mfkit.gp.kernels import Kernel, Linear, Stationary
from mfkit.gp.posterior import Posterior

_MOST_RUNS = 3000  # per source
_MOST_LATENTS = 40
_RIDGES = 2
_FLOOR = 1e-8  # share of the prior variance that no run resolves


@dataclass(frozen=True, eq=False)
class Term:
    """One part of the squared error at R places, and what runs at N candidates would tell of it.

    Runs of the sources in `lowered_by` lower it. At each place it is `size` (R,) times the variance of the `gp`, which
    sees the places as the features `places` and the candidates as `x`. The covariance between two candidates is its
    kernel, less the product of their rows of `explained` (N, n), plus that of `loose` (N, 1).
    """

    lowered_by: frozenset[str]
    gp: Posterior
    places: np.ndarray
    size: np.ndarray
    x: np.ndarray
    explained: np.ndarray
    loose: np.ndarray
    variance: np.ndarray  # (N,), noise included

    @cached_property
    def covariance(self) -> np.ndarray:
        """Between places and candidates (R, N), in the units of the error."""
        return self.gp.covariance(self.places, self.x) * np.sqrt(self.size)[:, None]

    @cached_property
    def total(self) -> float:
        return float(self.size @ self.gp.predict_shared(self.places)[1][:, 0])

    def column(self, index: int) -> np.ndarray:
        """The covariance (N,) of all candidates with one."""
        prior = self.gp.kernel.matrix(self.gp.theta, self.x, self.x[[index]])[:, 0]
        return prior - self.explained @ self.explained[index] + self.loose @ self.loose[index]


class Variances:
    """A term's `variance` at the candidates as runs are added: each is one step of a Cholesky factorisation."""

    def __init__(self, term: Term) -> None:
        self.term, self.variance = term, term.variance.copy()
        self._factors, self._noise = np.empty((0, len(term.variance))), term.gp.noise + term.gp.nugget

    @property
    def signal(self) -> np.ndarray:
        """The variance (N,) without the noise of a run."""
        return np.maximum(self.variance - self._noise, _FLOOR)

    def add(self, index: int) -> np.ndarray:
        """Add a run at one candidate, and give the new column (N,) of the factor."""
        factor = (self.term.column(index) - self._factors[:, index] @ self._factors) / np.sqrt(self.variance[index])
        self.variance = np.maximum(self.variance - factor**2, self._noise)
        self._factors = np.vstack([self._factors, factor])
        return factor


@dataclass(frozen=True, eq=False)
class _Stage:
    """One source's `rivals`, which are GPs of its principal coordinates, scaled to a total variance of 1.

    The first gives the mean. `below` names the sources that they build on.
    """

    level: Level
    geometry: Geometry
    below: tuple[str, ...]
    rivals: tuple[Posterior, ...]

    def features(self, u: np.ndarray, latents: Mapping[str, np.ndarray]) -> np.ndarray:
        return np.hstack([u, *(latents[name] for name in self.below)])


def error_terms(
    levels: Sequence[Level], places: np.ndarray, covered: Mapping[str, np.ndarray], candidates: np.ndarray
) -> list[Term]:
    """The terms of the mean squared error over `places` (R, d), as a share of the target's variance.

    `covered` says which places (R,) lie in each source's range. A target that never varies has no terms.
    """
    stages: list[_Stage] = []
    for level in reversed(levels):
        below = [stage for stage in stages if stage.level.fidelity < level.fidelity or level is levels[0]]
        if len(level) > _MOST_RUNS:
            level = level.some(_MOST_RUNS)
        basis = principal(level.y).leading(_MOST_LATENTS)
        if len(basis.modes):
            stages.append(_stage(level, basis, below))
    if not stages or stages[-1].level.name != levels[0].name:
        return []
    at_places, at_candidates = _latents(stages, places), _latents(stages, candidates)
    terms = []
    for stage in stages:
        name = stage.level.name
        above = [each.level for each in stages if name in each.below]
        # A better source's runs make this one's errors harmless nearby, as its own do.
        known = np.vstack([stage.level.u, *(level.u[stage.level.find(level.u) < 0] for level in above)])
        x = stage.features(known, _latents(stages, known)), stage.features(places, at_places)
        error = _held_out_error(stages, stage, [level.name for level in above], covered) / len(places)
        for gp in stage.rivals:
            size = error / (len(stage.rivals) * gp.held_out()[1].mean())
            lowered_by = frozenset(level.name for level in (stage.level, *above))
            terms.append(_term(lowered_by, gp, *x, stage.features(candidates, at_candidates), size))
    return terms


def _stage(level: Level, basis: LinearBasis, below: Sequence[_Stage]) -> _Stage:
    latents = _latents(below, level.u)
    x = np.hstack([level.u, *(latents[stage.level.name] for stage in below)])
    size = np.linalg.norm(basis.singular) / len(level) ** 0.5
    y, stated = basis.encode(level.y) / size, None if level.noise is None else level.noise / size**2
    noise: Noise = "none" if level.exact else "auto"
    columns = tuple(column for column in range(level.u.shape[1]) if column not in level.ignores)
    richest = max(below, key=lambda stage: len(stage.level), default=None)
    if richest is not None and len(richest.level) > len(level):
        geometry = richest.geometry
    else:
        geometry = learn_geometry(level.with_outputs(y), noise, stated, _RIDGES)[0]
    # A geometry learnt from few runs may be wrong, so a plain kernel has an equal say.
    plain = Stationary(columns, length=max(0.5, len(columns) ** 0.5 / 4), width=1.0)
    kernels: list[Kernel] = [geometry.adaptable(columns, "matern52"), plain]
    if below:
        kernels = [Sum(kernel, Scaled(Linear(tuple(range(level.u.shape[1], x.shape[1]))))) for kernel in kernels]
    rivals = tuple(fit_gp(kernel, x, y, noise=noise, stated=stated, pooled=True) for kernel in kernels)
    return _Stage(level, geometry, tuple(stage.level.name for stage in below), rivals)


def _latents(
    stages: Sequence[_Stage], u: np.ndarray, shifts: Mapping[str, np.ndarray] | None = None
) -> dict[str, np.ndarray]:
    """Each source's coordinates (n, k) at `u`, with any `shifts` passed on to the sources above."""
    latents: dict[str, np.ndarray] = {}
    for stage in stages:
        name = stage.level.name
        latents[name] = stage.rivals[0].mean(stage.features(u, latents)) + (shifts or {}).get(name, 0)
    return latents


def _held_out_error(
    stages: Sequence[_Stage], stage: _Stage, above: Sequence[str], covered: Mapping[str, np.ndarray]
) -> np.ndarray:
    """The squared error (R,) that the target suffers from this source, at its held-out runs' distance from the rest.

    A cheap source counts only within its range, and in full where no source `above` reaches.
    """
    u, name, target = stage.level.u, stage.level.name, stages[-1].level.name
    residuals = min((gp.held_out()[0] for gp in stage.rivals), key=lambda each: (each**2).sum())
    own = max((residuals**2).sum() / len(u), 1e-16)
    if not above:
        return np.full(len(covered[name]), own)
    passed_on = ((_latents(stages, u, {name: residuals})[target] - _latents(stages, u)[target]) ** 2).sum() / len(u)
    alone = ~np.any([covered[other] for other in above], axis=0)
    return covered[name] * np.where(alone, max(own, passed_on), passed_on)


def _term(
    lowered_by: frozenset[str], gp: Posterior, known: np.ndarray, places: np.ndarray, x: np.ndarray, size: np.ndarray
) -> Term:
    noise = gp.noise + _FLOOR
    gp = condition(gp.kernel, gp.theta, known, np.zeros((len(known), 1)), noise=noise)
    explained = gp.kernel.matrix(gp.theta, x, known) @ gp.whitener.T
    loose = gp.trend_root[0] - explained @ gp.trend_basis
    variance = gp.kernel.diagonal(gp.theta, x)[:, 0] - (explained**2).sum(1) + (loose**2).sum(1)
    return Term(lowered_by, gp, places, size, x, explained, loose, variance.clip(0) + noise + gp.nugget)
