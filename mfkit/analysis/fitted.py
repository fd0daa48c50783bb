"""What a study needs of a model, and the choices that all studies share."""

from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any, Protocol

import numpy as np

from mfkit.core.quantity import Quantity
from mfkit.data.geometry.geometry import Geometry, motions
from mfkit.data.inputs import Inputs
from mfkit.data.records import SourceFacts
from mfkit.data.relations import texts_of
from mfkit.errors import MfkitError, unknown

Names = str | Iterable[str] | None


class Fitted(Protocol):
    """The part of `mfkit.Model` that studies use."""

    @property
    def space(self) -> Inputs: ...
    @property
    def sources(self) -> tuple[SourceFacts, ...]: ...
    @property
    def quantities(self) -> Mapping[str, Quantity]: ...
    @property
    def geometry(self) -> Mapping[str, Geometry]: ...
    @property
    def summary(self) -> Mapping[str, Any]: ...
    def support(self, u: Any, only: Names = None) -> np.ndarray: ...


def chosen(model: Fitted, only: Names) -> dict[str, Quantity]:
    """The quantities named in `only`, where a vector stands for its components. By default all but a mesh's motion."""
    names = [name for name in model.quantities if name not in motions(model.geometry)]
    picked = []
    for wanted in texts_of(only, "only") or names:
        found = [wanted] if wanted in model.quantities else [name for name in names if name[:-1] == f"{wanted}_"]
        if not found:
            raise unknown("quantity", wanted, names)
        picked += found
    return {name: model.quantities[name] for name in picked}


def units(model: Fitted) -> dict[str, str]:
    """The unit of each input, quantity and coordinate that has one."""
    facts = model.summary["inputs"] | model.summary["quantities"]
    coordinates = {name: unit for each in model.geometry.values() for name, unit in each.units.items()}
    return coordinates | {name: each["unit"] for name, each in facts.items() if each["unit"]}


def generator(seed: int) -> np.random.Generator:
    if not (isinstance(seed, Integral) and seed >= 0):
        raise MfkitError(f"The seed must be a whole number from 0, not {seed!r}.")
    return np.random.default_rng(seed)


def check_count(count: int, name: str, fewest: int, most: int) -> None:
    if not (isinstance(count, Integral) and fewest <= int(count) <= most):
        raise MfkitError(f"`{name}` must be a whole number from {fewest} to {most:,}, not {count!r}.")


def check_level(level: float, what: str = "The confidence level") -> None:
    if not (isinstance(level, Real) and 0 < level < 1):
        raise MfkitError(f"{what} must lie between 0 and 1, such as 0.9, not {level!r}.")


def progress(steps: Iterable[Any], title: str) -> Any:
    """The `steps`, with a bar on stderr if that is a terminal and they take over a second."""
    from tqdm import tqdm

    return tqdm(steps, title, leave=False, disable=None, delay=1)


def unsupported(model: Fitted, codes: np.ndarray, names: Iterable[str]) -> np.ndarray:
    """Which rows (n,) lie where no source has data of one of the named quantities."""
    return np.equal(model.support(model.space.decode(codes), list(names)), np.array(None))


def codes_in_box(space: Inputs, box: np.ndarray, shares: np.ndarray, by_ratios: bool = False) -> np.ndarray:
    """Points (n, inputs) of the unit cube as codes (n, c) in `box` (c, 2), with a category's values equally likely.

    So are whole numbers. With `by_ratios`, an input that the model takes the logarithm of is spaced evenly in that.
    """
    codes = np.zeros((len(shares), len(box)))
    for share, (name, part) in zip(shares.T, space.slices.items(), strict=True):
        if name in space.categories:
            values = space.code(name, space.categories[name], "the model")
            values = values[((box[part, 0] <= values) & (values <= box[part, 1])).all(1)]
            codes[:, part] = values[np.minimum((share * len(values)).astype(int), len(values) - 1)]
            continue
        low, high = box[part.start]
        if is_whole := name in space.integers and np.ceil(low) <= high:
            low, high = np.ceil(low) - 0.499, np.floor(high) + 0.499
        by_ratio = by_ratios and name in space.logs and low > 0
        values = low * (high / low) ** share if by_ratio else low + share * (high - low)
        codes[:, part.start] = values.round() + 0.0 if is_whole else values
    return codes
