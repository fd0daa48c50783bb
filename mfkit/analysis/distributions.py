"""Uncertain inputs: scipy distributions, ranges, fixed values and tables of samples."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from mfkit.analysis.fitted import codes_in_box
from mfkit.data.columns import check_row_order, named_columns
from mfkit.data.inputs import Inputs
from mfkit.errors import MfkitError, unknown

_EDGE = 1e-12  # no quantile is taken nearer to 0 or 1


@dataclass(frozen=True, eq=False)
class Distribution:
    """The joint distribution of all inputs.

    laws: the quantile function of each input that has a distribution of its own.
    table: the codes (rows, columns) of each input that is fixed, in one row, or sampled. A row's values go together.
    box: the range (c, 2) over which the other inputs are uniform.
    stated: the inputs of which anything was said.
    """

    space: Inputs
    laws: dict[str, Callable[[np.ndarray], np.ndarray]]
    table: dict[str, np.ndarray]
    box: np.ndarray
    stated: tuple[str, ...]

    @property
    def sampled(self) -> list[str]:
        """The inputs that come from a table of several rows."""
        return [name for name, codes in self.table.items() if len(codes) > 1]

    @property
    def rows(self) -> int:
        return max(map(len, self.table.values()), default=1)

    def codes(self, shares: np.ndarray, by_ratios: bool = False) -> np.ndarray:
        """Points (n, inputs) of the unit cube as codes (n, c). Uniform points get this distribution."""
        space = self.space
        codes = codes_in_box(space, self.box, shares, by_ratios)
        for name, law in self.laws.items():
            values = law(shares[:, space.names.index(name)].clip(_EDGE, 1 - _EDGE))
            codes[:, space.slices[name].start] = np.round(values) if name in space.integers else values
        along = shares[:, space.names.index(self.sampled[0])] if self.sampled else np.zeros(len(shares))
        for name, column in self.table.items():
            codes[:, space.slices[name]] = column[np.minimum((along * len(column)).astype(int), len(column) - 1)]
        return codes

    def require_independence(self, study: str) -> None:
        if len(self.sampled) > 1:
            raise MfkitError(
                f"{study} needs independent inputs, but {', '.join(self.sampled)} are given as a table of samples. "
                "Give each a distribution or a range."
            )


def distribution_of(space: Inputs, given: Any, what: str) -> Distribution:
    """From a table, or a mapping of names to a scipy distribution, a pair (low, high), one value or samples."""
    columns = by_input(space, given, what)
    laws, table, ranges = {}, {}, {}
    for name, entry in columns.items():
        if name not in space.names:
            if isinstance(given, Mapping):
                raise unknown(f"input in {what}:", name, space.names)
        elif quantiles := getattr(entry, "ppf", None) or getattr(entry, "icdf", None):
            laws[name] = _checked_law(space, name, quantiles)
        elif _is_pair(entry):
            ranges[name] = entry
        else:
            table[name] = space.code(name, entry, what)
            if not len(table[name]) or not np.isfinite(table[name]).all():
                raise MfkitError(f"Input '{name}' of {what} is empty, NaN or infinite in some rows. Fill it in.")
    if len(lengths := {len(codes) for codes in table.values()} - {1}) > 1:
        raise MfkitError(f"The samples of {what} differ in length: {sorted(lengths)}. Give equally many values.")
    stated = space.box(ranges, what)
    box = np.where(np.isnan(stated), np.c_[space.low, space.high], stated)
    return Distribution(space, laws, table, box, (*laws, *table, *ranges))


def by_input(space: Inputs, given: Any, what: str) -> Mapping[str, Any]:
    """A mapping as it is, and a table by its columns."""
    check_row_order(f"The inputs of {what}", given)
    if isinstance(given, np.ndarray) and given.dtype.names is None:
        return space.decode(space.encode(given, what))
    columns = given if isinstance(given, Mapping) else named_columns(given, f"The inputs of {what}")
    if columns is None:
        raise MfkitError(
            f"Give the inputs of {what} by name, such as {{'{space.names[0]}': scipy.stats.norm(1, 0.1)}}."
        )
    return columns


def _is_pair(entry: Any) -> bool:
    return isinstance(entry, tuple | list) and len(entry) == 2 and all(isinstance(end, Real) for end in entry)


def _checked_law(space: Inputs, name: str, quantiles: Callable[..., Any]) -> Callable[[np.ndarray], np.ndarray]:
    if name in space.categories:
        raise MfkitError(f"'{name}' is a category, which has no quantiles. Give one of its values, or a list of them.")
    try:
        with np.errstate(invalid="ignore"):
            median = quantiles(0.5)
    except TypeError:
        median = np.nan
    if np.ndim(median) or not np.isfinite(median):
        raise MfkitError(
            f"The distribution of '{name}' needs valid parameters, one number each, as in scipy.stats.norm(5, 1)."
        )
    return quantiles
