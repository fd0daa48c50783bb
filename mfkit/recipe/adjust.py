"""A file in the recipe's names and units: `rename`, then `scale` and `offset`, then `where`."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from mfkit.data.geometry.geometry import TIME
from mfkit.errors import MfkitError, unknown
from mfkit.mesh.mesh import AXES
from mfkit.readers.formats import read_table
from mfkit.readers.numerals import is_missing, to_number, to_seconds
from mfkit.readers.reading import Reading
from mfkit.readers.table import Table, listed, matching, without_unit
from mfkit.recipe.history import time_among

ALL_COORDINATES = "coordinates"
_USUAL_COORDINATES = (AXES, *([form.format(axis) for axis in AXES] for form in ("{}-coordinate", "Coordinate{}")))


@dataclass
class Log:
    """What was seen in the files of one source: notes with the files they hold for, names, and units."""

    notes: dict[str, list[str]] = field(default_factory=dict)
    before: dict[str, None] = field(default_factory=dict)
    after: dict[str, None] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    converted: set[str] = field(default_factory=set)

    def note(self, origin: str, *notes: str) -> None:
        for note in notes:
            self.notes.setdefault(note, []).append(Path(origin).name)

    def lines(self, source: str) -> list[str]:
        """One line per note, however many files share it."""
        lines = (f"{source} ({listed(dict.fromkeys(files), 1)}): {note}." for note, files in self.notes.items())
        return [line.replace(" ():", ":", 1) for line in lines]

    def check_keys(self, source: str, reading: Reading) -> None:
        """Refuse a key that names a column which none of the files has."""
        before, after = (Table("", dict.fromkeys(seen, np.empty(0)), np.empty(0)) for seen in (self.before, self.after))
        for old, new in reading.rename.items():
            if not matching(old, self.before) and not before.parts(old):
                turned = f" Write it as {{{new}: {old}}}: the file's name first." if matching(new, self.before) else ""
                raise MfkitError(f"{unknown(f'column in `rename` of {source}:', old, self.before)}{turned}")
        for key in ("scale", "offset", "where"):
            for name in getattr(reading, key):
                if not matching(name, self.after) and not after.parts(name):
                    raise unknown(f"column in `{key}` of {source}:", name, self.after)


def load(path: Path, reading: Reading, log: Log) -> Table:
    """Read a file and apply those keys whose columns it has."""
    table = read_table(path, reading)
    scale, offset = reading.scale.get(TIME, 1.0), reading.offset.get(TIME, 0.0)
    series = {time * scale + offset: _as_asked(path, each, reading, log) for time, each in table.series.items()}
    log.after.update({TIME: None} if series else {})
    return replace(_as_asked(path, table, reading, log), series=series)


def _as_asked(path: Path, table: Table, reading: Reading, log: Log) -> Table:
    labels = reading.in_file(reading.categories)
    table = with_seconds(table, [name for name in reading.wanted if name not in labels])
    table = _adjust(table, reading, log)
    for name, condition in reading.where.items():
        if table.find(name):
            table = _filter(table, name, condition)
        elif table.cell_table is not None and table.cell_table.find(name):
            raise MfkitError(
                f"{path}: `where` chooses points, but '{name}' sits on cells. Use a coordinate or `zones`."
            )
    log.note(table.origin, *table.notes)
    return table


def coordinates(table: Table, reading: Reading) -> list[str]:
    """The columns that place a field's values: those the recipe names, else x, y and z, else the time."""
    if reading.coordinates:
        return [column for name in reading.coordinates for column in table.parts(name).values()]
    return _known(table, reading) or _usual(table, reading) or _time(table, reading)


def coordinate_names(table: Table, reading: Reading) -> tuple[str, ...]:
    """What the user calls the `coordinates`. Any of their usual names stands for x, y or z."""
    if reading.coordinates:
        return tuple(name + part for name in reading.coordinates for part in table.parts(name))
    columns = coordinates(table, reading)
    return AXES[: len(columns)] if columns == _usual(table, reading) else tuple(map(without_unit, columns))


def _known(table: Table, reading: Reading) -> list[str]:
    """The columns with the names that a model has for its coordinates, as in the tables that it writes."""
    for names in () if table.is_mesh else reading.known_coordinates:
        if names != AXES[: len(names)] and all(columns := [table.find(name) or "" for name in names]):
            return columns
    return []


def _time(table: Table, reading: Reading) -> list[str]:
    column = None if reading.reduce or len(table) < 2 else time_among(table.columns, reading)
    return [column] if column and table.columns[column].ndim == 1 and not table.is_text(column) else []


def _usual(table: Table, reading: Reading) -> list[str]:
    taken = {table.find(name) for name in reading.inputs + reading.outputs}
    for names in _USUAL_COORDINATES:
        if found := [column for name in names if (column := table.find(name)) and column not in taken]:
            return found
    with_units = [name for axis in AXES for name in table.columns if re.fullmatch(rf"(?i){axis}\(\w+\)", name)]
    return [name for name in with_units if name not in taken] or list(table.parts("Points").values())


def with_seconds(table: Table, names: list[str]) -> Table:
    """Those of these columns that hold durations, such as 1:30:00, in seconds."""
    for column in filter(None, map(table.find, names)):
        cells = table.columns[column]
        if cells.dtype != object or cells.ndim != 1:
            continue
        first = next((cell for cell in cells if not is_missing(cell)), "")
        if ":" in first and None not in (seconds := [to_seconds(cell) for cell in cells]):
            table = replace(table.with_columns({column: np.array(seconds)}), units={**table.units, column: "s"})
            table = table.noting(f"'{column}' holds durations, which were read as H:MM:SS and are in seconds")
    return table


def _adjust(table: Table, reading: Reading, log: Log) -> Table:
    log.before.update(dict.fromkeys(table.columns))
    table = _rename(table, reading)
    log.after.update(dict.fromkeys(table.columns))
    for name in dict.fromkeys([*reading.scale, *reading.offset]):
        scale, offset = reading.scale.get(name, 1.0), reading.offset.get(name, 0.0)
        columns = coordinates(table, reading) if name == ALL_COORDINATES else list(table.parts(name).values())
        table = table.with_columns({column: table.numbers(column) * scale + offset for column in columns})
        log.converted.update(matching(name, reading.inputs + reading.outputs))
        log.converted.update(coordinate_names(table, reading) if name == ALL_COORDINATES else [without_unit(name)])
        apart = ("nodes", *reading.coordinates) if name == ALL_COORDINATES else (name,)
        moved = {key: table.arrays[key] * scale + offset for key in apart if _is_numeric(table.arrays.get(key))}
        table = replace(table, arrays={**table.arrays, **moved})
        log.after.update({name: None} if columns or moved else {})
    if table.cell_table is not None:
        table = replace(table, cell_table=_adjust(table.cell_table, reading, log))
    return table


def scale_of(name: str, reading: Reading) -> float:
    """The factor that `scale` puts on an input or a quantity, under any spelling of it or of its vector."""
    vector = re.sub(r"_[xyz]$", "", name)
    keys = matching(name, reading.scale) or matching(vector, reading.scale)
    return reading.scale[keys[0]] if keys else 1.0


def _is_numeric(array: np.ndarray | None) -> bool:
    return array is not None and array.dtype.kind != "O"


def _rename(table: Table, reading: Reading) -> Table:
    names = {column: new + part for old, new in reading.rename.items() for part, column in table.parts(old).items()}
    kept = {name: name for name in table.columns if name not in names.values()}
    if len(set(names.values())) < len(names):
        raise MfkitError(f"{table.origin}: `rename` gives two of its columns the same name. Keep one of them.")
    names = kept | names
    return replace(
        table,
        columns={new: table.columns[old] for old, new in names.items()},
        units={names[old]: unit for old, unit in table.units.items() if old in names},
        repeated=table.repeated - set(reading.rename.values()),
    )


def _filter(table: Table, name: str, condition: Any) -> Table:
    if table.columns[table.need(name)].ndim != 1:
        raise MfkitError(f"{table.origin}: `where` needs one value per row, but '{name}' is a field.")
    if isinstance(condition, list):
        keep = _among(table, name, condition)
    else:
        keep = ~_among(table, name, condition.get("not", []))
        if "min" in condition or "max" in condition:
            values, low, high = table.numbers(name), condition.get("min", -np.inf), condition.get("max", np.inf)
            keep &= (values >= low - 1e-9 * abs(low)) & (values <= high + 1e-9 * abs(high))
    if not keep.any():
        held = listed(dict.fromkeys(table.labels(name)))
        raise MfkitError(f"{table.origin}: `where` on '{name}' leaves no row. That column holds {held}.")
    dropped = f"{(~keep).sum()} of {len(keep)} rows dropped by `where` on '{name}'"
    return table if keep.all() else table.take(keep).noting(f"{dropped} ({table.row_word} {listed(table.rows[~keep])})")


def _among(table: Table, name: str, wanted: list[float | str]) -> np.ndarray:
    column, keep = table.columns[table.need(name)], np.zeros(len(table), bool)
    numbers = np.array([to_number(cell, table.decimal) for cell in column], float) if column.dtype == object else column
    for value in wanted:
        if (number := to_number(value) if isinstance(value, str) else value) is not None:
            keep |= np.isclose(numbers, number, rtol=1e-6, atol=0)
        if isinstance(value, str):
            keep |= np.array([label.casefold() == value.casefold() for label in table.labels(name)])
    return keep
