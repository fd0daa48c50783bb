"""Fitting the ladder: the sources in turn, cheapest first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mfkit.auto.anchor import anchored_link
from mfkit.auto.averaging import HeldOutLinks, averaged, hold_out, weights_of, worthwhile
from mfkit.auto.constants import ALIKE, BEYOND, FEWEST_FOR_LOGARITHM, FEWEST_SHARED, OUTSIDE, USELESS
from mfkit.auto.link import Cheaper, FittedLink, Known, Link, mode_noise, noise_of
from mfkit.auto.logarithm import Logarithm, likeliest_logarithm
from mfkit.auto.model import Average, Emulator, Ladder, known_at
from mfkit.auto.reach import reach_of
from mfkit.core.folds import units
from mfkit.core.level import Level, pairs, thinned, tiers, unshared
from mfkit.core.reuse import fitted_once
from mfkit.core.subset import some_rows
from mfkit.dr.linear import LinearBasis, principal
from mfkit.gp.geometry import Geometry, learn_geometry
from mfkit.gp.posterior import Posterior

#: A cheap source alone: the GP that found its geometry, and a smoother one with kernels for groups of modes.
EMULATORS = (
    Link("own", plane=True, cheap="none"),
    Link("own", adapt=False, kernel="squared_exponential", plane=True, cheap="none", split=True),
)
_BLOCK = 2000  # runs at a time, of a source too large for an exact GP


@dataclass(frozen=True, eq=False)
class _Search:
    logarithm: Logarithm | None
    geometry: Geometry
    links: tuple[FittedLink, ...]


@dataclass(frozen=True)
class LadderSettings:
    """The settings that fields and scalars share.

    links: the candidates that draw on a cheaper source.
    alone: the candidates that do not.
    ridges: the most oblique directions to look for among the inputs.
    most_runs: in a source with more runs, this many serve as inducing points for all.
    """

    links: tuple[Link, ...] = ()
    alone: tuple[Link, ...] = ()
    ridges: int = 3
    most_runs: int = 1200

    def ladder(self, levels: Sequence[Level]) -> Ladder:
        """The model of the first of `levels`."""
        emulators: list[Emulator] = []
        below: list[Emulator] = []
        for tier in reversed(tiers(levels)[1:]):
            found = [each for level in tier if (each := self._emulator(level, levels[0], emulators, below))]
            emulators, below = [*emulators, *found], found or below
        model = self._target(thinned(levels[0], self.most_runs, levels[0]), emulators)
        used = {each.runs.name for each in emulators}
        return replace(_absorbing(model, levels), unused=tuple(e.name for e in levels[1:] if e.name not in used))

    def _target(self, level: Level, emulators: Sequence[Emulator]) -> Ladder:
        scalar, known, reach = level.y.shape[1] == 1, known_at(emulators, level.u, {}), reach_of(level)
        cheaper = {each.runs.name: _cheaper(each, known) for each in emulators}
        logarithm = Logarithm.over(level.y) if scalar and len(level) >= FEWEST_FOR_LOGARITHM else None
        logarithms = [None] if logarithm is None else [None, logarithm]
        beyond = [
            each.runs.name
            for each in emulators
            if scalar and each.runs.y.shape[1] == 1 and (reach.remoteness(each.runs.u) > OUTSIDE).mean() > BEYOND
        ]
        anchors = [anchored_link(level, name, cheaper[name], each) for name in beyond for each in logarithms]
        overlapping = {name: each for name, each in cheaper.items() if name not in beyond or _overlaps(each.known)}
        choices = [{name: each} for name, each in overlapping.items()] + ([overlapping] if len(overlapping) > 1 else [])
        links = [link for each in logarithms for link in self._alone(level, each)]
        links += [link.fit(level, some, each) for some in choices for link in self._links(some) for each in logarithms]

        # A new query has no cheap run at its inputs, so the links are weighed with those left out too.
        blind = [known_at(emulators, level.u, {}, units(level))] if emulators else []
        seen, *others = hold_out(links, level, [known, *blind], retune=not scalar)
        missed, evidences = others[0] if others else seen, _evidences(links, level, known)
        usual, fresh = (weights_of(level, each, evidences) for each in (missed, seen))
        # The smoothest links often fit the runs best and go astray beyond them, so the first kind stays for that.
        reserves = [(self.links[0].label, (name,)) for name in beyond if self.links]
        keep = worthwhile(links, usual, fresh) | [(link.label, link.sources) in reserves for link in links]
        links = [link for link, kept in zip(links, keep, strict=True) if kept]
        seen, missed = _kept(keep, seen, missed)
        average = averaged(level, links, usual[keep] / usual[keep].sum(), seen, missed, not scalar)
        floors = 0.01 * np.median(seen.variances, axis=1) + 1e-300
        model = Ladder(
            _inputs(level), len(level), reach, tuple(emulators), average, fresh[keep], floors, level.y.var(0).sum()
        )
        return model.with_anchors([link for link in anchors if link is not None])

    def _links(self, cheaper: Mapping[str, Cheaper]) -> list[Link]:
        carried = any(each.known.field is not None for each in cheaper.values())
        return list(dict.fromkeys(link if carried else replace(link, difference=False) for link in self.links))

    def _alone(self, level: Level, logarithm: Logarithm | None) -> tuple[FittedLink, ...]:
        """A fold's baseline without the cheap sources needs these very links, so they are fitted once."""
        return fitted_once((self, "alone", logarithm), level, lambda e: self._searched(e, self.alone, logarithm)).links

    def _searched(self, level: Level, links: Sequence[Link], logarithm: Logarithm | None) -> _Search:
        own = None
        if any(link.geometry == "own" for link in links):
            modelled = level if logarithm is None else logarithm.of(level)
            geometry, gp = learn_geometry(modelled, noise_of(level), mode_noise(modelled), self.ridges)
            own = geometry, gp.theta
        return _Search(logarithm, own and own[0], tuple(link.fit(level, {}, logarithm, own) for link in links))  # type: ignore[arg-type]

    def _emulator(
        self, whole: Level, target: Level, emulators: Sequence[Emulator], below: Sequence[Emulator]
    ) -> Emulator | None:
        """None for a source that the inputs do not explain: it could only add noise."""
        level = thinned(whole, self.most_runs, target)
        basis = _basis(level)
        if len(level) < 3 or not len(basis.modes) or not level.columns:
            return None
        # No fold takes away the runs that the target lacks. So this search, which is most of the work, is done once.
        lasting = unshared(whole, target).some(min(500, self.most_runs))
        found = fitted_once((self, "emulator"), lasting, lambda each: self._searched(each, EMULATORS, _logarithm(each)))
        logarithm = found.logarithm
        if logarithm is not None and (logarithm.sign * (whole.y - logarithm.zero)).min() <= logarithm.floor / 10:
            found = self._searched(level, EMULATORS, logarithm := _logarithm(whole))
        links = [_extended(link, spec, level) for link, spec in zip(found.links, EMULATORS, strict=True)]

        known, geometry = known_at(emulators if below else (), level.u, {}), found.geometry
        if below:
            cheaper = {each.runs.name: _cheaper(each, known, carried=False) for each in below}
            links += [link.fit(level, cheaper, logarithm) for link in self._links(cheaper)]
            richest = max(below, key=lambda each: each.count)
            geometry = richest.geometry if richest.count > len(level) else geometry
        blind = [known_at(emulators, level.u, {}, units(level))] if below else []
        held = hold_out(links, level, [known, *blind], retune=False)[-1]
        weights = weights_of(level, held, None)
        keep = weights > 0.2 * weights.max()
        links, [held] = [link for link, kept in zip(links, keep, strict=True) if kept], _kept(keep, held)
        average = averaged(level, links, weights[keep] / weights[keep].sum(), held, held, False)
        if _is_noise(level, links) and not _resembles(level, target):
            return None
        emulator = Emulator(level, len(level), average, logarithm, geometry, reach_of(level), basis)
        if level.common is None or level.y.shape[1] == 1:
            return emulator
        offset = level.common.mean(0)
        return replace(
            emulator, carry=(basis.encode(level.y) / basis.singular**2).T @ (level.common - offset), offset=offset
        )


def _is_noise(level: Level, links: Sequence[FittedLink]) -> bool:
    """Whether no link finds a pattern in the runs, each left out in turn."""
    if any(link.sources for link in links):
        return False
    singly = [(row, row) for row in np.arange(len(level))[:, None]]
    missed = min(((level.y - link.predict(level.u, {}, singly)[0]) ** 2).sum() for link in links)
    return bool(missed > USELESS * len(level) * level.y.var(0).sum())


def _resembles(level: Level, target: Level) -> bool:
    """Whether the runs that both have differ alike in both. Fresh runs of the source then help."""
    from scipy.spatial.distance import pdist

    ours, theirs = (rows[:100] for rows in pairs([target, level]))
    a, b = pdist(target.y[ours]), pdist(level.y[theirs])
    return len(ours) >= 4 and bool(np.ptp(a) and np.ptp(b) and np.corrcoef(a, b)[0, 1] > ALIKE)


def _overlaps(known: Known) -> bool:
    """Whether a source covers enough of the target's runs to show how the two are related."""
    covered = known.remoteness < OUTSIDE
    return bool(covered.sum() >= min(FEWEST_SHARED, covered.size / 2))


def _basis(level: Level) -> LinearBasis:
    basis = principal(level.y)
    if level.y.shape[1] == 1 and len(basis.modes):
        return LinearBasis(np.zeros(1), np.ones((1, 1)), basis.singular)
    return basis.leading(basis.count(1 - 1e-10))


def _logarithm(level: Level) -> Logarithm | None:
    """The logarithm of a cheap scalar, if its runs are likelier under one."""
    if level.y.shape[1] > 1 or len(level) < 8 or not np.ptp(level.y):
        return None
    few = level.rows(some_rows(len(level), 150))

    def fitted(each: Level) -> Posterior:
        return learn_geometry(each, noise_of(each), each.noise, 0)[1]

    plain = gp = fitted(few)
    y = few.y[some_rows(len(few), len(few))]
    for _ in range(2):
        logarithm = likeliest_logarithm(y, gp)
        gp = fitted(logarithm.of(few))
        if gp.cost - logarithm.volume(y) > plain.cost - 2:
            return None
    return Logarithm.over(level.y, likeliest_logarithm(y, gp).zero)


def _cheaper(emulator: Emulator, known: Mapping[str, Known], carried: bool = True) -> Cheaper:
    own = known[emulator.runs.name]
    latents = emulator.basis.encode(emulator.runs.y)
    return Cheaper(own if carried else replace(own, field=None), latents, emulator.logarithm, emulator.geometry)


def _extended(link: FittedLink, spec: Link, level: Level) -> FittedLink:
    """A link without cheaper sources, with the same parameters on other runs."""
    return replace(link, gp=link.gp.extended(link.rows(level.u, {}), *link.targets(level, {}), spec.split))


def _evidences(links: Sequence[FittedLink], level: Level, known: Mapping[str, Known]) -> np.ndarray | None:
    return np.array([link.evidence(level, known) for link in links]) if level.y.shape[1] == 1 else None


def _kept(keep: np.ndarray, *held: HeldOutLinks) -> list[HeldOutLinks]:
    return [HeldOutLinks(each.residuals[keep], each.variances[keep]) for each in held]


def _inputs(level: Level) -> Level:
    return level.with_outputs(level.y[:, :0])


def _absorbing(model: Ladder, levels: Sequence[Level]) -> Ladder:
    """The ladder fitted to all runs of large sources. This comes last: links must learn from exact shared runs."""
    whole, done = {level.name: level for level in levels}, list[Emulator]()

    def absorbed(average: Average, level: Level) -> Average:
        links = []
        for link in average.links:
            parts = (level.rows(rows) for rows in np.array_split(np.arange(len(level)), 1 + len(level) // _BLOCK))
            blocks = [(part, known_at(done if link.sources else (), part.u, {})) for part in parts]
            x = np.vstack([link.rows(part.u, known) for part, known in blocks])
            y = np.vstack([link.targets(part, known)[0] for part, known in blocks])
            links.append(link if link.anchored else replace(link, gp=link.gp.absorbing(x, y)))
        return replace(average, links=tuple(links))

    for each in model.emulators:
        level = whole[each.runs.name]
        done.append(
            each if len(level) == each.count else replace(each, average=absorbed(each.average, level), count=len(level))
        )
    model = replace(model, emulators=tuple(done))
    if len(levels[0]) == model.count:
        return model
    return replace(model, average=absorbed(model.average, levels[0]), count=len(levels[0]))
