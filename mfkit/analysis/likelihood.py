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
_UNSEEN = 0.2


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

        sizes, u = _compared(measurements, pilot)[1], pilot.reshape(-1, pilot.shape[-1])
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
        residuals, variances = self._residuals(u)
        return np.logaddexp.reduce(-(residuals[:, None] ** 2 / variances + np.log(variances)).sum(2) / 2, axis=1)

    def chance_of_misfit(self, u: np.ndarray) -> np.ndarray:
        """How likely (n,) the errors of the sensors and of the model are to give so large a residual."""
        from scipy.stats import chi2

        residuals, variances = self._residuals(u)
        return chi2.sf((residuals[:, None] ** 2 / variances).sum(2), len(self.variances)).mean(1)

    def change(self, u: np.ndarray, moved: np.ndarray) -> np.ndarray:
        """How the predicted measurements (n, S) change from `u` to `moved`, in independent standard deviations."""
        residuals, variances = self._residuals(u)
        return (residuals - self._residuals(moved)[0]) / np.sqrt(variances[:, _FACTORS // 2])

    def _residuals(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """In the `basis` (n, S), with their variances (n, factors, S)."""
        residuals, sizes = _compared(self.measurements, u)
        scales = np.outer((sizes / self.usual).mean(1), self.factors)
        return residuals @ self.basis, 1 + scales[:, :, None] * self.variances


def _compared(measurements: Sequence[Measurement], u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The measured less the predicted values (n, S), and the size (n, measurements) of the model's error."""
    gaps, sizes = [], []
    for each in measurements:
        values, variance = each.predicted(u.reshape(-1, u.shape[-1]))
        gaps.append(each.values - values.reshape(*u.shape[:2], -1))
        sizes.append(variance.reshape(u.shape[:2]).mean(1) + 1e-200)
    return _measured(measurements, gaps), np.column_stack(sizes)


def _measured(measurements: Sequence[Measurement], arrays: Sequence[np.ndarray]) -> np.ndarray:
    """The entries (..., S) of the `arrays` (..., E, sensors) for which there is a measured value."""
    parts = [array[..., np.isfinite(each.values)] for each, array in zip(measurements, arrays, strict=True)]
    return np.concatenate(parts, axis=-1)
