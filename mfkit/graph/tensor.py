"""Recording numpy code as a graph."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from mfkit.errors import MfkitError
from mfkit.graph.operations import OPERATIONS, require
from mfkit.graph.primitives import ELEMENTWISE

#: An array (n, width) or a `Tensor`. Code that is written for this type both computes and records.
Values = Any


@dataclass(eq=False, repr=False, slots=True)
class Tensor(NDArrayOperatorsMixin):
    """A node of a graph, which stands for an array (n, `width`) with a row for each query.

    `op` is `input`, `constant` or one of `OPERATIONS`. A node that does not depend on the queries has `rows` rows.
    Between `split` and `join`, each query has several rows, its `copies`.
    """

    op: str
    width: int
    operands: tuple["Tensor", ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)
    rows: int | None = None
    value: np.ndarray | None = None
    copies: int = 1

    __hash__ = object.__hash__
    __eq__ = object.__eq__  # type: ignore[assignment]

    @property
    def shape(self) -> tuple[int | None, int]:
        return self.rows, self.width

    def __getitem__(self, key: Any) -> "Tensor":
        if not (isinstance(key, tuple) and len(key) == 2 and isinstance(key[0], slice) and key[0] == slice(None)):
            raise _unsupported("This index")
        index = np.arange(self.width)[list(key[1]) if isinstance(key[1], tuple) else key[1]]
        if index.ndim != 1:
            raise _unsupported("An index that adds or drops an axis")
        return _columns(self, index)

    def sum(self, axis: int, keepdims: bool = False) -> "Tensor":
        return self._reduced("sum", axis, keepdims)

    def min(self, axis: int, keepdims: bool = False) -> "Tensor":
        return self._reduced("min", axis, keepdims)

    def max(self, axis: int, keepdims: bool = False) -> "Tensor":
        return self._reduced("max", axis, keepdims)

    def _reduced(self, function: str, axis: int, keepdims: bool) -> "Tensor":
        if axis not in (1, -1) or not keepdims:
            raise _unsupported(f"{function} without axis=1 and keepdims=True")
        return self if self.width == 1 else node("reduce", self, function=function)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> "Tensor":
        name = ufunc.__name__
        if method == "__call__" and name in _DERIVED:
            return _DERIVED[name](*operands)
        if method != "__call__" or name not in ELEMENTWISE:
            raise _unsupported(f"np.{name}")
        return _elementwise(name, *operands)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> "Tensor":
        if function.__name__ not in _DERIVED:
            raise _unsupported(f"np.{function.__name__}")
        return _DERIVED[function.__name__](*arguments, **options)

    def __array__(self, *arguments: Any, **options: Any) -> np.ndarray:
        raise _unsupported("Turning the queries into an array")

    def __bool__(self) -> bool:
        raise _unsupported("Branching on the queries")

    def __len__(self) -> int:
        raise _unsupported("Counting the queries")


def placeholder(name: str, width: int) -> Tensor:
    """An input of a graph."""
    return Tensor("input", width, settings={"name": name})


def constant(value: Values) -> Tensor:
    """A number, a row or a matrix as a node. What is computed from it alone is not stored, but worked out on use."""
    if isinstance(value, Tensor):
        return value
    array = np.asarray(value)
    array = array.reshape(1, -1) if array.ndim < 2 else array
    if array.ndim > 2:
        raise _unsupported("An array with more than two axes")
    array = array if array.dtype.char in "fd" else array.astype(float)
    return Tensor("constant", array.shape[1], rows=len(array), value=array if array.flags.forc else array.copy())


def node(op: str, *operands: Values, **settings: Any) -> Tensor:
    """The checked node for one of `OPERATIONS`."""
    operation, nodes = OPERATIONS[op], tuple([constant(each) for each in operands])
    cut, rows, copies = len(nodes) - operation.tables, 1, 1
    require(cut > 0 and None not in [each.rows for each in nodes[cut:]], "its tables depend on the queries")
    for each in nodes[:cut]:
        if each.rows != 1:
            require(rows == 1 or (rows, copies) == (each.rows, each.copies), "the rows of its operands differ")
            rows, copies = each.rows, each.copies  # type: ignore[assignment]
    width = operation.width(*nodes, **settings)
    if op in ("split", "join"):
        more, fewer = (settings["count"], 1) if op == "split" else (1, settings["count"])
        rows, copies = (rows, copies * more // fewer) if rows is None else (rows * more // fewer, 1)
    return Tensor(op, width, nodes, settings, rows, copies=copies)


def apply(op: str, *operands: Values, **settings: Any) -> Values:
    """One of `OPERATIONS`: recorded if any operand is a `Tensor`, and computed otherwise."""
    if any(isinstance(each, Tensor) for each in operands):
        return node(op, *operands, **settings)
    cut = len(operands) - OPERATIONS[op].tables
    return OPERATIONS[op].function(*operands[cut:], **settings)(*operands[:cut])


def side_by_side(parts: Sequence[Values]) -> Values:
    """`np.hstack`, where a part with one row stands for all queries."""
    wide = [part for part in parts if part.shape[1]] or list(parts[:1]) or [np.empty((1, 0))]
    return wide[0] if len(wide) == 1 else apply("concatenate", *wide)


def for_each(function: Callable[..., Values], cases: Sequence[Sequence[Values]]) -> list[Values]:
    """`function(*case)` for each of `cases`, from one call that gets the cases of a query as successive rows."""
    count, ends = len(cases), np.cumsum([0, *(each.shape[1] for each in cases[0])]).tolist()
    rows = apply("split", side_by_side([each for case in cases for each in case]), count=count)
    results = function(*(rows[:, start:end] for start, end in pairwise(ends)))
    if results.shape[0] == 1 and count > 1:  # it does not depend on its arguments
        return [results] * count
    joined, width = apply("join", results, count=count), results.shape[1]
    return [joined[:, index * width : (index + 1) * width] for index in range(count)]


def _elementwise(function: str, *operands: Values) -> Tensor:
    result = node("elementwise", *operands, function=function)
    neutral = {"add": 0, "subtract": 0, "multiply": 1, "divide": 1, "power": 1}.get(function)
    if neutral is not None:
        pairs = [result.operands, result.operands[::-1]] if function in ("add", "multiply") else [result.operands]
        for kept, other in pairs:
            if other.value is not None and kept.shape == result.shape and _all_equal(other.value, neutral):
                return kept
    return result


def _all_equal(values: np.ndarray, number: float) -> bool:
    return values.size > 0 and values.flat[0] == number and bool((values == number).all())


def _columns(x: Tensor, index: np.ndarray) -> Tensor:
    if len(index) == x.width and (index == np.arange(x.width)).all():
        return x
    if x.op == "take":
        return _columns(x.operands[0], np.asarray(x.operands[1].value)[0, index])
    if x.op == "concatenate" and len(index):
        start = 0
        for part in x.operands:
            if start <= index.min() and index.max() < start + part.width:
                return _columns(part, index - start)
            start += part.width
    return node("take", x, Tensor("constant", len(index), rows=1, value=index[None].astype(np.int64)))


def _matmul(x: Values, matrix: Values) -> Tensor:
    if isinstance(matrix, np.ndarray) and matrix.ndim == 1:
        raise _unsupported("A product with a vector, not a matrix,")
    return node("matmul", x, matrix)


def _unsupported(what: str) -> MfkitError:
    return MfkitError(f"{what} cannot be recorded in a model's graph. docs/extending.md lists what `predict` may use.")


_DERIVED: dict[str, Any] = {
    "matmul": _matmul,
    "negative": lambda x: x * -1.0,
    "square": lambda x: x * x,
    "absolute": lambda x: np.maximum(x, -x),
    "greater": lambda a, b: _elementwise("less", b, a),
    "power": lambda x, power: x * x if isinstance(power, int) and power == 2 else _elementwise("power", x, power),
    "where": lambda *operands: _elementwise("where", *operands),
    "clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "hstack": side_by_side,
}


def total(terms: Sequence[Values]) -> Values:
    """The sum of `terms`, or a zero (1, 1) if there are none."""
    return reduce(np.add, terms) if terms else np.zeros((1, 1))
