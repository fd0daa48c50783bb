"""Fitting the ladder: the sources in turn, cheapest first."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from mfkit.auto.anchor import anchored_link
from mfkit.auto.averaging import averaged, hold_out, typical_error, weights_of, worthwhile
from mfkit.auto.candidates import Candidates
from mfkit.auto.constants import (
    BEYOND,
    FEWEST_FOR_LOGARITHM,
    FEWEST_SHARED,
    OUTSIDE,
    VARIANCE_FLOOR,
)
from mfkit.auto.emulating import as_cheaper, fit_emulator
from mfkit.auto.link import FittedLink, Known
from mfkit.auto.logarithm import Logarithm
from mfkit.auto.model import Average, Emulator, Ladder, known_at
from mfkit.auto.reach import reach_of
from mfkit.core.folds import units
from mfkit.core.level import Level, thinned, tiers

_BLOCK = 2000  # runs at a time, of a source too large for an exact GP


def fit_ladder(candidates: Candidates, levels: Sequence[Level]) -> Ladder:
    """The model of the first of `levels`."""
    target = levels[0]
    emulators: list[Emulator] = []
    below: list[Emulator] = []
    for tier in reversed(tiers(levels)[1:]):
        found = [each for level in tier if (each := fit_emulator(candidates, level, target, emulators, below))]
        emulators, below = [*emulators, *found], found or below
    model = _fit_target(candidates, thinned(target, candidates.most_runs, target), emulators)
    used = {each.runs.name for each in emulators}
    return replace(_absorbing(model, levels), unused=tuple(each.name for each in levels[1:] if each.name not in used))


def _fit_target(candidates: Candidates, level: Level, emulators: Sequence[Emulator]) -> Ladder:
    scalar, known = level.y.shape[1] == 1, known_at(emulators, level.u, {})
    cheaper = {each.runs.name: as_cheaper(each, known) for each in emulators}
    logarithm = Logarithm.over(level.y) if scalar and len(level) >= FEWEST_FOR_LOGARITHM else None
    logarithms = [None] if logarithm is None else [None, logarithm]
    beyond = [each.runs.name for each in emulators if scalar and _reaches_beyond(each.runs, level)]

    overlapping = {name: each for name, each in cheaper.items() if name not in beyond or _overlaps(each.known)}
    choices = [{name: each} for name, each in overlapping.items()]
    if len(overlapping) > 1:
        choices.append(overlapping)
    links = [link for each in logarithms for link in candidates.unlinked(level, each)]
    links += [link for some in choices for each in logarithms for link in candidates.linked(level, some, each)]

    # The smoothest links often fit the runs best and go astray beyond them, so the first kind stays for that.
    reserves = [(link.label, (name,)) for name in beyond for link in candidates.links[:1]]
    model = _weighed(level, emulators, known, links, np.array([(e.label, e.sources) in reserves for e in links]))
    anchors = [anchored_link(level, name, cheaper[name], each) for name in beyond for each in logarithms]
    return model.with_anchors([link for link in anchors if link is not None])


def _weighed(
    level: Level,
    emulators: Sequence[Emulator],
    known: Mapping[str, Known],
    links: Sequence[FittedLink],
    reserved: np.ndarray,
) -> Ladder:
    """The average of those `links` that earn a weight, and of the `reserved` ones."""
    scalar = level.y.shape[1] == 1
    # A new query has no cheap run at its inputs, so the links are weighed with those left out too.
    cases = [known, known_at(emulators, level.u, {}, units(level))] if emulators else [known]
    held = hold_out(links, level, cases, retune=not scalar)
    evidences = np.array([link.evidence(level, known) for link in links]) if scalar else None
    usual, fresh = weights_of(level, held[-1], evidences), weights_of(level, held[0], evidences)

    keep = worthwhile(links, usual, fresh) | reserved
    links = list(compress(links, keep))
    seen, missed = held[0].of(keep), held[-1].of(keep)
    usual, fresh = usual[keep] / usual[keep].sum(), fresh[keep] / fresh[keep].sum()
    average = averaged(level, links, usual, seen, missed, retuned=not scalar)
    fresh_error = typical_error(level, np.tensordot(fresh, seen.residuals, 1))
    return Ladder(
        runs=level.with_outputs(level.y[:, :0]),
        count=len(level),
        reach=reach_of(level),
        emulators=tuple(emulators),
        average=average,
        fresh=fresh,
        floors=VARIANCE_FLOOR * np.median(seen.variances, axis=1) + 1e-300,
        size=level.y.var(0).sum(),
        fresh_gain=float(fresh_error / typical_error(level, average.residuals)),
    )


def _reaches_beyond(source: Level, target: Level) -> bool:
    """Whether a source is a scalar with many runs outside the target's range."""
    return source.y.shape[1] == 1 and bool((reach_of(target).remoteness(source.u) > OUTSIDE).mean() > BEYOND)


def _overlaps(known: Known) -> bool:
    """Whether a source covers enough of the target's runs to show how the two are related."""
    covered = known.remoteness < OUTSIDE
    return bool(covered.sum() >= min(FEWEST_SHARED, covered.size / 2))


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
