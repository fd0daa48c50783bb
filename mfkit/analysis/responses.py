"""Responses: a scalar, or the max, min, mean or integral of a field."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mfkit.analysis.fitted import Fitted, chosen, progress
from mfkit.analysis.integrals import for_integrals, weights_of
from mfkit.analysis.readout import Readout, Span, blocks
from mfkit.core.level import Level
from mfkit.core.quantity import Quantity
from mfkit.core.subset import some_rows
from mfkit.data.geometry.geometry import Geometry
from mfkit.errors import MfkitError, unknown
from mfkit.mesh.domain import Domain

KINDS = ("max", "min", "mean", "integral")
_CALL = re.compile(rf"\b({'|'.join(KINDS)})\s*\(\s*")
_FEW_NODES = 96  # at which a field's error is drawn
_PILOTS = 64


@dataclass(frozen=True, eq=False)
class Response:
    """One number from the quantity `name`. `kind` is one of `KINDS`, or None for a scalar."""

    model: Fitted
    name: str
    kind: str | None

    @property
    def text(self) -> str:
        return self.name if self.kind is None else f"{self.kind}({self.name})"

    @property
    def quantity(self) -> Quantity:
        return self.model.quantities[self.name].unmasked

    def value(self, u: np.ndarray) -> np.ndarray:
        """The response (n,) of the prediction at `u` (n, d), on all nodes. It holds few fields at a time."""
        parts = blocks(u, max(self.quantity.mesh.size, 1024))
        return np.concatenate([self._value(rows) for rows in (progress(parts, self.text) if parts[1:] else parts)])

    def readout(self, pilot: np.ndarray) -> Readout:
        """The response from the few nodes that matter most at inputs like the `pilot` (n, d), for drawing its error."""
        quantity = self.quantity
        if quantity.mesh.size <= _FEW_NODES:
            return self._readout(quantity, self._weights)
        if self.kind in ("max", "min"):
            return self._readout(quantity.at_nodes(self._peaks(pilot[some_rows(len(pilot), _PILOTS)])), self._weights)
        # Nodes are drawn in proportion to their weights.
        sizes = np.abs(self._weights).cumsum()
        drawn = np.searchsorted(sizes, (np.arange(_FEW_NODES) + 0.5) / _FEW_NODES * sizes[-1])
        nodes, repeats = np.unique(drawn, return_counts=True)
        return self._readout(quantity.at_nodes(nodes), repeats / _FEW_NODES * self._weights.sum())

    def of_runs(self, level: Level) -> Level:
        """A source's runs as a scalar that varies about as this response does."""
        if self.kind is None:
            return level.compact()
        level = level.some(500)
        nodes = np.sort(some_rows(level.mesh.size, 10_000))
        fields = self.quantity.restore(level.nodal_frame.at_nodes(level.y, nodes))
        reduction: Any = {"max": np.max, "min": np.min}.get(self.kind, np.mean)
        return replace(level.with_outputs(reduction(fields, axis=1, keepdims=True).astype(float)), noise=None)

    def _value(self, u: np.ndarray) -> np.ndarray:
        geometry, weights = self._geometry, self._weights
        if geometry.motion and self.kind in ("mean", "integral"):
            domains = geometry.predicted(lambda name: self.model.quantities[name].mean(u, {}), len(u))
            weights = np.array([self._weights_on(domain) for domain in domains])
        return self._readout(self.quantity, weights).mean(u)[:, 0]

    def _readout(self, quantity: Quantity, weights: np.ndarray) -> Readout:
        span = Span.of(self.model, self.name)
        if self.kind == "integral":
            return Readout(
                (quantity, *span.parts),
                lambda values, *ends: np.vecdot(values, weights)[..., None] * span.start_and_length(*ends)[1],
            )
        if self.kind == "mean":
            return Readout((quantity,), lambda values: np.vecdot(values, weights)[..., None])
        extreme = np.min if self.kind == "min" else np.max
        return Readout((quantity,), lambda values: extreme(values, axis=-1, keepdims=True))

    @cached_property
    def _geometry(self) -> Geometry:
        """Its times stay shares of a span that varies."""
        plain = Geometry({"": Domain(self.model.quantities[self.name].mesh)})
        geometry = self.model.geometry.get(self.name, plain)
        if self.kind not in ("mean", "integral"):
            return geometry
        return replace(geometry, domains={"": for_integrals(geometry.domain)}, span=None)

    @cached_property
    def _weights(self) -> np.ndarray:
        return self._weights_on(self._geometry.domain) if self.kind in ("mean", "integral") else np.empty(0)

    def _weights_on(self, domain: Domain) -> np.ndarray:
        weights, are_sizes = weights_of(domain, self.model.quantities[self.name].kept)
        if self.kind == "integral" and not are_sizes:
            raise MfkitError(
                f"The size of the domain of '{self.name}' is not known: it has no cells, or its `weights` are not "
                f"those of its cells. Fit it with `nodes` and `cells`, or multiply mean({self.name}) by that size."
            )
        return weights if self.kind == "integral" else weights / weights.sum()

    def _peaks(self, pilot: np.ndarray) -> np.ndarray:
        """The nodes that hold the extreme at some pilot, or would after a likely error; then the next nearest."""
        sign, nearness = -1 if self.kind == "min" else 1, np.full(self.quantity.mesh.size, -np.inf)
        found: list[int] = []
        for rows in blocks(pilot, self.quantity.mesh.size):
            mean, std = self.quantity.moments(rows, {})
            found += [node for reach in (0, 1, 3) for node in (sign * mean + reach * std).argmax(1)]
            below = sign * mean - (sign * mean).max(1, keepdims=True)
            nearness = np.maximum(nearness, (below / (std + 1e-100)).max(0))
        peaks = np.unique(found)
        nearness[peaks[some_rows(len(peaks), _FEW_NODES)]] = np.inf
        return np.sort(np.argsort(-nearness)[:_FEW_NODES])


def tidied(text: str) -> str:
    """`text` without spaces inside the brackets of its responses."""
    return re.sub(r"\s+\)", ")", _CALL.sub(r"\1(", text)).strip()


def responses_of(model: Fitted) -> dict[str, Response]:
    """Every response of the model by its text. A quantity's own name goes before a response that is spelt like it."""
    quantities = chosen(model, None)
    of_fields = [Response(model, name, kind) for name in quantities for kind in KINDS]
    scalars = [Response(model, name, None) for name, each in quantities.items() if each.mesh.size == 1]
    return {each.text: each for each in (*of_fields, *scalars)}


def response_named(model: Fitted, text: Any) -> Response:
    """The response that `text` names. None stands for a model's only scalar."""
    every, quantities = responses_of(model), chosen(model, None)
    listed = [key for key, each in every.items() if each.kind is None or quantities[each.name].mesh.size > 1]
    if text is None and len(listed) == 1:
        return every[listed[0]]
    if not isinstance(text, str):
        raise MfkitError(f"Name one response, such as '{listed[0]}', not {text!r}.")
    if found := every.get(text) or every.get(tidied(text)):
        return found if quantities[found.name].mesh.size > 1 else every[found.name]
    if text in quantities:
        choices = ", ".join(f"{kind}({text})" for kind in KINDS)
        raise MfkitError(f"'{text}' is a field, and a response is one number. Choose from: {choices}.")
    raise unknown("response", text, listed)
