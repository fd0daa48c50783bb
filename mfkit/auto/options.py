"""`auto` and its parts as options of the config groups."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Final

from mfkit.auto.candidates import Candidates
from mfkit.auto.constants import GOOD_ENOUGH
from mfkit.auto.emulating import EMULATORS
from mfkit.auto.fields import improved
from mfkit.auto.ladder import fit_ladder
from mfkit.auto.link import Link
from mfkit.core.contract import Predictor
from mfkit.core.level import Level
from mfkit.dr.none import NoReduction
from mfkit.fusion import Pipeline
from mfkit.fusion.latent import Fusion
from mfkit.surrogates import Surrogate

SMOOTH: Final = "squared_exponential"
FIELD_LINKS = (
    Link(adapt=False, kernel=SMOOTH, whitening=0.5, difference=True),
    Link("plain"),
    Link(kernel=SMOOTH),
    Link(adapt=False, plane=True, cheap="nonlinear"),
    Link(difference=True),
)
FIELD_ALONE = EMULATORS
SCALAR_LINKS = (
    Link("plain", plane=True, cheap="nonlinear"),
    Link("plain", additive=True),
    Link(adapt=False),
    Link(adapt=False, kernel=SMOOTH),
)
SCALAR_ALONE = (
    Link("bent", cheap="none"),
    Link("bent", kernel=SMOOTH, plane=True, cheap="none"),
    Link("plain", kernel=SMOOTH, cheap="none"),
    Link("plain", kernel="matern32", plane=True, cheap="none"),
)


@dataclass(frozen=True)
class Experts(Candidates, Surrogate):
    """Average GPs that use the cheap sources in different ways, or not at all, each where it deserves trust."""

    option = "experts"
    links: tuple[Link, ...] = SCALAR_LINKS
    alone: tuple[Link, ...] = SCALAR_ALONE

    def fit(self, levels: Sequence[Level]) -> Predictor:
        return fit_ladder(self, levels)


@dataclass(frozen=True)
class Lift(Candidates, Pipeline):
    """Emulate each cheap source with all its modes, lift those to the expensive field, and average several such links.

    enough: the held-out error, as a share of the spread, below which nothing more is tried. Above it, the field is also
        modelled as an amplitude times a shape.
    """

    option = "lift"
    links: tuple[Link, ...] = FIELD_LINKS
    alone: tuple[Link, ...] = FIELD_ALONE
    enough: float = GOOD_ENOUGH

    @property
    def common_mesh(self) -> bool:
        return True

    def fit(self, levels: Sequence[Level]) -> Predictor:
        plain, y = fit_ladder(self, levels), levels[0].y
        if (plain.average.residuals**2).sum(1).mean() <= self.enough**2 * y.var(0).sum() or len(plain.runs) < len(y):
            return plain
        scalars = Experts(ridges=self.ridges, most_runs=self.most_runs)
        return improved(
            levels, plain, partial(fit_ladder, self), partial(fit_ladder, scalars), isinstance(self, Moving)
        )


@dataclass(frozen=True)
class Moving(Lift):
    """`lift`; and if that is not close enough, a small network over inputs and coordinates, which can move a front."""

    option = "moving"


@dataclass(frozen=True)
class Auto(Pipeline):
    """The best pipeline we know for each kind of quantity.

    fields: the pipeline for fields.
    scalars: the pipeline for scalars.
    """

    option = "auto"
    fields: Pipeline = field(default_factory=Moving)
    scalars: Pipeline = field(default_factory=lambda: Fusion(dr=NoReduction(), surrogate=Experts()))

    @property
    def common_mesh(self) -> bool:
        return self.fields.common_mesh

    def fit(self, levels: Sequence[Level]) -> Predictor:
        scalar = all((level.mesh.size if level.frame else level.y.shape[1]) == 1 for level in levels)
        return (self.scalars if scalar else self.fields).fit(levels)
