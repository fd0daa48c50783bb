"""The first design that a recipe calls for, from the ranges and costs of its sources."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mfkit.analysis.fitted import Names
from mfkit.errors import MfkitError, unknown
from mfkit.recipe.recipe import check_data, read_data, read_recipe
from mfkit.studies.design import Planned, first_design
from mfkit.studies.runs import priced

if TYPE_CHECKING:
    from pandas import DataFrame


def design_for_recipe(
    recipe: Path, budget: float, costs: Mapping[str, float], sources: Names, seed: int
) -> "DataFrame":
    """A design for the sources whose files do not exist yet, nested in the runs of the others."""
    block = read_recipe(recipe).get("data", {})
    data = check_data(block)
    specs = data["sources"]
    if len(specs) > 1 and (unranked := [name for name, spec in specs.items() if "fidelity" not in spec]):
        raise MfkitError(f"Source '{unranked[0]}' needs a `fidelity`: a positive number, higher for more trusted.")
    done = [name for name, spec in specs.items() if _has_files(spec, recipe.parent)]
    if (best := max(specs, key=lambda name: specs[name].get("fidelity", 1))) in done:
        raise MfkitError(
            f"Source '{best}' has runs already. Fit them with `mfkit fit {recipe} bundle=model.zarr.zip`, "
            "then give `mfkit suggest` that bundle."
        )
    ranges = {name: _own_ranges(spec, data) for name, spec in specs.items()}
    bounds = _design_space(data, list(ranges.values()))
    made = _inputs_of(done[0], block, recipe.parent) if done else {}
    prices = priced({name: spec.get("cost") for name, spec in specs.items() if name not in done}, costs, sources)
    planned = [Planned(name, specs[name].get("fidelity", 1), cost, ranges[name]) for name, cost in prices.items()]
    declarations = {key: data.get(key) for key in ("integers", "periodic", "constraints")}
    return first_design(bounds, planned, budget, seed, made if bounds.keys() <= made.keys() else None, **declarations)


def _has_files(spec: dict[str, Any], folder: Path) -> bool:
    return any((folder / each["path"]).exists() for each in spec.get("path", ()))


def _inputs_of(source: str, block: dict[str, Any], folder: Path) -> dict[str, np.ndarray]:
    """The inputs at which `source` has been run."""
    names = {key: value for key, value in block.items() if key in ("inputs", "outputs")}
    return read_data({**names, "sources": {source: block["sources"][source]}}, folder).sources[0].inputs


def _own_ranges(spec: dict[str, Any], data: dict[str, Any]) -> dict[str, Any]:
    """The `bounds` and `constants` of a source, or of the study, as ranges by name."""
    constants = {name: (value, value) for name, value in spec.get("constants", {}).items()}
    if not isinstance(bounds := spec.get("bounds", {}), dict):
        names = [name for name in data.get("inputs", ()) if name not in (*constants, *spec.get("independent_of", ()))]
        if len(names) != len(bounds):
            raise MfkitError("A list of `bounds` needs a range for each of `inputs`. Or name them: {mach: [0.2, 0.9]}.")
        bounds = dict(zip(names, bounds, strict=True))
    return constants | bounds


def _design_space(data: dict[str, Any], ranges: list[dict[str, Any]]) -> dict[str, Any]:
    """Each input's range: the study's, else the smallest that holds those of the sources."""
    stated = _own_ranges(data, data)
    names = data.get("inputs") or list(dict.fromkeys(name for each in (stated, *ranges) for name in each))
    for name in set(stated) - set(names):
        raise unknown("input in `bounds`:", name, names)
    bounds = {}
    for name in names:
        ends = list(stated.get(name) or (end for each in ranges for end in each.get(name, ())))
        if not ends and name in data.get("periodic", ()):
            ends = [0, data["periodic"][name]]
        if not ends or name in data.get("categories", ()) or any(isinstance(end, str) for end in ends):
            raise MfkitError(
                f"A first design needs a range of numbers for '{name}'. Add `bounds: {{{name}: [LOW, HIGH]}}` to the "
                "recipe's data. If it is a category, leave it out and make a design for each of its values."
            )
        bounds[name] = min(ends), max(ends)
    return bounds
