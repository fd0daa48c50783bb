"""A link: one Gaussian process that predicts a source from the inputs and from cheaper sources."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from mfkit.auto.constants import MOST_ADDED, OUTSIDE, RUNS_PER_ADDED
from mfkit.auto.logarithm import Logarithm, matching_logarithm
from mfkit.auto.modal import ModalGp, fit_modes
from mfkit.core.level import Level, run_noise
from mfkit.gp.algebra import Product, Scaled, Sum
from mfkit.gp.fitting import Noise, evidence, fit_gp
from mfkit.gp.geometry import Geometry, plane, unknown
from mfkit.gp.kernels import Kernel, Linear, Stationary
from mfkit.gp.posterior import Holdout, Posterior
from mfkit.graph.tensor import Values, side_by_side

_UNFITTED = ModalGp(np.empty(0), (), ())
_SEARCHED_ROWS, _FEWEST_SEARCHED = 500, 150  # later modes matter less, and are searched on fewer rows


@dataclass(frozen=True, eq=False)
class Known:
    """What is known of a cheaper source at n queries.

    latents: its principal coordinates (n, K).
    variance: their total variance (n, 1).
    remoteness: 1 within its range, and more outside (n, 1).
    field: its field (n, r) in the target's coordinates, if it can be carried there.
    """

    latents: Values
    variance: Values
    remoteness: Values
    field: Values | None = None


@dataclass(frozen=True, eq=False)
class Cheaper:
    """A cheaper source as a link is fitted to it: what is `known` at the runs, its own runs' `latents`, the
    `logarithm` under which it was modelled if any, and its `geometry`."""

    known: Known
    latents: np.ndarray
    logarithm: Logarithm | None
    geometry: Geometry


@dataclass(frozen=True, eq=False)
class Feature:
    """A `source`'s latents, or their `logarithm`, less `centre` and times `scale`.

    With `outside`, one more column rises from 0 to 1 where the query leaves that source's range.
    """

    source: str
    logarithm: Logarithm | None
    centre: np.ndarray
    scale: np.ndarray
    outside: bool

    def values(self, known: Known) -> Values:
        return known.latents if self.logarithm is None else self.logarithm(known.latents)

    def __call__(self, known: Known) -> list[Values]:
        columns = (self.values(known) - self.centre) * self.scale
        return [columns, 1 - 1 / known.remoteness] if self.outside else [columns]


@dataclass(frozen=True, eq=False)
class FittedLink:
    """y = `gp`(inputs, `features`) + `factor` times the field of the source `base`, or the exponential of that.

    The inputs are seen through `view` if there is one. An `anchored` link adds its one feature's source instead.
    """

    label: str
    view: Geometry | None
    features: tuple[Feature, ...]
    logarithm: Logarithm | None
    base: str | None = None
    factor: float = 0.0
    anchored: bool = False
    gp: ModalGp = _UNFITTED

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(feature.source for feature in self.features)

    def predict(
        self, u: Values, known: Mapping[str, Known], holdout: Holdout | None = None
    ) -> tuple[Values, Values, Values]:
        """The mean (n, r), its total variance (n, 1), and that of the noise that was found."""
        mean, variance = self.gp.predict(self.rows(u, known), holdout)
        if self.logarithm is None:
            return mean + self._offset(known), variance, np.full((1, 1), self.gp.noise)
        mean, factor = self.logarithm.undone(mean + self._offset(known))
        return mean, variance * factor, self.gp.noise * factor

    def rows(self, u: Values, known: Mapping[str, Known]) -> Values:
        """What the GP regresses on."""
        inputs = u if self.view is None else self.view.view(u)
        return side_by_side([inputs, *(part for each in self.features for part in each(known[each.source]))])

    def targets(self, level: Level, known: Mapping[str, Known]) -> tuple[np.ndarray, np.ndarray | None]:
        """What the GP has to explain of a level's runs, and the stated noise variance of each of its modes."""
        modelled = level if self.logarithm is None else self.logarithm.of(level)
        return modelled.y - self._offset(known), mode_noise(modelled)

    def evidence(self, level: Level, known: Mapping[str, Known]) -> float:
        """The log marginal likelihood of a scalar's runs."""
        volume = 0.0 if self.logarithm is None else self.logarithm.volume(level.some(_SEARCHED_ROWS).y)
        return evidence(self.gp.posteriors[0], *self.targets(level, known)) + volume

    def retuned(self, level: Level, known: Mapping[str, Known], rows: np.ndarray) -> "FittedLink":
        """The same link with its parameters searched again on `rows` alone."""
        y, stated = self.targets(level, known)
        return replace(self, gp=self.gp.retuned(y, rows, stated))

    def _offset(self, known: Mapping[str, Known]) -> Values:
        if self.anchored:
            return self.features[0].values(known[self.features[0].source])
        return offset(known, self.base, self.factor)


def offset(known: Mapping[str, Known], base: str | None, factor: float) -> Values:
    """`factor` times the field of the source `base`, if there is one."""
    field = None if base is None else known[base].field
    return 0.0 if field is None else factor * field


def mode_noise(level: Level) -> np.ndarray | None:
    """The same per principal mode. Modes found from the noisy runs themselves hold all of their noise."""
    return None if level.noise is None else run_noise(level) / min(level.y.shape)


def noise_of(level: Level) -> Noise:
    """Whether a GP may find noise in the level's runs."""
    return "none" if level.exact else "auto"


@dataclass(frozen=True)
class Link:
    """One candidate of `auto`.

    geometry: the inputs are `plain`, `bent` as these runs prefer, or have the bends and ridges that were found on this
        source's `own` runs or on the `cheap` source's.
    adapt: search a geometry that was found again, and not only its length scales.
    kernel: the correlation.
    plane: add a linear function of the inputs.
    additive: add a function of each input alone, as in a coefficient that is built up from increments.
    cheap: how it depends on a cheaper source's latents: `none`, `linear`, or `nonlinear` as well.
    whitening: 0 expects the linear map to act on each cheap mode in proportion to its size, 1 on all alike.
    difference: model what is left after taking away a multiple of the cheaper field.
    split: give the leading modes, and growing groups of later ones, kernels of their own.
    """

    geometry: Literal["plain", "bent", "own", "cheap"] = "cheap"
    adapt: bool = True
    kernel: Literal["matern52", "matern32", "squared_exponential"] = "matern52"
    plane: bool = False
    additive: bool = False
    cheap: Literal["none", "linear", "nonlinear"] = "linear"
    whitening: float = 0.0
    difference: bool = False
    split: bool = False

    @property
    def label(self) -> str:
        """A short name for the summary."""
        flags = [name for name in ("plane", "additive", "whitening", "difference", "split") if getattr(self, name)]
        geometry = self.geometry if self.adapt else f"fixed {self.geometry}"
        return "+".join([geometry, self.kernel, *([] if self.cheap == "none" else [self.cheap]), *flags])

    def suits(self, level: Level) -> bool:
        """Whether the level has the inputs and the runs that this link needs."""
        return not self.additive or 1 < len(level.columns) <= min(MOST_ADDED, len(level) / RUNS_PER_ADDED)

    def fit(
        self,
        level: Level,
        cheaper: Mapping[str, Cheaper],
        logarithm: Logarithm | None = None,
        own: tuple[Geometry, np.ndarray] | None = None,
    ) -> FittedLink:
        """The link from the `cheaper` sources to `level`. `own` is its geometry, with the parameters that found it."""
        known = {name: each.known for name, each in cheaper.items()}
        lent = max(cheaper.values(), key=lambda each: len(each.latents)).geometry if cheaper else None
        geometry = {"own": own and own[0], "cheap": lent}.get(self.geometry)
        z = None if logarithm is None else logarithm(level.y)
        features = tuple(self._feature(name, each, z) for name, each in cheaper.items())
        base, factor = nearest_field(level, known) if self.difference else (None, 0.0)
        label = self.label if logarithm is None else f"log {self.label}"
        link = FittedLink(label, None if self.adapt else geometry, features, logarithm, base, factor)

        x, (y, stated) = link.rows(level.u, known), link.targets(level, known)
        kernel, start = self._kernel(level, geometry, features, x.shape[1]), None
        if own and self == Link("own", plane=True, cheap="none"):
            start = own[1]

        def fitted(scores: np.ndarray, rank: int) -> Posterior:
            rows = max(_SEARCHED_ROWS // rank, _FEWEST_SEARCHED)
            noise = noise_of(level)
            return fit_gp(kernel, x, scores, noise=noise, stated=stated, pooled=True, start=start, searched_rows=rows)

        return replace(link, gp=fit_modes(y, self.split, fitted))

    def _feature(self, name: str, source: Cheaper, z: np.ndarray | None) -> Feature:
        logarithm = None if z is None else source.logarithm or matching_logarithm(source.known.latents, z)
        latents = source.latents if logarithm is None else logarithm(source.latents)
        size = latents.std(0) + 1e-300
        scale = size**-self.whitening / np.linalg.norm(size ** (1 - self.whitening))
        return Feature(name, logarithm, latents.mean(0), scale, bool(source.known.remoteness.max() > OUTSIDE))

    def _kernel(self, level: Level, geometry: Geometry | None, features: Sequence[Feature], width: int) -> Kernel:
        # Inputs that these runs never varied count too, so that the error bars widen along them.
        columns = level.columns if self.geometry == "own" else level.relevant
        if geometry is None or (self.geometry == "own" and self.adapt):
            ridges = 0 if geometry is None else geometry.ridges.shape[1]
            main: Kernel = unknown(level, columns, self.kernel, self.geometry != "plain", ridges)
        else:
            main = (geometry.adaptable if self.adapt else geometry.fixed)(columns, self.kernel)
        terms = [plane(level, columns)] if self.plane else []
        if self.additive:
            terms += [Scaled(Stationary((column,), self.kernel), 1 / len(columns), 3.0) for column in level.columns]
        start = width - sum(len(each.scale) + each.outside for each in features)
        for feature in features:
            latents = tuple(range(start, start := start + len(feature.scale)))
            terms.append(Scaled(Linear(latents), 3.0, 3.0))
            if self.cheap == "nonlinear":
                main = Product(main, Stationary(latents[:1], self.kernel, 3.0, 1.0))
            if feature.outside:
                # Where a source has no data the target is a function of its own, which must not inflate the rest.
                terms.append(Scaled(Product(Stationary(columns, width=0.5), Linear((start,))), 3.0, 3.0))
                start += 1
        return Sum(main, *terms)


def nearest_field(level: Level, known: Mapping[str, Known]) -> tuple[str | None, float]:
    """The cheaper source whose field, times a factor, explains most of the level's variation; and that factor."""
    best: tuple[float, str | None, float] = (0.0, None, 0.0)
    for name, each in known.items():
        if each.field is not None:
            theirs = each.field - each.field.mean(0)
            product, size = np.vdot(theirs, level.y), np.vdot(theirs, theirs) + 1e-300
            best = max(best, (product**2 / size, name, product / size), key=lambda found: found[0])
    return best[1:]
