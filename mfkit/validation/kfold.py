"""Cross-validation with every step refitted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mfkit.core import metrics
from mfkit.core.folds import is_coarse, make_folds, units
from mfkit.core.frame import SMALL_FIELD
from mfkit.core.level import Level
from mfkit.core.quantity import Quantity
from mfkit.core.support import typical_queries
from mfkit.errors import MfkitError
from mfkit.validation import SCORES, Assessment, Fit, HeldOut, Validation
from mfkit.validation.design import category_columns, gapless_columns, held_out_text
from mfkit.validation.refitting import LEVEL, Predictions, predict_held_out
from mfkit.validation.scaling import scaling
from mfkit.validation.verdict import TOO_FEW, does_harm, verdict

_MARGIN = 1.25  # by which widened error bars may exceed the reported error


@dataclass(frozen=True)
class KFold(Validation):
    """Hold out runs of the most trusted source, whole groups at a time, with the cheap runs at the same inputs.

    folds: how many folds; with no more runs than this, each is left out in turn. The default is 10, or 5 for a field.
    seed: shuffles the runs into folds.
    """

    option = "kfold"
    folds: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if (self.folds is not None and self.folds < 2) or self.seed < 0:
            raise MfkitError(
                "validation.folds must be at least 2 and validation.seed at least 0; validation=none skips it."
            )

    def steps(self, level: Level) -> int:
        usual = 10 if level.mesh.size == 1 else 5
        return min(self.folds or usual, len(units(level)))

    def assess(self, fit: Fit, advance: Callable[[], object]) -> Assessment:
        levels, target = fit.levels, fit.levels[0]
        folds = make_folds(target, self.steps(target), self.seed)
        try:
            fused, alone = predict_held_out(fit, folds, advance)
        except MfkitError as cause:
            text = f"There are too few runs to hold any out, so the error is unknown. With a fold left out: {cause}"
            return Assessment({**dict.fromkeys(SCORES), "verdict": TOO_FEW, "verdict_text": text})

        error, error_alone = (_run_errors(fit, each) for each in (fused, alone))
        is_harmed = fit.is_auto and does_harm(error, error_alone)
        predictor, chosen = (fit.learner.fit(levels[:1]), alone) if is_harmed else (fit.predictor, fused)
        queries = typical_queries(target, fit.support, category_columns(fit.inputs), gapless_columns(fit.inputs))
        scale = scaling(Quantity.of(predictor, levels[:1]), chosen, folds, queries, fit.is_auto)

        truth, reach = target.observed(), chosen.quantile * chosen.std
        ours, theirs = (_errors(fit, each, scale.factor) for each in (chosen, alone))
        scores = {
            "cv_error": ours["e_norm"],
            "cv_error_hf_only": theirs["e_norm"],
            "cv_rms": ours["rms"],
            "cv_rms_hf_only": theirs["rms"],
            "cv_worst": ours["worst"],
            "cv_rmae": ours["rmae"],
            "cv_coverage": metrics.coverage(truth, chosen.mean - reach, chosen.mean + reach),
            "cv_scale": scale.factor,
            "held_out": held_out_text(target, fit.inputs, len(folds)),
            **verdict(levels, error, error_alone, is_harmed),
        }
        held_out = _held_out(folds, chosen, error_alone if is_harmed else error, error_alone)
        widening = _widening(truth, chosen.mean, reach)
        if scale.overconfidence is not None:
            # Folds that extrapolate may ask for bands far wider than the model's error, and a few groups for anything.
            widening = scale.overconfidence if is_coarse(target) else min(widening, _MARGIN * scale.overconfidence)
        return Assessment(scores, held_out, max(widening, 1.0), predictor if is_harmed else None)


def _in_units(fit: Fit, held: Predictions) -> tuple[np.ndarray, np.ndarray]:
    """The target's runs and their predictions, with any transform undone."""
    truth = fit.levels[0].observed()
    return (np.exp(truth), np.exp(held.mean)) if fit.log else (truth, held.mean)


def _run_errors(fit: Fit, held: Predictions) -> np.ndarray:
    return np.sqrt(metrics.run_errors(*_in_units(fit, held), fit.levels[0].mesh.weights))


def _errors(fit: Fit, held: Predictions, factor: float) -> dict[str, float | None]:
    errors = metrics.errors(*_in_units(fit, held), fit.levels[0].mesh.weights)
    return {name: None if value is None else factor * value for name, value in errors.items()}


def _held_out(folds: Sequence[np.ndarray], held: Predictions, error: np.ndarray, alone: np.ndarray) -> HeldOut:
    """A large field is kept in single precision, if that is fine enough for its error bars."""
    fold = np.empty(len(error), int)
    for index, rows in enumerate(folds):
        fold[rows] = index
    is_coarse = held.mean.shape[1] > SMALL_FIELD and np.abs(held.mean).max() < 1e3 * held.std.mean()
    kind = np.float32 if is_coarse else float
    return HeldOut(fold, held.mean.astype(kind), held.std.astype(kind), error, alone)


def _widening(truth: np.ndarray, mean: np.ndarray, reach: np.ndarray) -> float:
    """The factor with which the intervals would have covered as much as they claim."""
    nodes = metrics.varying_nodes(truth)
    floor = 1e-9 * np.nanstd(truth, 0).max() + 1e-14 * np.nanmax(np.abs(truth)) + 1e-300
    needed = np.abs(truth - mean)[:, nodes] / np.maximum(reach[:, nodes], floor)
    return float(np.nanquantile(needed, LEVEL))
