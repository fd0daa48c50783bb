"""The inputs of a study: their names, and the way from users' values to the unit cube."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from mfkit.core.rows import SAME_INPUT
from mfkit.data.columns import by_label, check_row_order, named_columns, numbers, row_list
from mfkit.data.relations import Relation, parse_relations
from mfkit.errors import MfkitError, unknown
from mfkit.graph.tensor import Values


@dataclass(frozen=True, eq=False)
class Inputs:
    """Named inputs. Their values are held as *codes* (n, c): a number is one column, and a category one 0/1 column
    per name (a single column if it has two names). `low` and `high` (c,) are the design space in codes.

    Models see `unit(codes)`: the columns `active`, scaled to [0, 1]. Those leave out inputs that never vary and are
    sorted by name, so that the order of a user's columns decides nothing. The inputs in `logs`, whose runs range
    over decades, are scaled by their logarithm. An input in `periods` is active twice: as the sine and the cosine of
    its phase. `integers` and `constraints` limit the designs that are proposed, and do not change a prediction.
    """

    names: tuple[str, ...]
    categories: dict[str, tuple[str, ...]]
    low: np.ndarray
    high: np.ndarray
    active: np.ndarray
    logs: tuple[str, ...] = ()
    integers: tuple[str, ...] = ()
    periods: dict[str, float] = field(default_factory=dict)
    constraints: tuple[str, ...] = ()

    @cached_property
    def slices(self) -> dict[str, slice]:
        """Each input's columns among the codes."""
        counts = [len(self.categories.get(name, ())) for name in self.names]
        ends = np.cumsum([count if count > 2 else 1 for count in counts]).tolist()
        return {name: slice(start, end) for name, start, end in zip(self.names, [0, *ends], ends, strict=False)}

    @cached_property
    def owners(self) -> list[str]:
        """The input that each unit column belongs to."""
        every = [name for name, part in self.slices.items() for _ in range(part.start, part.stop)]
        return [every[column] for column in self.active]

    @cached_property
    def relations(self) -> list[Relation]:
        """The `constraints`, parsed."""
        numeric = [name for name in self.names if name not in self.categories]
        return [relation for text in self.constraints for relation in parse_relations(text, numeric)]

    @cached_property
    def in_equations(self) -> set[str]:
        """The inputs that an equation among the `constraints` ties to others."""
        return {name for relation in self.relations if relation.is_equation for name in relation.factors}

    def factors(self, relation: Relation) -> np.ndarray:
        """The factor (c,) of each code in a relation between numeric inputs."""
        factors = np.zeros(len(self.low))
        factors[[self.slices[name].start for name in relation.factors]] = list(relation.factors.values())
        return factors

    @cached_property
    def unrolled(self) -> "Inputs":
        """The same inputs as if none were periodic, so that each number has one unit column."""
        return replace(self, periods={}, active=np.array(list(dict.fromkeys(self.active))))

    @cached_property
    def _waves(self) -> tuple[np.ndarray, np.ndarray]:
        """A periodic unit column is (1 + sin(rate * code + phase)) / 2. Other columns have the rate 0."""
        rates = [2 * np.pi / self.periods.get(name, np.inf) for name in self.owners]
        is_cosine = np.r_[False, np.diff(self.active) == 0]
        return np.array(rates), np.where(is_cosine, np.pi / 2, 0.0)

    @cached_property
    def _logged(self) -> np.ndarray:
        return np.array([name in self.logs for name in self.owners])

    @cached_property
    def _scaling(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = (self._warped(end[None, self.active])[0] for end in (self.low, self.high))
        return low, high - low

    def _warped(self, x: Values) -> Values:
        """The logarithm of the active columns in `logs`. Below a tenth of `low` it is continued by its tangent."""
        if not self.logs:
            return x
        floored = np.maximum(x, np.where(self._logged, self.low[self.active] / 10, 1.0))
        return np.where(1.0 * self._logged, np.log(floored) + (x - floored) / floored, x)

    def chain(self, codes: np.ndarray) -> np.ndarray:
        """The derivative (n, d, inputs) of each unit column by each numeric input, at `codes`."""
        numeric = [[owner == name and name not in self.categories for name in self.names] for owner in self.owners]
        return 1e20 * self.unit(codes + 1e-20j).imag[:, :, None] * np.array(numeric)

    def unit(self, codes: Values) -> Values:
        """Codes (n, c) as unit inputs (n, d)."""
        low, span = self._scaling
        u = (self._warped(codes[:, self.active]) - low) / span
        if not self.periods:
            return u
        rates, phases = self._waves
        return np.where(1.0 * (rates > 0), 0.5 + 0.5 * np.sin(codes[:, self.active] * rates + phases), u)

    def unit_box(self, box: np.ndarray) -> np.ndarray:
        """The range (d, 2) of the unit inputs over a range (c, 2) of codes."""
        if not self.periods:
            return self.unit(box.T).T
        along = self.unit(np.linspace(box[:, 0], box[:, 1], 1441))
        return np.c_[along.min(0), along.max(0)]

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        """Unit inputs (n, d) as codes (n, c)."""
        low, span = self._scaling
        codes = np.tile(self.low, (len(u), 1))
        values = low + u * span
        codes[:, self.active] = np.exp(values, out=values, where=self._logged)
        for name in self.periods.keys() & self.owners:
            sine, column, period = self.owners.index(name), self.slices[name].start, self.periods[name]
            angle = np.arctan2(u[:, sine] - 0.5, u[:, sine + 1] - 0.5) * period / (2 * np.pi)
            start = (self.low[column] + self.high[column] - period) / 2 - 1e-12 * period
            codes[:, column] = start + (angle - start) % period
        return codes

    def at_constants(self, codes: Values) -> Values:
        """1 (n, 1) where each input that never varied has its value in the runs, and the equations hold."""
        fixed = np.setdiff1d(np.arange(len(self.low)), self.active)
        gaps = np.abs(codes[:, fixed] - self.low[fixed]) - SAME_INPUT * np.abs(self.low[fixed])
        kept = 1.0 - (gaps.max(1, keepdims=True) > 0) if len(fixed) else np.ones((1, 1))
        for relation in self.relations:
            if relation.is_equation:
                excess = codes @ self.factors(relation)[:, None] - relation.bound
                kept = kept * (np.abs(excess) < self.slack(relation))
        return kept

    def slack(self, relation: Relation) -> float:
        """By how much a run that was written with few digits may miss a relation."""
        return float(1e-3 * np.abs(self.factors(relation)) @ (self.high - self.low) + 1e-9 * abs(relation.bound))

    def decode(self, codes: np.ndarray) -> dict[str, np.ndarray]:
        """Codes (n, c) as users' columns."""
        columns = {}
        for name, part in self.slices.items():
            block = codes[:, part]
            if name in self.categories:
                choice = block.argmax(1) if block.shape[1] > 1 else (block[:, 0] > 0.5).astype(int)
                columns[name] = np.array(self.categories[name])[choice]
            else:
                columns[name] = block[:, 0]
        return columns

    def code(self, name: str, column: Any, what: str) -> np.ndarray:
        """One input's values as its codes (n, columns)."""
        if np.ndim(column) > 1:
            raise MfkitError(f"Input '{name}' of {what} must be one value per row, not the shape {np.shape(column)}.")
        if name not in self.categories:
            return numbers(column, f"Input '{name}' of {what}").reshape(-1, 1)
        known, words = self.categories[name], np.char.strip(np.asarray(column).astype(str).ravel())
        hot = words[:, None] == np.array(known)
        if not hot.any(1).all():
            raise unknown(f"value of the input '{name}' in {what}:", words[~hot.any(1)][0], known)
        return (hot if len(known) > 2 else hot[:, -1:] * (len(known) - 1)).astype(float)

    def encode(self, table: Any, what: str = "the query", constants: Mapping[str, Any] | None = None) -> np.ndarray:
        """An array in the order of `names`, a DataFrame or a mapping, with any `constants`, as finite codes (n, c)."""
        check_row_order(f"The inputs of {what}", table)
        columns = named_columns(by_label(table, self.names), f"The inputs of {what}")
        if columns is None and (self.categories or constants):
            given = [name for name in self.names if name not in (constants or ())]
            columns = dict(zip(given, _rows(np.asarray(table, object), given).T, strict=True))
        if columns is None:
            codes = _rows(numbers(table, "Inputs"), self.names).astype(float, copy=False)
        else:
            codes = self._from_columns({**(constants or {}), **columns}, what)
        if not np.isfinite(codes).all():
            name = next(name for name, part in self.slices.items() if not np.isfinite(codes[:, part]).all())
            rows = np.flatnonzero(~np.isfinite(codes[:, self.slices[name]]).all(1))
            raise MfkitError(f"Input '{name}' of {what} is empty, NaN or infinite in {row_list(rows)}. Fill it in.")
        return codes

    def _from_columns(self, columns: Mapping[str, Any], what: str) -> np.ndarray:
        if missing := [name for name in self.names if name not in columns]:
            raise MfkitError(
                f"The inputs of {what} lack {', '.join(map(repr, missing))}. The model needs {', '.join(self.names)}; "
                f"it got {', '.join(columns) or 'no columns'}."
            )
        parts = [self.code(name, columns[name], what) for name in self.names]
        lengths = {len(part) for part in parts} - {1} or {1}
        if len(lengths) > 1:
            raise MfkitError(
                f"The input columns of {what} differ in length: {sorted(lengths)}. Give equally many values."
            )
        count = lengths.pop()
        return np.hstack([np.broadcast_to(part, (count, part.shape[1])) for part in parts], dtype=float)

    def box(self, bounds: Any, what: str, order: tuple[str, ...] | None = None) -> np.ndarray:
        """Stated `bounds` as codes (c, 2), NaN where none is given. A bare array follows `order`."""
        box, order = np.full((len(self.low), 2), np.nan), order or self.names
        if bounds is None:
            return box
        if not isinstance(bounds, Mapping):
            pairs = np.atleast_2d(numbers(bounds, f"The bounds of {what}"))
            if pairs.shape != (len(order), 2):
                raise MfkitError(f"The bounds of {what} need (low, high) for each of {', '.join(order)}.")
            bounds = dict(zip(order, pairs, strict=True))
        for name, given in bounds.items():
            if name not in self.slices or name in self.categories:
                raise unknown(f"numeric input in the bounds of {what}:", name, set(self.names) - set(self.categories))
            pair = numbers(given, f"The bounds of '{name}' in {what}")
            if pair.shape != (2,) or not (np.isfinite(pair).all() and pair[0] <= pair[1]):
                raise MfkitError(f"The bounds of '{name}' in {what} must be two numbers, the lower first, not {given}.")
            box[self.slices[name]] = pair
        return box


def _rows(array: np.ndarray, names: Sequence[str]) -> np.ndarray:
    if array.ndim < 2:
        array = array.reshape((-1, 1) if len(names) == 1 else (1, -1))
    if array.ndim > 2 or array.shape[1] != len(names):
        raise MfkitError(f"Give one column for each input ({', '.join(names)}), not the shape {array.shape}.")
    return array
