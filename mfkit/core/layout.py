"""How a source's runs are laid out: near-duplicates, sweeps along lines, one factor at a time, and tied inputs."""

import numpy as np

_CLOSE = 0.02  # share of the range within which values of an input may be one setting
_NEAR = 0.045  # share of the range within which two runs of a sparse design count as one place
_TIED = 0.02  # share of an input's variance that the other inputs leave open, below which it is tied to them


def places(u: np.ndarray, nearness: float = 1.0) -> np.ndarray:
    """For each of the runs `u` (n, d), the first run that is nearly at the same inputs; nearer if `nearness` < 1."""
    from scipy.spatial import cKDTree

    reach, first = nearness * min(_NEAR, 0.2 * len(u) ** (-1 / max(u.shape[1], 1))), np.arange(len(u))
    if len(u) > 5000:  # only exact repeats are looked for
        _, firsts, labels = np.unique(u, axis=0, return_index=True, return_inverse=True)
        return firsts[labels.ravel()]
    pairs = cKDTree(u).query_pairs(reach, p=np.inf, output_type="ndarray")
    for a, b in pairs[np.lexsort(pairs.T[::-1])].tolist():
        if first[a] == a and first[b] == b:
            first[b] = a
    return first


def distinct_places(u: np.ndarray) -> np.ndarray:
    """One row of `u` for each place."""
    return np.unique(places(u))


def lines(u: np.ndarray, column: int) -> np.ndarray:
    """A number for each run, which is shared by the runs that differ from it in this `column` only."""
    others = np.delete(u, column, axis=1)
    if not others.shape[1]:
        return np.zeros(len(u), int)
    return np.unique(np.column_stack([settings(values) for values in others.T]), axis=0, return_inverse=True)[1].ravel()


def settings(values: np.ndarray) -> np.ndarray:
    """A number for each value of one input, in rising order. Values that scatter around one setting share it."""
    distinct, index = np.unique(values, return_inverse=True)
    steps = np.diff(distinct)
    apart = steps > min(_CLOSE / 2, 0.1 * steps.max(initial=0))
    numbers = np.cumsum(np.append(0, apart))
    widths = np.bincount(numbers[1:][~apart], steps[~apart], 1)
    is_clear = apart.any() and widths.max() < min(_CLOSE, np.median(steps[apart]))
    return numbers[index] if is_clear and 2 * numbers[-1] < len(values) else index


def swept_steps(u: np.ndarray) -> np.ndarray:
    """For each input (d,) along which most runs lie on lines, the longest step that is no gap; NaN for the others."""
    found = np.full(u.shape[1], np.nan)
    if u.shape[1] == 1 or all(settings(values).max() == len(u) - 1 for values in u.T):
        return found
    for column, values in enumerate(u.T):
        line = lines(u, column)
        order = np.lexsort([values, line])
        steps = np.diff(values[order])[np.diff(line[order]) == 0]
        if (np.bincount(line)[line] > 1).mean() > 0.75 and (steps > 0).any():
            found[column] = min(steps.max(), 3 * np.median(steps[steps > 0]))
    return found


def base_point(u: np.ndarray) -> np.ndarray | None:
    """The point (d,) from which the runs change one input at a time, if that is their design."""
    if not 2 <= u.shape[1] < len(u):
        return None
    numbers = np.column_stack([settings(values) for values in u.T])
    at_base = numbers == [np.bincount(column).argmax() for column in numbers.T]
    if ((~at_base).sum(1) > 1).any():
        return None
    return np.nanmedian(np.where(at_base, u, np.nan), axis=0)


def tied_columns(u: np.ndarray) -> list[int]:
    """The inputs that move together in the runs `u` (n, d), so that their effects cannot be told apart.

    An input is tied if the others, or just one of them, explain nearly all of its values or of their ranks.
    """
    from scipy.special import betainc

    def is_explained(column: np.ndarray, others: np.ndarray) -> bool:
        spare = len(column) - others.shape[1] - 1
        if spare < 1:
            return False
        left = np.var(column - others @ np.linalg.lstsq(others, column)[0]) / np.var(column)
        chance = betainc(spare / 2, others.shape[1] / 2, min(left, 1.0))
        return bool(left < _TIED and chance < 1e-3 / u.shape[1] ** 2)

    if len(u) < 4 or u.shape[1] < 2:
        return []
    ranks = np.column_stack([settings(values) for values in u.T])
    tied = set()
    for values in (u - u.mean(0), ranks - ranks.mean(0)) if len(u) > 7 else (u - u.mean(0),):
        likeness = np.abs(np.corrcoef(values.T)) - np.eye(u.shape[1])
        for j, column in enumerate(values.T):
            if is_explained(column, np.delete(values, j, 1)) or is_explained(column, values[:, [likeness[j].argmax()]]):
                tied.add(j)
    return sorted(tied) if len(tied) > 1 else []
