"""The best design that a model knows of."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from mfkit.analysis.fitted import Fitted, check_level, generator, unsupported
from mfkit.analysis.region import inside
from mfkit.analysis.responses import Response
from mfkit.errors import MfkitError, MfkitWarning
from mfkit.studies.candidates import allowed_region, likely_to_fail, sources_of, valid_range
from mfkit.studies.goal import Forecast, Goal, first_designs, search

_DRAWS = 2000
_CAUTION = 2.0  # standard deviations by which a design counts as worse where no source has data
_STEPS = 40, 10  # of the search: at least, and more for each input
_SEARCHES = 3
_SHORTFALL = 0.02  # by which the chance from draws may miss the one that was asked for


def optimum(model: Fitted, goal: Goal, feasible: float, level: float, seed: int) -> dict[str, Any]:
    """See `Model.optimum`."""
    check_level(level)
    check_level(feasible, "The chance `feasible`")
    space, rng = model.space, generator(seed)
    region = allowed_region(space, model.sources, goal.relations)
    starts = first_designs(model, region, rng)
    forecast = Forecast(model, goal, starts, rng)
    losses = forecast.loss(starts, forecast.moments(starts))[0]
    sources = sources_of(model, goal.quantities)
    ranges = [valid_range(space, source) for source in sources]

    def cost(codes: np.ndarray) -> np.ndarray:
        """Designs that are likely enough to be feasible by their loss, and after them the others by that chance."""
        moments = forecast.moments(codes)
        loss, std = forecast.loss(codes, moments)
        loss = loss + _CAUTION * std * unsupported(model, codes, goal.quantities)
        scaled = np.arctan((loss - losses.min()) / (np.ptp(losses) or 1))
        chance = forecast.feasibility(moments)
        in_range = np.any([inside(box, codes) for box in ranges], axis=0)
        barred = likely_to_fail(space, sources[0], codes) | ~in_range
        return np.where(barred, np.inf, np.where(chance >= feasible, scaled, 2 - np.log(chance + 1e-300)))

    tried = []
    for _ in range(_SEARCHES):
        designs, costs = search(cost, region, starts, _STEPS[0] + _STEPS[1] * len(space.names), rng)
        if not len(designs):
            raise MfkitError("Each allowed design is outside the sources' ranges, or next to a failed run. Add runs.")
        found = {each: _at_design(each, space.unit(designs[:1]), level, rng) for each in goal.responses}
        chances = forecast.chances(forecast.moments(designs[:1]))
        for each, (low, high) in goal.limits.items():
            if each.kind:
                chances[each] = np.mean((low <= found[each][1]) & (found[each][1] <= high), keepdims=True)
        tried.append((float(np.prod(list(chances.values()))), designs[:1], found))
        if costs[0] >= 2 or tried[-1][0] >= feasible - _SHORTFALL:
            break
        forecast.goal = _tightened(forecast.goal, goal, {each: draws for each, (_, draws) in found.items()}, feasible)

    chance, design, found = max(tried, key=lambda each: each[0])
    if chance < (feasible if costs[0] >= 2 else feasible - _SHORTFALL):
        message = f"No design is feasible with a chance of {100 * feasible:g} %. This one is the likeliest to be."
        warnings.warn(f"{message} Loosen the limits, or make the runs that `suggest` gives.", MfkitWarning, 3)
    if unsupported(model, design, goal.quantities).item():
        warnings.warn("The best design lies where no source has data. Make a run there.", MfkitWarning, 3)
    inputs = {name: column[0].item() for name, column in space.decode(design).items()}
    inputs |= {name: round(inputs[name]) for name in space.integers}
    if isinstance(goal.objective, Response):
        objective = found[goal.objective][0]
    else:
        objective = {"value": inputs[goal.objective], "interval": [inputs[goal.objective]] * 2}
    limited = {each.text: found[each][0] for each in goal.limits}
    return {"inputs": inputs, **objective, "feasible": chance, "limited": limited}


def _at_design(
    response: Response, u: np.ndarray, level: float, rng: np.random.Generator
) -> tuple[dict[str, Any], np.ndarray]:
    """The value and interval of a response at one design (1, d), and for a field the draws behind those."""
    value, quantity = response.value(u).item(), response.quantity
    if response.kind is None:
        ends = [end.item() for end in quantity.band(*quantity.moments(u, {}), level)]
        return {"value": value, "interval": ends}, np.empty(0)
    draws = value + response.readout(u).errors(_DRAWS, rng, noise=True)(u).ravel()
    low, high = np.quantile(draws, [0.5 - level / 2, 0.5 + level / 2]).tolist()
    return {"value": value, "interval": [min(low, value), max(high, value)]}, draws


def _tightened(searched: Goal, asked: Goal, draws: dict[Response, np.ndarray], feasible: float) -> Goal:
    """The `searched` goal with each field's limits moved in, by as much as its `draws` go past the `asked` ones.

    The search takes an error as symmetric, but a field's extreme over many nodes errs outward.
    """
    share, limits = feasible ** (1 / len(asked.limits)), dict(searched.limits)
    for response, (low, high) in asked.limits.items():
        if response.kind:
            least, most = np.quantile(draws[response], [1 - share, share])
            limits[response] = limits[response][0] + max(low - least, 0), limits[response][1] - max(most - high, 0)
    return replace(searched, limits=limits)
