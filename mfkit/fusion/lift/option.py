"""Fitting the stacks, cheapest source first, and weighting each one's links by held-out error."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mfkit.data.folds import make_folds, units
from mfkit.data.level import Level, tiers
from mfkit.dr.linear import principal
from mfkit.errors import MfkitError
from mfkit.fusion import Pipeline
from mfkit.fusion.lift.link import FittedLink, Known, Link
from mfkit.fusion.lift.stack import CheapModel, Stack, Weighting, gather
from mfkit.gp.fitting import Noise
from mfkit.gp.geometry import learn_geometry

_REFITTED_RUNS = 60  # above this, hold-out at fixed parameters is no longer too hopeful
_FOLDS = 10
_USELESS = 0.9  # share of a source's variance that its emulator leaves unexplained

LINKS = (
    Link(adapt=False, kernel="squared_exponential"),
    Link(whitening=0.5),
    Link(difference=True),
    Link(kernel="squared_exponential"),
    Link(adapt=False, linear=False, split=True),
    Link(geometry="own"),
)
ALONE = (Link(geometry="own"), Link(geometry="own", adapt=False, kernel="two_scale", split=True))


@dataclass(frozen=True)
class Lift(Pipeline):
    """Emulate each cheap source with all its modes, lift those to the expensive field, and average several such links.

    links: the candidates for a source that has cheaper ones.
    alone: the candidates for a source that has none.
    ridges: the most oblique directions to look for among the inputs.
    """

    option = "lift"
    links: tuple[Link, ...] = LINKS
    alone: tuple[Link, ...] = ALONE
    ridges: int = 3

    def __post_init__(self) -> None:
        if not self.links or not self.alone or self.ridges < 0:
            raise MfkitError(
                "fusion=lift needs at least one link in `links` and in `alone`, and `ridges` of at least 0."
            )

    @property
    def common_mesh(self) -> bool:
        return any(link.difference for link in self.links)

    def fit(self, levels: Sequence[Level]) -> Stack:
        lower: list[CheapModel] = []
        for tier in reversed(tiers(levels)[1:]):
            emulators = [self._emulator(level, lower) for level in tier]
            lower = [emulator for emulator in emulators if emulator is not None] + lower
        stack = self._stack(levels[0], lower, carried=True)
        return replace(stack, unused=tuple(level.name for level in levels[1:] if level.name not in stack.takes_runs()))

    def _emulator(self, level: Level, lower: Sequence[CheapModel]) -> CheapModel | None:
        """None for a source that the inputs do not explain: it could only add noise."""
        basis = principal(level.y)
        basis = basis.leading(basis.count(1 - 1e-10))
        if len(level) < 3 or not len(basis.modes):
            return None
        model = self._stack(level, lower, carried=False)
        if (model.usual.residuals**2).sum() > _USELESS * (basis.singular**2).sum():
            return None
        if level.common is None:
            return CheapModel(model, basis)
        offset = level.common.mean(0)
        return CheapModel(model, basis, (basis.encode(level.y) / basis.singular**2).T @ (level.common - offset), offset)

    def _stack(self, level: Level, lower: Sequence[CheapModel], carried: bool) -> Stack:
        base = _nearest(level, lower) if carried else None
        known, _ = gather(lower, base, level.u, {}, False)
        links = self.links if lower else self.alone
        links = tuple(dict.fromkeys(link if base is not None else replace(link, difference=False) for link in links))
        noise: Noise = "none" if level.exact else "auto"
        own, theta = learn_geometry(level.columns, level.u, level.y, noise, level.noise, self.ridges)
        lent = max(lower, key=lambda emulator: len(emulator.model.runs)).model.geometry if lower else own
        sizes = [emulator.basis.singular / len(emulator.model.runs) ** 0.5 for emulator in lower]
        members = tuple(
            link.fit(level, known, sizes, own, theta)
            if link.geometry == "own"
            else link.fit(level, known, sizes, lent, None)
            for link in links
        )
        blind, doubts = gather(lower, base, level.u, {}, True, blind=True)
        held = [_held_out(member, level, known, [blind, known] if lower else [blind]) for member in members]
        weightings = [_weigh(level, [each[case] for each in held]) for case in range(len(held[0]))]
        usual = _calibrated(*weightings[0], _gains(members, weightings[0][0], lower, base, known), doubts)
        fresh = _calibrated(*weightings[1], np.zeros(len(lower)), doubts) if lower else usual
        runs = Level(level.name, level.fidelity, level.u, level.y[:, :0], ignores=level.ignores)
        return Stack(runs, tuple(lower), base, members, tuple(link.label() for link in links), lent, usual, fresh)


def _nearest(level: Level, lower: Sequence[CheapModel]) -> int | None:
    """The cheaper source whose field leaves the least of this one's variation, among those on its mesh."""
    left = {
        index: (level.y - gather([emulator], 0, level.u, {}, False)[0].base).var(0).sum()
        for index, emulator in enumerate(lower)
        if emulator.carry is not None
    }
    return min(left, key=left.__getitem__, default=None)


def _held_out(
    member: FittedLink, level: Level, known: Known, cases: Sequence[Known]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The member's mean and variance at each run, fitted without it, given each of `cases` as what is known there."""
    if len(level) > _REFITTED_RUNS:
        dropped = [np.empty(0, int)] * len(level)
        for rows in units(level):
            for row in rows:
                dropped[row] = rows
        return [member.predict(case, True, dropped) for case in cases]
    results = [(np.empty_like(level.y), np.empty((len(level), 1))) for _ in cases]
    for rows in make_folds(level, _FOLDS):
        kept = np.delete(np.arange(len(level)), rows)
        again = member.refitted(level.rows(kept), known.rows(kept))
        for (mean, variance), case in zip(results, cases, strict=True):
            mean[rows], variance[rows] = again.predict(case.rows(rows), True)
    return results


def _weigh(level: Level, held: Sequence[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weights by inverse squared error (fitted ones overfit), and that average's residuals and variance."""
    means, variances = map(np.array, zip(*held, strict=True))
    errors = ((level.y - means) ** 2).sum((1, 2)) + 1e-300
    weights = errors.min() / errors
    weights /= weights.sum()
    return weights, level.y - np.tensordot(weights, means, 1), np.tensordot(weights, variances, 1)


def _gains(
    members: Sequence[FittedLink], weights: np.ndarray, lower: Sequence[CheapModel], base: int | None, known: Known
) -> np.ndarray:
    """The variance that a unit of each emulator's doubt causes in the average, which is linear in the latents."""
    gains = []
    for index, emulator in enumerate(lower):
        moves = emulator.model.usual.pattern @ emulator.basis.modes.T
        moves = np.vstack([np.zeros(moves.shape[1]), moves])
        start = known.rows(np.zeros(len(moves), int))
        latents = tuple(z + moves if source == index else z for source, z in enumerate(start.latents))
        moved = Known(start.u, latents, start.base + moves @ emulator.carry if index == base else start.base)
        mean = np.tensordot(weights, [member.predict(moved, False)[0] for member in members], 1)
        gains.append(((mean - mean[0]) ** 2).sum())
    return np.array(gains)


def _calibrated(
    weights: np.ndarray, residuals: np.ndarray, variance: np.ndarray, gains: np.ndarray, doubts: np.ndarray
) -> Weighting:
    doubt = variance + doubts @ gains[:, None]
    doubt = np.maximum(doubt, 0.1 * np.median(doubt)) + 1e-300
    pattern = np.asarray(np.linalg.qr(residuals / np.sqrt(doubt * len(doubt)), mode="r"))
    return Weighting(weights, gains, pattern, residuals)
