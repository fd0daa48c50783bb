"""A link that follows a cheap scalar beyond the target's runs.

A few runs in a corner say little of the factor and the offset between two sources. The other links fit those freely,
and so carry their error far out. This one starts from the cheap source as it is, y = cheap + d, where the discrepancy
d has the mean zero and fades away from the runs. It takes the sources to be in the same units, so it has no say within
the target's range; and where they are not, its own large variance outvotes it.
"""

from dataclasses import replace

import numpy as np

from mfkit.auto.constants import EXPECTED_DISCREPANCY, OUTSIDE
from mfkit.auto.link import Cheaper, Feature, FittedLink, noise_of
from mfkit.auto.logarithm import Logarithm
from mfkit.auto.modal import ModalGp
from mfkit.core.level import Level
from mfkit.gp.algebra import Product, Scaled, Sum
from mfkit.gp.fitting import fit_gp
from mfkit.gp.geometry import unknown
from mfkit.gp.kernels import Kernel, Linear, Stationary


def anchored_link(level: Level, name: str, source: Cheaper, logarithm: Logarithm | None) -> FittedLink | None:
    """The link from the cheap `source`, or between their logarithms. None if those cannot be taken of the source."""
    theirs = None if logarithm is None else Logarithm.over(source.latents)
    if logarithm is not None and (theirs is None or theirs.sign != logarithm.sign):
        return None
    values = source.latents if theirs is None else theirs(source.latents)
    feature = Feature(name, theirs, values.mean(0), 1 / values.std(0), outside=False)
    label = "anchored" if logarithm is None else "log anchored"
    link = FittedLink(label, None, (feature,), logarithm, anchored=True)

    # Only runs within the source's range show the discrepancy. If there is none, the nearest run is given none.
    known, remoteness = {name: source.known}, source.known.remoteness
    rows = np.flatnonzero(remoteness <= max(OUTSIDE, remoteness.min()))
    x, (y, stated) = link.rows(level.u, known), link.targets(level, known)
    y = np.where(remoteness <= OUTSIDE, y, 0.0)[rows]
    stated = None if stated is None else stated[rows]
    no_trend = np.zeros((len(rows), 1))
    gp = fit_gp(_kernel(level, feature), x[rows], y, no_trend, noise=noise_of(level), stated=stated, pooled=True)
    if stated is None or not y.any():
        expected = (EXPECTED_DISCREPANCY * values.std(0)) ** 2  # counts as one more run
        gp = replace(gp, variance=(len(rows) * gp.variance + expected) / (len(rows) + 1))
    return replace(link, gp=ModalGp(np.zeros(1), (np.eye(1),), (gp,)))


def _kernel(level: Level, feature: Feature) -> Kernel:
    """The discrepancy is a function of the inputs that may grow with the cheap value, plus a multiple of that value."""
    value = (level.u.shape[1],)
    growth = Sum(Stationary(value, "matern52", 3.0, 1.0), Scaled(Linear(value), 1.0, 2.0))
    zero = -feature.centre * feature.scale if feature.logarithm is None else 0.0
    multiple = Scaled(Linear(value, zero, np.hypot(zero, 1)), 3.0, 2.0)
    return Sum(Product(unknown(level, level.relevant, "matern52", bends=False), growth), multiple)
