"""Learning the geometry of a response from one source's runs, and lending it to a GP of another."""

from dataclasses import dataclass

import numpy as np

from mfkit.core.level import Level
from mfkit.core.subset import some_rows
from mfkit.gp.algebra import Scaled, Sum, Tied
from mfkit.gp.fitting import Noise, fit_gp
from mfkit.gp.kernels import Family, Kernel, Linear, Stationary
from mfkit.gp.oblique import Oblique, bent
from mfkit.gp.posterior import Posterior
from mfkit.graph.tensor import Values, side_by_side

_FEWEST_ROWS, _ROWS_PER_INPUT, _MOST_ROWS = 150, 20, 500  # that ridges are looked for on
_UNKNOWN, _LENT = 1.6, 0.6  # prior width of each log length scale, without a lent geometry and with one


@dataclass(frozen=True, eq=False)
class Geometry:
    """The `bends` (d,) of all inputs, their `rates` (d,) of change (inverse length scales; NaN for an input that did
    not vary), and `ridges` (d, R) whose lengths are their rates."""

    bends: np.ndarray
    rates: np.ndarray
    ridges: np.ndarray

    def view(self, u: Values) -> Values:
        """The bent inputs, then the position along each ridge: (n, d + R)."""
        axes = bent(u, self.bends)
        return side_by_side([axes, (axes - 0.5) @ (self.ridges / np.linalg.norm(self.ridges, axis=0)) + 0.5])

    def fixed(self, columns: tuple[int, ...], family: Family) -> Kernel:
        """A kernel on the view, whose length scales are expected in the proportions found here."""
        viewed = (*columns, *range(len(self.bends), len(self.bends) + self.ridges.shape[1]))
        centre = np.append(self._log_lengths(columns), -np.log(np.linalg.norm(self.ridges, axis=0) / self._size()))
        return Tied(Stationary(viewed, family), len(viewed), centre.clip(max=4), np.full(len(viewed), _LENT))

    def adaptable(self, columns: tuple[int, ...], family: Family) -> Kernel:
        """A kernel on the inputs that starts from this geometry, and may adjust all of it."""
        d, ridges = len(columns), self.ridges / self._size()
        centre = np.r_[self._log_lengths(columns), self.bends[list(columns)], ridges[list(columns)].T.ravel()]
        width = np.r_[np.full(2 * d, _LENT), np.repeat(0.3 * np.linalg.norm(ridges, axis=0), d)]
        return Tied(Oblique(columns, family, ridges.shape[1]), d, centre, width)

    def _size(self) -> float:
        return float(np.sqrt(np.nansum(self.rates**2) + (self.ridges**2).sum())) / 1.3 or 1.0

    def _log_lengths(self, columns: tuple[int, ...]) -> np.ndarray:
        return np.nan_to_num(-np.log(self.rates[list(columns)] / self._size())).clip(max=4)


def spans(level: Level, columns: tuple[int, ...]) -> np.ndarray:
    """The size of the runs' range in these `columns`, which length scales go by; 1 in one that does not vary."""
    return np.where(np.isin(columns, level.columns), np.maximum(np.ptp(level.u[:, columns], axis=0), 0.1), 1.0)


def unknown(level: Level, columns: tuple[int, ...], family: Family, bends: bool = True, ridges: int = 0) -> Tied:
    """A kernel for runs whose geometry is not known. Many inputs put all runs far apart, so it expects more length."""
    d = len(columns)
    kernel = Oblique(columns, family, ridges) if bends else Stationary(columns, family)
    centre, width = kernel.priors().T[:2]
    centre[:d], width[:d] = np.log(0.7 * d**0.5 * spans(level, columns)), _UNKNOWN
    return Tied(kernel, d, centre, width)


def plane(level: Level, columns: tuple[int, ...]) -> Kernel:
    """A linear function of the inputs."""
    scale = spans(level, columns) * np.sqrt(len(columns) / 12)
    return Scaled(Linear(columns, level.u[:, columns].mean(0), scale), 0.3, 3.0)


def learn_geometry(level: Level, noise: Noise, stated: np.ndarray | None, ridges: int) -> tuple[Geometry, Posterior]:
    """The geometry of a source's runs, and the GP that found it, on some of them.

    Up to `ridges` are added one by one, each only if it gains more log likelihood than it has parameters.
    """
    columns, d = level.columns, len(level.columns)

    def fitted(kernel: Tied, count: int, start: np.ndarray | None) -> Posterior:
        rows = some_rows(len(level), count)
        known, whole = None if stated is None else stated[rows], Sum(kernel, plane(level, columns))
        return fit_gp(whole, level.u[rows], level.y[rows], noise=noise, stated=known, pooled=True, start=start)

    kernel, few = unknown(level, columns, "matern52"), min(max(_FEWEST_ROWS, _ROWS_PER_INPUT * d), _MOST_ROWS)
    best, count = fitted(kernel, few, None), 0
    while count < min(ridges, d - 1):
        end, larger = (2 + count) * d, unknown(level, columns, "matern52", ridges=count + 1)
        start = np.r_[best.theta[:end], _next_ridge(*_split(kernel, best), columns, best), best.theta[end:]]
        start[end + d] += 0.5
        trial = fitted(larger, few, start)
        if not trial.cost < best.cost - d:
            break
        kernel, best, count = larger, trial, count + 1

    width, (bends, metric) = level.u.shape[1], _split(kernel, best)
    geometry = Geometry(np.zeros(width), np.full(width, np.nan), np.zeros((width, count)))
    for whole, part in ((geometry.bends, bends), (geometry.rates, metric.diagonal()), (geometry.ridges, metric[:, d:])):
        whole[list(columns)] = part
    return geometry, best


def _split(kernel: Tied, fitted: Posterior) -> tuple[np.ndarray, np.ndarray]:
    assert isinstance(kernel.kernel, Oblique)
    return kernel.kernel.split(kernel.inner(fitted.theta[: len(kernel.priors())]))


def _next_ridge(bends: np.ndarray, metric: np.ndarray, columns: tuple[int, ...], fitted: Posterior) -> np.ndarray:
    """The direction, across the ridges so far, in which the slope of the fitted response varies most."""
    x, d = fitted.x[:64], len(columns)
    stepped = (x[:, None] + 1e-20j * np.eye(x.shape[1])[list(columns)]).reshape(-1, x.shape[1])
    slopes = fitted.mean(stepped).imag.reshape(len(x), d, -1) / bent(x[:, columns] + 1e-20j, bends).imag[..., None]
    slopes = (slopes - slopes.mean(0)).transpose(1, 0, 2).reshape(d, -1)
    known = np.linalg.qr(metric[:, d:])[0]
    slopes -= known @ (known.T @ slopes)
    direction = np.linalg.eigh(slopes @ slopes.T)[1][:, -1]
    return 0.7 * np.linalg.norm(direction @ metric) * direction * np.sign(direction[np.abs(direction).argmax()])
