"""Fitting each model once. Regions and folds ask again and again for the emulator of the same cheap runs."""

import hashlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from mfkit.core.level import Level

Fitted = TypeVar("Fitted")
Memory = dict[Hashable, Any]
_MEMORY: ContextVar[Memory | None] = ContextVar("memory", default=None)


@contextmanager
def remembering(earlier: Memory | None = None) -> Iterator[Memory]:
    """While this lasts, `fitted_once` keeps its results. It starts with the `earlier` ones, or those kept so far."""
    memory = dict(earlier or _MEMORY.get() or {})
    token = _MEMORY.set(memory)
    try:
        yield memory
    finally:
        _MEMORY.reset(token)


def remembered() -> Memory:
    """The results that are kept so far, to pass on to another process."""
    return _MEMORY.get() or {}


def fitted_once(spec: Hashable, level: Level, fit: Callable[[Level], Fitted]) -> Fitted:
    """`fit(level)`, or the result of an earlier call with an equal `spec` and the same runs."""
    if (memory := _MEMORY.get()) is None:
        return fit(level)
    arrays = (level.u, level.y, level.noise, level.groups, level.declared)
    digests = [None if each is None else (each.shape, hashlib.sha256(each.tobytes()).digest()) for each in arrays]
    key = (spec, level.name, level.ignores, level.exact, *digests)
    if key not in memory:
        memory[key] = fit(level)
    return memory[key]
