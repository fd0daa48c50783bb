"""The columns of a source's files that hold derivatives."""

from collections.abc import Sequence

import numpy as np

from mfkit.data.gradients import input_of
from mfkit.errors import MfkitError, unknown
from mfkit.readers.reading import Reading
from mfkit.readers.table import matching
from mfkit.recipe.adjust import scale_of
from mfkit.recipe.runs import Runs

#: By quantity and then by input, a derivative for each run.
Gradients = dict[str, dict[str, np.ndarray]]


def read_gradients(source: str, parts: Sequence[tuple[Runs, Reading]], quantities: list[str]) -> Gradients | None:
    """The derivatives in all of a source's files, with NaN for the runs of a file that has none."""
    ends = np.cumsum([len(runs.table) for runs, _ in parts])
    found: Gradients = {}
    for (runs, reading), end in zip(parts, ends, strict=True):
        stated = reading.gradients or {}
        if isinstance(stated, list):
            if len(quantities) > 1:
                raise MfkitError(
                    f"`gradients` of source '{source}' must name their output: {{{quantities[0]}: [...]}}."
                )
            stated = {quantities[0]: stated}
        for quantity, columns in stated.items():
            if quantity not in quantities:
                raise unknown(f"output in `gradients` of source '{source}':", quantity, quantities)
            for name, values in _derivatives(runs, reading, quantity, columns).items():
                whole = found.setdefault(quantity, {}).setdefault(name, np.full(ends[-1], np.nan))
                whole[end - len(values) : end] = values
    return found or None


def _derivatives(
    runs: Runs, reading: Reading, quantity: str, columns: list[str] | dict[str, str]
) -> dict[str, np.ndarray]:
    """By input. A column is in the file's units, so it follows the `scale` of its output and its input."""
    table = runs.table
    given = list(columns.values()) if isinstance(columns, dict) else columns
    arrays = [table.numbers(column, "Correct it, or empty the cell.").reshape(len(table), -1) for column in given]
    labels = [column for column, array in zip(given, arrays, strict=True) for _ in array.T]
    names = list(columns) if isinstance(columns, dict) else _inputs_of(labels, runs, reading)
    if len(names) != len(labels):
        raise MfkitError(
            f"{table.origin}: `gradients` of '{quantity}' gives {len(labels)} columns for the inputs "
            f"{', '.join(names)}. Say which is whose, as in {{{quantity}: {{{names[0]}: {labels[0]}}}}}."
        )
    derivatives = {}
    for name, label, values in zip(names, labels, np.hstack(arrays).T, strict=True):
        inherited = 1.0 if matching(label, reading.scale) else scale_of(quantity, reading) / scale_of(name, reading)
        derivatives[name] = values * inherited
    return derivatives


def _inputs_of(labels: list[str], runs: Runs, reading: Reading) -> list[str]:
    """The inputs that the columns are named for; else the numeric inputs that the file has, in the recipe's order."""
    own = [name for name, values in runs.inputs.items() if values.dtype.kind == "f" and name not in reading.constants]
    spellings = dict(zip([*reading.in_file(own), *runs.inputs], [*own, *runs.inputs], strict=True))
    named = [spellings[found] if (found := input_of(label, list(spellings))) else None for label in labels]
    if len(known := list(dict.fromkeys(filter(None, named)))) == len(labels):
        return known
    if len(own) == len(labels) and any(name not in (None, other) for name, other in zip(named, own, strict=True)):
        raise MfkitError(
            f"{runs.table.origin}: the `gradients` {', '.join(labels)} are not in the order of the inputs "
            f"{', '.join(own)}. Say which is whose, as in {{OUTPUT: {{INPUT: COLUMN}}}}."
        )
    return own
