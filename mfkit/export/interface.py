"""What a program needs to know of an exported model: its inputs, outputs and sources, and its arithmetic."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from mfkit import __version__
from mfkit.analysis.fitted import Fitted, Names, chosen
from mfkit.errors import MfkitError
from mfkit.export.lowering import portable
from mfkit.graph.evaluator import Graph, in_order
from mfkit.graph.tensor import Tensor


class Exportable(Fitted, Protocol):
    """The part of `mfkit.Model` that is written as a program."""

    def graph(self, only: Names = None) -> Graph: ...


@dataclass(frozen=True)
class Input:
    """One of `categories`, or a number with its `range` in the design space, maybe an `integer` or with a `period`."""

    name: str
    unit: str | None
    range: list[float] | None
    categories: list[str] | None
    integer: bool = False
    period: float | None = None


@dataclass(frozen=True)
class Output:
    """A quantity, in `size` columns from `start`. Its error is a Student t with `freedom` degrees of freedom."""

    name: str
    unit: str | None
    start: int
    size: int
    freedom: float
    log: bool


@dataclass(frozen=True, eq=False)
class Interface:
    """`sources` are least trusted first, so that the one at place k from 1 has the rank k. `graph` is `portable`."""

    method: str
    inputs: list[Input]
    outputs: list[Output]
    sources: list[str]
    graph: dict[str, Tensor]
    constraints: tuple[str, ...] = ()

    @property
    def origin(self) -> str:
        return f"A model by mfkit {__version__}, method {self.method}"

    def check_size(self, most: int, language: str, remedy: str) -> None:
        """Refuse a model with more than `most` constants, before any time is spent on them."""
        count = sum(each.value.size for each in in_order(self.graph.values()) if each.value is not None)
        if count > most:
            raise MfkitError(
                f"This model holds {count:,} numbers, and the limit for {language} is {most:,}. "
                f"Choose fewer quantities with --only (in Python, only=), or {remedy}."
            )


def interface_of(model: Exportable, only: Names = None) -> Interface:
    """The outputs are those of `model.predict(u, only=only)`."""
    facts: Any = model.summary
    inputs = [
        Input(name, *(facts["inputs"][name].get(key) for key in ("unit", "range", "categories", "integer", "period")))
        for name in model.space.names
    ]
    outputs, start = [], 0
    for name, quantity in (model.quantities if only is None else chosen(model, only)).items():
        unit = facts["quantities"][name]["unit"]
        outputs.append(Output(name, unit, start, quantity.mesh.size, quantity.freedom, quantity.log))
        start += quantity.mesh.size
    sources = [source.name for source in reversed(model.sources)]
    graph = portable(model.graph(only), model.space, len(sources))
    return Interface(facts["method"], inputs, outputs, sources, graph, model.space.constraints)


def identifier(name: str) -> str:
    """`name` in ASCII letters, digits and single underscores."""
    return re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")


def printable(text: str) -> str:
    """`text` on one line, without control characters."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


class Namer:
    """Gives each name only once. A name that is `taken`, or was given before, gets a number."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)

    def __call__(self, wanted: str) -> str:
        name, number = wanted, 1
        while name in self._taken:
            number += 1
            name = f"{wanted}_{number}"
        self._taken.add(name)
        return name
