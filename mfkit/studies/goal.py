"""What is asked of a design: an objective, limits on other responses, and linear relations between the inputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mfkit.analysis.fitted import Fitted, progress
from mfkit.analysis.region import Region
from mfkit.analysis.responses import Response, response_named, responses_of, tidied
from mfkit.data.relations import Relation, parse_relations, texts_of
from mfkit.errors import MfkitError

_DRAWS = 32  # that size the error of a field's response
_FILLING, _POPULATION = 1024, 48
_MARGIN = 0.1  # the search reaches beyond the box by this share, so that it often lands on a face

Moments = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Goal:
    """Minimise `sign` times the `objective`, which is a response or the name of an input.

    `limits` hold the lowest and highest value of each limited response.
    """

    objective: Response | str
    sign: float
    limits: dict[Response, tuple[float, float]]
    relations: tuple[Relation, ...]

    @property
    def responses(self) -> list[Response]:
        return [each for each in dict.fromkeys([self.objective, *self.limits]) if isinstance(each, Response)]

    @property
    def quantities(self) -> list[str]:
        return list(dict.fromkeys(each.name for each in self.responses))


def goal_of(model: Fitted, minimize: Any, maximize: Any, subject_to: Any) -> Goal:
    """From the arguments of `Model.optimum`."""
    if (minimize is None) == (maximize is None):
        raise MfkitError("Give one objective: either `minimize` or `maximize`.")
    inputs = [name for name in model.space.names if name not in model.space.categories]
    text = maximize if minimize is None else minimize
    objective = text if isinstance(text, str) and text in inputs else response_named(model, text)
    named = {objective.text: objective} if isinstance(objective, Response) else {}
    limits, relations, names = dict[Response, tuple[float, float]](), [], {*inputs, *model.quantities}
    for given in texts_of(subject_to, "subject_to"):
        for relation in parse_relations(tidied(given), names | responses_of(model).keys()):
            if relation.factors.keys() <= set(inputs):
                relations.append(relation)
                continue
            name, low, high = _limit(relation)
            response = response_named(model, name)
            response = named.setdefault(response.text, response)
            lowest, highest = limits.get(response, (-np.inf, np.inf))
            limits[response] = max(low, lowest), min(high, highest)
            if limits[response][0] >= limits[response][1]:
                raise MfkitError(f"The limits on '{name}' leave no room between them. Loosen one.")
    goal = Goal(objective, -1.0 if minimize is None else 1.0, limits, tuple(relations))
    if not goal.responses:
        raise MfkitError(f"'{text}' is an input, so the model has no say. Limit a response in `subject_to`.")
    return goal


def _limit(relation: Relation) -> tuple[str, float, float]:
    if len(relation.factors) > 1:
        raise MfkitError(f"'{relation.text}' must compare one response with a number, or hold only inputs.")
    [(name, factor)] = relation.factors.items()
    if relation.is_equation:
        raise MfkitError(
            f"No design is likely to meet '{relation.text}' exactly. Give a band, as in '0.49 <= {name} <= 0.51'."
        )
    return (name, -np.inf, relation.bound / factor) if factor > 0 else (name, relation.bound / factor, np.inf)


class Belief:
    """A response as a Student t at any design. That of a scalar with a log transform is of the logarithm."""

    def __init__(self, response: Response, pilot: np.ndarray, rng: np.random.Generator) -> None:
        self.response = response
        self.log = response.kind is None and response.quantity.log
        self._errors = response.readout(pilot).errors(_DRAWS, rng, heavy_tails=False) if response.kind else None

    def at(self, u: np.ndarray) -> Moments:
        """Its centre and scale, each (n,)."""
        if self._errors is None:
            mean, std = (each[:, 0] for each in self.response.quantity.moments(u, {}))
        else:
            mean, std = self.response.value(u), self._errors(u)[:, :, 0].std(0)
        return mean, std + 1e-12 * np.abs(mean) + 1e-100

    def chance_within(self, limits: Sequence[float], moments: Moments, freedom: float | None) -> np.ndarray:
        """The chance (n,) of lying between two `limits`. `freedom` replaces the quantity's own."""
        from scipy.special import stdtr

        (mean, std), freedom = moments, freedom or self.response.quantity.freedom
        with np.errstate(divide="ignore"):
            low, high = np.log(np.maximum(limits, 0)) if self.log else limits
        above_low, below_high = stdtr(freedom, (mean - low) / std), stdtr(freedom, (high - mean) / std)
        return np.maximum(np.minimum(above_low, below_high) - (1 - np.maximum(above_low, below_high)), 1e-300)


class Forecast:
    """What a model expects of a goal. `pilot` (n, c) are designs like those that will be asked about.

    `freedom` gives all errors the same tails, in place of their own.
    """

    def __init__(
        self, model: Fitted, goal: Goal, pilot: np.ndarray, rng: np.random.Generator, freedom: float | None = None
    ) -> None:
        self.space, self.goal, self.freedom = model.space, goal, freedom
        self.beliefs = {each: Belief(each, model.space.unit(pilot), rng) for each in goal.responses}

    def moments(self, codes: np.ndarray) -> dict[Response, Moments]:
        return {response: belief.at(self.space.unit(codes)) for response, belief in self.beliefs.items()}

    def loss(self, codes: np.ndarray, moments: dict[Response, Moments]) -> Moments:
        """The centre and scale of what is to be minimised."""
        objective, sign = self.goal.objective, self.goal.sign
        if isinstance(objective, Response):
            return sign * moments[objective][0], moments[objective][1]
        column = self.space.slices[objective].start
        resolution = 1e-4 * (self.space.high - self.space.low)[column] + 1e-100
        return sign * codes[:, column], np.full(len(codes), resolution)

    def chances(self, moments: dict[Response, Moments]) -> dict[Response, np.ndarray]:
        """The chance (n,) that each limited response keeps its limits."""
        return {
            each: self.beliefs[each].chance_within(ends, moments[each], self.freedom)
            for each, ends in self.goal.limits.items()
        }

    def feasibility(self, moments: dict[Response, Moments]) -> np.ndarray:
        """The chance (n,) that all do. Their errors are taken as independent."""
        count = len(next(iter(moments.values()))[0])
        return np.prod([np.ones(count), *self.chances(moments).values()], axis=0)


def first_designs(model: Fitted, region: Region, rng: np.random.Generator) -> np.ndarray:
    """Designs to start a search from: some that fill the `region`, and those of the most trusted runs."""
    from scipy.stats import qmc

    shares = qmc.Sobol(len(model.space.names), rng=rng).random(_FILLING)
    runs = region.nearest(rng.permutation(model.sources[0].codes)[:_FILLING])
    return region.require(np.vstack([region.filling(shares, rng, on_faces=0.3), runs[region.holds(runs)]]))


def search(
    cost: Callable[[np.ndarray], np.ndarray], region: Region, starts: np.ndarray, steps: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """All designs (n, c) that differential evolution tried in the `region`, with their `cost` (n,), lowest first."""
    from scipy.optimize import differential_evolution

    tried, costs = [starts], [cost(starts)]

    def cost_of_nearest(points: np.ndarray) -> np.ndarray:
        tried.append(region.nearest(points.T))
        costs.append(np.where(region.holds(tried[-1]), cost(tried[-1]), np.inf))
        bar.update()
        return np.minimum(costs[-1], 1e100)

    population = np.resize(np.argsort(costs[0]), max(_POPULATION, 4 * len(region.box)))
    bounds = region.box + _MARGIN * np.ptp(region.box, axis=1, keepdims=True) * [-1, 1]
    settings = {"tol": 0, "polish": False, "vectorized": True, "updating": "deferred", "recombination": 0.9}
    with progress(range(steps + 1), "Searching") as bar:
        differential_evolution(cost_of_nearest, bounds, maxiter=steps, init=starts[population], rng=rng, **settings)
    designs, first = np.unique(np.vstack(tried), axis=0, return_index=True)
    found = np.concatenate(costs)[first]
    order = np.argsort(found)[: np.isfinite(found).sum()]
    return designs[order], found[order]
