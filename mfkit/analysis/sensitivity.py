"""Sobol indices of a model's mean, for independent inputs."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mfkit.analysis.distributions import Distribution, by_input, distribution_of
from mfkit.analysis.fitted import Fitted, check_count, check_level, chosen, generator, progress, unsupported
from mfkit.analysis.responses import Response, response_named
from mfkit.core.quantity import Quantity
from mfkit.data.inputs import Inputs
from mfkit.data.labels import quoted
from mfkit.data.relations import texts_of
from mfkit.errors import MfkitWarning
from mfkit.graph.evaluator import in_order

REPEATS = 8  # independently scrambled samples, whose scatter gives the confidence bounds
_FEWEST, _MOST = 128, 2**20
_PILOT, _MODES = 256, 64  # predictions from which a field's modes are found, and the most that are kept
_BLOCK = 2**22
_NODES, _COSTLY_NODES = 1024, 64  # that stand for a larger mesh


def sensitivity(
    model: Fitted, only: Any, bounds: Any, distributions: Any, samples: int, level: float, seed: int
) -> dict[str, Any]:
    """See `Model.sensitivity`."""
    from scipy.stats import qmc

    check_count(samples, "samples", _FEWEST, _MOST)
    check_level(level)
    space, subjects, rng = model.space, _subjects(model, only), generator(seed)
    distribution = _distribution(space, bounds, distributions)
    distribution.require_independence("A Sobol index")
    power = (int(samples - 1) // REPEATS).bit_length()
    pairs = [qmc.Sobol(2 * len(space.names), rng=rng).random_base2(power) for _ in range(REPEATS)]
    codes = np.array([[distribution.codes(half) for half in np.hsplit(pair, 2)] for pair in pairs])
    _warn_of_limits(model, codes[0, 0], subjects)
    pilot = space.unit(codes[:, 0].reshape(-1, codes.shape[-1])[:_PILOT])
    result = {}
    for name, subject in subjects.items():
        each = [_column(subject, pilot)] * REPEATS if isinstance(subject, Response) else _by_repeat(subject, pilot)
        repeats = np.array([_indices(each[i], space, *codes[i]) for i in progress(range(REPEATS), name)])
        result[name] = _with_bounds(space.names, repeats, level)
    return result


def _distribution(space: Inputs, bounds: Any, distributions: Any) -> Distribution:
    """An array of two numbers is a range among the `bounds`, and two samples among the `distributions`."""
    what = "the sensitivity study"
    if bounds is not None and not isinstance(bounds, Mapping):
        bounds = dict(zip(space.names, space.box(bounds, what), strict=True))
    given = {name: tuple(entry) if np.shape(entry) == (2,) else entry for name, entry in (bounds or {}).items()}
    if distributions is not None:
        given.update(by_input(space, distributions, what))
    return distribution_of(space, given, what)


def _subjects(model: Fitted, only: Any) -> dict[str, Quantity | Response]:
    """The whole quantities and the responses that `only` names."""
    subjects: dict[str, Quantity | Response] = {}
    for text in texts_of(only, "only") or [None]:
        if text and text.endswith(")") and text not in model.quantities:
            subjects[text] = response_named(model, text)
        else:
            subjects |= chosen(model, text)
    return subjects


def _warn_of_limits(model: Fitted, codes: np.ndarray, subjects: Mapping[str, Quantity | Response]) -> None:
    names = [each.name if isinstance(each, Response) else name for name, each in subjects.items()]
    if (outside := unsupported(model, codes, names).mean()) > 0.05:
        warnings.warn(
            f"No source covers {100 * outside:.0f} % of these inputs, so the indices rest partly on extrapolation. "
            "Narrow the bounds to leave that part out.",
            MfkitWarning,
            4,
        )
    for name in dict.fromkeys(names):
        if tied := model.summary["quantities"][name].get("tied_inputs"):
            message = f"The runs of '{name}' cannot tell {quoted(tied)} apart, so do not trust those inputs' indices."
            warnings.warn(message, MfkitWarning, 4)
    for relation in model.space.relations:
        excess = codes @ model.space.factors(relation) - relation.bound
        if np.mean((np.abs(excess) if relation.is_equation else excess) > 1e-9 * np.abs(codes).max()) > 0.05:
            message = f"Each input is varied on its own, so some designs break '{relation.text}'."
            warnings.warn(f"{message} Fit the model on inputs that are independent.", MfkitWarning, 4)


def _column(response: Response, pilot: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """The response as one column (1, n), which is 0 if it only varies by rounding."""
    seen = response.value(pilot)
    scale = 1.0 if seen.std() > 1e-10 * np.abs(seen).max() else 0.0
    return lambda u: scale * (response.value(u) - seen.mean())[None]


def _by_repeat(whole: Quantity, pilot: np.ndarray) -> list[Callable[[np.ndarray], np.ndarray]]:
    """The `_columns` of each repeat, from all nodes or from a sample of them.

    A network is run anew for each node. So then each repeat takes a few nodes of its own, and the bounds cover that.
    """
    quantity = whole.unmasked
    weights = np.ones(quantity.mesh.size) if quantity.mesh.weights is None else quantity.mesh.weights
    is_costly = any(each.copies > _COSTLY_NODES for each in in_order([quantity.graph.outputs["mean"]]))
    if quantity.mesh.size <= (_COSTLY_NODES if is_costly else _NODES):
        return [_columns(quantity, weights, pilot)] * REPEATS
    # Nodes are drawn in proportion to their share of the variance, and weighted to undo that.
    share = weights * quantity.mean(pilot[: 64 if is_costly else 16], {}).var(0) + 1e-300

    def sampled(count: int, offset: float) -> Callable[[np.ndarray], np.ndarray]:
        drawn = np.searchsorted(share.cumsum(), (np.arange(count) + offset) / count * share.sum())
        nodes, repeats = np.unique(drawn, return_counts=True)
        return _columns(quantity.at_nodes(nodes), weights[nodes] * repeats * share.mean() / share[nodes], pilot)

    if is_costly:
        return [sampled(_COSTLY_NODES, (index + 0.5) / REPEATS) for index in range(REPEATS)]
    return [sampled(_NODES, 0.5)] * REPEATS


def _columns(quantity: Quantity, weights: np.ndarray, pilot: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function from unit inputs (n, d) to columns (k, n) whose variances add up to the quantity's over its nodes.

    Sums of variances do not depend on the orthonormal basis, so a few principal components stand for all nodes.
    """

    def whole(u: np.ndarray) -> np.ndarray:
        return quantity.mean(u, {}) * np.sqrt(weights)

    seen = whole(pilot)
    centre, step = seen.mean(0), min(max(_BLOCK // seen.shape[1], 1), 8192)
    _, singular, modes = np.linalg.svd(seen - centre, full_matrices=False)
    varies = singular > max(1e-4 * singular[0], 1e-10 * np.linalg.norm(seen))
    modes = modes[varies][:_MODES]
    return lambda u: np.hstack([modes @ (whole(u[i : i + step]) - centre).T for i in range(0, len(u), step)])


def _indices(columns: Callable[[np.ndarray], np.ndarray], space: Inputs, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """First-order and total indices (2, inputs) from two samples of codes (n, c). All are 0 for a constant."""
    from scipy.stats import sobol_indices

    f_a, f_b = columns(space.unit(a)), columns(space.unit(b))
    variances = np.hstack([f_a, f_b]).var(1)
    if not variances.any():
        return np.zeros((2, len(space.names)))
    mixed = [np.hstack([a[:, : part.start], b[:, part], a[:, part.stop :]]) for part in space.slices.values()]
    f_ab = np.array([columns(space.unit(codes)) for codes in mixed])
    # scipy cannot take one input with one column, so it gets a further input that does nothing.
    found = sobol_indices(func={"f_A": f_a, "f_B": f_b, "f_AB": np.concatenate([f_ab, f_a[None]])}, n=len(a))
    by_column = np.reshape([found.first_order, found.total_order], (2, len(variances), -1))[:, :, :-1]
    return variances @ by_column / variances.sum()


def _with_bounds(names: tuple[str, ...], repeats: np.ndarray, level: float) -> dict[str, dict[str, Any]]:
    from scipy.stats import sem, t

    mean, reach = repeats.mean(0), t.ppf(0.5 + level / 2, len(repeats) - 1) * sem(repeats)
    (first, total), ends = mean.clip(0, 1).tolist(), np.stack([mean - reach, mean + reach], -1).clip(0, 1).tolist()
    return {
        name: {"first_order": first[i], "first_order_bounds": ends[0][i], "total": total[i], "total_bounds": ends[1][i]}
        for i, name in enumerate(names)
    }
