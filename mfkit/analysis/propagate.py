"""The distribution of a response under uncertain inputs, with intervals for the model's own error.

Each statistic is computed from the predictions at all samples. Its interval comes from coherent draws of the model:
each draw is one function that the expensive source may be, and so gives one value that the statistic may have.
"""

import warnings
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from mfkit.analysis.distributions import Distribution, distribution_of
from mfkit.analysis.fitted import Fitted, check_count, check_level, generator, progress, unsupported
from mfkit.analysis.responses import Response, response_named
from mfkit.data.columns import numbers
from mfkit.errors import MfkitError, MfkitWarning

_REPEATS = 8  # independently scrambled samples, whose scatter gives the error of sampling
_FEWEST, _MOST = 128, 2**22
_DRAWS, _STRATA = 200, 1024
_OUTSIDE = 0.01  # share of the probability beyond the support that is worth a warning


@dataclass(frozen=True, eq=False)
class _Statistics:
    """The mean, the standard deviation, the `quantiles`, and the chance of lying `above` or `below` a limit."""

    quantiles: np.ndarray
    limits: dict[str, float]

    def beyond(self, values: np.ndarray) -> list[np.ndarray]:
        return [values > limit if side == "above" else values < limit for side, limit in self.limits.items()]

    def __call__(self, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        weights = np.full(len(values), 1 / len(values)) if weights is None else weights
        mean, order = weights @ values, np.argsort(values)
        quantiles = np.interp(self.quantiles, weights[order].cumsum() - weights[order] / 2, values[order])
        chances = [weights @ each for each in self.beyond(values)]
        return np.r_[mean, np.sqrt(weights @ (values - mean) ** 2), quantiles, chances]


def propagate(
    model: Fitted, inputs: Any, of: Any, quantiles: Any, limits: dict[str, Any], samples: int, level: float, seed: int
) -> dict[str, Any]:
    """See `Model.propagate`. `limits` has the keys `above` and `below`."""
    check_count(samples, "samples", _FEWEST, _MOST)
    check_level(level)
    response, statistics, rng = response_named(model, of), _statistics(quantiles, limits), generator(seed)
    batches = _samples(distribution_of(model.space, inputs, "the propagation"), samples, rng)
    codes = np.vstack(batches)
    u = model.space.unit(codes)
    values = response.value(u)
    found = statistics(values)
    possible = found + _model_errors(response, u, values, statistics, rng)
    if len(batches) > 1:
        by_batch = np.array([statistics(each) for each in np.split(values, len(batches))])
        possible += by_batch.std(0, ddof=1) / len(batches) ** 0.5 * rng.standard_t(len(batches) - 1, (_DRAWS, 1))
    low, high = np.nanquantile(possible, [0.5 - level / 2, 0.5 + level / 2], axis=0, method="nearest")
    mean, std, *rest = (
        {"value": value, "interval": [min(lower, value), max(upper, value)]}
        for value, lower, upper in zip(found.tolist(), low.tolist(), high.tolist(), strict=True)
    )
    std["interval"][0] = max(std["interval"][0], 0.0)
    result = {"mean": mean, "std": std, "quantiles": dict(zip(statistics.quantiles.tolist(), rest, strict=False))}
    # An event that no sample met may still be as likely as this.
    unseen = -float(np.log(1 - level)) / len(values) if len(batches) > 1 else 0.0
    for side, chance in zip(statistics.limits, rest[len(statistics.quantiles) :], strict=True):
        lower, upper = np.clip(chance["interval"], 0, 1).tolist()
        result[side] = {"value": min(chance["value"], 1.0), "interval": [min(lower, 1 - unseen), max(upper, unseen)]}
    outside = unsupported(model, codes, [response.name])
    _warn_of_extrapolation(outside, statistics.beyond(values))
    return {**result, "outside": float(outside.mean())}


def _statistics(quantiles: Any, limits: dict[str, Any]) -> _Statistics:
    shares = np.ravel(numbers(() if quantiles is None else quantiles, "The quantiles")).astype(float)
    if not ((shares > 0) & (shares < 1)).all():
        raise MfkitError(f"Quantiles must lie between 0 and 1, such as 0.99, not {quantiles!r}.")
    for side, limit in limits.items():
        if limit is not None and not (isinstance(limit, Real) and np.isfinite(float(limit))):
            raise MfkitError(f"`{side}` must be one number, not {limit!r}.")
    return _Statistics(shares, {side: limit for side, limit in limits.items() if limit is not None})


def _samples(distribution: Distribution, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Independent batches of codes. If a table holds all that varies, its rows are the only batch."""
    from scipy.stats import qmc

    space = distribution.space
    if missing := [name for name in space.names if name in space.owners and name not in distribution.stated]:
        raise MfkitError(
            f"The propagation lacks {', '.join(missing)}. Give each a distribution, a range, samples or one value."
        )
    if len(distribution.table) == len(distribution.stated):
        rows = (np.arange(distribution.rows) + 0.5) / distribution.rows
        return [distribution.codes(np.outer(rows, np.ones(len(space.names))))]
    power = (int(count - 1) // _REPEATS).bit_length()
    return [distribution.codes(qmc.Sobol(len(space.names), rng=rng).random_base2(power)) for _ in range(_REPEATS)]


def _model_errors(
    response: Response, u: np.ndarray, values: np.ndarray, statistics: _Statistics, rng: np.random.Generator
) -> np.ndarray:
    """How each draw of the model changes the statistics (draws, k).

    The draws are evaluated at one sample from each of many strata of the `values`, which are finest in the tails.
    """
    edges = np.arange(len(u) + 1)
    if len(u) > _STRATA:
        edges = np.unique(np.round(len(u) * (1 - np.cos(np.linspace(0, np.pi, _STRATA + 1))) / 2).astype(int))
    rows, weights = np.argsort(values)[(edges[:-1] + edges[1:]) // 2], np.diff(edges) / len(u)
    errors = response.readout(u[rows]).errors(_DRAWS, rng)
    parts = np.array_split(rows, 1 + len(rows) // 128)
    drawn = values[rows] + np.hstack([errors(u[part])[:, :, 0] for part in progress(parts, "The model's error")])
    with np.errstate(over="ignore", invalid="ignore"):
        return np.array([statistics(draw, weights) for draw in drawn]) - statistics(values[rows], weights)


def _warn_of_extrapolation(outside: np.ndarray, events: list[np.ndarray]) -> None:
    in_events = max((outside[event].mean() for event in events if event.any()), default=0.0)
    if outside.mean() > _OUTSIDE or in_events > 0.25:
        share = f"{float(f'{100 * outside.mean():.2g}'):g} % of the probability"
        if in_events > outside.mean():
            share += f", and {100 * in_events:.0f} % of that beyond the limit,"
        warnings.warn(f"{share} lies where no source has data. Add runs there.", MfkitWarning, 4)
