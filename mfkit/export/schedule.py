"""Which values of one query are kept in memory, in which order they are computed, and where they lie.

A value that is not kept is computed column by column inside the loop that needs it. A long chain of operations is
thus one loop, and the nodes of a large field pass straight into the result.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from mfkit.graph.evaluator import in_order
from mfkit.graph.tensor import Tensor

#: These have loops of their own. A `result` copies its operand to the caller, and `rows` is made by `with_row_loops`.
_OWN_LOOPS = ("result", "reduce", "concatenate", "rows")
_WIDE = 4096  # a value with more columns is computed again wherever it is needed, if its operation allows that
_LONGEST_CHAIN = 100


@dataclass(frozen=True)
class Schedule:
    """The nodes that are kept, in order. Each but a result starts at its offset in a work array of `size` values."""

    steps: list[Tensor]
    offsets: dict[Tensor, int]
    size: int


def schedule(results: Sequence[Tensor]) -> Schedule:
    """The steps that lead to the `results`. Memory is used again once the last step that reads it is done."""
    nodes = [each for each in in_order(results) if each.op not in ("input", "constant")]
    readers = _readers_of_kept(nodes)
    steps = [each for each in nodes if each in readers]
    position = {step: index for index, step in enumerate(steps)}
    offsets, size = dict[Tensor, int](), 0
    in_use: list[tuple[int, int, int]] = []  # the start, the end, and the position of the last reader
    for step in steps:
        if step.op == "result":
            continue
        in_use, start = sorted(each for each in in_use if each[2] >= position[step]), 0
        for begin, end, _ in in_use:
            if begin - start >= step.width:
                break
            start = end
        in_use.append((start, start + step.width, max(position[reader] for reader in readers[step])))
        offsets[step], size = start, max(size, start + step.width)
    return Schedule(steps, offsets, size)


def _readers_of_kept(nodes: Sequence[Tensor]) -> dict[Tensor, set[Tensor]]:
    """For each node that is kept, the steps that read it."""
    kept: dict[Tensor, set[Tensor]] = {}
    loops = defaultdict[Tensor, set[tuple[Tensor, int]]](set)  # that need a node: a step, and which of its parts
    chain = defaultdict[Tensor, int](int)
    needed_whole, read_elsewhere = set[Tensor](), set[Tensor]()
    for each in reversed(nodes):
        if each.op in _OWN_LOOPS or each in needed_whole or chain[each] > _LONGEST_CHAIN:
            keep = True
        elif each.op == "interpolate":  # keeping it frees the image
            keep = each.width <= max(_WIDE, each.operands[0].width)
        else:
            keep = each.width <= _WIDE and (len(loops[each]) > 1 or each in read_elsewhere)
        if keep:
            kept[each], chain[each] = {step for step, _ in loops[each]}, 0
        if each.op in ("matmul", "interpolate"):
            needed_whole.add(each.operands[0])
        for part, operand in enumerate(each.operands):
            loops[operand] |= {(each, part if each.op == "concatenate" else 0)} if keep else loops[each]
            chain[operand] = max(chain[operand], chain[each] + 1)
            if each.op in ("take", "rows") or (each.op not in _OWN_LOOPS and operand.width != each.width):
                read_elsewhere.add(operand)
    return kept
