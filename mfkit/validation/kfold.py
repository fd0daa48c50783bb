"""Cross-validation with every step refitted."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mfkit.core import metrics
from mfkit.core.folds import make_folds, units
from mfkit.core.frame import SMALL_FIELD
from mfkit.core.level import Level
from mfkit.errors import MfkitError
from mfkit.validation import SCORES, Assessment, Fit, HeldOut, Validation
from mfkit.validation.design import held_out_text
from mfkit.validation.refitting import LEVEL, predict_held_out
from mfkit.validation.verdict import TOO_FEW, does_harm, verdict


@dataclass(frozen=True)
class KFold(Validation):
    """Hold out runs of the most trusted source, whole groups at a time, with the cheap runs at the same inputs.

    folds: how many folds; with no more runs than this, each is left out in turn.
    seed: shuffles the runs into folds.
    """

    option = "kfold"
    folds: int = 10
    seed: int = 0

    def __post_init__(self) -> None:
        if self.folds < 2 or self.seed < 0:
            raise MfkitError(
                "validation.folds must be at least 2 and validation.seed at least 0; validation=none skips it."
            )

    def steps(self, level: Level) -> int:
        return min(self.folds, len(units(level)))

    def assess(self, fit: Fit, advance: Callable[[], object]) -> Assessment:
        levels, target = fit.levels, fit.levels[0]
        folds = make_folds(target, self.folds, self.seed)
        try:
            fused, alone = predict_held_out(fit, folds, advance)
        except MfkitError as cause:
            text = f"There are too few runs to hold any out, so the error is unknown. With a fold left out: {cause}"
            return Assessment({**dict.fromkeys(SCORES), "verdict": TOO_FEW, "verdict_text": text})

        truth, weights = target.observed(), target.mesh.weights
        restore = np.exp if fit.log else np.asarray
        error, error_alone = (
            np.sqrt(metrics.run_errors(restore(truth), restore(each.mean), weights)) for each in (fused, alone)
        )
        without_cheap = fit.may_drop_cheap and does_harm(error, error_alone)
        said = verdict(levels, error, error_alone, without_cheap)
        chosen, error = (alone, error_alone) if without_cheap else (fused, error)

        ours, theirs = (metrics.errors(restore(truth), restore(each.mean), weights) for each in (chosen, alone))
        reach = chosen.quantile * chosen.std
        scores = {
            "cv_error": ours["e_norm"],
            "cv_error_hf_only": theirs["e_norm"],
            "cv_rms": ours["rms"],
            "cv_rms_hf_only": theirs["rms"],
            "cv_worst": ours["worst"],
            "cv_rmae": ours["rmae"],
            "cv_coverage": metrics.coverage(truth, chosen.mean - reach, chosen.mean + reach),
            "held_out": held_out_text(target, fit.inputs, len(folds)),
            **said,
        }
        fold = np.empty(len(target), int)
        for index, rows in enumerate(folds):
            fold[rows] = index
        is_large = truth.shape[1] > SMALL_FIELD and np.nanmax(np.abs(truth)) < 1e3 * chosen.std.mean()
        mean, std = (each.astype(np.float32 if is_large else float) for each in (chosen.mean, chosen.std))
        held_out = HeldOut(fold, mean, std, error, error_alone)
        return Assessment(scores, held_out, _widening(truth, chosen.mean, reach), without_cheap)


def _widening(truth: np.ndarray, mean: np.ndarray, reach: np.ndarray) -> float:
    """The factor, at least 1, with which the intervals would have covered as much as they claim."""
    nodes = metrics.varying_nodes(truth)
    floor = 1e-9 * np.nanstd(truth, 0).max() + 1e-14 * np.nanmax(np.abs(truth)) + 1e-300
    needed = np.abs(truth - mean)[:, nodes] / np.maximum(reach[:, nodes], floor)
    return max(float(np.nanquantile(needed, LEVEL)), 1.0)
