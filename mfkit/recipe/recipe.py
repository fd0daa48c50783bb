"""From a recipe's data block to the sources that it names."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from mfkit.data.source import Source
from mfkit.errors import MfkitError, unknown
from mfkit.readers.reading import KEYS, Reading
from mfkit.readers.table import listed
from mfkit.recipe.sources import Loaded, load_source, reading_like, unconverted
from mfkit.recipe.units import check_units
from mfkit.recipe.yamlfile import read_recipe

__all__ = ["RecipeData", "check_data", "read_data", "read_recipe"]


@dataclass(frozen=True, eq=False)
class RecipeData:
    """`options` are keyword arguments of `mfkit.fit`; `reading` is plain JSON; `notes` say what was assumed."""

    sources: list[Source]
    test: Source | None
    options: dict[str, Any]
    reading: dict[str, Any]
    notes: list[str]


_OPTIONS = ("bounds", "integers", "periodic", "constraints", "units", "transform", "output_mesh")
_NAMES = ("inputs", "outputs", "categories")


def check_data(block: Any) -> dict[str, Any]:
    """The data block with every key and value checked. No file is opened, so a source needs no `path` yet."""
    from mfkit.recipe.schema import checked_data

    data = checked_data(block)
    if not data.get("sources"):
        raise MfkitError("The recipe names no source. Add data.sources, such as `cfd: {path: cfd.csv, fidelity: 1}`.")
    if both := set(data.get("inputs", ())) & set(data.get("outputs", ())):
        raise MfkitError(f"In the recipe, '{min(both)}' is both an input and an output. Remove it from one list.")
    return data


def read_data(block: Any, base: Path) -> RecipeData:
    """Read the files of a recipe's data block. Their paths are relative to `base`."""
    data = check_data(block)
    names = {key: data.get(key, []) for key in _NAMES}
    for name, spec in data["sources"].items():
        if "path" not in spec:
            raise MfkitError(f"Source '{name}' has no `path`, so there are no runs to read. Give it its file.")
    loaded = [load_source(name, spec, Path(base), Reading(**names)) for name, spec in data["sources"].items()]
    _check_together(loaded, names)
    options = {key: data[key] for key in _OPTIONS if key in data}
    if units := _units(loaded, options.get("units", {})):
        options["units"] = units
    ranked = sorted(loaded, key=lambda each: -(each.source.fidelity or 1))
    reading = {
        **names,
        "sources": {each.source.name: _kept(data["sources"][each.source.name]) for each in ranked},
    }
    notes = [line for each in loaded for line in each.log.lines(each.source.name)]
    test = None
    if "test" in data:
        if "path" not in data["test"]:
            raise MfkitError("The recipe's `test` has no `path`. Give it its file.")
        like = reading_like(reading, data["test"].get("source"), Path(data["test"]["path"][0]["path"]))
        spare = load_source("test", data["test"], Path(base), like)
        test, notes = spare.finished(), notes + spare.log.lines("test")
        if not (like.scale or like.offset or {"source", "scale", "offset"} & data["test"].keys()):
            notes += unconverted(reading, "The test file", "source: {}")
    return RecipeData([each.finished() for each in loaded], test, options, reading, notes)


def _units(loaded: list[Loaded], declared: dict[str, str]) -> dict[str, str]:
    """The recipe's units, and those that the files state. Sources that state different ones are refused."""
    units, stated_by = dict(declared), dict.fromkeys(declared, "the recipe's `units`")
    for each in sorted(loaded, key=lambda each: -(each.source.fidelity or 1)):
        for name, unit in each.log.units.items():
            source = f"source '{each.source.name}'"
            check_units(name, unit, source, units.setdefault(name, unit), stated_by.setdefault(name, source))
    return {name: unit for name, unit in units.items() if name in declared or _is_used(name, loaded)}


def _is_used(name: str, loaded: list[Loaded]) -> bool:
    coordinates = {name for each in loaded for stack in each.stacks.values() for name in stack.coordinates}
    return name in coordinates or any(name in each.stacks or name in each.source.inputs for each in loaded)


def _kept(spec: dict[str, Any]) -> dict[str, Any]:
    """The keys that hold for any file of a source."""
    own = spec["path"][0] if len(spec["path"]) == 1 else {}
    return {key: value for key, value in (spec | own).items() if key in KEYS}


def _check_together(loaded: list[Loaded], names: dict[str, list[str]]) -> None:
    """What shows only across sources: an output that none has, a label in two spellings, zones that do not pair."""
    for output in names["outputs"]:
        having = [each for each in loaded if any(name == output or name[:-2] == output for name in each.stacks)]
        if not having:
            raise unknown("output", output, [name for each in loaded for name in each.log.after])
        for each in loaded:
            if each not in having:
                each.log.note("", f"has no '{output}', which is fitted without this source")
    for name in set(names["categories"]) - set(names["inputs"]):
        raise unknown("input in `categories`:", name, names["inputs"])
    for name in set(names["inputs"]) - set(names["categories"]):
        columns = [each.source.inputs.get(name, np.empty(0)) for each in loaded]
        spellings: dict[str, str] = {}
        for label in sorted({label for column in columns if column.dtype.kind == "U" for label in np.unique(column)}):
            if (other := spellings.setdefault(normalize("NFKC", label).casefold().rstrip("."), label)) != label:
                raise MfkitError(
                    f"The input '{name}' has both '{other}' and '{label}'. Spell them alike or, if they differ, "
                    f"add `categories: [{name}]` to the recipe's data."
                )
    for name in dict.fromkeys(name for each in loaded for name in each.stacks):
        zoned = [(each.source.name, each.stacks[name].known[0].mesh.zones) for each in loaded if name in each.stacks]
        labels = [(source, set(np.unique(zones))) for source, zones in zoned if zones is not None]
        if labels and not set.intersection(*(zones for _, zones in labels)):
            listing = "; ".join(f"{source} has {listed(sorted(zones))}" for source, zones in labels)
            raise MfkitError(
                f"The sources of '{name}' have no zone in common: {listing}. Label them alike, as in "
                "`zones: {1: root, 2: tip}`, or set `zones: none` if they are only pieces of one mesh."
            )
