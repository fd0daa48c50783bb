"""Rival explanations of one column, each a GP with a proper prior, compared by their evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mfkit.gp.fitting import condition
from mfkit.gp.kernels import Kernel
from mfkit.gp.likelihood import Likelihood
from mfkit.gp.optimise import minimise
from mfkit.gp.posterior import Posterior

_STAGES = (120, 400)  # rows on which all rivals are tuned, and then the best of them
_FINALISTS, _HOPELESS = 2, 25.0
_NOISE_EVIDENCE = 2.0
_TOLERANCE = 0.03


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """That `y` (n,) over `scale` is a GP with the covariance `kernel` on the rows `x`, and with mean 0."""

    kernel: Kernel
    x: np.ndarray
    y: np.ndarray
    scale: float


@dataclass(frozen=True, eq=False)
class _Tuned:
    theta: np.ndarray
    noise: float = 0.0
    cost: float = np.inf


def weigh(hypotheses: Sequence[Hypothesis], stated: np.ndarray | None, exact: bool) -> dict[int, Posterior]:
    """The posteriors, by index, of the hypotheses that stay in the running. They must explain the same n runs.

    A posterior's `cost` is minus its log evidence, by Laplace's approximation, in the units of `y`; it compares with
    any other from the same runs. `stated` (n,) are known noise variances; unless `exact`, more noise may be found.
    """
    n = len(hypotheses[0].y)
    stated = np.zeros(n) if stated is None else stated
    order = np.random.default_rng(0).permutation(n)
    tuned = {i: _tune(each, stated, order[: _STAGES[0]], exact, None) for i, each in enumerate(hypotheses)}
    if n > _STAGES[0]:
        ranked = sorted(tuned, key=lambda i: tuned[i].cost)[:_FINALISTS]
        hopeful = [i for i in ranked if tuned[i].cost <= tuned[ranked[0]].cost + _HOPELESS]
        tuned = {i: _tune(hypotheses[i], stated, order[: _STAGES[1]], exact, tuned[i]) for i in hopeful}
    if n > _STAGES[1]:
        best = min(tuned, key=lambda i: tuned[i].cost)
        tuned = {best: tuned[best]}
    return {i: _conditioned(hypotheses[i], stated, each) for i, each in tuned.items()}


def cost_of_noise(y: np.ndarray) -> float:
    """The `cost` of explaining `y` (n,) as independent scatter around a constant."""
    used = y[np.random.default_rng(0).permutation(len(y))[: _STAGES[1]]]
    return float(0.5 * len(used) * (1 + np.log(used.var() + 1e-300)) + np.log(len(used)))


def _conditioned(hypothesis: Hypothesis, stated: np.ndarray, tuned: _Tuned) -> Posterior:
    x, scale = hypothesis.x, hypothesis.scale
    noise = tuned.noise + stated / scale**2
    posterior = condition(hypothesis.kernel, tuned.theta, x, hypothesis.y[:, None], x[:, :0], noise)
    return replace(posterior, variance=np.array([scale**2]), noise=float(np.median(noise)), cost=tuned.cost)


def _tune(hypothesis: Hypothesis, stated: np.ndarray, rows: np.ndarray, exact: bool, start: _Tuned | None) -> _Tuned:
    x, y, scale = hypothesis.x[rows], hypothesis.y[rows, None], hypothesis.scale

    def search(points: Sequence[np.ndarray], noisy: bool, unless_above: float = np.inf) -> _Tuned:
        likelihood = Likelihood(hypothesis.kernel, x, y / scale, x[:, :0], stated[rows] / scale**2, noisy)
        _, width, low, high = likelihood.priors.T
        first, theta = min(((likelihood(point), point) for point in points), key=lambda pair: pair[0][0])
        if first[0] + len(x) * np.log(scale) > unless_above:
            return _Tuned(theta)
        theta, value = minimise(likelihood, theta, low, high, first, _TOLERANCE)
        occam = 0.5 * np.linalg.slogdet(likelihood(theta)[1]()[1])[1] + np.log(width).sum()
        cost = value + occam + len(x) * np.log(scale)
        return _Tuned(theta[:-1], float(np.exp(theta[-1])), cost) if noisy else _Tuned(theta, 0.0, cost)

    if start is not None and start.noise:
        return search([np.append(start.theta, np.log(start.noise))], True)
    centre, width = hypothesis.kernel.priors().T[:2]
    points = [centre + shift * np.minimum(width, 1) for shift in (-0.7, 0, 0.7)] if start is None else [start.theta]
    clean = search(points, False)
    if exact or len(x) <= 5:
        return clean
    probes = [np.append(theta, np.log(noise)) for theta in (clean.theta, centre) for noise in (1e-5, 1e-3, 0.1)]
    noisy = search(probes, True, clean.cost + 0.1 * len(x))
    return noisy if noisy.cost < clean.cost - _NOISE_EVIDENCE else clean
