"""A few numbers that are read from a model's quantities, and draws of their error."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mfkit.analysis.fitted import Fitted
from mfkit.core.quantity import Quantity

_NORMAL = 1e6  # degrees of freedom at which a Student t is a normal distribution
_BLOCK = 2**21  # values at a time


@dataclass(frozen=True, eq=False)
class Readout:
    """`combine` takes the values (..., n, nodes) of each of the `parts`, and gives S numbers (..., n, S)."""

    parts: tuple[Quantity, ...]
    combine: Callable[..., np.ndarray]

    def mean(self, u: np.ndarray) -> np.ndarray:
        """(n, S), from the predictions at `u` (n, d)."""
        return self.combine(*(part.mean(u, {}) for part in self.parts))

    def errors(
        self, count: int, rng: np.random.Generator, noise: bool = False, heavy_tails: bool = True
    ) -> Callable[[np.ndarray], np.ndarray]:
        """`count` functions that the truth less `mean` may be, as one function from `u` to (count, n, S).

        `noise` adds the scatter of single runs. Without `heavy_tails` the size of the error is taken as known.
        """
        parts = self.parts if heavy_tails else [replace(part, freedom=_NORMAL) for part in self.parts]
        draws = [part.draws(count, rng, noise) for part in parts]

        def at(u: np.ndarray) -> np.ndarray:
            with np.errstate(over="ignore", invalid="ignore"):
                return self.combine(*(each(u, {}) for each in draws)) - self.mean(u)

        return lambda u: np.concatenate([at(rows) for rows in blocks(u, count * self.parts[0].mesh.size)], axis=1)


def blocks(u: np.ndarray, width: int) -> list[np.ndarray]:
    """The rows of `u` in blocks that are small enough to hold `width` values for each."""
    step = max(_BLOCK // width, 1)
    return [u[start : start + step] for start in range(0, len(u), step)]


@dataclass(frozen=True, eq=False)
class Span:
    """A field's first and last time, each a number or predicted. Where runs share their times, it is 0 to 1."""

    ends: tuple[float | Quantity, ...]

    @staticmethod
    def of(model: Fitted, name: str) -> "Span":
        ends = (model.geometry[name].span if name in model.geometry else None) or (0.0, 1.0)
        return Span(tuple(model.quantities[end] if isinstance(end, str) else end for end in ends))

    @property
    def parts(self) -> tuple[Quantity, ...]:
        """The ends that are predicted."""
        return tuple(end for end in self.ends if isinstance(end, Quantity))

    def start_and_length(self, *predicted: np.ndarray) -> tuple[np.ndarray | float, np.ndarray | float]:
        """From the values (..., n, 1) of the `parts`."""
        values = iter(predicted)
        start, end = (next(values) if isinstance(each, Quantity) else each for each in self.ends)
        return start, np.abs(end - start)
