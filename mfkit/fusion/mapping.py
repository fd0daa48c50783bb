"""The mapping family: the target's field as a function of the cheap fields, not of the inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mfkit.core.contract import Predictor, Runs
from mfkit.core.estimate import Estimate
from mfkit.core.level import Level
from mfkit.core.rows import run_numbers
from mfkit.dr import Codec, Embedding, Reduction, on_one_mesh
from mfkit.dr.draws import propagate
from mfkit.dr.gpca import Gpca
from mfkit.dr.none import NoReduction
from mfkit.dr.pca import Pca
from mfkit.errors import MfkitError
from mfkit.fusion import Pipeline
from mfkit.fusion.checks import check_field_size, check_parts, paired
from mfkit.fusion.decoded import Decoded, averaged, fit_latents, fit_residual
from mfkit.fusion.single import Single, emulator_facts
from mfkit.graph.tensor import Values, side_by_side, total
from mfkit.residuals import Residual
from mfkit.residuals.none import NoResidual
from mfkit.surrogates import Surrogate
from mfkit.surrogates.gpr import Gpr, GpSettings
from mfkit.surrogates.none import NoSurrogate


@dataclass(frozen=True, eq=False)
class LatentRegression:
    """A `model` whose inputs are the cheap latents side by side, less `low`, over `span`."""

    model: Predictor
    low: np.ndarray
    span: np.ndarray

    def predict(self, latents: Sequence[Values]) -> Estimate:
        return self.model.predict((_joined(latents) - self.low) / self.span, {})


@dataclass(frozen=True, eq=False)
class MappedLatents(Predictor):
    """The target's latents from each cheap source's fresh run or emulator, through that source's codec.

    Without a `regression` the encodings are added up, as gappy PCA does. `common` says that the codecs read fields on
    the target's mesh.
    """

    emulators: dict[str, Predictor]
    codecs: tuple[Codec, ...]
    regression: LatentRegression | None
    common: bool

    def predict(self, u: Values, runs: Runs) -> Estimate:
        fields = [self._field(source, u, runs) for source in self.emulators]
        moved = propagate(lambda *values: self._map(values).mean, fields)
        return Estimate(moved.mean, moved.errors + self._map([each.mean for each in fields]).errors)

    def describe(self) -> dict[str, Any]:
        return {**(self.regression.model.describe() if self.regression else {}), **emulator_facts(self.emulators)}

    def _field(self, source: str, u: Values, runs: Runs) -> Estimate:
        emulated, run = self.emulators[source].predict(u, {}), runs.get(source)
        return emulated if run is None else Estimate(run.common if self.common else run.y).where(run.given, emulated)

    def _map(self, fields: Sequence[Values]) -> Estimate:
        latents = [codec.encode(values) for codec, values in zip(self.codecs, fields, strict=True)]
        return self.regression.predict(latents) if self.regression else Estimate(total(latents))


@dataclass(frozen=True)
class FieldMapping(Pipeline):
    """Learn the target's latents from the cheap sources' latents, at the runs that all share.

    With dr=gpca the field is filled in by least squares, and no surrogate is used.

    emulator: the model of each cheap source, fitted to all its runs, that stands in when no fresh run is given.
    """

    option = "mapping"
    dr: Reduction = field(default_factory=Pca)
    surrogate: Surrogate = field(default_factory=Gpr)
    residual: Residual = field(default_factory=NoResidual)
    emulator: Single = field(default_factory=Single)

    def __post_init__(self) -> None:
        if isinstance(self.dr, NoReduction) and isinstance(self.surrogate, NoSurrogate):  # M-GPCA on scalars
            object.__setattr__(self, "dr", Gpca())
        if isinstance(self.dr, Gpca):
            object.__setattr__(self, "surrogate", NoSurrogate())
        check_parts(self.option, self.dr, self.surrogate)

    @property
    def common_mesh(self) -> bool:
        return self.dr.common_mesh

    def fit(self, levels: Sequence[Level]) -> Predictor:
        if len(levels) == 1 and isinstance(self.dr, Gpca):
            return Single(Pca(self.dr.ric, self.dr.rank), Gpr(), self.residual).fit(levels)
        if len(levels) == 1:
            return Single(self.dr, self.surrogate, self.residual).fit(levels)
        check_field_size(levels[0], self.dr, True)
        if self.common_mesh:
            levels = [replace(level, frame=levels[0].frame) for level in on_one_mesh(levels)]
        shared = paired(levels, self.option)
        embeddings = self.dr.embeddings(shared, "own")
        emulators = {level.name: self.emulator.fit([level]) for level in levels[1:]}
        return averaged([self._fit_on(each, shared, emulators) for each in embeddings])

    def _fit_on(self, embedding: Embedding, shared: list[Level], emulators: dict[str, Predictor]) -> Decoded:
        target, *cheap = embedding.latents
        regression = None if isinstance(self.dr, Gpca) else self._regress(target, cheap)
        residual = fit_residual(self.residual, self.dr, shared, embedding)
        mapped = MappedLatents(emulators, embedding.codecs[1:], regression, self.common_mesh)
        return Decoded(mapped, embedding.codecs[0], residual, target.y.shape[1], encodes_runs=True)

    def _regress(self, target: Level, cheap: Sequence[Level]) -> LatentRegression:
        x = _joined([level.y for level in cheap])
        low, span = x.min(0), np.ptp(x, axis=0)
        sizes = _joined([np.full_like(level.y[:1], np.abs(level.y).max(initial=0)) for level in cheap])[0]
        span[span <= 1e-10 * sizes] = np.inf
        level = replace(target, u=(x - low) / span, declared=None, ignores=())
        if not isinstance(self.surrogate, GpSettings) and _repeats(level.u):
            raise MfkitError(
                f"Some runs have the same cheap latents, which surrogate={self.surrogate.option} cannot tell apart. "
                "Use surrogate=gpr, or method=auto."
            )
        return LatentRegression(fit_latents(self.surrogate, [level]), low, span)


def _repeats(x: np.ndarray) -> bool:
    return bool(run_numbers(x).max() < len(x) - 1)


def _joined(latents: Sequence[Values]) -> Values:
    """The cheap latents as inputs. With none at all, one constant input makes a surrogate predict the mean."""
    x = side_by_side(latents)
    return x if x.shape[1] else x @ np.zeros((0, 1))
