"""A model without the results of its runs, for `save(data=False)`.

The summary and the reading keep only the keys that are listed here, so a key that is added elsewhere is withheld.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mfkit.bundle.contents import Contents
from mfkit.bundle.summary_types import Summary
from mfkit.core.frame import Frame
from mfkit.core.level import Level

_OF_SOURCES = ("fidelity", "runs", "failed", "cost", "range", "categories")
_OF_QUANTITIES = ("nodes", "unit", "transform", "runs", "widening", "takes_runs", "transfer_distance", "tied_inputs")
_OF_READING = ("inputs", "outputs", "categories")
#: These say how any file of a source is laid out. Others, such as `where` and `sheet`, may name its own files or runs.
_OF_FILES = (
    *("rename", "scale", "offset", "constants", "independent_of", "files", "coordinates", "zones", "reduce", "time"),
    *("columns", "delimiter", "decimal"),
)


def without_runs(model: Contents) -> Contents:
    """The runs' inputs and meshes stay, since draws and fresh runs need them. Its levels have no columns of `y`."""
    quantities = {
        name: replace(quantity, levels=tuple(_without_outputs(level) for level in quantity.levels))
        for name, quantity in model.quantities.items()
    }
    sources = tuple(replace(source, labels=()) for source in model.sources)
    reading = _only(model.reading, _OF_READING)
    if "sources" in model.reading:
        reading["sources"] = {name: _only(keys, _OF_FILES) for name, keys in model.reading["sources"].items()}
    return Contents(model.space, sources, quantities, {}, reading, _summary(model.summary), model.geometry)


def _without_outputs(level: Level) -> Level:
    frame = Frame(level.mesh, np.zeros(level.mesh.size))
    return replace(level.with_outputs(np.empty((len(level), 0))), frame=frame, noise=None, groups=None, filled=None)


def _summary(summary: Summary) -> Any:
    def blanked(facts: Mapping[str, Any], kept: Collection[str]) -> dict[str, Any]:
        return dict.fromkeys(facts) | _only(facts, kept)

    return {
        **_only(summary, ("method", "inputs", "constraints", "config")),
        "has_runs": False,
        "sources": {name: blanked(facts, _OF_SOURCES) for name, facts in summary["sources"].items()},
        "quantities": {
            name: blanked(facts, _OF_QUANTITIES) | {"model": {}} for name, facts in summary["quantities"].items()
        },
        "notes": [],
        "warnings": [],
    }


def _only(facts: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in facts.items() if key in keys}
