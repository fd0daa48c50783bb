"""Fitting a cheap source's emulator."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mfkit.auto.averaging import averaged, hold_out, weights_of
from mfkit.auto.candidates import Candidates
from mfkit.auto.constants import (
    ALIKE,
    LEAST_EMULATOR_WEIGHT,
    USELESS,
)
from mfkit.auto.link import Cheaper, FittedLink, Known, Link, noise_of
from mfkit.auto.logarithm import Logarithm, likeliest_logarithm
from mfkit.auto.model import Emulator, known_at
from mfkit.auto.reach import reach_of
from mfkit.core.folds import units
from mfkit.core.level import Level, pairs, thinned, unshared
from mfkit.core.reuse import fitted_once
from mfkit.core.subset import some_rows
from mfkit.dr.linear import LinearBasis, principal
from mfkit.gp.geometry import learn_geometry
from mfkit.gp.posterior import Posterior

#: A cheap source alone: the GP that found its geometry, and a smoother one with kernels for groups of modes.
EMULATORS = (
    Link("own", plane=True, cheap="none"),
    Link("own", adapt=False, kernel="squared_exponential", plane=True, cheap="none", split=True),
)
#: A cheap scalar is also tried as a sum of functions of one input each.
_ADDITIVE = Link("plain", additive=True, cheap="none")


def fit_emulator(
    candidates: Candidates, whole: Level, target: Level, emulators: Sequence[Emulator], below: Sequence[Emulator]
) -> Emulator | None:
    """The model of the source `whole`, on those of the `emulators` so far that rank just `below` it.

    None for a source that the inputs do not explain: it could only add noise.
    """
    level = thinned(whole, candidates.most_runs, target)
    basis = _basis(level)
    if len(level) < 3 or not len(basis.modes) or not level.columns:
        return None
    # No fold takes away the runs that the target lacks. So this search, which is most of the work, is done once.
    lasting = unshared(whole, target).some(min(500, candidates.most_runs))
    specs = (*EMULATORS, _ADDITIVE) if level.y.shape[1] == 1 and _ADDITIVE.suits(lasting) else EMULATORS
    found = fitted_once(
        (candidates, "emulator"), lasting, lambda each: candidates.searched(each, specs, _logarithm(each))
    )
    logarithm = found.logarithm
    if logarithm is not None and (logarithm.sign * (whole.y - logarithm.zero)).min() <= logarithm.floor / 10:
        found = candidates.searched(level, specs, logarithm := _logarithm(whole))
    links = [_extended(link, spec, level) for link, spec in zip(found.links, specs, strict=True)]

    known, geometry = known_at(emulators if below else (), level.u, {}), found.geometry
    assert geometry is not None
    if below:
        cheaper = {each.runs.name: as_cheaper(each, known, carried=False) for each in below}
        links += candidates.linked(level, cheaper, logarithm)
        richest = max(below, key=lambda each: each.count)
        geometry = richest.geometry if richest.count > len(level) else geometry
    blind = [known_at(emulators, level.u, {}, units(level))] if below else []
    held = hold_out(links, level, [known, *blind], retune=False)[-1]
    weights = weights_of(level, held, None)
    keep = weights > LEAST_EMULATOR_WEIGHT * weights.max()
    links, held = [link for link, kept in zip(links, keep, strict=True) if kept], held.of(keep)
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


def as_cheaper(emulator: Emulator, known: Mapping[str, Known], carried: bool = True) -> Cheaper:
    """The source as links are fitted to it. Its field is `carried` to the target's mesh only for the target's links."""
    own = known[emulator.runs.name]
    latents = emulator.basis.encode(emulator.runs.y)
    return Cheaper(own if carried else replace(own, field=None), latents, emulator.logarithm, emulator.geometry)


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


def _extended(link: FittedLink, spec: Link, level: Level) -> FittedLink:
    """A link without cheaper sources, with the same parameters on other runs."""
    return replace(link, gp=link.gp.extended(link.rows(level.u, {}), *link.targets(level, {}), spec.split))
