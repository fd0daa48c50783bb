"""What users declare of their inputs: whole numbers, periods and linear constraints."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from mfkit.data.inputs import Inputs
from mfkit.data.records import SourceFacts
from mfkit.data.relations import texts_of
from mfkit.errors import MfkitError, unknown

_MOST_COUNTS = 100  # an input that spans more whole numbers loses little by rounding


def with_declarations(inputs: Inputs, integers: Any = None, periodic: Any = None, constraints: Any = None) -> Inputs:
    """`inputs` with the checked arguments of `mfkit.fit` that have these names."""
    numeric, periods = [name for name in inputs.names if name not in inputs.categories], periodic or {}
    whole = texts_of(integers, "integers")
    if not isinstance(periods, Mapping):
        raise MfkitError(f"`periodic` maps each input to its period, such as {{'heading': 360}}, not {periodic!r}.")
    for key, names in (("integers", whole), ("periodic", periods)):
        for name in names:
            if name not in numeric:
                raise unknown(f"numeric input in `{key}`:", name, numeric)
    for name, period in periods.items():
        if not (isinstance(period, Real) and 1e-300 < float(period) < np.inf) or isinstance(period, bool):
            raise MfkitError(f"The period of '{name}' must be a number above 0, such as 360, not {period!r}.")
    inputs = replace(
        inputs,
        integers=tuple(dict.fromkeys(whole)),
        periods={name: float(period) for name, period in periods.items()},
        constraints=texts_of(constraints, "constraints"),
    )
    inputs.relations  # noqa: B018  (refuses text that cannot be read)
    return inputs


def in_one_arc(values: np.ndarray, period: float) -> np.ndarray:
    """The `values` of a periodic input, less a period beyond any wide gap: 350, 0 and 10 become -10, 0 and 10."""
    known = np.unique(values[~np.isnan(values)])
    gap = _wide_gap(known, period)
    return values if gap is None else np.where(values > known[gap], values - period, values)


def _wide_gap(values: np.ndarray, period: float) -> int | None:
    """Which of the rising `values` comes before a gap in the circle that is no chance of sampling, if one does."""
    if len(values) < 3 or np.ptp(values) > period:
        return None
    gaps = np.diff(values, append=values[0] + period)
    second, widest = np.sort(gaps)[-2:]
    return int(gaps.argmax()) if widest > min(4 * second, period / 2) else None


def whole_turn(values: np.ndarray, period: float) -> tuple[float, float] | None:
    """The range of one period, if the `values` go all the way round: no gap in the circle is an exception."""
    values = np.unique(values[~np.isnan(values)])
    if len(values) < 3 or _wide_gap(values, period) is not None or period - np.ptp(values) > 2 * np.diff(values).max():
        return None
    start = next((each for each in (0.0, -period / 2) if each <= values[0] and values[-1] <= each + period), values[0])
    return start, start + period


def broken_declarations(inputs: Inputs, sources: Sequence[SourceFacts]) -> list[str]:
    """Warnings of runs that are not whole, or break a constraint."""
    warnings = []
    for source in sources:
        for name in inputs.integers:
            values = source.codes[:, inputs.slices[name].start]
            if name not in source.independent_of and len(rows := np.flatnonzero(~_is_whole(values))):
                runs = f"{source.name_runs(rows)} of source '{source.name}'"
                warnings.append(f"'{name}' is listed in `integers`, but is not whole in {runs}.")
        for relation in inputs.relations:
            excess = source.codes @ inputs.factors(relation) - relation.bound
            excess = np.abs(excess) if relation.is_equation else excess
            rows = np.flatnonzero(excess > inputs.slack(relation))
            if len(rows) and relation.factors.keys().isdisjoint(source.independent_of):
                runs = f"{source.name_runs(rows)} of source '{source.name}'"
                warnings.append(f"The constraint '{relation.text}' does not hold in {runs}. The runs are still fitted.")
    return warnings


def maybe_whole(inputs: Inputs, sources: Sequence[SourceFacts]) -> list[str]:
    """The inputs that are whole in every run, and not declared to be anything."""
    names = []
    for name in inputs.names:
        column = inputs.slices[name].start
        if name in (*inputs.categories, *inputs.integers, *inputs.periods) or name not in inputs.owners:
            continue
        values = np.concatenate([each.codes[:, column] for each in sources if name not in each.independent_of])
        if _is_whole(values).all() and np.ptp(values) <= _MOST_COUNTS:
            names.append(name)
    return names


def _is_whole(values: np.ndarray) -> np.ndarray:
    return np.abs(values - values.round()) < 1e-9
