"""What it costs to come within 1 % of the optimum, beside smt-optim, BoTorch and plain expected improvement.

    python benchmarks/optimise.py [PROBLEM ...] [--with mfkit smt-optim ...] [--seeds 5] [--seconds 600] [--cache FILE]

An expensive run costs 1 and a cheap one 0.1. With d inputs, all start from the same d + 2 expensive runs, and all but
plain expected improvement from three times as many cheap ones. A search ends at the first expensive run that is
feasible and within 1 % of the optimum, or once it has spent 15 more or its CPU seconds; its cost is then a lower bound.
The table has the median cost over the seeds, the start included, and the CPU seconds of a round, fit included.
FILE keeps the results of searches, which are then not run again.
"""

import json
import time
import warnings
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path

import numpy as np
from design_problems import PROBLEMS, Problem
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.stats import norm, qmc

import mfkit

COSTS = {"expensive": 1.0, "cheap": 0.1}
MOST = 15.0
SLACK = 1e-3  # by which a constraint may be exceeded


class Finished(Exception):
    """The search has reached the optimum, or spent its budget."""


class Ledger:
    """Makes and counts the runs of one search."""

    def __init__(self, problem: Problem, optimum: float, seed: int, seconds: float, uses_cheap: bool) -> None:
        self.problem, self.goal, self.seed = problem, optimum + 0.01 * abs(optimum), seed
        count = problem.inputs + 2
        few, many = (qmc.LatinHypercube(problem.inputs, rng=seed).random(n) for n in (count, 3 * count))
        for row in few:
            many = np.delete(many, cdist([row], many).argmin(), axis=0)
        self.x = {"expensive": list(few), "cheap": [*few, *many] if uses_cheap else []}
        self.y = {source: [getattr(problem, source)(x) for x in rows] for source, rows in self.x.items()}
        self.start, self.rounds, self.solving = self.cost, 0, 0.0
        self.deadline = time.process_time() + seconds

    @property
    def cost(self) -> float:
        return sum(COSTS[source] * len(rows) for source, rows in self.x.items())

    @property
    def reached(self) -> bool:
        return any(y[0] <= self.goal and max(y[1:], default=0) <= SLACK for y in self.y["expensive"])

    def run(self, source: str, x: np.ndarray) -> tuple[float, ...]:
        """The results at `x`. Asking again for the same run is free."""
        for old, y in zip(self.x[source], self.y[source], strict=True):
            if np.array_equal(old, x):
                return y
        began = time.process_time()
        self.x[source].append(np.array(x))
        self.y[source].append(getattr(self.problem, source)(x))
        self.solving += time.process_time() - began
        return self.y[source][-1]

    def next_round(self) -> None:
        if self.reached or self.cost >= self.start + MOST or time.process_time() > self.deadline:
            raise Finished
        self.rounds += 1


def with_mfkit(ledger: Ledger) -> None:
    """Each round may buy one run of each source."""
    names = ["f", "g"][: len(ledger.y["expensive"][0])]
    while True:
        ledger.next_round()
        sources = [
            mfkit.Source(
                np.array(ledger.x[source]),
                dict(zip(names, np.transpose(ledger.y[source]), strict=True)),
                name=source,
                fidelity=cost,
                cost=cost,
                bounds=[[0, 1]] * ledger.problem.inputs,
            )
            for source, cost in COSTS.items()
        ]
        model = mfkit.fit(sources, overrides=["validation=none"])
        limits = [f"{name} <= 0" for name in names[1:]]
        for source, *x, _ in model.suggest(1.1, minimize="f", subject_to=limits, seed=ledger.rounds).to_numpy():
            ledger.run(source, np.array(x, float))


def with_smt_optim(ledger: Ledger) -> None:
    """MFSEGO with its defaults, as `smt_optim.minimize` sets it up."""
    from smt_optim import core
    from smt_optim.acquisition_strategies import MFSEGO
    from smt_optim.surrogate_models.smt import SmtAutoModel

    order = ["cheap", "expensive"]

    def solvers(index: int) -> list:
        return [lambda x, source=source: ledger.run(source, np.ravel(x))[index] for source in order]

    limits = range(1, len(ledger.y["expensive"][0]))
    problem = core.Problem(
        obj_configs=[core.ObjectiveConfig(solvers(0), SmtAutoModel)],
        design_space=np.array([[0.0, 1.0]] * ledger.problem.inputs),
        costs=[COSTS[source] for source in order],
        cstr_configs=[core.ConstraintConfig(solvers(index), upper=0.0, surrogate=SmtAutoModel) for index in limits],
    )
    config = core.DriverConfig(xt_init=[np.array(ledger.x[source]) for source in order], seed=ledger.seed)
    driver = core.Driver(problem, config, MFSEGO, {})
    driver.start_optim()
    while True:
        ledger.next_round()
        driver.iteration(driver.state)


def with_plain_improvement(ledger: Ledger) -> None:
    """scikit-learn's GP of the expensive runs alone, and expected improvement times the chance of being feasible."""
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import ConstantKernel, Matern

    rng, d = np.random.default_rng(ledger.seed), ledger.problem.inputs
    kernel = ConstantKernel(1.0, (1e-2, 1e4)) * Matern(np.full(d, 0.5), (0.05, 20), nu=2.5)
    while True:
        ledger.next_round()
        x, y = np.array(ledger.x["expensive"]), np.array(ledger.y["expensive"])
        gps = [GaussianProcessRegressor(kernel, alpha=1e-9, normalize_y=True).fit(x, column) for column in y.T]
        feasible = y[(y[:, 1:] <= SLACK).all(1), 0]
        tried = rng.random((2000, d))
        for reach in (0.1, 0.02, 0.004, 0.001):
            (mean, std), *limits = (gp.predict(tried, return_std=True) for gp in gps)
            gain = np.ones(len(tried))
            if len(feasible):
                z = (feasible.min() - mean) / (std + 1e-12)
                gain = std * (z * norm.cdf(z) + norm.pdf(z))
            for mean, std in limits:
                gain *= norm.cdf(-mean / (std + 1e-12))
            best = tried[gain.argmax()]
            tried = np.vstack([best, best + reach * rng.normal(size=(500, d))]).clip(0, 1)
        ledger.run("expensive", best)


def with_botorch(ledger: Ledger) -> None:
    """Multi-fidelity max-value entropy search (GIBBON), which takes no constraints.

    It seeks information and not good runs. So the minimum of its mean is checked for free in each round, and is
    run, at its cost, once it is good enough.
    """
    import torch
    from botorch.acquisition.cost_aware import InverseCostWeightedUtility
    from botorch.acquisition.max_value_entropy_search import qMultiFidelityLowerBoundMaxValueEntropy
    from botorch.acquisition.utils import project_to_target_fidelity
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskMultiFidelityGP
    from botorch.models.cost import AffineFidelityCostModel
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(ledger.seed)
    d, flags = ledger.problem.inputs, {"cheap": 0.0, "expensive": 1.0}
    costs = InverseCostWeightedUtility(AffineFidelityCostModel({d: 1 - COSTS["cheap"]}, COSTS["cheap"]))

    def at(x: torch.Tensor, source: str) -> torch.Tensor:
        return torch.nn.functional.pad(x, (0, 1), value=flags[source])

    while True:
        ledger.next_round()
        x = torch.cat([at(torch.tensor(np.array(ledger.x[source])), source) for source in flags])
        y = -torch.tensor([row for source in flags for row in ledger.y[source]], dtype=torch.double)
        gp = SingleTaskMultiFidelityGP(x, y, data_fidelities=[d])
        fit_gpytorch_mll(ExactMarginalLogLikelihood(gp.likelihood, gp))
        with torch.no_grad():
            tried = places = torch.rand(500, d, dtype=torch.double)
            for reach in (0.1, 0.02, 0.004, 0.0):
                best = tried[gp.posterior(at(tried, "expensive")).mean.argmax()]
                tried = (best + reach * torch.randn(100, d)).clip(0, 1)
                places = torch.cat([places, tried[:30]])
            if ledger.problem.expensive(best.numpy())[0] <= ledger.goal:
                ledger.run("expensive", best.numpy())
                continue
            gain = qMultiFidelityLowerBoundMaxValueEntropy(
                gp, places, cost_aware_utility=costs, project=lambda x: project_to_target_fidelity(x, {d: 1.0}, d + 1)
            )
            options = torch.cat([at(places, source) for source in flags])
            *chosen, flag = options[gain(options[:, None]).argmax()].tolist()
        ledger.run("expensive" if flag else "cheap", np.array(chosen))


SEARCHES = {"mfkit": with_mfkit, "smt-optim": with_smt_optim, "plain": with_plain_improvement, "botorch": with_botorch}


def optimum_of(problem: Problem) -> float:
    """By local searches on the expensive solver, from the best of many runs."""
    starts = qmc.Sobol(problem.inputs, rng=0).random(64)
    values = np.array([problem.expensive(x) for x in starts])
    limits = [{"type": "ineq", "fun": lambda x: -problem.expensive(x)[1]}] if values.shape[1] > 1 else []
    order = np.lexsort([values[:, 0], (values[:, 1:] > 0).any(1)])[:3]
    settings = {"method": "SLSQP" if limits else "Nelder-Mead", "bounds": [(0, 1)] * problem.inputs}
    found = [minimize(lambda x: problem.expensive(x)[0], x, constraints=limits, **settings) for x in starts[order]]
    return min(each.fun for each in found if each.success)


def search(name: str, problem: Problem, optimum: float, seed: int, seconds: float) -> dict:
    ledger, began = Ledger(problem, optimum, seed, seconds, uses_cheap=name != "plain"), time.process_time()
    with suppress(Finished):
        SEARCHES[name](ledger)
    seconds = time.process_time() - began - ledger.solving
    return {key: getattr(ledger, key) for key in ("cost", "start", "reached", "rounds")} | {"seconds": seconds}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=list(PROBLEMS))
    parser.add_argument("--with", dest="searches", nargs="+", default=["mfkit", "smt-optim", "plain"], choices=SEARCHES)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--cache", type=Path)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    cache = json.loads(args.cache.read_text()) if args.cache and args.cache.exists() else {}
    print(f"{'problem':10} {'search':10} {'start':>5} {'cost':>5} {'reached':>7} {'s/round':>7}  cost of each seed")
    for title in args.problems:
        problem = PROBLEMS[title]
        if title not in cache:
            cache[title] = optimum_of(problem)
        for name in args.searches:
            if name == "botorch" and len(problem.cheap(np.zeros(problem.inputs))) > 1:
                continue
            keys = [f"{title} {name} {seed}" for seed in range(args.seeds)]
            for seed, key in enumerate(keys):
                if key not in cache:
                    cache[key] = search(name, problem, cache[title], seed, args.seconds)
                    if args.cache:
                        args.cache.write_text(json.dumps(cache))
            found = {fact: np.array([cache[key][fact] for key in keys]) for fact in cache[keys[0]]}
            pace = found["seconds"].sum() / max(found["rounds"].sum(), 1)
            figures = f"{found['start'][0]:5.1f} {np.median(found['cost']):5.1f} {found['reached'].sum():7} {pace:7.2f}"
            print(f"{title:10} {name:10} {figures}  {found['cost'].round(1)}", flush=True)


if __name__ == "__main__":
    main()
