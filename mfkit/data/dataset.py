"""The checked data set: all sources, matched by name and ranked by fidelity."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from mfkit.core.rows import SAME_INPUT
from mfkit.data.columns import as_rows, named_columns
from mfkit.data.declarations import broken_declarations
from mfkit.data.gaps import usable
from mfkit.data.geometry.alignment import Given, align
from mfkit.data.geometry.fields import MESH_KEYS, UNNAMED, Field, OwnFields, as_history, fields_of
from mfkit.data.geometry.geometry import Geometry
from mfkit.data.gradients import given_gradients, with_gradients
from mfkit.data.inputs import Inputs
from mfkit.data.labels import labels_of
from mfkit.data.matching import independent_inputs, match_inputs
from mfkit.data.records import Record, SourceFacts, build_record
from mfkit.data.source import Source
from mfkit.errors import MfkitError, unknown

TRANSFORMS = ("none", "log")


@dataclass(frozen=True, eq=False)
class Dataset:
    """`sources` and each quantity's records are most trusted first. `logs` names the quantities held as logarithms.

    `notes` say what was done to the data, and `warnings` what the user should check. `geometry` says where the
    values of each of the user's fields sit.
    """

    inputs: Inputs
    sources: tuple[SourceFacts, ...]
    quantities: dict[str, list[Record]]
    logs: frozenset[str]
    units: dict[str, str]
    output_mesh: str | None
    notes: list[str]
    warnings: list[str]
    geometry: dict[str, Geometry] = field(default_factory=dict)

    def digests(self) -> dict[str, str]:
        """SHA-256 of the runs that are used from each source. The order of its rows does not matter."""
        hashes = {source.name: hashlib.sha256() for source in self.sources}
        for name, records in sorted(self.quantities.items()):
            for record in records:
                digest, snapshots = hashes[record.source.name], record.snapshots
                digest.update(name.encode() + self.inputs.from_unit(record.u).tobytes())
                if record.gradients is not None:
                    digest.update(record.gradients.tobytes())
                if record.mesh.size < 1024:
                    digest.update(snapshots.block(slice(None)).tobytes())
                else:
                    for row in snapshots.rows:
                        digest.update(np.ascontiguousarray(snapshots.values[row]).data)
        return {name: digest.hexdigest() for name, digest in hashes.items()}


def build_dataset(
    sources: Sequence[Source],
    bounds: Any = None,
    units: Mapping[str, str] | None = None,
    transform: Mapping[str, str] | str | None = None,
    output_mesh: str | None = None,
    **declarations: Any,
) -> Dataset:
    """Check `sources` against each other. The arguments are those of `mfkit.fit`."""
    ranked = _ranked(sources)
    inputs, codes, declared = match_inputs(ranked, bounds, **declarations)
    unnamed = _name_for_bare_outputs(ranked)
    given = [
        Given(source, inputs.unit(rows), fields_of(source, len(rows), unnamed))
        for source, rows in zip(ranked, codes, strict=True)
    ]
    stated = list(dict.fromkeys(name for each in given for name in each.fields))
    _check_names(ranked, inputs, stated, output_mesh)
    for each in given:
        _check_not_split(each.source, each.fields)
    aligned = align(given, inputs.names, output_mesh)
    outputs = list(aligned.fields.values())
    names = list(dict.fromkeys([*stated, *(name for table in outputs for name in table)]))
    logs = _logs(transform, stated, names, aligned.positive)
    units, geometry = _with_units(units or {}, [*inputs.names, *names], aligned.geometry)
    facts = tuple(_facts(inputs, *each) for each in zip(ranked, codes, declared, outputs, strict=True))

    notes = [
        f"Input '{name}' is the same in every run, so the model ignores it; other values are extrapolation."
        for name in inputs.names
        if name not in inputs.owners
    ]
    notes += [note for source in facts for note in _outside_bounds(inputs, source)]
    notes += aligned.notes
    warnings = _unshared(ranked, [each.fields for each in given]) + aligned.warnings
    warnings += broken_declarations(inputs, facts)
    gradients = {
        each.source.name: given_gradients(each.source, own, inputs, list(each.fields))
        for each, own in zip(given, facts, strict=True)
    }
    quantities = {}
    for name in names:
        having = [(s, f, table[name]) for s, f, table in zip(ranked, facts, outputs, strict=True) if name in table]
        said = notes if name in stated else []  # an added quantity would only repeat its field's notes
        quantities[name] = _records(name, having, inputs, name in logs, output_mesh, said, warnings)
        for index, record in enumerate(quantities[name]):
            if (known := gradients[record.source.name].get(name)) is not None:
                quantities[name][index] = with_gradients(record, name, known, inputs, name in logs, notes, warnings)
    geometry = {name: _of_records(each, quantities[name], output_mesh) for name, each in geometry.items()}
    return Dataset(inputs, facts, quantities, logs, units, output_mesh, notes, warnings, geometry)


def _ranked(sources: Sequence[Source]) -> list[Source]:
    sources = [sources] if isinstance(sources, Source) else sources
    if not isinstance(sources, Sequence) or not sources or not all(isinstance(each, Source) for each in sources):
        raise MfkitError("Give a list of one or more `mfkit.Source`.")
    names = [source.name for source in sources]
    for source in sources:
        if not isinstance(source.name, str) or names.count(source.name) > 1:
            raise MfkitError(f"Each source needs a `name` of its own, as text; '{source.name}' is not.")
        if source.fidelity is None and len(sources) > 1:
            raise MfkitError(f"Source '{source.name}' needs a `fidelity`: a positive number, higher for more trusted.")
        if not isinstance(source.constants, Mapping) or not isinstance(source.independent_of, Iterable):
            raise MfkitError(
                f"Source '{source.name}' needs `constants` as a mapping, such as {{'mach': 0.3}}, and "
                "`independent_of` as a list of names. Leave out what does not apply."
            )
        for key, value in (("fidelity", source.fidelity), ("cost", source.cost)):
            if value is not None and not (isinstance(value, Real) and 0 < value < np.inf):
                raise MfkitError(f"The {key} of source '{source.name}' must be a positive number, not {value!r}.")
    return sorted(sources, key=lambda source: (-(source.fidelity or 1), source.name))


def _name_for_bare_outputs(sources: Sequence[Source]) -> str:
    tables = [named_columns(source.outputs, f"The outputs of '{source.name}'") for source in sources]
    names = list(dict.fromkeys(name for table in tables for name in table or ()))
    if len(names) > 1 and None in tables:
        raise MfkitError(
            f"The outputs of source '{sources[tables.index(None)].name}' are a bare array, so it is unclear which of "
            f"{', '.join(names)} they are. Name them with a DataFrame or mapping."
        )
    return names[0] if names else UNNAMED


def _check_names(sources: Sequence[Source], inputs: Inputs, names: list[str], output_mesh: str | None) -> None:
    if not names:
        raise MfkitError("No source has an output.")
    if both := set(names) & set(inputs.names):
        raise MfkitError(f"'{min(both)}' is both an input and an output. Remove it from one of them.")
    if output_mesh is not None and output_mesh not in [source.name for source in sources]:
        raise unknown("source in `output_mesh`:", output_mesh, [source.name for source in sources])
    for source in sources:
        for key in (*MESH_KEYS, "std"):
            if isinstance(setting := getattr(source, key), Mapping) and (strange := set(setting) - set(names)):
                raise unknown(f"quantity in `{key}` of source '{source.name}':", min(strange), names)


def _check_not_split(source: Source, outputs: dict[str, Field | OwnFields]) -> None:
    """A DataFrame with a column per node would be fitted as that many unrelated scalars."""
    are_scalars = all(isinstance(each, Field) and each.values.shape[1] == 1 for each in outputs.values())
    if not are_scalars or source.nodes is None or isinstance(source.nodes, Mapping):
        return
    if len(outputs) > 1 and len(as_rows(source.nodes, f"The nodes of '{source.name}'")) == len(outputs):
        raise MfkitError(
            f"Source '{source.name}' has `nodes`, but each of its {len(outputs)} named columns is a scalar of its own. "
            "If they are one field, give them as an array, with `.to_numpy()`; if not, leave out `nodes`."
        )


def _unshared(sources: Sequence[Source], outputs: list[dict[str, Any]]) -> list[str]:
    """Warnings of outputs that were probably meant to match across sources, and do not."""
    warnings = []
    for index, (source, table) in enumerate(zip(sources[1:], outputs[1:], strict=True), 1):
        others = dict.fromkeys(name for each in outputs[:index] + outputs[index + 1 :] for name in each)
        above = {name.strip().casefold(): name for each in outputs[:index] for name in each if name not in table}
        alike = [
            (name, other) for name in table if name not in others and (other := above.get(name.strip().casefold()))
        ]
        warnings += [
            f"'{name}' of source '{source.name}' is not fused with '{other}'. If they are the same, spell them alike."
            for name, other in alike
        ]
        if not alike and not table.keys() & others.keys():
            warnings.append(
                f"Source '{source.name}' shares no output with another source, so nothing is fused with it. "
                f"If one of its outputs is '{next(iter(others))}', say, give it that name."
            )
    return warnings


def _outside_bounds(inputs: Inputs, source: SourceFacts) -> list[str]:
    """Refuse bounds that miss all of a source's runs, and note runs that they leave out."""
    notes = []
    for name, part in inputs.slices.items():
        values, (low, high) = source.codes[:, part.start], source.declared[part.start]
        if np.isnan(low) or name in source.independent_of or high - low >= inputs.periods.get(name, np.inf):
            continue
        slack = SAME_INPUT * max(abs(low), abs(high), np.ptp(values))
        below, above = values < low - slack, values > high + slack
        bounds = f"The `bounds` of source '{source.name}' give '{name}' from {low:g} to {high:g}"
        if below.all() or above.all():
            raise MfkitError(
                f"{bounds}, but its runs span {values.min():g} to {values.max():g}. Check their order and units: "
                "bounds are in the model's units, after any `scale`."
            )
        if len(rows := np.flatnonzero(below | above)):
            beyond = source.name_runs(rows)
            notes.append(f"{bounds}. The runs beyond, in {beyond}, are still fitted: remove any invalid ones.")
    return notes


def _logs(
    transform: Mapping[str, str] | str | None, stated: list[str], names: list[str], positive: set[str]
) -> frozenset[str]:
    """One word is meant for the quantities that the user `stated`, and not for the other `names`."""
    chosen = dict.fromkeys(positive.difference(stated), "log")
    chosen |= transform if isinstance(transform, Mapping) else dict.fromkeys(stated, transform or "none")
    for name, kind in chosen.items():
        if name not in names:
            raise unknown("quantity in `transform`:", name, names)
        if kind not in TRANSFORMS:
            raise unknown("transform", kind, TRANSFORMS)
    return frozenset(name for name, kind in chosen.items() if kind == "log")


def _with_units(
    given: Mapping[str, str], names: list[str], geometry: dict[str, Geometry]
) -> tuple[dict[str, str], dict[str, Geometry]]:
    """The unit of each name, where a start or an end has that of its time, and each geometry with its own."""
    known = [*names, *(name for each in geometry.values() for name in each.coordinates)]
    for name in set(given) - set(known):
        raise unknown("name in `units`:", name, known)
    units, labelled = {name: str(unit) for name, unit in given.items()}, {}
    for name, each in geometry.items():
        labelled[name] = replace(each, units={key: units[key] for key in each.coordinates if key in units})
        if each.span and each.coordinates[-1] in units:
            units = {end: units[each.coordinates[-1]] for end in each.span if isinstance(end, str)} | units
    return units, labelled


def _of_records(geometry: Geometry, records: list[Record], output_mesh: str | None) -> Geometry:
    """With only the sources that have usable runs, and first the one whose mesh is predicted on."""
    sources = sorted((record.source.name for record in records), key=lambda source: source != output_mesh)
    return replace(geometry, domains={source: geometry.domains[source] for source in sources})


def _facts(
    inputs: Inputs, source: Source, codes: np.ndarray, declared: np.ndarray, outputs: dict[str, Field]
) -> SourceFacts:
    finite = [rows for rows, _ in map(_usable, outputs.values()) if rows.any()]
    if not finite:
        raise MfkitError(f"Source '{source.name}' has no run whose outputs are finite. Add runs, or leave it out.")
    worked = codes[np.any(finite, axis=0)]
    box = np.where(np.isnan(declared), np.c_[worked.min(0), worked.max(0)], declared)
    for name in independent_inputs(source):
        box[inputs.slices[name]] = -np.inf, np.inf
    cost, failed = None if source.cost is None else float(source.cost), ~np.all(finite, axis=0)
    labels = labels_of(source, len(codes))
    return SourceFacts(
        source.name, float(source.fidelity or 1), cost, codes, failed, box, declared, independent_inputs(source), labels
    )


def _records(
    name: str,
    having: list[tuple[Source, SourceFacts, Field]],
    inputs: Inputs,
    log: bool,
    output_mesh: str | None,
    notes: list[str],
    warnings: list[str],
) -> list[Record]:
    labels = [zones for _, _, each in having if (zones := each.domain.mesh.zones) is not None]
    zone_names = np.unique(np.concatenate(labels)) if labels else None
    records: list[Record] = []
    for source, facts, own in having:
        rows, nodes = _usable(own)
        if not rows.any():
            warnings.append(f"Source '{source.name}' has no finite run of '{name}', which is fitted without it.")
            continue
        mesh = own.domain.flat
        if mesh.zones is not None and zone_names is not None:
            mesh = replace(mesh, zones=np.searchsorted(zone_names, mesh.zones))
        if records and source.name != output_mesh and mesh.matches(records[0].whole_mesh):
            nodes = _within(nodes, records[0].kept)
        u = inputs.unit(facts.codes)
        records.append(build_record(source, facts, u, name, own.values, mesh, (rows, nodes), log, notes))
    if not records:
        raise MfkitError(f"No source has a finite run of '{name}'. Remove it from the outputs.")
    # Among equally trusted sources the one with fewer runs is taken for the expensive one.
    records.sort(key=lambda record: (-record.source.fidelity, len(record.u)))
    target = records[0]
    if len(target.u) < 2:
        raise MfkitError(f"'{name}' needs at least 2 distinct runs of '{target.source.name}', which has 1. Add runs.")
    if len(records) > 1 and records[1].source.fidelity == target.source.fidelity:
        warnings.append(
            f"Sources '{target.source.name}' and '{records[1].source.name}' tie for the highest fidelity in '{name}'; "
            f"errors are measured against '{target.source.name}'. Give the one you trust more a higher fidelity."
        )
    return records


def _usable(own: Field) -> tuple[np.ndarray, np.ndarray]:
    return usable(own.values, is_history=own.domain.times is not None or as_history(own) is not None)


def _within(nodes: np.ndarray, trusted: np.ndarray | None) -> np.ndarray:
    """A cheap source's mask of nodes without those that the trusted one lacks, so that they still share a mesh."""
    return nodes if trusted is None or not (nodes & trusted).any() else nodes & trusted
