"""From a source's files to a `Source`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mfkit.data.source import Source
from mfkit.errors import MfkitError, unknown
from mfkit.mesh.domain import Domain
from mfkit.mesh.mesh import Mesh
from mfkit.readers.formats import read_table
from mfkit.readers.reading import KEYS, Reading
from mfkit.readers.table import listed, matching
from mfkit.recipe.adjust import Log, scale_of
from mfkit.recipe.blocks import absent
from mfkit.recipe.gradients import read_gradients
from mfkit.recipe.labels import run_labels
from mfkit.recipe.runs import Runs, read_runs
from mfkit.recipe.stacking import Stack, stack


@dataclass(frozen=True, eq=False)
class Loaded:
    """A source as it was read. `source` has no outputs or meshes yet: they are in `stacks`."""

    source: Source
    stacks: dict[str, Stack]
    log: Log

    def finished(self) -> Source:
        keys: dict[str, Any] = {}
        for name, each in self.stacks.items():
            for key, value in _source_keys(each).items():
                keys.setdefault(key, {})[name] = value
        return replace(self.source, **keys)


def _source_keys(stack: Stack) -> dict[str, Any]:
    """The arguments of `Source` for one quantity, without those that it has nothing for."""
    parts = [{} if domain is None else _domain_keys(domain) for domain in stack.domains]
    keys: dict[str, Any]
    if isinstance(stack.values, np.ndarray):
        keys = {**parts[0], "outputs": stack.values[:, 0] if stack.values.shape[1] == 1 else stack.values}
    else:
        names = dict.fromkeys(key for part in parts for key in part)
        keys = {key: [part.get(key) for part in parts] for key in names} | {"outputs": stack.values}
    if stack.coordinates:
        keys["coordinates"] = stack.coordinates
    if stack.known[0].carrier:
        keys["on_cells"] = True
    return keys


def _domain_keys(domain: Domain) -> dict[str, np.ndarray]:
    keys = {key: getattr(domain.grid, key) for key in ("nodes", "cells", "cell_types")}
    keys |= {"weights": domain.mesh.weights, "zones": domain.mesh.zones, "times": domain.times}
    return {key: value for key, value in keys.items() if value is not None}


def load_source(name: str, spec: Mapping[str, Any], base: Path, reading: Reading) -> Loaded:
    """`spec` is the source's checked block in the recipe, and `reading` holds the names to look for."""
    log, parts = Log(), []
    reading = with_keys(reading, spec)
    for entry in spec["path"]:
        own = with_keys(reading, entry)
        parts.append((read_runs(base / Path(str(entry["path"]).replace("\\", "/")).expanduser(), own, log), own))
    for stated in (spec, *spec["path"]):
        log.check_keys(f"source '{name}'", with_keys(Reading(), stated))
    runs = [each for each, _ in parts]
    quantities = list(dict.fromkeys(quantity for each in runs for quantity in each.outputs))
    if not quantities:
        raise MfkitError(
            f"{runs[0].table.origin} has none of the outputs. {unknown('column', reading.outputs[0], log.after)}"
        )
    stacks = {}
    for quantity in quantities:
        for each in runs:
            if quantity not in each.outputs:
                log.note(each.table.origin, f"has no '{quantity}'")
        blocks = [block for each in runs for block in each.outputs.pop(quantity, [absent(len(each.table))])]
        stacks[quantity] = stack(quantity, blocks)
    source = Source(
        {key: _joined(key, runs) for key in runs[0].inputs},
        {},
        name=name,
        std=_std(name, parts, quantities),
        gradients=read_gradients(name, parts, quantities),
        group=_groups(parts),
        labels=run_labels(parts),
        independent_of=reading.independent_of,
        **{key: spec[key] for key in ("fidelity", "cost", "bounds", "trusted") if key in spec},
    )
    return Loaded(source, _in_plane(stacks), log)


def reading_like(kept: Mapping[str, Any], source: str | None, path: Path) -> Reading:
    """How to read a new file, from what a recipe or bundle `kept`: as that source was, else in the model's names.

    Fields in a table of runs or a long table cannot be read without their layout, so they are read as the most
    trusted source was.
    """
    reading = Reading(kept.get("inputs", []), kept.get("outputs", []), kept.get("categories", []))
    sources = kept.get("sources", {})
    if source is not None and source not in sources:
        raise unknown("source", source, sources)
    keys: dict[str, Any] = sources[source] if source is not None else next(iter(sources.values()), {})
    if source is None and (path.suffix.lower() == ".npz" or not {"files", "coordinates"} & set(keys)):
        return reading
    keys = {key: value for key, value in keys.items() if key not in ("std", "gradients", "group")}
    if source is None and "where" in keys:  # the range that was fitted is no limit to what may be asked
        keys["where"] = {name: rule for name, rule in keys["where"].items() if not matching(name, reading.inputs)}
    return with_keys(reading, keys)


def has_layout(path: Path, reading: Reading) -> bool:
    """Whether a file has the `files`, or else the `coordinates`, of `reading`, as a plain table of inputs has not."""
    if not (marks := reading.in_file(reading.files or reading.coordinates)):
        return False
    try:
        table = read_table(path, reading.of_table_of_runs())
    except MfkitError:
        return False
    return not table.is_mesh and any(table.parts(name) or name in table.arrays for name in marks)


def unconverted(kept: Mapping[str, Any], file: str, remedy: str) -> list[str]:
    """A note for a file that is taken as it is, if the most trusted source was not. `remedy` has {} for its name."""
    name, keys = next(iter(kept["sources"].items()))
    if not (converted := listed(dict.fromkeys([*keys.get("scale", ()), *keys.get("offset", ())]))):
        return []
    return [
        f"{file} is taken to be in the model's units. If it gives {converted} as the files of '{name}' do, "
        f"add `{remedy.format(name)}`."
    ]


def with_keys(reading: Reading, spec: Mapping[str, Any]) -> Reading:
    """`reading` with the reading keys of `spec`. Mappings by column add to those it has."""
    keys = {key: value for key, value in spec.items() if key in KEYS}
    merged = {
        key: getattr(reading, key) | keys[key]
        for key in ("rename", "scale", "offset", "where", "constants")
        if key in keys
    }
    return replace(reading, **(keys | merged))


def _joined(name: str, runs: list[Runs]) -> np.ndarray:
    for each in runs:
        if name not in each.inputs or each.inputs[name].dtype.kind != runs[0].inputs[name].dtype.kind:
            raise MfkitError(
                f"The input '{name}' is not given alike in {runs[0].table.origin} and {each.table.origin}. "
                f"Give it in both, and add `categories: [{name}]` to the recipe's data if it holds labels."
            )
    return np.concatenate([each.inputs[name] for each in runs])


def _groups(parts: list[tuple[Runs, Reading]]) -> np.ndarray | None:
    """By the `group` column, else by file if there are several and they hold more than one run each."""
    if not any(own.group for _, own in parts) and (len(parts) == 1 or all(len(runs.table) == 1 for runs, _ in parts)):
        return None
    labels = []
    for number, (runs, own) in enumerate(parts):
        if own.group in runs.inputs:
            labels.append(runs.inputs[own.group].astype(str))
        else:
            labels.append(
                runs.table.input(own.group, True) if own.group else np.full(len(runs.table), f"file {number}")
            )
    return np.concatenate(labels)


def _std(source: str, parts: list[tuple[Runs, Reading]], quantities: list[str]) -> dict[str, np.ndarray] | None:
    """Stated noise per run. A column is in the file's units, so it is scaled as its quantity is."""
    found: dict[str, list[np.ndarray]] = {}
    for runs, own in parts:
        stated = (
            own.std if isinstance(own.std, dict) else dict.fromkeys(quantities if own.std is not None else (), own.std)
        )
        for name, std in stated.items():
            if name not in quantities:
                raise unknown(f"quantity in `std` of source '{source}':", name, quantities)
            if isinstance(std, str):
                inherited = 1.0 if matching(std, own.scale) else abs(scale_of(name, own))
                std = runs.table.numbers(std) * inherited
            found.setdefault(name, []).append(np.full(len(runs.table), std) if np.ndim(std) == 0 else std)
    if uneven := [name for name, each in found.items() if len(each) < len(parts)]:
        raise MfkitError(f"Source '{source}' states the `std` of '{uneven[0]}' for only some files. Give it for all.")
    return {name: np.concatenate(each) for name, each in found.items()} or None


def _in_plane(stacks: dict[str, Stack]) -> dict[str, Stack]:
    """Without the z coordinate, and the z components of vectors, that VTK adds as zeros to plane meshes."""
    kept = {}
    for name, each in stacks.items():
        every = [domain.grid.nodes for domain in each.known]
        if any(nodes is None or nodes.shape[1] != 3 or nodes[:, 2].any() for nodes in every):
            kept[name] = each
        elif not (name.endswith("_z") and name[:-1] + "x" in stacks and _is_zero(each)):
            domains = [domain and _without_z(domain) for domain in each.domains]
            kept[name] = Stack(each.values, domains, each.coordinates[:2] + each.coordinates[3:])
    return kept


def _is_zero(stack: Stack) -> bool:
    return not any(np.nan_to_num(values).any() for values in stack.values if values is not None)


def _without_z(domain: Domain) -> Domain:
    def flat(mesh: Mesh) -> Mesh:
        return mesh if mesh.nodes is None else replace(mesh, nodes=mesh.nodes[:, :2])

    return Domain(flat(domain.mesh), domain.carrier and flat(domain.carrier), domain.times)
