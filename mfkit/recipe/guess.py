"""Guessing a recipe's data block from data files."""

import re
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from mfkit.data.gradients import input_of
from mfkit.errors import MfkitError
from mfkit.readers.formats import read_table
from mfkit.readers.guards import read_text
from mfkit.readers.numerals import to_number
from mfkit.readers.reading import Reading
from mfkit.readers.table import Table, listed, loosely, without_unit
from mfkit.readers.workbooks import WORKBOOKS, sheets_with_data
from mfkit.recipe.adjust import coordinates, with_seconds
from mfkit.recipe.history import clock, is_history, time_among

_INPUT = re.compile(r"mach|alpha|beta|re|re/1e6|reynolds|alt|altitude|x_?\d+|zone")
_OUTPUT = re.compile(r"c_?[dlmnypft]\w{0,3}|lift|drag|moment|thrust|torque|power|[yf]_?\d*|out(put)?_?\d*")
_COUNTER = re.compile(r"#|n[or]\.?|id|index|(run|case|sample|point|job)(_?(id|no|number))?|column_\d+")
_SAME = {"aoa": "alpha", "angle_of_attack": "alpha", "ma": "mach", "aos": "beta", "cdtot": "cd"}
_USUAL_FIELDS = ("pressure_coefficient", "cp", "pressure", "p")
_SETTING = re.compile(r"\b(mach|re|alpha|aoa|beta)\s*[=:]\s*([-+]?\d*\.?\d+(?: ?e ?[-+]?\d+)?)", re.IGNORECASE)
_TRUST = {
    **dict.fromkeys(("exp", "experiment", "measured", "tunnel", "flight"), 3),
    **dict.fromkeys(("hf", "high", "fine", "expensive", "les", "dns", "rans"), 2),
    **dict.fromkeys(("lf", "low", "coarse", "cheap", "euler", "inviscid", "xfoil", "vlm", "panel"), -2),
}
_DERIVATIVE = re.compile(r"d(.+?)[_/]d(.+)")
_MOST_OUTPUTS = 3


@dataclass
class Guess:
    """A data block, with a reason for each guess under the key that it is about."""

    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    sources: dict[str, dict[str, Any]] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class _File:
    """`columns` maps each usable column's loose name to its own. `settings` are values stated above the header."""

    path: Path
    table: Table
    keys: dict[str, Any]
    columns: dict[str, str]
    settings: dict[str, float]

    def values(self, key: str) -> np.ndarray:
        if key not in self.columns:
            return np.array([self.settings[key]] if key in self.settings else [])
        column = self.columns[key]
        return self.table.labels(column).astype(str) if self.table.is_text(column) else self.table.numbers(column)


def guess_recipe(paths: list[Path]) -> Guess:
    guess = Guess()
    files = [_look_at(path, guess) for path in dict.fromkeys(paths)]
    groups = sorted(
        _by_source(files), key=lambda group: (-_trust(group[0].path), sum(len(file.table) for file in group))
    )
    spelling = {key: without_unit(name) for group in groups[::-1] for key, name in group[0].columns.items()}
    inputs: list[str] = []
    outputs: list[str] = []
    if not all("input_names" in file.table.arrays for file in files):
        inputs, outputs = _split_columns(files, guess)
        guess.inputs, guess.outputs = ([spelling.get(key, key) for key in keys] for keys in (inputs, outputs))
        guess.outputs += _fields(files, guess)
        if not guess.inputs or not guess.outputs:
            raise MfkitError(
                f"Cannot tell inputs from outputs among {listed(spelling.values(), 20)}. Give tables with a row per "
                "run, in which at least two columns vary; docs/data.md shows how to write a recipe for other layouts."
            )
    for rank, group in enumerate(groups):
        names = {key: spelling.get(key, key) for key in inputs + outputs}
        fidelity = round(0.9 - 0.8 * rank / max(len(groups) - 1, 1), 3)
        guess.sources[_source_name(group, files, guess)] = _source(group, fidelity, inputs, names, guess)
    if len(groups) > 1:
        by = "their names, then by fewest runs" if len({_trust(file.path) for file in files}) > 1 else "fewest runs"
        guess.reasons["sources"] = f"most trusted first, judged by {by}; change the fidelities if that is wrong"
    return guess


def _trust(path: Path) -> int:
    """What words such as `hf` or `coarse` in the name of a file, or else of its folder, suggest."""
    scores = (
        sum(_TRUST.get(word, 0) for word in re.findall("[a-z]+", name.lower()))
        for name in (path.stem, path.parent.name)
    )
    return next(filter(None, scores), 0)


def _look_at(path: Path, guess: Guess) -> _File:
    keys: dict[str, Any] = {}
    if path.suffix.lower() in WORKBOOKS and len(sheets := sheets_with_data(path)) > 1:
        keys["sheet"] = sheets[0]
        guess.reasons[f"sheet of {path.name}"] = f"the first of {listed(sheets)}"
    table = read_table(path, Reading(**keys))
    if table.unreadable and path.suffix.lower() in WORKBOOKS:
        raise MfkitError(next(iter(table.unreadable.values())))
    if table.is_mesh or is_history(table):
        kind = "a mesh" if table.is_mesh else f"a history over {clock(table)}"
        raise MfkitError(
            f"{path} is one run ({kind}), and does not say at which inputs. Write a table with a row per run, "
            "a column per input and one of file names, and give that."
        )
    table = with_seconds(table, [name for name in table.columns if name not in table.repeated])
    columns: dict[str, str] = {}
    for name, column in table.columns.items():
        key = _SAME.get(loosely(name), loosely(name))
        if column.ndim == 1 and table.is_text(name) and any(_is_file(path.parent, cell) for cell in column[:5]):
            keys.setdefault("files", name)
        elif (parts := _DERIVATIVE.fullmatch(name)) and set(parts.groups()) <= table.columns.keys():
            keys.setdefault("gradients", {}).setdefault(parts[1], []).append(name)
        elif not _is_counter(table, name) and name not in table.repeated:
            columns.setdefault(key, name)
    title = read_text(path).split("\n")[: table.rows[0] - 2] if table.row_word == "line" and table.rows[0] > 2 else []
    stated = {_SAME.get(k.lower(), k.lower()): float(v.replace(" ", "")) for k, v in _SETTING.findall(" ".join(title))}
    return _File(path, table, keys, columns, {key: value for key, value in stated.items() if key not in columns})


def _is_counter(table: Table, name: str) -> bool:
    """Whether a column numbers the runs. One with fractions does not: `NO` may be nitric oxide."""
    cells = table.columns[name].flat
    return bool(_COUNTER.fullmatch(loosely(name))) and not any((to_number(str(cell)) or 0) % 1 > 0 for cell in cells)


def _is_file(folder: Path, cell: str) -> bool:
    return 0 < len(cell) < 250 and "\0" not in cell and (folder / cell.replace("\\", "/")).exists()


def _by_source(files: list[_File]) -> list[list[_File]]:
    """Files with the same columns whose titles state different settings are one source, such as a polar per Mach."""
    groups: list[list[_File]] = []
    for file in files:
        alike = (group for group in groups if file.settings and group[0].columns == file.columns)
        group = next((group for group in alike if all(_add_up(file, other) for other in group)), None)
        if group is None:
            groups.append([file])
        else:
            group.append(file)
    return groups


def _add_up(file: _File, other: _File) -> bool:
    """Whether two files with the same columns hold different runs, as they also do if each is a single run."""
    return bool(other.settings) and (other.settings != file.settings or len(file.table) == len(other.table) == 1)


def _split_columns(files: list[_File], guess: Guess) -> tuple[list[str], list[str]]:
    """The loose names of the inputs and of the outputs."""
    every = dict.fromkeys(key for file in files for key in [*file.columns, *file.settings])
    varying = [key for key in every if len({v for file in files for v in file.values(key).ravel().tolist()}) > 1]
    if not varying:  # a single run so far, so only the names can tell
        varying = [key for key in files[0].columns if _INPUT.fullmatch(key) or _OUTPUT.fullmatch(key)]
    common = [key for key in varying if all(key in file.columns for file in files)]
    labels = [key for key in common if files[0].values(key).dtype.kind == "U"]
    keys = [key for key in common if key not in labels or 2 * len(set(files[0].values(key))) <= len(files[0].table)]
    numeric = [key for key in keys if key not in labels]
    named = [key for key in numeric if _OUTPUT.fullmatch(key) or files[0].values(key).ndim > 1]
    if "x" in keys and "y" in named and len(named) > 1:
        named.remove("y")
    if named and named[0] != keys[0]:
        lead, why = keys[: keys.index(named[0])], f"the varying columns before {files[0].columns[named[0]]}"
    elif "files" in files[0].keys:
        lead, why = [key for key in keys if key not in named], "the varying columns of the table of runs"
    else:
        lead, why = list(takewhile(lambda key: _is_chosen(key, files), numeric[:-1])), "columns whose values recur"
        if not lead:
            lead, why = numeric[:-1], "every varying column but the last"
    inputs = list(dict.fromkeys([*lead, *filter(_INPUT.fullmatch, varying), *(key for key in keys if key in labels)]))
    if {"re", "re/1e6"} <= set(inputs):
        inputs = [key for key in inputs if key not in ("re", "re/1e6")]
    rest = [key for key in numeric if key not in inputs]
    main = [key for key in rest if key in ("cl", "cd", "cm")]
    outputs = rest if len(rest) <= _MOST_OUTPUTS else main or rest[:_MOST_OUTPUTS]
    guess.reasons["inputs"] = why if inputs == lead else f"{why}, and those with the usual name of an input"
    unused = [name for file in files for key, name in file.columns.items() if key not in inputs + outputs]
    guess.reasons["outputs"] = "the other columns that all files have" + (
        f"; not used: {listed(dict.fromkeys(unused), 30)}" if unused else ""
    )
    return inputs, outputs


def _is_chosen(key: str, files: list[_File]) -> bool:
    """Whether a column's values come again, within a file or in another, as those that people choose do."""
    values = np.concatenate([file.values(key).ravel() for file in files])
    return len(values) - len(np.unique(values)) >= 0.5 * min(len(file.table) for file in files)


def _fields(files: list[_File], guess: Guess) -> list[str]:
    """One field, out of those that the first run's file of each source has."""
    found = []
    for file in files:
        if column := file.keys.get("files"):
            first = next(cell for cell in file.table.labels(column) if _is_file(file.path.parent, cell))
            table = read_table(file.path.parent / first.replace("\\", "/"), Reading())
            places = [*coordinates(table, Reading()), clock(table), "zone", "PointID"]
            held = [*table.columns, *(table.cell_table.columns if table.cell_table else ())]
            found.append([name for name in dict.fromkeys(held) if name not in places])
            if not table.is_mesh and clock(table) and not _is_transient(table, found[-1]):
                file.keys["reduce"] = "last"
                guess.reasons["reduce"] = "each history has converged; use {mean_from: TIME} if it is unsteady"
    common = [name for name in found[0] if all(name in names for names in found)] if found else []
    usual = [name for key in _USUAL_FIELDS for name in common if loosely(name) == key][:1]
    chosen = usual or [name for name in common if loosely(name) in ("cl", "cd")] or common[:1]
    if chosen:
        others = listed([name for name in common if name not in chosen], 30) or "nothing else"
        guess.reasons["outputs"] = f"found in each run's file, which also has {others}"
    return chosen


def _is_transient(table: Table, names: list[str]) -> bool:
    """Whether a history runs over time and still changes in its last tenth, so that all of it is of interest."""
    if not time_among(table.columns, Reading()) or len(table) < 10:
        return False
    columns = [table.numbers(name) for name in names if not table.is_text(name)]
    return any(np.ptp(values[-len(values) // 10 - 1 :]) > 0.01 * np.ptp(values) for values in columns)


def _source_name(group: list[_File], files: list[_File], guess: Guess) -> str:
    path = group[0].path
    is_clear = len(group) == 1 and path.stem != "runs" and sum(file.path.stem == path.stem for file in files) == 1
    name = path.stem if is_clear else path.resolve().parent.name or path.stem
    while name in guess.sources:
        name += "_2"
    return name


def _source(
    group: list[_File], fidelity: float, inputs: list[str], names: dict[str, str], guess: Guess
) -> dict[str, Any]:
    first = group[0]
    entries = [
        {"path": f.path, "constants": {names[k]: f.settings[k] for k in inputs if k in f.settings}} for f in group
    ]
    source = {**(entries[0] if len(group) == 1 else {"path": entries}), "fidelity": fidelity, **first.keys}
    own = {first.columns[key]: name for key, name in names.items() if key in first.columns}
    source["rename"] = {old: new for old, new in own.items() if loosely(old) != loosely(new)}
    source["gradients"] = {
        own[output]: used
        for output, columns in source.get("gradients", {}).items()
        if own.get(output) in guess.outputs and (used := [each for each in columns if input_of(each, list(own))])
    }
    source["independent_of"] = [names[key] for key in inputs if not len(first.values(key))]
    if entries[0]["constants"]:
        guess.reasons["constants"] = "read from the lines above each file's header"
    if source["independent_of"]:
        lacking = ", ".join(source["independent_of"])
        guess.reasons[f"independent_of in {first.path.name}"] = (
            f"it lacks {lacking}; if run at one value, use `constants`"
        )
    return {key: value for key, value in source.items() if value}
