"""Sampling a posterior with emcee."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mfkit.analysis.fitted import progress

LogDensity = Callable[[np.ndarray], np.ndarray]

CONVERGED = 1.05  # the largest R-hat of chains that have mixed
_ROUND, _MOST_ROUNDS = 40, 60  # steps between checks, and their number


def best_of(density: LogDensity, scores: np.ndarray) -> np.ndarray:
    """The walkers to start with: the likeliest of the `scores` (n, k)."""
    densities = np.concatenate([density(part) for part in np.array_split(scores, 1 + len(scores) // 256)])
    return scores[np.argsort(-densities)[: max(64, 8 * scores.shape[1])]]


def settled(density: LogDensity, walkers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The `walkers` after a burn-in. Those that are caught on a far lower peak restart beside others."""
    state = _sampler(density, walkers, rng).run_mcmc(walkers, _ROUND, skip_initial_state_check=True, store=False)
    walkers, unknowns = state.coords, walkers.shape[1]
    is_caught = state.log_prob < np.quantile(state.log_prob, 0.9) - 10 - unknowns
    others = rng.choice(walkers[~is_caught], is_caught.sum())
    walkers[is_caught] = others + 1e-3 * walkers[~is_caught].std(0) * rng.standard_normal(others.shape)
    return walkers


def sample(density: LogDensity, walkers: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """`count` draws (count, k) from the later half of the chains, once those have mixed, and their largest R-hat."""
    sampler = _sampler(density, walkers, rng)
    for _ in progress(range(max(_MOST_ROUNDS, 4 * count // (len(walkers) * _ROUND))), "Sampling"):
        walkers = sampler.run_mcmc(walkers, _ROUND, skip_initial_state_check=True)
        chains = sampler.get_chain(discard=sampler.iteration // 2)
        if (mixing := r_hat(chains)) < CONVERGED and chains[..., 0].size >= count:
            break
    return rng.choice(chains.reshape(-1, chains.shape[2]), count, replace=False), mixing


def r_hat(chains: np.ndarray) -> float:
    """The scatter of all `chains` (steps, walkers, k) over that within each (Gelman and Rubin 1992), at its worst."""
    return float(np.sqrt(chains.var(axis=(0, 1)) / (chains.var(0).mean(0) + 1e-300)).max())


def _sampler(density: LogDensity, walkers: np.ndarray, rng: np.random.Generator) -> Any:
    """Differential evolution follows ridges, and curved ones by its short steps. Draws from a density that is fitted
    to the walkers mix fast in few unknowns, and jump between peaks."""
    import emcee

    class FittedMove(emcee.moves.KDEMove):
        def get_proposal(self, moving: np.ndarray, others: Any, random: Any) -> tuple[np.ndarray, np.ndarray]:
            try:
                return super().get_proposal(moving, others, random)
            except np.linalg.LinAlgError:  # the walkers lie on too thin a ridge for a density
                return moving, np.zeros(len(moving))

    moves = [(FittedMove(), 0.45), (emcee.moves.DEMove(), 0.4), (emcee.moves.DEMove(gamma0=0.15), 0.15)]
    sampler = emcee.EnsembleSampler(*walkers.shape, density, moves=moves, vectorize=True)
    sampler.random_state = np.random.RandomState(rng.integers(2**32)).get_state()
    return sampler
