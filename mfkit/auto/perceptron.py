"""A small multilayer perceptron in numpy, and its optimiser."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from mfkit.graph.tensor import Values

_REFRESH = 40  # steps between eigendecompositions


def initial_layers(sizes: Sequence[int], rng: np.random.Generator) -> list[np.ndarray]:
    """Each layer's weights (inputs + 1, outputs), with the bias in the last row. The output starts at zero."""
    layers = [
        np.vstack([rng.normal(0, (2 / a) ** 0.5, (a, b)), rng.normal(0, 0.3, (1, b))]) for a, b in pairwise(sizes)
    ]
    layers[-1] *= 0
    return [layer.astype(np.float32) for layer in layers]


def forward(layers: Sequence[np.ndarray], x: Values) -> Values:
    """The outputs. Hidden units are z / (1 + exp(-2 z))."""
    for layer in layers[:-1]:
        z = x @ layer[:-1] + layer[-1]
        x = z / (1 + np.exp(np.minimum(z * -2.0, 60.0)))
    return x @ layers[-1][:-1] + layers[-1][-1]


def backward(layers: Sequence[np.ndarray], x: np.ndarray, pull: Callable[[np.ndarray], np.ndarray]) -> list[np.ndarray]:
    """The gradient by each layer of a loss whose gradient by the outputs is `pull(outputs)`."""
    values, gates = [x], []
    for layer in layers[:-1]:
        z = values[-1] @ layer[:-1]
        z += layer[-1]
        gate = np.tanh(z)
        gate += 1
        gate *= 0.5
        z *= gate
        values.append(z)
        gates.append(gate)
    error, gradients = pull(values[-1] @ layers[-1][:-1] + layers[-1][-1]), []
    for layer, value in zip(layers[::-1], values[::-1], strict=True):
        gradients.append(np.vstack([value.T @ error, error.sum(0)]))
        if gates:
            gate = gates.pop()
            slope = 1 - gate
            slope *= value
            slope += slope
            slope += gate
            error = error @ layer[:-1].T
            error *= slope
    return gradients[::-1]


class Soap:
    """Adam in the eigenbases of a layer's gradients (Vyas et al., 2024). It needs a third of Adam's steps here."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._mean, self._square = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
        self._rows, self._columns = (np.zeros((size, size), np.float32) for size in shape)
        self._left, self._right = (np.eye(size, dtype=np.float32) for size in shape)
        self._count = 0

    def direction(self, gradient: np.ndarray) -> np.ndarray:
        """The step to subtract at a learning rate of 1."""
        self._count = count = self._count + 1
        self._mean += 0.1 * (gradient - self._mean)
        if count % 2 or count < 20:
            self._rows += 0.04 * (gradient @ gradient.T - self._rows)
            self._columns += 0.04 * (gradient.T @ gradient - self._columns)
        if count % _REFRESH == 0 or count in (1, 5, 15):
            left, right = np.linalg.eigh(self._rows)[1], np.linalg.eigh(self._columns)[1]
            self._square = (left.T @ self._left) ** 2 @ self._square @ (self._right.T @ right) ** 2
            self._left, self._right = left, right
        self._square += 0.01 * ((self._left.T @ gradient @ self._right) ** 2 - self._square)
        step = (self._left.T @ self._mean @ self._right) / (np.sqrt(self._square) + 1e-10)
        return self._left @ step @ self._right.T * ((1 - 0.99**count) ** 0.5 / (1 - 0.9**count))
