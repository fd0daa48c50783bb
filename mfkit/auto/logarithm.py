"""The logarithm of a scalar, under which products of powers of the inputs become sums."""

from dataclasses import dataclass, replace

import numpy as np

from mfkit.core.level import Level
from mfkit.gp.posterior import Posterior
from mfkit.graph.tensor import Values


@dataclass(frozen=True)
class Logarithm:
    """z = log(`sign` (y - `zero`)). What is under the logarithm is kept above `floor`."""

    zero: float
    sign: float
    floor: float

    @staticmethod
    def over(y: np.ndarray, zero: float = 0.0) -> "Logarithm | None":
        """The logarithm of the values `y` from `zero`, if they all lie on one side of it."""
        sign = float(np.sign(y.flat[0] - zero))
        least = float((sign * (y - zero)).min())
        return Logarithm(zero, sign, least / 2) if least > 0 else None

    def __call__(self, y: Values) -> Values:
        return np.log(np.maximum(self.sign * (y - self.zero), self.floor))

    def of(self, level: Level) -> Level:
        """The logarithms of a level's runs, with any stated noise to first order."""
        noise = None if level.noise is None else level.noise / (level.y[:, 0] - self.zero) ** 2
        return replace(level.with_outputs(self(level.y)), noise=noise)

    def undone(self, z: Values) -> tuple[Values, Values]:
        """y, and the factor (dy/dz)^2 on variances."""
        size = np.exp(np.minimum(z, 300.0))
        return self.zero + self.sign * size, size * size

    def volume(self, y: np.ndarray) -> float:
        """What to add to a restricted log likelihood of z to get that of `y`: (n - 1) mean log |dz/dy|."""
        return float(-(len(y) - 1) * self(y).mean())


def likeliest_logarithm(y: np.ndarray, gp: Posterior) -> Logarithm:
    """The logarithm of `y` (n, 1) that suits the kernel of `gp` best, with a zero on either side of the values.

    The zero is fitted (Box and Cox, 1964), so that a cheap source's offset and sign do not matter.
    """
    from scipy.optimize import minimize_scalar

    def placed(side: float, log_gap: float) -> Logarithm:
        gap = float(np.exp(log_gap) * np.ptp(y))
        return Logarithm(float(side * (side * y).min() - side * gap), side, gap / 2)

    def cost(logarithm: Logarithm) -> float:
        z = logarithm(y)[:, 0] - logarithm(y).mean()
        return 0.5 * (len(y) - 1) * np.log(max(z @ gp.precision @ z, 1e-300)) - logarithm.volume(y)

    found = []
    for side in (1.0, -1.0):
        # The likelihood has a false peak where the zero touches the nearest value.
        least = np.log(max(0.1 * np.ptp(np.sort(side * y[:, 0])[:4]) / np.ptp(y), 1e-9))
        best = minimize_scalar(lambda g, s=side: cost(placed(s, g)), bounds=(least, 1.0), options={"xatol": 1e-3})
        found.append((best.fun, placed(side, best.x)))
    return min(found, key=lambda pair: pair[0])[1]


def matching_logarithm(cheap: np.ndarray, z: np.ndarray) -> Logarithm | None:
    """The logarithm of a cheap source (n, 1) that corresponds to the logarithm `z` (n, 1) of the target.

    Its zero is where the line through the pairs of values meets the target's zero.
    """
    (offset, slope), *_ = np.linalg.lstsq(np.c_[np.ones(len(z)), cheap] / np.exp(z - z.mean()), np.ones(len(z)))
    return Logarithm.over(cheap, -offset / slope) if abs(slope) * np.ptp(cheap) > 1e-9 else None
