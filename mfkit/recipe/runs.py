"""The runs in one file of a source, whichever way it is laid out."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from mfkit.errors import MfkitError, unknown
from mfkit.mesh.domain import Domain
from mfkit.mesh.mesh import AXES, Mesh
from mfkit.readers.endings import cut_short
from mfkit.readers.reading import Reading
from mfkit.readers.table import Table, listed, unit_in
from mfkit.recipe.adjust import Log, coordinate_names, coordinates, load
from mfkit.recipe.blocks import Block, absent, node_block, row_blocks, series_block
from mfkit.recipe.history import clock, needs_reduce, reduce_history, time_among
from mfkit.recipe.units import check_units


@dataclass(frozen=True, eq=False)
class Runs:
    """`table` has a row per run, from which `inputs` (n,) come. Each quantity's blocks cover the runs in order.

    If the file `is_long`, each run takes several of its rows, and `table` has the first of them.
    """

    table: Table
    inputs: dict[str, np.ndarray]
    outputs: dict[str, list[Block]] = field(default_factory=dict)
    is_long: bool = False


def read_runs(path: Path, reading: Reading, log: Log) -> Runs:
    table = load(path, reading.of_table_of_runs(), log)
    reading = _with_names(table, reading)
    inputs = read_inputs(table, reading, log)
    if not inputs:
        raise MfkitError(f"{table.origin} is left with no input. Remove one from `independent_of`.")
    if reading.files:
        return Runs(table, inputs, _from_files(path.parent, table, reading, log))
    has_fields = any(table.columns[column].ndim > 1 for _, _, column in _quantities(table, reading))
    if has_fields:
        return Runs(table, inputs, _from_rows(table, reading, log))
    changed = np.any([column != column[0] for column in inputs.values()], axis=0)
    is_one_run = len(table) > 1 and not changed.any()
    if reading.reduce and changed.any():
        raise MfkitError(
            f"{table.place(int(changed.argmax()))}: the inputs change, but `reduce` takes a file as "
            "one run. Give each run its own file, or choose one with `where`."
        )
    has_nodes = _has_nodes(table, inputs, reading, is_one_run)
    if reading.reduce or reading.coordinates or table.is_mesh or has_nodes:
        return _from_long_table(table, inputs, reading, log)
    if is_one_run and (clock(table) or all(name in reading.constants for name in inputs)):
        raise needs_reduce(table)
    return Runs(table, inputs, _from_rows(table, reading, log))


def _has_nodes(table: Table, inputs: dict[str, np.ndarray], reading: Reading, is_one_run: bool) -> bool:
    """Whether each run takes several rows, though the recipe names no coordinates."""
    if is_one_run or _counts_nodes(table, reading):
        return bool(coordinates(table, reading))
    if (column := time_among(table.columns, reading)) is None or coordinates(table, reading) != [column]:
        return False
    labels = _run_numbers(inputs)  # histories all start at one time, which the time stamps of repeated runs do not
    starts = np.full(labels.max() + 1, np.inf)
    np.minimum.at(starts, labels, times := table.numbers(column))
    return bool(np.median(np.bincount(labels)) > 3 and np.ptp(starts) < 0.1 * np.ptp(times))


def _counts_nodes(table: Table, reading: Reading) -> bool:
    """Whether a column `node` counts from 0 again for each run, as in the fields that mfkit writes."""
    column = table.columns.get("node")
    if column is None or "node" in reading.wanted or column.ndim > 1:
        return False
    if column.dtype == object and not all(map(str.isdecimal, column)):
        return False
    nodes = table.numbers("node")
    return nodes.max() > 0 and np.array_equal(nodes, np.arange(len(nodes)) % (nodes.max() + 1))


def read_inputs(table: Table, reading: Reading, log: Log, known: bool = False) -> dict[str, np.ndarray]:
    """Each input from its column or constant. If the categories are `known`, all other inputs must be numbers."""
    inputs = {}
    for name in reading.inputs:
        if name in reading.independent_of and not known:
            continue
        if column := table.find(name):
            inputs[name] = table.input(name, True if name in reading.categories else False if known else None)
            note_column(table, name, column, log)
        if name in reading.constants:
            constant = reading.constants[name]
            constant = f"{constant:.15g}" if name in reading.categories and not isinstance(constant, str) else constant
            if column and (differs := inputs[name] != constant).any():
                place = table.place(int(differs.argmax()), column)
                raise MfkitError(f"{place} differs from the constant {name}: {constant}. Remove one, or use `where`.")
            inputs[name] = np.full(len(table), constant)
        elif not column:
            remedy = "" if known else " Use `rename`, give it under `constants`, or list it in `independent_of`."
            raise MfkitError(
                f"{table.origin} lacks the input '{name}'. {unknown('column', name, table.columns)}{remedy}"
            )
    return inputs


def note_column(table: Table, name: str, column: str, log: Log) -> None:
    """Keep the unit of the `column` that is read as `name`, and say if it is spelt otherwise."""
    if column.casefold() != name.casefold():
        log.note(table.origin, f"'{column}' is read as '{name}'")
    unit = table.units.get(column, "" if column == name else unit_in(column))
    if unit.strip("-") and name not in log.converted:
        check_units(name, unit, table.origin, log.units.get(name), "an earlier file of its source")
        log.units[name] = unit


def _with_names(table: Table, reading: Reading) -> Reading:
    """A file of arrays may name its own inputs and outputs."""
    own_inputs = [reading.rename.get(name, name) for name in map(str, table.arrays.get("input_names", ()))]
    own_outputs = list(table.arrays.get("output_names", ["outputs"] if "outputs" in table.columns else []))
    inputs = reading.inputs or (own_inputs and list(dict.fromkeys([*own_inputs, *reading.constants])))
    outputs = reading.outputs or [reading.rename.get(name, name) for name in own_outputs]
    if not inputs or not outputs:
        raise MfkitError(
            f"{table.origin} has {listed(table.columns, 40)}. "
            "List which are `inputs` and `outputs` in the recipe's data."
        )
    for name in reading.constants:
        if name not in inputs:
            raise unknown("input in `constants`:", name, inputs)
    return replace(reading, inputs=inputs, outputs=outputs)


def _quantities(table: Table, reading: Reading) -> list[tuple[str, str, str]]:
    """For each output that the table has, or each component of it: the output, the quantity's name and the column."""
    return [(name, name + part, column) for name in reading.outputs for part, column in table.parts(name).items()]


def _from_rows(table: Table, reading: Reading, log: Log) -> dict[str, list[Block]]:
    outputs = {}
    for output, name, column in _quantities(table, reading):
        outputs[name] = row_blocks(table, column, reading, output)
        note_column(table, name, column, log)
    return outputs


def _run_numbers(inputs: dict[str, np.ndarray]) -> np.ndarray:
    """A number (n,) per row, equal for equal inputs, that counts from 0 in order of first appearance."""
    labels = np.zeros(len(next(iter(inputs.values()))), int)
    for column in inputs.values():
        values, codes = np.unique(column, return_inverse=True)
        _, first, labels = np.unique(labels * len(values) + codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[labels]


def _from_long_table(table: Table, inputs: dict[str, np.ndarray], reading: Reading, log: Log) -> Runs:
    """The rows with equal inputs are one run."""
    labels = _run_numbers(inputs)
    members = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
    runs = []
    for rows in members:
        part = table
        if len(members) > 1:
            part = replace(table.take(rows), origin=f"{table.origin}, run at {table.row_word} {table.rows[rows[0]]}")
        runs.append(_one_run(part, reading, log, reading.outputs))
    first = np.array([rows[0] for rows in members])
    outputs = _by_quantity(runs)
    for name, blocks in outputs.items():
        if 1 < len(members) < len(table) and all(np.ptp(block.values) == 0 for block in blocks if block.values.size):
            outputs[name] = [
                Block(block.origin, block.values[:, :1], Domain(Mesh(min(block.values.size, 1)))) for block in blocks
            ]
    inputs = {name: column[first] for name, column in inputs.items()}
    return Runs(replace(table, cells=None).take(first), inputs, outputs, is_long=len(members) < len(table))


def _from_files(folder: Path, table: Table, reading: Reading, log: Log) -> dict[str, list[Block]]:
    """An output is a column of the table of runs or, failing that, is in the first of a run's files that has it."""
    outputs = _from_rows(table, replace(reading, coordinates=[]), log)
    rest = [name for name in reading.outputs if not table.parts(name)]
    inside = replace(reading, inputs=[], outputs=rest, files=[])
    columns = [table.labels(column) for column in reading.files]
    runs: list[dict[str, Block]] = []
    may_be_cut: dict[str, dict[str, bool]] = {column: {} for column in reading.files}
    for row, names in enumerate(zip(*columns, strict=True)):
        run: dict[str, Block] = {}
        for column, name in zip(reading.files, names, strict=True):
            path = folder / name.replace("\\", "/")
            if not name:
                log.note(table.origin, f"{table.row_word} {table.rows[row]} names no file under '{column}'")
            elif not path.exists():
                raise MfkitError(
                    f"{table.place(row, column)}: there is no file {path}. "
                    "Correct the name, or empty the cell if the run failed."
                )
            else:
                own = load(path, inside, log)
                may_be_cut[column][own.origin] = own.may_be_cut
                run = _one_run(own, inside, log, rest) | run
        runs.append({name: _sharing(block, runs[-1].get(name) if runs else None) for name, block in run.items()})
    for siblings in may_be_cut.values():
        _check_endings(siblings)
    found = _by_quantity(runs)
    for name, blocks in found.items():
        for row, block in enumerate(blocks):
            if not block.values.size and all(column[row] for column in columns):
                files = listed(column[row] for column in columns)
                raise MfkitError(
                    f"{table.place(row)}: {files} lacks '{name}', which other runs have. "
                    "Write it again, or empty the cell if the run failed."
                )
    return outputs | found


def _check_endings(may_be_cut: dict[str, bool]) -> None:
    """One program wrote these files, so if most of them end their last line, any that does not was cut."""
    unended = [origin for origin, is_unended in may_be_cut.items() if is_unended]
    if 0 < 2 * len(unended) < len(may_be_cut):
        raise cut_short(unended[0], "at its last number, since the files of the other runs end their last line")


def _one_run(table: Table, reading: Reading, log: Log, outputs: list[str]) -> dict[str, Block]:
    """The quantities in a table that is one run: a history, a field, or one row."""
    if table.series:
        steps = {time: _one_run(each, reading, log, outputs) for time, each in table.series.items()}
        names = dict.fromkeys(name for step in steps.values() for name in step)
        return {
            name: series_block({time: step[name] for time, step in steps.items() if name in step}, name)
            for name in names
        }
    is_field = table.is_mesh or bool(coordinates(table, reading))
    for name, column in zip(coordinate_names(table, reading), coordinates(table, reading), strict=False):
        if name not in AXES:
            note_column(table, name, column, log)
    run = {}
    for holder in filter(None, (table.cell_table, table)):
        for output, name, column in _quantities(holder, replace(reading, outputs=outputs)):
            note_column(holder, name, column, log)
            if name in run:
                log.note(table.origin, f"'{name}' is on both points and cells; the points were read")
            if reading.reduce and not table.is_mesh and (clock(table) or not is_field):
                value, how = reduce_history(table, column, reading.reduce)
                log.note(table.origin, how)
                run[name] = Block(table.origin, np.array([[value]]), Domain(Mesh(1)))
            elif not is_field and len(table) > 1 and clock(table):
                raise needs_reduce(table)
            else:
                run[name] = node_block(table, holder, column, reading, output)
    return run


def _by_quantity(runs: list[dict[str, Block]]) -> dict[str, list[Block]]:
    names = dict.fromkeys(name for run in runs for name in run)
    return {name: [run.get(name) or absent(1) for run in runs] for name in names}


def _sharing(block: Block, previous: Block | None) -> Block:
    """With the arrays of the previous run's mesh where they are equal, so that memory holds them once."""

    def shared(mesh: Mesh, other: Mesh) -> Mesh:
        same = {k: v for k, v in vars(other).items() if v is not None and np.array_equal(v, getattr(mesh, k))}
        return replace(mesh, **same)

    if previous is None:
        return block
    ours, theirs = block.domain, previous.domain
    carrier = shared(ours.carrier, theirs.carrier) if ours.carrier and theirs.carrier else ours.carrier
    return replace(block, domain=Domain(shared(ours.mesh, theirs.mesh), carrier, ours.times))
