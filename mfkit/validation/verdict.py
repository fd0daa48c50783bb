"""Whether the cheap sources helped, in plain words."""

from collections.abc import Sequence

import numpy as np

from mfkit.core.folds import units
from mfkit.core.level import Level

HELPS, NO_GAIN, TOO_FEW = "helps", "no gain", "too few runs to tell"

_FEWEST = 5
_WORTHWHILE, _PROMISING, HARMFUL = 0.95, 0.85, 1.25  # ratios of the errors
_CHANCE = 0.05


def chance_of_gain(error: np.ndarray, other: np.ndarray) -> float:
    """The one-sided p-value of a paired t-test that `error` (n,) is no lower than `other`.

    It runs on the roots of the errors, so that one bad run does not decide it.
    """
    from scipy.special import stdtr

    gain = np.sqrt(other) - np.sqrt(error)
    scatter = gain.std(ddof=1) / np.sqrt(len(gain))
    return float(stdtr(len(gain) - 1, -gain.mean() / scatter)) if scatter else float(gain.mean() <= 0)


def does_harm(error: np.ndarray, alone: np.ndarray) -> bool:
    """Whether the runs' held-out errors (n,) are clearly larger with the cheap sources than without."""
    return len(error) >= _FEWEST and _ratio(error, alone) > HARMFUL


def verdict(levels: Sequence[Level], error: np.ndarray, alone: np.ndarray, dropped: bool) -> dict[str, str]:
    """The verdict and its sentence, from each run's held-out RMS error with the cheap sources and without.

    `dropped` says that the model will do without them where the target's runs reach.
    """
    name = levels[0].name
    if len(levels) == 1:
        return _said(NO_GAIN, f"Only '{name}' has this quantity, so there was nothing to fuse.")
    cheap, them = " and ".join(f"'{level.name}'" for level in levels[1:]), "it" if len(levels) == 2 else "them"
    if error.any() and np.array_equal(error, alone):
        return _said(NO_GAIN, f"Adding {cheap} changes no held-out prediction: this method does not use {them}.")
    ratio = _ratio(error, alone)
    figure = f"the held-out error is {ratio:.2g} times that of '{name}' alone"
    if dropped:
        remedy = f"So the model does without {them} where the runs of '{name}' reach."
        return _said(NO_GAIN, f"Adding {cheap} does harm: {figure}. {remedy}{_beyond(levels)}")
    if len(error) >= _FEWEST:
        if ratio < _WORTHWHILE and _is_no_chance(levels[0], error, alone):
            return _said(HELPS, f"Adding {cheap} helps: {figure}.")
        if ratio >= _PROMISING:
            effect = "does harm" if ratio > HARMFUL else "brings no clear gain"
            return _said(NO_GAIN, f"Adding {cheap} {effect}: {figure}.{_beyond(levels)}")
    return _said(
        TOO_FEW,
        f"There are too few runs to tell whether adding {cheap} helps: {figure}, which may be chance.{_beyond(levels)}",
    )


def _ratio(error: np.ndarray, alone: np.ndarray) -> float:
    return float(np.linalg.norm(error) / np.linalg.norm(alone)) if alone.any() else 1.0


def _is_no_chance(target: Level, error: np.ndarray, alone: np.ndarray) -> bool:
    """The test runs over the groups. A few groups cannot pass it, so then it runs over the runs, and most groups must
    gain."""
    ours, theirs = (np.array([np.sqrt(np.mean(each[rows] ** 2)) for rows in units(target)]) for each in (error, alone))
    if len(ours) >= _FEWEST:
        return chance_of_gain(ours, theirs) < _CHANCE
    return bool((ours < theirs).mean() > 0.5 and chance_of_gain(error, alone) < _CHANCE)


def _beyond(levels: Sequence[Level]) -> str:
    """A sentence if cheap data reach well past the expensive runs, where no held-out run can show their worth."""
    (low, high), margin = levels[0].box.T, 0.1 + 2 / len(levels[0])
    if not any(((level.u < low - margin) | (level.u > high + margin)).any() for level in levels[1:]):
        return ""
    return f" That holds within the range of '{levels[0].name}'; beyond it, the cheap runs are all there is."


def _said(word: str, sentence: str) -> dict[str, str]:
    return {"verdict": word, "verdict_text": sentence}
