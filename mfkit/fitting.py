"""`mfkit.fit`: from sources and a plan to a model."""

import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from mfkit.core.bands import Banded
from mfkit.core.quantity import Quantity
from mfkit.data.dataset import Dataset, build_dataset
from mfkit.data.framing import build_levels
from mfkit.data.gaps import with_masked_nodes
from mfkit.data.source import Source
from mfkit.errors import MfkitError, MfkitWarning
from mfkit.model import Model
from mfkit.summary import dataset_summary, quantity_summary
from mfkit.validation import Assessment, Fit
from mfkit.validation.prepared import Prepared, prepare

if TYPE_CHECKING:
    from mfkit.config.builder import Plan


def fit(
    sources: Sequence[Source],
    method: str | None = None,
    overrides: Sequence[str] = (),
    *,
    bounds: Any = None,
    integers: Sequence[str] = (),
    periodic: Mapping[str, float] | None = None,
    constraints: Sequence[str] = (),
    units: Mapping[str, str] | None = None,
    transform: Mapping[str, str] | str | None = None,
    output_mesh: str | None = None,
    reading: Mapping[str, Any] | None = None,
    progress: bool | None = None,
) -> Model:
    """Fit a model of the most trusted source. No file is written and nothing is tracked.

    method: a named method in any letter case. The default is `auto`, unless `overrides` choose parts.
    overrides: Hydra overrides, such as "dr.ric=0.9999", "surrogate=nargp" or "validation=none".
    bounds: the design space, as (d, 2) or a mapping of input names to (low, high). The default holds all sources.
    integers: the inputs that can only be whole numbers.
    periodic: the period of each input that repeats, such as {"heading": 360}.
    constraints: linear relations between the inputs that every design keeps, such as "a + b + c == 1".
    units: a label for any input or quantity, by name.
    transform: "log" for all quantities or by name, which keeps them positive and makes their errors relative.
    output_mesh: the source on whose nodes fields are predicted, if the most trusted one has only a few taps.
    reading: how the sources' files were read, to keep in the bundle.
    progress: show a progress bar on stderr. The default does so on a terminal, for fits that take a while.
    """
    from mfkit.config.builder import make_plan

    plan = make_plan(method, overrides)
    if plan.bundle or plan.data:
        raise MfkitError("`bundle` and `data` belong to `mfkit fit` on the command line. Use `model.save(path)` here.")
    declarations = {"integers": integers, "periodic": periodic, "constraints": constraints}
    dataset = build_dataset(sources, bounds, units, transform, output_mesh, **declarations)
    return fit_dataset(dataset, plan, reading, progress)


def fit_dataset(
    dataset: Dataset, plan: "Plan", reading: Mapping[str, Any] | None = None, progress: bool | None = None
) -> Model:
    """Fit and validate each quantity of a checked study."""
    from tqdm import tqdm

    prepared = {}
    with _blas().limit(limits=1):  # on matrices this small, a second BLAS thread costs more than it gains
        for name, records in dataset.quantities.items():
            common_mesh = plan.learner(records[0].mesh.size).common_mesh
            prepared[name] = prepare(records, dataset.inputs, common_mesh, plan.transfer)
    summary = dataset_summary(dataset, prepared, plan.resolved(), plan.notes)
    for message in summary["warnings"]:
        warnings.warn(message, MfkitWarning, 3)

    quantities, held_out = {}, {}
    steps = sum(1 + plan.validation.steps(runs.levels[0]) for runs in prepared.values())
    shown = {"disable": None, "delay": 1} if progress is None else {"disable": not progress}
    with _blas().limit(limits=1), tqdm(total=steps, unit="fit", leave=False, **shown) as bar:
        for name, runs in prepared.items():
            bar.set_description(f"Fitting {name}", refresh=bool(progress))
            try:
                quantities[name], assessment, facts = _fit_quantity(dataset, name, runs, plan, bar.update)
            except MfkitError as error:
                raise MfkitError(f"Cannot fit '{name}': {error}") from None
            unit = dataset.units.get(name)
            summary["quantities"][name] = quantity_summary(quantities[name], runs, assessment, facts, unit)
            if assessment.held_out is not None:
                held_out[name] = assessment.held_out
    return Model(dataset.inputs, dataset.sources, quantities, held_out, dict(reading or {}), summary, dataset.geometry)


def _fit_quantity(
    dataset: Dataset, name: str, runs: Prepared, plan: "Plan", advance: Callable[[], object]
) -> tuple[Quantity, Assessment, dict[str, Any]]:
    from mfkit.auto.options import Auto
    from mfkit.core.reuse import remembering
    from mfkit.fusion.taps import join_taps
    from mfkit.gp.gradients import WithGradients
    from mfkit.validation.fallback import Fallback

    records, levels, supports, log = runs.records, runs.levels, runs.supports, name in dataset.logs
    frame = levels[0].nodal_frame
    chosen = plan.learner(frame.mesh.size)
    learner = WithGradients(chosen)
    with remembering():
        start = time.perf_counter()
        predictor = learner.fit(levels)
        advance()
        seconds, is_auto = time.perf_counter() - start, isinstance(chosen.pipeline, Auto)
        judged = Fit(learner, levels, predictor, log, dataset.inputs, supports[0], seconds, is_auto)
        assessment = plan.validation.assess(judged, advance)
    if assessment.alone is not None:
        predictor = Fallback(assessment.alone, predictor, levels[0], supports[0])
    predictor = Banded(predictor, levels[0], supports[0], records[0].scatter, supports[0].is_axial or bool(runs.tied))
    quantity = Quantity.of(predictor, levels, log).with_support(supports)
    shown = records[0]
    for index, record in enumerate(records[1:], 1):
        if record.source.name == dataset.output_mesh and not record.mesh.matches(frame.mesh):
            whole = build_levels(records[index:], dataset.inputs, plan.fields.common_mesh, plan.transfer)
            frame, predictor = join_taps(levels[0], predictor, whole[0], plan.fields.fit(whole))
            quantity = replace(Quantity.of(predictor, levels, log, frame).with_support(supports), taps=quantity.graph)
            shown = record
    if shown.kept is not None:
        quantity = with_masked_nodes(quantity, shown.whole_mesh, shown.kept)
    return replace(quantity, widening=assessment.widening), assessment, predictor.describe()


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (the controller sees only libraries that are loaded)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
