"""A lowered graph as loops for one query, in any language with C's syntax. A `Language` says what differs."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from mfkit.errors import MfkitError
from mfkit.export.lowering import parts_of
from mfkit.export.schedule import schedule
from mfkit.graph.evaluator import in_order, with_row_loops
from mfkit.graph.tensor import Tensor, Values

#: An array's name, and the offset at which a value starts in it.
Place = tuple[str, str | int]

#: The functions of `elementwise` that all these languages write alike.
OPERATORS = {
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0} * {1}",
    "divide": "{0} / {1}",
    "less": "{0} < {1} ? 1.0 : 0.0",
    "where": "{0} != 0.0 ? {1} : {2}",
}
_REDUCTIONS = {"sum": ("add", 0.0), "min": ("minimum", np.inf), "max": ("maximum", -np.inf)}
_SHORT = 12  # terms of a scalar product that is written out
_SMALL_TRIANGLE = 64  # rows
_LINES = 400  # in one function; compilers are slow on longer ones


@dataclass(frozen=True)
class Language:
    """The words that declare a `real` and an `integer` variable, and formats for `str.format`.

    `dot` takes an array and an offset, another array and offset, and the number of terms. So does `ordered_dot`, which
    adds them one by one, as BLAS does.
    """

    real: str
    integer: str
    infinity: str
    nan: str
    truncate: str
    dot: str
    ordered_dot: str
    elementwise: Mapping[str, str]

    def number(self, value: float) -> str:
        """The shortest text that is exactly `value`."""
        return repr(value).replace("inf", self.infinity).replace("nan", self.nan)


@dataclass(frozen=True)
class Routine:
    """The bodies of functions to call in turn. They read the array `u`, and share an array `work` of `size` values."""

    bodies: list[str]
    size: int


class LoopWriter:
    """Writes routines in one `language`. `tables` collects the flat constants that they read, by name.

    In every routine, what the outputs `hurried` need is written for speed.
    """

    def __init__(self, language: Language, hurried: Iterable[Tensor] = ()) -> None:
        self.language, self._hurried = language, set(in_order(hurried))
        self.tables: dict[str, np.ndarray] = {}
        self._table_names: dict[tuple[str, bytes], str] = {}
        self._numbers = itertools.count()
        self._lines: list[str] = []
        self._depth = self._size = 0
        self._places: dict[Tensor, Place] = {}
        self._known: dict[tuple[Tensor, str], str] = {}  # the variables of the present loop, by node and column
        self._splits: dict[Tensor, tuple[Tensor, str]] = {}  # for each `row`, what was split and the row's number

    def routine(self, outputs: Mapping[str, Tensor]) -> Routine:
        """The code that fills the array of each name with that output, and computes nothing else."""
        results, looped = [], with_row_loops(list(outputs.values()))
        if any(each.op == "join" for each in in_order(looped)):
            raise MfkitError("This model joins other rows than it splits, so it can be exported as ONNX only.")
        for array, output in zip(outputs, looped, strict=True):
            start = 0
            for part in parts_of(output):
                results.append(_result(part, (array, start)))
                start += part.width
        # A quantity's mean and standard deviation share much, which is free again once both are done.
        results.sort(key=lambda result: result.settings["place"][1])
        self._places, self._size, bodies = {}, 0, []
        for _ in self._steps(results, 0):
            if len(self._lines) > _LINES:
                bodies.append("\n".join(self._lines))
                self._lines = []
        if self._lines:
            bodies.append("\n".join(self._lines))
            self._lines = []
        return Routine(bodies, max(self._size, 1))

    def _steps(self, results: list[Tensor], base: int) -> Iterator[None]:
        """Write the steps to `results`, with their work from `base` on, and pause after each."""
        plan = schedule(results)
        self._size = max(self._size, base + plan.size)
        for step in plan.steps:
            place = step.settings["place"] if step.op == "result" else ("work", base + plan.offsets[step])
            if step.op == "reduce":
                self._reduce(step, place)
            elif step.op == "rows":
                self._rows(step, place, base + plan.size)
            else:
                self._fill(step, place)
            self._places[step] = place
            yield

    def _fill(self, step: Tensor, place: Place) -> None:
        array, start = place
        for part in step.operands if step.op in ("result", "concatenate") else [step]:
            with self._loop("i", part.width) as column:
                value = self._value(part, column)
                self._line(f"{_element((array, start), column)} = {value};")
            start = _plus(start, part.width)

    def _reduce(self, step: Tensor, place: Place) -> None:
        function, first = _REDUCTIONS[step.settings["function"]]
        result = self._real(self.language.number(first))
        with self._loop("i", step.operands[0].width) as column:
            value = self._value(step.operands[0], column)
            self._line(f"{result} = {self.language.elementwise[function].format(result, value)};")
        self._line(f"{_element(place, 0)} = {result};")

    def _rows(self, step: Tensor, place: Place, base: int) -> None:
        body, (array, start) = step.settings["body"], place
        with self._loop(f"row{self._depth}", step.settings["count"]) as row:
            for leaf, whole in zip(step.settings["leaves"], step.operands, strict=True):
                self._splits[leaf] = whole, row
            list(self._steps([_result(body, (array, _plus(start, f"{row} * {body.width}")))], base))

    def _value(self, node: Tensor, column: str) -> str:
        """A number, an array's element or a variable that holds this `column` of `node`."""
        column = "0" if node.width == 1 else column
        if node.value is not None:
            row = node.value[0].astype(float)
            is_uniform = (row.view(np.int64) == row.view(np.int64)[0]).all()
            return self.language.number(row.item(0)) if is_uniform else _element((self._table(row), 0), column)
        if node.op == "input" or node in self._places:
            return _element(self._place(node), column)
        if (node, column) not in self._known:
            self._known[node, column] = _COLUMNS[node.op](self, node, column)
        return self._known[node, column]

    def _elementwise(self, node: Tensor, column: str) -> str:
        operands = [self._value(each, column) for each in node.operands]
        return self._real(self.language.elementwise[node.settings["function"]].format(*operands))

    def _take(self, node: Tensor, column: str) -> str:
        source, index = node.operands[0], _matrix(node.operands[1])[0]
        if source.width == 1 or node.width == 1:
            return self._value(source, str(index[0]))
        if (np.diff(index) == 1).all():
            return self._value(source, f"({_plus(int(index[0]), column)})")
        return self._value(source, _element((self._table(index), 0), column))

    def _row(self, node: Tensor, column: str) -> str:
        whole, row = self._splits[node]
        return self._value(whole, f"({_plus(f'{row} * {node.width}', column)})")

    def _matmul(self, node: Tensor, column: str) -> str:
        (array, start), weights = self._place(node.operands[0]), _matrix(node.operands[1]).T.astype(float)
        (width, terms), inner = weights.shape, node.settings.get("inner", 1)
        if node.settings:  # the column is (o, j, i), as docs/bundles.md names them
            outer = self._quotient(column, width * inner)
            start = self._integer(f"{start} + {outer} * {terms * inner} + {column} % {inner}")
            column = self._integer(f"{self._quotient(column, inner)} % {width}")
        if inner == 1 and self._needs_order(node.operands[1]):
            return self._real(self._dot(self.language.ordered_dot, (array, start), weights, column))
        if inner == 1 and terms > _SHORT:
            return self._real(self._dot(self.language.dot, (array, start), weights, column))
        table, first = self._table(weights.ravel()), f"{column} * {terms}"
        products = [
            f"{_element((array, start), term * inner)} * {_element((table, first), term)}" for term in range(terms)
        ]
        return self._real(" + ".join(products))

    def _needs_order(self, matrix: Tensor) -> bool:
        """A triangular matrix is the inverse Cholesky factor of a Gaussian process, and its products cancel to a few
        digits. They agree best with numpy's in the same order, which is too slow only for a large one in a hurry."""
        is_triangular = matrix.rows == matrix.width > 2 and not np.tril(_matrix(matrix), -1).any()
        return is_triangular and (matrix.width <= _SMALL_TRIANGLE or matrix not in self._hurried)

    def _dot(self, form: str, x: Place, weights: np.ndarray, row: str) -> str:
        """The scalar product of `x` and a `row` of `weights`. A triangular matrix is stored without its zeros."""
        is_used, terms = weights != 0, weights.shape[1]
        is_used[:, 0] |= ~is_used.any(1)
        first, end = is_used.argmax(1), terms - is_used[:, ::-1].argmax(1)
        if (end - first).mean() > 0.75 * terms:
            return form.format(*x, self._table(weights.ravel()), f"{row} * {terms}", terms)
        packed = weights[(first[:, None] <= np.arange(terms)) & (np.arange(terms) < end[:, None])]
        firsts, starts = self._table(first), self._table(np.r_[0, np.cumsum(end - first)])
        start, count = f"{starts}[{row}]", f"{starts}[{row} + 1] - {starts}[{row}]"
        return form.format(x[0], _plus(x[1], f"{firsts}[{row}]"), self._table(packed), start, count)

    def _interpolate(self, node: Tensor, column: str) -> str:
        image, *points = node.operands
        side, (array, start), shares = node.settings["side"], self._place(image), []
        strides = [side**axis for axis in reversed(range(len(points)))]
        for point, stride in zip(points, strides, strict=True):
            scaled = self._real(f"{self._value(point, column)} * {side - 1}")
            clipped = self._real(f"{scaled} > 0 ? ({scaled} < {side - 1} ? {scaled} : {side - 1}) : 0")
            corner = self._integer(f"{clipped} < {side - 2} ? {self.language.truncate.format(clipped)} : {side - 2}")
            shares.append(self._real(f"{clipped} - {corner}"))
            start = _plus(start, f"{corner} * {stride}")
        origin = array, self._integer(str(start))

        def blend(axis: int, offset: int) -> str:
            if axis == len(points):
                return _element(origin, offset)
            lower, upper = blend(axis + 1, offset), blend(axis + 1, offset + strides[axis])
            return self._real(f"{lower} + {shares[axis]} * ({upper} - {lower})")

        return blend(0, 0)

    def _place(self, node: Tensor) -> Place:
        if node.value is not None:
            return self._table(node.value[0].astype(float)), 0
        return ("u", 0) if node.op == "input" else self._places[node]

    def _table(self, values: np.ndarray) -> str:
        name = self._table_names.setdefault((values.dtype.kind, values.tobytes()), f"c{len(self.tables)}")
        self.tables[name] = values
        return name

    def _quotient(self, whole_number: str, divisor: int) -> str:
        return self.language.truncate.format(f"{whole_number} / {divisor}")

    def _real(self, expression: str) -> str:
        return self._variable(self.language.real, expression)

    def _integer(self, expression: str) -> str:
        return self._variable(self.language.integer, expression)

    def _variable(self, kind: str, expression: str) -> str:
        name = f"v{next(self._numbers)}"
        self._line(f"{kind} {name} = {expression};")
        return name

    @contextmanager
    def _loop(self, counter: str, count: int) -> Iterator[str]:
        """Yield the index of a loop that runs `count` times."""
        self._known = {}
        if count == 1:
            yield "0"
            return
        self._line(f"for ({self.language.integer} {counter} = 0; {counter} < {count}; {counter}++) {{")
        self._depth += 1
        yield counter
        self._depth -= 1
        self._line("}")

    def _line(self, text: str) -> None:
        self._lines.append("    " * (self._depth + 1) + text)


#: How one column of each operation is written. The other operations have loops of their own.
_COLUMNS: dict[str, Callable[[LoopWriter, Tensor, str], str]] = {
    "elementwise": LoopWriter._elementwise,
    "take": LoopWriter._take,
    "row": LoopWriter._row,
    "matmul": LoopWriter._matmul,
    "interpolate": LoopWriter._interpolate,
}


def _result(value: Tensor, place: Place) -> Tensor:
    return Tensor("result", value.width, (value,), {"place": place})


def _matrix(table: Tensor) -> Values:
    return table.value


def _plus(a: str | int, b: str | int) -> str | int:
    if isinstance(a, int) and isinstance(b, int):
        return a + b
    return " + ".join(str(term) for term in (a, b) if str(term) != "0") or 0


def _element(place: Place, column: str | int) -> str:
    return f"{place[0]}[{_plus(place[1], column)}]"
