"""The posterior of unknown inputs, given measurements."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mfkit.analysis.distributions import Distribution, distribution_of
from mfkit.analysis.fitted import Fitted, check_count, generator, unsupported
from mfkit.analysis.likelihood import Likelihood
from mfkit.analysis.measurements import measurements_of
from mfkit.analysis.region import Region
from mfkit.analysis.sampling import CONVERGED, LogDensity, best_of, sample, settled
from mfkit.data.columns import named_columns
from mfkit.errors import MfkitError, MfkitWarning, unknown

if TYPE_CHECKING:
    from pandas import DataFrame

_STARTS, _PILOTS = 2048, 16
_MISFIT = 0.002  # residuals that are less likely than this count as unexplained
_THIN, _LONG = 20.0, 0.2  # a ridge's length over its width, and over the prior's spread
_OUTSIDE = 0.1


@dataclass(frozen=True, eq=False)
class _Unknowns:
    """The inputs `names` with their `prior`, and the `known` codes (E, columns) of others in each experiment.

    The sampler sees a score for each of the `free` inputs: the quantile of a bounded prior, which keeps a straight
    ridge straight, or else the standard normal with that quantile. Equations of the `region` give the other inputs.
    """

    names: list[str]
    prior: Distribution
    known: dict[str, np.ndarray]
    region: Region

    @cached_property
    def free(self) -> list[str]:
        return [name for name in self.names if name not in self.region.dependent]

    @property
    def experiments(self) -> int:
        return max(map(len, self.known.values()), default=1)

    @cached_property
    def _is_normal(self) -> np.ndarray:
        laws, ends = self.prior.laws, np.array([0.0, 1.0])
        return np.array([name in laws and np.isinf(laws[name](ends)).any() for name in self.free])

    def prior_scores(self, count: int, rng: np.random.Generator) -> np.ndarray:
        shape = count, len(self.free)
        return np.where(self._is_normal, rng.standard_normal(shape), rng.random(shape))

    def codes(self, scores: np.ndarray) -> np.ndarray:
        """(n, E, c)."""
        from scipy.special import ndtr

        space = self.prior.space
        shares = np.full((len(scores), len(space.names)), 0.5)
        shares[:, [space.names.index(name) for name in self.free]] = np.where(
            self._is_normal, ndtr(scores), scores.clip(0, 1)
        )
        codes = np.repeat(self.prior.codes(shares, by_ratios=True)[:, None], self.experiments, axis=1)
        for name, values in self.known.items():
            codes[:, :, space.slices[name]] = values
        return self.region.solved(codes)

    def unit(self, codes: np.ndarray) -> np.ndarray:
        """(n, E, d)."""
        return self.prior.space.unit(codes.reshape(-1, codes.shape[2])).reshape(*codes.shape[:2], -1)

    def is_allowed(self, codes: np.ndarray) -> np.ndarray:
        """Which of the `codes` (n, E, c) keep the constraints in all experiments."""
        return np.asarray(self.region.keeps_relations(codes).all(1))

    def density(self, likelihood: Likelihood) -> LogDensity:
        def log_posterior(scores: np.ndarray) -> np.ndarray:
            codes = self.codes(scores)
            with np.errstate(all="ignore"):
                density = likelihood.log(self.unit(codes)) - scores**2 @ self._is_normal / 2
            is_allowed = (self._is_normal | (scores == scores.clip(0, 1))).all(1) & self.is_allowed(codes)
            return np.where(is_allowed & np.isfinite(density), density, -1e300)

        return log_posterior


def calibrate(
    model: Fitted, measured: Any, std: Any, known: Any, priors: Any, at: Any, count: int, seed: int
) -> "DataFrame":
    """See `Model.calibrate`."""
    from pandas import DataFrame

    check_count(count, "count", 10, 10**6)
    rng, unknowns = generator(seed), _unknowns(model, known, priors)
    scores = unknowns.prior_scores(_STARTS, rng)
    if not unknowns.is_allowed(unknowns.codes(scores)).any():
        raise MfkitError("The known inputs and the priors leave no room within the model's `constraints`. Check them.")
    pilot = unknowns.unit(unknowns.codes(scores[:64]))
    rows = rng.permutation(pilot.reshape(-1, pilot.shape[2]))
    measurements = measurements_of(model, measured, std, at, unknowns.experiments, rows)

    # The covariance of the model's error is taken over the prior first, and then where the walkers have gone.
    density = unknowns.density(Likelihood.near(measurements, pilot[:_PILOTS], rng))
    walkers = settled(density, best_of(density, scores), rng)
    likelihood = Likelihood.near(measurements, unknowns.unit(unknowns.codes(walkers[:_PILOTS])), rng)
    density = unknowns.density(likelihood)
    scores, r_hat = sample(density, settled(density, walkers, rng), count, rng)

    codes = unknowns.codes(scores)
    columns, some = model.space.decode(codes[:, 0]), codes[:256]
    draws = DataFrame({name: columns[name] for name in unknowns.names})
    draws.attrs = {
        "r_hat": r_hat,
        "misfit_chance": float(likelihood.chance_of_misfit(unknowns.unit(some)).max()),
        "undetermined": _undetermined(unknowns, likelihood, some[:32], rng),
        "outside": float(unsupported(model, np.vstack(list(some)), [each.quantity for each in measurements]).mean()),
    }
    for message in _cautions(**draws.attrs):
        warnings.warn(message, MfkitWarning, 3)
    return draws


def _unknowns(model: Fitted, known: Any, priors: Any) -> _Unknowns:
    space = model.space
    columns = {} if known is None else named_columns(known, "The known inputs")
    if columns is None or not isinstance(priors, Mapping | None):
        raise MfkitError("Give `known` and `priors` by the names of the inputs, as mappings.")
    prior = distribution_of(space, priors or {}, "the priors")
    prior.require_independence("A prior")
    for name in columns:
        if name not in space.names:
            raise unknown("input in `known`:", name, space.names)
        if name in prior.stated:
            raise MfkitError(f"'{name}' is in `known` and has a prior. Keep one.")
    given = {name: space.code(name, values, "the known inputs") for name, values in columns.items()}
    counts = {len(each) for each in given.values()} - {1}
    if len(counts) > 1 or 0 in counts or not all(np.isfinite(each).all() for each in given.values()):
        raise MfkitError("Each known input needs one finite value, or one for each experiment.")
    fixed = [*given, *(name for name in prior.table if name not in prior.sampled)]
    names = [name for name in space.names if name in space.owners and name not in fixed]
    box = prior.box.copy()
    for name in fixed:
        box[space.slices[name]] = 0
    relations = [each for each in space.relations if not each.factors.keys().isdisjoint(names)]
    unknowns = _Unknowns(names, prior, given, Region(space, box, tuple(relations), last=prior.stated))
    if not unknowns.free:
        raise MfkitError("No input is left to calibrate. Leave the unknown ones out of `known`.")
    if clash := set(unknowns.region.dependent) & prior.laws.keys():
        raise MfkitError(f"'{min(clash)}' follows from the others by the model's `constraints`. Leave out its prior.")
    return unknowns


def _undetermined(
    unknowns: _Unknowns, likelihood: Likelihood, codes: np.ndarray, rng: np.random.Generator
) -> list[str]:
    """The numeric inputs that take part in a direction in which the measurements say less than the prior, or
    leave a long, thin ridge.

    That is judged at each of the posterior's `codes`, by the Fisher information J'J in units of the prior's std,
    so a curved ridge counts as a straight one does.
    """
    space = unknowns.prior.space
    certain = [name for name in space.integers if not np.ptp(codes[:, 0, space.slices[name]])]
    names = [name for name in unknowns.free if name not in (*space.categories, *certain)]
    if not names:
        return []
    std = unknowns.codes(unknowns.prior_scores(512, rng))[:, 0].std(0)
    u, slopes = unknowns.unit(codes), []
    for name in names:
        step = np.zeros(len(std))
        step[space.slices[name]] = 1e-3 * std[space.slices[name]]
        slopes.append(likelihood.change(u, unknowns.unit(unknowns.region.solved(codes + step))) / 1e-3)
    jacobians = np.stack(slopes, axis=2)
    information, directions = np.linalg.eigh(jacobians.transpose(0, 2, 1) @ jacobians)
    is_weak = information < (information[:, -1:] / _THIN**2).clip(1, _LONG**-2)
    shares = np.median((directions**2 * is_weak[:, None]).sum(2), axis=0)
    return [name for name, share in zip(names, shares, strict=True) if share > 0.02]


def _cautions(r_hat: float, misfit_chance: float, undetermined: list[str], outside: float) -> list[str]:
    cautions = []
    if misfit_chance < _MISFIT:
        cautions.append(
            "No inputs explain the measurements within `std` and the model's error, so do not trust the posterior. "
            "Check the units, `std`, the known inputs and the range of the priors."
        )
    elif len(undetermined) > 1:
        cautions.append(
            f"The measurements cannot tell {', '.join(undetermined)} apart: other combinations of them fit nearly as "
            "well. Measure something else, or fix some of them in `known`."
        )
    elif undetermined:
        cautions.append(f"The measurements say little about {undetermined[0]}, so its posterior is close to its prior.")
    if r_hat >= CONVERGED:
        cautions.append(
            f"The sampler has not converged (R-hat is {r_hat:.2f}), so the draws may misjudge the posterior. It may "
            "have separate peaks or a thin ridge: narrow the priors, or fix some inputs in `known`."
        )
    if outside > _OUTSIDE:
        cautions.append(f"{100 * outside:.0f} % of the posterior lies where no source has data. Add runs there.")
    return cautions
