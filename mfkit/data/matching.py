"""Matching the inputs of several sources by name, or by position for bare arrays."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mfkit.data.columns import as_rows, is_text, named_columns
from mfkit.data.declarations import in_one_arc, whole_turn, with_declarations
from mfkit.data.inputs import Inputs
from mfkit.data.source import Source
from mfkit.errors import MfkitError, unknown

MOST_INPUTS = 500
MOST_CATEGORIES = 50
_LOG_RATIO = 3  # over a narrower range the logarithm is nearly straight
_LOG_EVIDENCE = 2.0  # log likelihood ratio


def match_inputs(
    sources: Sequence[Source], bounds: Any, **declarations: Any
) -> tuple[Inputs, list[np.ndarray], list[np.ndarray]]:
    """The study's inputs with their `declarations`, and each source's codes (n, c) and declared range (c, 2)."""
    tables = _tables(sources)
    names = tuple(dict.fromkeys(name for table in tables for name in table))
    if len(names) > MOST_INPUTS:
        raise MfkitError(f"There are {len(names)} inputs; the limit is {MOST_INPUTS}. Is each run a row, not a column?")
    for source, table in zip(sources, tables, strict=True):
        _check_complete(source, table, names)
    categories = {name: _categories(name, tables) for name in names if any(is_text(t.get(name)) for t in tables)}
    draft = Inputs(names, categories, np.empty(0), np.empty(0), np.empty(0, int))
    width = draft.slices[names[-1]].stop
    draft = with_declarations(replace(draft, low=np.zeros(width)), **declarations)

    codes, declared = [], []
    for source, table in zip(sources, tables, strict=True):
        what, own = f"source '{source.name}'", tuple(name for name in table if name not in source.constants)
        given = replace(draft, names=tuple(table)).encode(table, what)
        if not len(given):
            raise MfkitError(f"Source '{source.name}' has no runs. Add some, or leave it out.")
        codes.append(np.full((len(given), width), np.nan))
        codes[-1][:, np.r_[tuple(draft.slices[name] for name in table)]] = given
        declared.append(draft.box(source.bounds, what, own))
    stated = draft.box(bounds, "the study")
    for name, period in draft.periods.items():
        column = draft.slices[name].start
        is_limited = any(name in relation.factors for relation in draft.relations)
        if not is_limited and all(np.isnan(box[column, 0]) for box in (stated, *declared)):
            arc = in_one_arc(np.concatenate([part[:, column] for part in codes]), period)
            for part, values in zip(codes, np.split(arc, np.cumsum([len(part) for part in codes])), strict=False):
                part[:, column] = values
        for part, box in zip(codes, declared, strict=True):
            if np.isnan(box[column, 0]) and (turn := whole_turn(part[:, column], period)):
                box[column] = turn

    every = np.vstack(codes)
    hull = np.vstack([every, *(box.T for box in declared)])
    low, high = np.where(np.isnan(stated), np.c_[np.nanmin(hull, 0), np.nanmax(hull, 0)], stated).T
    least, most = np.nanmin(every, 0), np.nanmax(every, 0)
    varies = most - least > 1e-12 * np.maximum(np.abs(least), np.abs(most))
    low, high = np.where(varies & (high > low), [low, high], [least, np.where(varies, most, least)])
    active = [column for name in sorted(names) for column in range(width)[draft.slices[name]] if varies[column]]
    if not active:
        raise MfkitError("No input varies between the runs, so there is nothing to model. Add runs at other inputs.")
    columns = {name: part.start for name, part in draft.slices.items() if name not in (*categories, *draft.periods)}
    logs = tuple(name for name, j in columns.items() if low[j] > 0 and spans_decades(every[:, j]))
    periodic = [draft.slices[name].start for name in draft.periods]
    copies = [2 if column in periodic else 1 for column in active]
    inputs = replace(draft, low=low, high=high, active=np.repeat(active, copies), logs=logs)
    middle = inputs.unrolled.from_unit(np.full((1, len(active)), 0.5))
    return inputs, [np.where(np.isnan(part), middle, part) for part in codes], declared


def spans_decades(values: np.ndarray) -> bool:
    """Whether an input's runs were spaced by ratios: they are far likelier to be log-uniform than uniform."""
    x = np.unique(values[~np.isnan(values)])
    if x[0] <= 0 or x[-1] < _LOG_RATIO * x[0]:
        return False
    return bool(np.log((x[-1] - x[0]) / (x * np.log(x[-1] / x[0]))).sum() > _LOG_EVIDENCE)


def _tables(sources: Sequence[Source]) -> list[dict[str, Any]]:
    """Each source's input columns by name, its constants included."""
    given = [named_columns(source.inputs, f"The inputs of '{source.name}'") for source in sources]
    known = next((list(table) for table in given if table is not None), None)
    tables = []
    for source, table in zip(sources, given, strict=True):
        if table is None:
            array = as_rows(source.inputs, f"The inputs of source '{source.name}'")
            known = known or [f"x{column}" for column in range(array.shape[1])]
            own = [name for name in known if name not in (*source.constants, *independent_inputs(source))]
            if len(own) != array.shape[1]:
                raise MfkitError(
                    f"Source '{source.name}' has {array.shape[1]} unnamed inputs, but the study has {len(own)} "
                    f"({', '.join(own)}). Name the inputs with a DataFrame or mapping, and give a source that lacks "
                    "one `constants` or `independent_of`."
                )
            table = dict(zip(own, array.T, strict=True))
        if not table:
            raise MfkitError(f"Source '{source.name}' has no input columns.")
        if twice := set(table) & set(source.constants):
            raise MfkitError(f"Source '{source.name}' gives '{min(twice)}' as a column and as a constant. Keep one.")
        tables.append({**table, **source.constants})
    return tables


def independent_inputs(source: Source) -> tuple[str, ...]:
    """The inputs that a source declares not to depend on."""
    return (source.independent_of,) if isinstance(source.independent_of, str) else tuple(source.independent_of)


def _check_complete(source: Source, table: dict[str, Any], names: tuple[str, ...]) -> None:
    for name in independent_inputs(source):
        if name not in names:
            raise unknown(f"input in `independent_of` of source '{source.name}':", name, names)
        if name in table:
            raise MfkitError(f"Source '{source.name}' has the input '{name}' and is `independent_of` it. Keep one.")
    for name in names:
        if name not in table and name not in independent_inputs(source):
            raise MfkitError(
                f"Source '{source.name}' lacks the input '{name}' (it has {', '.join(table)}). If it was run at one "
                f"value, give it `constants: {{{name}: VALUE}}`; if {name} does not affect it, "
                f"`independent_of: [{name}]`; if it has another name there, rename it."
            )


def _categories(name: str, tables: list[dict[str, Any]]) -> tuple[str, ...]:
    values = [value for table in tables if name in table for value in np.asarray(table[name], object).ravel()]
    words = sorted({str(value).strip() for value in values if value is not None and value == value} - {""})
    if len(words) > MOST_CATEGORIES:
        raise MfkitError(
            f"Input '{name}' is text with {len(words)} different values, such as '{words[0]}'; a category may have "
            f"{MOST_CATEGORIES}. If it is a number, remove the text; if it labels the runs, it is no input."
        )
    if len({word.lower() for word in words}) < len(words):
        raise MfkitError(f"Input '{name}' has values that differ only in letter case: {words}. Spell them alike.")
    return tuple(words)
