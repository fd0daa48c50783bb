"""`model.summary`: what was fitted to what, and how well, as plain JSON data."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mfkit.bundle.summary_types import QuantitySummary, Summary
from mfkit.core.quantity import Quantity
from mfkit.data.agreement import input_warnings
from mfkit.data.dataset import Dataset
from mfkit.data.inputs import Inputs
from mfkit.data.records import SourceFacts
from mfkit.validation import Assessment
from mfkit.validation.prepared import Prepared, design_warnings


def dataset_summary(
    dataset: Dataset, prepared: Mapping[str, Prepared], config: dict[str, Any], notes: Sequence[str]
) -> Summary:
    """The summary before any quantity is fitted."""
    inputs, digests = dataset.inputs, dataset.digests()
    space = _ranges(inputs, np.c_[inputs.low, inputs.high])
    transfers = [
        f"'{name}' of source '{level.name}': {level.transfer.warning}"
        for name, runs in prepared.items()
        for level in runs.levels
        if level.transfer is not None and level.transfer.warning
    ]
    summary = {
        "method": config["method"],
        "inputs": {
            name: {
                "range": space.get(name),
                "categories": inputs.categories.get(name),
                "unit": dataset.units.get(name),
                "scale": "log" if name in inputs.logs else "linear",
                "integer": name in inputs.integers,
                "period": inputs.periods.get(name),
            }
            for name in inputs.names
        },
        "constraints": inputs.constraints,
        "sources": {
            source.name: {
                "fidelity": source.fidelity,
                "runs": len(source.codes),
                "failed": source.failed.sum(),
                "cost": source.cost,
                "range": _ranges(inputs, source.box),
                "categories": _categories(inputs, source),
                "digest": digests[source.name],
            }
            for source in dataset.sources
        },
        "quantities": {},
        "notes": [*notes, *dataset.notes],
        "warnings": [*dataset.warnings, *input_warnings(dataset), *transfers, *design_warnings(prepared)],
        "config": config,
    }
    return plain(summary)


def quantity_summary(
    quantity: Quantity, runs: Prepared, assessment: Assessment, facts: dict[str, Any], unit: str | None
) -> QuantitySummary:
    """One entry of `summary["quantities"]`."""
    return plain(
        {
            "nodes": quantity.mesh.size,
            "unit": unit,
            "transform": "log" if quantity.log else "none",
            "runs": {level.name: len(level) for level in quantity.levels},
            **assessment.scores,
            "without_cheap": assessment.alone is not None,
            "untested": runs.untested,
            "tied_inputs": runs.tied,
            "doubted": [{"source": each.source.name, "row": each.row, "label": each.label} for each in runs.doubted],
            "widening": quantity.widening,
            "takes_runs": sorted(quantity.takes_runs),
            "transfer_distance": {
                each.name: each.transfer.distance for each in quantity.levels if each.transfer is not None
            },
            "model": facts,
        }
    )


def plain(value: Any) -> Any:
    """`value` in JSON's own types, with null for what is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _categories(inputs: Inputs, source: SourceFacts) -> dict[str, Any]:
    """The categories in which a source has runs; all of them for an input that does not affect it."""
    columns = inputs.decode(source.codes)
    return {
        name: known if name in source.independent_of else np.unique(columns[name])
        for name, known in inputs.categories.items()
    }


def _ranges(inputs: Inputs, box: np.ndarray) -> dict[str, np.ndarray]:
    return {name: box[part.start] for name, part in inputs.slices.items() if name not in inputs.categories}
