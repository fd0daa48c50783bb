"""Which runs to make next, and with which source."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mfkit.analysis.fitted import Fitted, Names, chosen, generator
from mfkit.analysis.region import Region, inside
from mfkit.core.level import Level
from mfkit.data.declarations import maybe_whole
from mfkit.data.inputs import Inputs
from mfkit.data.records import SourceFacts
from mfkit.data.relations import texts_of
from mfkit.errors import MfkitError, MfkitWarning
from mfkit.studies.candidates import allowed_region, candidates_for, likely_to_fail, open_to, sources_of, valid_range
from mfkit.studies.error_model import error_terms
from mfkit.studies.goal import Forecast, Goal, first_designs, search
from mfkit.studies.greedy import MOST_RUNS, Offer, best_batch
from mfkit.studies.improvement import FREEDOM, Planner, best_loss, gains
from mfkit.studies.runs import check_amount, priced, run_table
from mfkit.validation.verdict import NO_GAIN

if TYPE_CHECKING:
    from pandas import DataFrame

_PLACES = 512  # at which the error is averaged
_CANDIDATES, _MOST_CANDIDATES = 1536, 4096
_MOST_QUANTITIES = 8
_STEPS = 10, 5  # of the search for the best run: at least, and more for each input

#: The source and the codes (c,) of each run.
Runs = list[tuple[str, np.ndarray]]


@dataclass(frozen=True, eq=False)
class _Request:
    """The `levels` of the quantities, their `sources`, most trusted first, and the `runnable` ones with `prices`."""

    model: Fitted
    levels: dict[str, Sequence[Level]]
    sources: list[SourceFacts]
    runnable: list[SourceFacts]
    prices: dict[str, float]
    region: Region
    budget: float

    def offers(self, codes: np.ndarray) -> list[Offer]:
        """Each source at the candidates `codes`."""
        prices, offers = self.prices, []
        nest = any(self.model.summary["quantities"][name].get("verdict") != NO_GAIN for name in self.levels)
        for source in self.runnable:
            cheaper = [each.name for each in self.runnable if each.fidelity < source.fidelity and nest]
            nested = tuple(name for name in cheaper if prices[name] < prices[source.name])
            offers.append(Offer(source.name, prices[source.name], open_to(self.model.space, source, codes), nested))
        if not any(offer.open.any() for offer in offers):
            raise MfkitError(
                "There is nowhere to run: every candidate is outside the sources' ranges, has been run, or is next to "
                "a failed run. Widen the sources' `bounds`, or give other candidates."
            )
        return offers

    def covered(self, codes: np.ndarray) -> dict[str, np.ndarray]:
        """Which of the `codes` lie in each source's range."""
        return {source.name: inside(valid_range(self.model.space, source), codes) for source in self.sources}


def suggest(
    model: Fitted,
    budget: float,
    costs: Mapping[str, float] | None,
    sources: Names,
    only: Names,
    candidates: Any,
    goal: Goal | None,
    seed: int,
) -> "DataFrame":
    """See `Model.suggest`."""
    from threadpoolctl import threadpool_limits

    check_amount(budget, "The budget")
    if not hasattr(costs := {} if costs is None else costs, "items"):
        raise MfkitError(f"`costs` must map each source to the cost of a run, as in {{'{model.sources[0].name}': 10}}.")
    if goal and texts_of(only, "only"):
        raise MfkitError("An objective and its limits already say which quantities matter. Leave out `only`.")
    space, rng = model.space, generator(seed)
    levels = {name: _used_levels(model, name) for name in (goal.quantities if goal else _worst_quantities(model, only))}
    prices = priced({source.name: source.cost for source in model.sources}, dict(costs), sources)
    useful = {level.name for own in levels.values() for level in own}
    having = sources_of(model, levels)
    runnable = [source for source in having if source.name in useful & prices.keys()]
    _check_budget(budget, runnable, prices)
    for source in runnable:
        _tell_of_assumed_range(space, source)

    region = allowed_region(space, model.sources, goal.relations if goal else ())
    request, codes = _Request(model, levels, having, runnable, prices, region, budget), None
    if candidates is not None:
        codes = np.unique(space.encode(candidates, "the candidates"), axis=0)
        stated = replace(region, relations=(*space.relations, *(goal.relations if goal else ())))
        codes = rng.permutation(codes[stated.holds(codes)])[:_MOST_CANDIDATES]
    with threadpool_limits(1):
        runs, facts = _for_goal(request, goal, codes, rng) if goal else _for_error(request, codes, rng)
    table = run_table(space, [run for source in runnable for run in runs if run[0] == source.name], prices)
    table.attrs = {**facts, "keeps": list(dict.fromkeys(relation.text for relation in region.relations))}
    if names := [name for name in maybe_whole(space, model.sources) if (table[name] % 1).any()]:
        message = f"All runs have whole numbers for {', '.join(names)}, and the suggestions do not."
        warnings.warn(f"{message} If they must, fit with `integers: [{', '.join(names)}]`.", MfkitWarning, 3)
    return table


def _for_error(request: _Request, codes: np.ndarray | None, rng: np.random.Generator) -> tuple[Runs, dict[str, float]]:
    """The runs that lower the error over the design space most."""
    model, budget = request.model, request.budget
    if codes is None:
        count = int(np.clip(16 * budget / request.prices[request.runnable[0].name], _CANDIDATES, _MOST_CANDIDATES))
        codes = candidates_for(request.region, request.runnable, request.sources, count, rng)
    offers, places = request.offers(codes), _places(request.region, request.sources[0], rng)
    u, covered, x = model.space.unit(places), request.covered(places), model.space.unit(codes)
    compact = [[level.compact() for level in levels] for levels in request.levels.values()]
    terms = [term for levels in compact for term in error_terms(levels, u, covered, x)]
    if not terms:
        raise MfkitError("No quantity varies between the expensive runs, so no run promises more than another.")
    batch = best_batch(terms, offers, budget)
    if not batch.runs:
        raise MfkitError(f"No run within a budget of {budget:g} would lower the error. Raise the budget.")
    ratio = math.sqrt(batch.error / sum(term.total for term in terms))
    return [(name, codes[index]) for name, index in batch.runs], {"error_ratio": ratio}


def _for_goal(
    request: _Request, goal: Goal, codes: np.ndarray | None, rng: np.random.Generator
) -> tuple[Runs, dict[str, float]]:
    """The runs that promise the best design. They are searched for where the best runnable source may be run."""
    model, space, top = request.model, request.model.space, request.runnable[0]
    targets = {levels[0].name for levels in request.levels.values()}
    trusted = next(source for source in request.sources if source.name in targets)
    region = replace(request.region, box=valid_range(space, top))
    starts = first_designs(model, region, rng)
    forecast = Forecast(model, goal, starts, rng, FREEDOM)
    made = trusted.codes[~trusted.failed]
    best = best_loss(forecast, made[request.region.holds(made)])

    def cost(designs: np.ndarray) -> np.ndarray:
        gain = gains(forecast, designs, forecast.moments(designs), best)
        return np.where(open_to(space, top, designs), -np.log(gain + 1e-300), np.inf)

    if codes is None:
        found = search(cost, region, starts, _STEPS[0] + _STEPS[1] * len(space.names), rng)[0]
        codes = np.unique(np.vstack([found[:1], rng.permutation(found)[:_CANDIDATES], starts]), axis=0)
    offers, u, covered = request.offers(codes), space.unit(codes), request.covered(codes)
    terms = {
        response: error_terms([response.of_runs(level) for level in request.levels[response.name]], u, covered, u)
        for response in goal.responses
    }
    runs = Planner(forecast, codes, terms, trusted.name, best).batch(offers, request.budget)
    if not runs:
        raise MfkitError(f"No run that is still open fits in a budget of {request.budget:g}. Raise the budget.")
    return [(name, codes[index]) for name, index in runs], {}


def _worst_quantities(model: Fitted, only: Names) -> list[str]:
    facts = model.summary["quantities"]
    ranked = sorted(chosen(model, only), key=lambda name: -(facts[name].get("cv_error") or 0))
    if len(ranked) > _MOST_QUANTITIES:
        planned = ", ".join(ranked[:_MOST_QUANTITIES])
        message = f"The runs are planned for {planned}, at most {_MOST_QUANTITIES} quantities at a time."
        warnings.warn(f"{message} Choose others with `only`.", MfkitWarning, 4)
    return ranked[:_MOST_QUANTITIES]


def _used_levels(model: Fitted, name: str) -> Sequence[Level]:
    """A quantity's levels, without cheap sources that the method ignores."""
    error, alone = (model.summary["quantities"][name].get(key) for key in ("cv_error", "cv_error_hf_only"))
    ignored = error is not None and alone is not None and math.isclose(error, alone, rel_tol=1e-9)
    return model.quantities[name].levels[: 1 if ignored else None]


def _check_budget(budget: float, runnable: Sequence[SourceFacts], prices: Mapping[str, float]) -> None:
    if not runnable:
        raise MfkitError(f"The model learns nothing of these quantities from {', '.join(prices)}. Allow other sources.")
    cheapest, dearest = (pick((source.name for source in runnable), key=prices.__getitem__) for pick in (min, max))
    if budget < prices[cheapest]:
        raise MfkitError(
            f"A budget of {budget:g} buys no run: one of '{cheapest}' costs {prices[cheapest]:g}. "
            "Give it in the unit of the costs."
        )
    if budget > MOST_RUNS * prices[dearest]:
        raise MfkitError(f"A budget of {budget:g} buys over {MOST_RUNS} runs of '{dearest}'. Spend it in rounds.")


def _tell_of_assumed_range(space: Inputs, source: SourceFacts) -> None:
    box = valid_range(space, source)
    short = ((box != np.c_[space.low, space.high]) & np.isnan(source.declared)).any(1)
    ranges = [
        "{} {:.4g} to {:.4g}".format(name, *box[part.start])
        for name, part in space.slices.items()
        if name not in space.categories and short[part.start]
    ]
    if ranges:
        message = f"Source '{source.name}' is kept to the range of its runs: {', '.join(ranges)}."
        warnings.warn(f"{message} If it is valid beyond, give it `bounds`.", MfkitWarning, 4)


def _places(region: Region, best: SourceFacts, rng: np.random.Generator) -> np.ndarray:
    """Codes that fill the `region`, but for where the `best` source fails and so has no answer."""
    from scipy.stats import qmc

    places = region.require(region.filling(qmc.Sobol(len(region.space.names), rng=rng).random(_PLACES), rng))
    failing = likely_to_fail(region.space, best, places)
    return places if failing.all() else places[~failing]
