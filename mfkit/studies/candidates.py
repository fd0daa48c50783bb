"""Where each source may be run."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from mfkit.analysis.fitted import Fitted
from mfkit.analysis.region import Region, inside, kept_by_runs
from mfkit.core.rows import SAME_INPUT
from mfkit.data.inputs import Inputs
from mfkit.data.records import SourceFacts
from mfkit.data.relations import Relation

_SPACINGS = 3  # a gap of this many spacings between the outermost run and the edge may be the chance of sampling
_OVERSHOOT = 0.04  # share of the candidates that lies on each face of a range


def sources_of(model: Fitted, names: Collection[str]) -> list[SourceFacts]:
    """The sources that have any of the named quantities. A run has failed only if it lacks one of these."""
    sources = []
    for source in model.sources:
        u = model.space.unit(source.codes)
        levels = [level for name in names for level in model.quantities[name].levels if level.name == source.name]
        if levels:
            lacking = np.any([level.find(u) < 0 for level in levels], axis=0)
            sources.append(replace(source, failed=source.failed & lacking))
    return sources


def valid_range(space: Inputs, source: SourceFacts) -> np.ndarray:
    """The part (c, 2) of the design space in which `source` may be run.

    That is its declared range. Where it declares none, it is the range of its runs, out to the edge of the design
    space on each side that they nearly reach.
    """
    whole, logs = np.c_[space.low, space.high], [space.slices[name].start for name in space.logs]
    ends = np.hstack([source.box, whole])
    ends[logs] = np.log(ends[logs].clip(1e-300))
    low, high, lowest, highest = ends.T
    counts = np.maximum([len(np.unique(column)) for column in source.codes.T], 2 * _SPACINGS - 2)
    pad = _SPACINGS * (high - low) / counts
    near = np.c_[low - pad <= lowest, high + pad >= highest] & np.isnan(source.declared)
    box = np.where(near, whole, source.box)
    return np.c_[np.maximum(box[:, 0], space.low), np.minimum(box[:, 1], space.high)]


def allowed_region(space: Inputs, sources: Sequence[SourceFacts], further: Sequence[Relation] = ()) -> Region:
    """The design space within its constraints, the `further` ones, and any equations that all runs keep."""
    stated = [*space.relations, *further]
    relations = [*stated, *unstated_relations(space, sources, stated)]
    return Region(space, np.c_[space.low, space.high], tuple(relations))


def unstated_relations(space: Inputs, sources: Sequence[SourceFacts], stated: Sequence[Relation]) -> list[Relation]:
    """The equations that all runs keep, less those among inputs that a `stated` equation already ties together."""
    tied = [each.factors.keys() for each in stated if each.is_equation]
    return [each for each in kept_by_runs(space, sources) if not any(each.factors.keys() == names for names in tied)]


def distances(space: Inputs, source: SourceFacts, runs: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """From each row of `codes` to the nearest of the source's `runs`, in the inputs that it depends on."""
    from scipy.spatial import cKDTree

    counts = np.array([name not in source.independent_of for name in space.owners])
    return cKDTree(space.unit(runs) * counts).query(space.unit(codes) * counts)[0]


def likely_to_fail(space: Inputs, source: SourceFacts, codes: np.ndarray) -> np.ndarray:
    """Which rows (n,) are nearer to a failed run of `source` than to a good one."""
    if not source.failed.any() or source.failed.all():
        return np.zeros(len(codes), bool)
    bad, good = (distances(space, source, source.codes[rows], codes) for rows in (source.failed, ~source.failed))
    return bad < good


def open_to(space: Inputs, source: SourceFacts, codes: np.ndarray) -> np.ndarray:
    """Which rows (n,) the source may be run at: in its range, not yet tried, and not likely to fail."""
    new = distances(space, source, source.codes, codes) > 10 * SAME_INPUT
    return inside(valid_range(space, source), codes) & new & ~likely_to_fail(space, source, codes)


def candidates_for(
    region: Region, sources: Sequence[SourceFacts], every: Sequence[SourceFacts], count: int, rng: np.random.Generator
) -> np.ndarray:
    """Codes that fill the range of each of `sources`, and good runs of the cheap ones among `every` source, at which
    a better one is nested for free."""
    from scipy.stats import qmc

    boxes = np.unique([valid_range(region.space, source) for source in sources], axis=0)
    parts = [rng.permutation(source.codes[~source.failed])[: count // 4] for source in every[1:]]
    for box in boxes:
        shares = qmc.Halton(len(region.space.names), rng=rng).random(max(count // len(boxes), count // 3))
        shares = ((shares - _OVERSHOOT) / (1 - 2 * _OVERSHOOT)).clip(0, 1)
        parts.append(replace(region, box=box).filling(shares, rng, on_faces=0.3))
    codes = np.unique(np.vstack(parts), axis=0)
    return region.require(codes[region.holds(codes)])
