"""Running a graph."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter

import numpy as np

from mfkit.graph.operations import OPERATIONS
from mfkit.graph.primitives import Function, join, split
from mfkit.graph.tensor import Tensor, constant, node

_CACHED = 2**16  # values in the widest node of a block of queries: few enough to stay in the processor's cache
_LARGEST = 2**24  # but up to this many values a block has 64 queries, so that large matrices are read seldom


@dataclass(frozen=True, eq=False)
class Graph:
    """Named `outputs`, and all nodes that they depend on. An input that a call leaves out is zero."""

    outputs: Mapping[str, Tensor]
    _programs: dict[tuple[tuple[str, ...], ...], "Program"] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def inputs(self) -> dict[str, int]:
        """The width of each input."""
        return {each.settings["name"]: each.width for each in in_order(self.outputs.values()) if each.op == "input"}

    def run(self, outputs: tuple[str, ...], inputs: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        """The named `outputs`, each (n, width), for `inputs` (n, width). Inputs may have further leading axes."""
        key = outputs, tuple(inputs)
        if (program := self._programs.get(key)) is None:
            program = self._programs[key] = Program(with_row_loops(self.specialised(outputs, inputs)), tuple(inputs))
        return program(list(inputs.values()))

    def called(self, outputs: tuple[str, ...], inputs: Mapping[str, Tensor]) -> list[Tensor]:
        """`run` on nodes of another graph, which then holds this one."""

        def replaced(old: Tensor, operands: list[Tensor]) -> Tensor:
            return inputs[old.settings["name"]] if old.op == "input" else with_operands(old, operands)

        return rewritten(self.specialised(outputs, inputs), replaced)

    def specialised(self, outputs: Iterable[str], given: Iterable[str]) -> list[Tensor]:
        """The named `outputs` for calls that give just the inputs `given`.

        The input `has NAME` is 1 if the input NAME is given. Branches that are then never taken are dropped, and each
        node that does not depend on the queries becomes a constant.
        """
        given, roots = set(given), [self.outputs[name] for name in outputs]

        def decided(old: Tensor, operands: list[Tensor]) -> Tensor:
            if old.op == "input" and (name := old.settings["name"]) not in given:
                return constant(np.full(old.width, float(name.startswith("has ") and name[4:] in given)))
            if old.settings.get("function") == "where" and operands[0].shape == (1, 1):
                branch = operands[1 if _fold([operands[0]])[0].value else 2]
                return branch if branch.width == old.width else branch * np.ones(old.width)
            return with_operands(old, operands)

        return _fold(merged(rewritten(roots, decided) if self.inputs.keys() - given else roots))

    def __getstate__(self) -> dict[str, object]:
        return {"outputs": self.outputs, "_programs": {}}


def in_order(roots: Iterable[Tensor]) -> list[Tensor]:
    """The `roots` and all nodes that they depend on, each once and after its operands."""
    done: dict[Tensor, None] = {}
    pending = [(root, False) for root in roots][::-1]
    while pending:
        current, opened = pending.pop()
        if opened:
            done[current] = None
        elif current not in done:
            pending.append((current, True))
            pending += [(operand, False) for operand in reversed(current.operands) if operand not in done]
    return list(done)


def rewritten(roots: Sequence[Tensor], rule: Callable[[Tensor, list[Tensor]], Tensor]) -> list[Tensor]:
    """The `roots` after `rule(node, its rewritten operands)` has replaced each node."""
    new: dict[Tensor, Tensor] = {}
    for old in in_order(roots):
        new[old] = rule(old, [new[each] for each in old.operands])
    return [new[root] for root in roots]


def with_operands(old: Tensor, operands: Sequence[Tensor]) -> Tensor:
    """The same operation on other operands of the same widths."""
    if old.operands == tuple(operands):
        return old
    if all(a.rows == b.rows for a, b in zip(old.operands, operands, strict=True)):
        return Tensor(old.op, old.width, tuple(operands), old.settings, old.rows, copies=old.copies)
    return node(old.op, *operands, **old.settings)


def merged(roots: Sequence[Tensor]) -> list[Tensor]:
    """The `roots` with each computation and each constant only once."""
    known: dict[object, Tensor] = {}

    def shared(old: Tensor, operands: list[Tensor]) -> Tensor:
        key: object = (old.op, old.width, *old.settings.items(), *operands)
        if (value := old.value) is not None:
            content = value.tobytes() if value.size < 4096 else (value.ctypes.data, value.strides)
            key = value.shape, value.dtype, value.flags.c_contiguous, content
        if key not in known:
            known[key] = with_operands(old, operands)
        return known[key]

    return rewritten(roots, shared)


def with_row_loops(roots: Sequence[Tensor]) -> list[Tensor]:
    """The `roots` with all that lies between `split` and `join` as one node `rows`, which takes each row on its own.

    Its operands are the values that were split. In its `body`, each of its `leaves` stands for a row of one of those.
    A `join` of other rows than were split stays as it is.
    """

    def closed(old: Tensor, operands: list[Tensor]) -> Tensor:
        if old.op != "join":
            return with_operands(old, operands)
        leaves = {
            each: Tensor("row", each.width, copies=each.copies)
            for each in in_order(operands)
            if each.op == "split" and each.copies == operands[0].copies
        }
        if {split.settings["count"] for split in leaves} != {old.settings["count"]}:
            return with_operands(old, operands)
        [body] = rewritten(operands, lambda each, new: leaves[each] if each in leaves else with_operands(each, new))
        settings = {**old.settings, "body": body, "leaves": list(leaves.values())}
        return Tensor("rows", old.width, tuple(split.operands[0] for split in leaves), settings, copies=old.copies)

    return rewritten(roots, closed)


def _fold(roots: Sequence[Tensor]) -> list[Tensor]:
    def computed(old: Tensor, operands: list[Tensor]) -> Tensor:
        if old.rows is None or old.op == "constant":
            return with_operands(old, operands)
        function, rest = _prepared(with_operands(old, operands))
        return constant(function(*(each.value for each in rest)))

    return rewritten(roots, computed)


def _prepared(each: Tensor) -> tuple[Function, tuple[Tensor, ...]]:
    """The numpy function of a node whose tables are constants, and the operands to call it with."""
    if each.op == "rows":
        return _row_loop(**each.settings), each.operands
    operation = OPERATIONS[each.op]
    cut = len(each.operands) - operation.tables
    return operation.function(*(table.value for table in each.operands[cut:]), **each.settings), each.operands[:cut]


def _row_loop(count: int, body: Tensor, leaves: list[Tensor]) -> Function:
    """A network has a row for each node of a mesh. So the rows get blocks of their own, which fit in the cache."""
    program, apart, together = Program([body], leaves, body.copies), split(count), join(count)
    return lambda *values: together(program([apart(each) for each in values])[0])


class Program:
    """The steps that compute specialised `outputs` from `inputs`, in blocks of queries.

    The inputs are names, or the leaves of a row loop, in which a query has `copies` rows.

    Values live in numbered slots, and a slot is used again once its value is no longer needed.
    """

    def __init__(self, outputs: Sequence[Tensor], inputs: Sequence[str | Tensor], copies: int = 1) -> None:
        nodes = in_order(outputs)
        last_use = {operand: each for each in nodes for operand in each.operands}
        self._slots: list[np.ndarray | None] = [None] * len(inputs)
        self._steps: list[tuple[int, Function, Callable[..., object], bool]] = []
        place: dict[Tensor, int] = {}
        free: list[int] = []
        for each in nodes:
            if each.op in ("input", "row"):
                place[each] = inputs.index(each.settings.get("name", each))
            elif each.op == "constant":
                place[each] = self._new_slot(each.value)
            else:
                function, operands = _prepared(each)
                done = {operand for operand in operands if last_use[operand] is each and operand.operands}
                free += [place[operand] for operand in done.difference(outputs)]
                place[each] = free.pop() if free else self._new_slot(None)
                self._steps.append((place[each], function, itemgetter(*map(place.get, operands)), len(operands) == 1))
        self._outputs = [place[each] for each in outputs]
        self._copied = any(not each.operands for each in outputs)
        widest = max((each.width * each.copies // copies for each in nodes if each.rows is None), default=1) or 1
        self._block = max(_CACHED // widest, min(_LARGEST // widest, 64), 1)

    def __call__(self, inputs: list[np.ndarray]) -> list[np.ndarray]:
        count = inputs[0].shape[-2]
        if count <= self._block and not self._copied:
            return self._run(inputs)
        results: list[np.ndarray] = []
        for start in range(0, max(count, 1), self._block):
            rows = slice(start, start + self._block)
            parts = self._run([each[..., rows, :] for each in inputs])
            kind = np.result_type(*inputs)
            results = results or [np.empty((*part.shape[:-2], count, part.shape[-1]), kind) for part in parts]
            for result, part in zip(results, parts, strict=True):
                result[..., rows, :] = part
        return results

    def _run(self, inputs: list[np.ndarray]) -> list[np.ndarray]:
        slots: list = inputs + self._slots[len(inputs) :]
        for slot, function, operands, single in self._steps:
            slots[slot] = function(operands(slots)) if single else function(*operands(slots))  # type: ignore[misc]
        return [slots[slot] for slot in self._outputs]

    def _new_slot(self, value: np.ndarray | None) -> int:
        self._slots.append(value)
        return len(self._slots) - 1
