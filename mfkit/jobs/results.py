"""Running one job of a sweep. It leaves a bundle and a small record in the sweep's folder, and touches nothing else."""

import json
import time
import warnings
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, cast

import numpy as np

from mfkit.bundle.archive import SUFFIX, is_bundle
from mfkit.bundle.summary_types import Summary
from mfkit.core import metrics
from mfkit.core.folds import units
from mfkit.data.geometry.fields import Field, fields_of
from mfkit.data.source import Source
from mfkit.errors import MfkitError, MfkitWarning
from mfkit.files.atomic import replacing
from mfkit.jobs.fitting import Shelf, fit_data
from mfkit.jobs.grid import Job, digest
from mfkit.model import Model


@dataclass(frozen=True)
class Result:
    """A job's summary, or its `error`. `crashed` tells a failure from a refusal that the user can mend.

    `errors["cv" or "test"][quantity]` holds the RMS error `each` of the runs or groups, and a digest of which `runs`.
    """

    summary: Summary = field(default_factory=lambda: cast(Summary, {}))
    errors: dict[str, dict[str, Any]] = field(default_factory=dict)
    seconds: float = 0.0
    error: str | None = None
    crashed: bool = False


def bundle_of(job: Job, folder: Path) -> Path:
    """Where a job saves its model."""
    return folder / f"{job.key}{SUFFIX}"


def record_of(job: Job, folder: Path) -> Path:
    """Where a job saves its `Result`, once the bundle is whole."""
    return folder / f"{job.key}.json"


def read_result(job: Job, folder: Path) -> Result | None:
    """What the job left, or None if it is not done or its files are no longer whole."""
    if job.refusal is not None:
        return Result(error=job.refusal)
    try:
        result = Result(**json.loads(record_of(job, folder).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
    return result if result.error or is_bundle(bundle_of(job, folder)) else None


def run_job(job: Job, folder: Path, shelf: Shelf) -> None:
    """Fit the job, unless an earlier launch has done so in the meantime. A failure is recorded."""
    if read_result(job, folder) is not None:
        return
    try:
        result = _fit(job, folder, shelf)
    except MfkitError as error:
        result = Result(error=str(error))
    except Exception as error:
        result = Result(error=f"{type(error).__name__}: {error}", crashed=True)
    with replacing(record_of(job, folder)) as draft:
        draft.write_text(json.dumps(asdict(result)), "utf-8")


def _fit(job: Job, folder: Path, shelf: Shelf) -> Result:
    assert job.plan is not None
    data = shelf.get(job.plan.data)
    if data.digest != job.data:
        raise MfkitError("The data changed after the sweep began. Run it again.")
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=MfkitWarning):  # the summary has them
        model = fit_data(data, job.plan)
    seconds = time.perf_counter() - start
    model.save(bundle_of(job, folder), force=True)  # over what an earlier launch left damaged
    tested = _test_errors(model, data.read.test) if data.read.test is not None and "test" in model.summary else {}
    return Result(model.summary, {"cv": _held_out_errors(model), "test": tested}, seconds)


def _held_out_errors(model: Model) -> dict[str, Any]:
    errors = {}
    for name, held_out in model.held_out.items():
        target = model.quantities[name].levels[0]
        groups = units(target)
        inputs = model.space.from_unit(target.u).astype(np.float32)
        errors[name] = {
            "each": [float(np.sqrt(np.mean(held_out.error[rows] ** 2))) for rows in groups],
            "runs": digest([target.name, *(inputs[rows].tolist() for rows in groups)]),
        }
    return errors


def _test_errors(model: Model, test: Source) -> dict[str, Any]:
    codes = model.space.encode(test.inputs, "the test data", test.constants)
    predicted = model.predict(model.space.decode(codes))
    truths = fields_of(test, len(codes), next(iter(model.quantities)))
    errors = {}
    for name, facts in model.summary["test"].items():
        mesh, truth = model.meshes[name], truths.get(name)
        if isinstance(truth, Field) and mesh.matches(truth.domain.flat):
            rows = np.setdiff1d(np.arange(len(codes)), np.array(facts["training_rows"] + facts["failed_rows"]) - 1)
            guess = predicted[rows, model.columns[name]]
            each = np.sqrt(
                metrics.run_errors(np.where(np.isnan(guess), np.nan, truth.values[rows]), guess, mesh.weights)
            )
            errors[name] = {"each": each.tolist(), "runs": digest(codes[rows].tolist())}
    return errors
