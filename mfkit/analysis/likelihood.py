"""The likelihood of measurements, with the model's correlated error in it.

The residual of the measurements at the inputs x is normal with the covariance N + w s(x) C. N is the diagonal
covariance of the sensors. C is that of the model's error, from its draws at a few pilot inputs, and s(x) is the size
of that error at x over its size there. The factor w is random, and gives the model's error its Student tails.
In the basis that makes both N and C diagonal, an evaluation needs no factorisation.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mfkit.analysis.measurements import Measurement

_DRAWS = 128
_FACTORS = 12  # equally likely values that stand for w
#: A few runs show only a few patterns of error. This share of each sensor's error variance is added as its own.
_UNSEEN = 0.05


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Its methods take the unit inputs (n, E, d) of all experiments, for n values of the unknowns.

    basis: takes residuals (S,) to coordinates in which N is the identity and C has the diagonal `variances` (S,).
    usual: for each measurement, the size of the model's error at which s is 1.
    factors: the values of w.
    """

    measurements: Sequence[Measurement]
    basis: np.ndarray
    variances: np.ndarray
    usual: np.ndarray
    factors: np.ndarray

    @staticmethod
    def near(measurements: Sequence[Measurement], pilot: np.ndarray, rng: np.random.Generator) -> "Likelihood":
        from scipy.stats import chi2

        sizes, u = _sizes(measurements, pilot), pilot.reshape(-1, pilot.shape[-1])
        usual = np.median(sizes, axis=0)
        errors = [each.readout.errors(_DRAWS, rng, noise=True, heavy_tails=False)(u) for each in measurements]
        scaled = _measured(measurements, [each.reshape(_DRAWS, *pilot.shape[:2], -1) for each in errors])
        noise = _measured(measurements, [each.std for each in measurements])
        scaled = (scaled / np.sqrt((sizes / usual).mean(1))[:, None] / noise).reshape(-1, len(noise))
        covariance = scaled.T @ scaled / len(scaled)
        variances, vectors = np.linalg.eigh(covariance + _UNSEEN * np.diag(covariance.diagonal()))
        freedom = min(each.readout.parts[0].freedom for each in measurements)
        factors = freedom / chi2.ppf((np.arange(_FACTORS) + 0.5) / _FACTORS, freedom)
        return Likelihood(measurements, vectors / noise[:, None], variances.clip(0), usual, factors)

    def log(self, u: np.ndarray) -> np.ndarray:
        """The log likelihood (n,), but for a constant."""
        variances = self._variances(u)
        costs = (self.residuals(u)[:, None] ** 2 / variances + np.log(variances)).sum(2)
        return np.logaddexp.reduce(-costs / 2, axis=1)

    def chance_of_misfit(self, u: np.ndarray) -> np.ndarray:
        """How likely (n,) the errors of the sensors and of the model are to give so large a residual."""
        from scipy.stats import chi2

        return chi2.sf((self.residuals(u)[:, None] ** 2 / self._variances(u)).sum(2), len(self.variances)).mean(1)

    def residuals(self, u: np.ndarray) -> np.ndarray:
        """(n, S), in the `basis`."""
        flat = u.reshape(-1, u.shape[-1])
        gaps = [each.values - each.predicted(flat).reshape(*u.shape[:2], -1) for each in self.measurements]
        return _measured(self.measurements, gaps) @ self.basis

    def std(self, u: np.ndarray) -> np.ndarray:
        """The usual size (n, S) of the `residuals`."""
        return np.sqrt(self._variances(u)[:, _FACTORS // 2])

    def _variances(self, u: np.ndarray) -> np.ndarray:
        """(n, factors, S)."""
        size = (_sizes(self.measurements, u) / self.usual).mean(1)
        return 1 + np.outer(size, self.factors)[:, :, None] * self.variances


def _sizes(measurements: Sequence[Measurement], u: np.ndarray) -> np.ndarray:
    """The model's mean variance (n, measurements) at the nodes that are read."""
    stds = [each.readout.parts[0].with_std(u.reshape(-1, u.shape[-1]), {})[1] for each in measurements]
    return np.column_stack([(std**2).reshape(len(u), -1).mean(1) for std in stds]) + 1e-200


def _measured(measurements: Sequence[Measurement], arrays: Sequence[np.ndarray]) -> np.ndarray:
    """The entries (..., S) of the `arrays` (..., E, sensors) for which there is a measured value."""
    parts = [array[..., np.isfinite(each.values)] for each, array in zip(measurements, arrays, strict=True)]
    return np.concatenate(parts, axis=-1)
