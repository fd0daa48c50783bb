"""What changed since an earlier model: the new runs, how it fared on them, and how far the new model moved."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mfkit.analysis.fitted import chosen
from mfkit.core import metrics
from mfkit.data.labels import counted
from mfkit.errors import MfkitError
from mfkit.mesh.transfer import build_transfer
from mfkit.model import Model
from mfkit.report import additions
from mfkit.report.accuracy import covered, parity, results
from mfkit.report.additions import MOST_ROWS, same_nodes, unseen_runs
from mfkit.report.drawing import ALERT, MODEL, MUTED, category_ticks, dots, finished, logarithmic, panel
from mfkit.report.exhibit import Columns, Exhibit, input_columns, number, percent, point, table_of
from mfkit.report.subject import Band, Subject, as_numbers, input_label, scattered, varying, varying_inputs
from mfkit.report.verdict import OVERCONFIDENT

_WORSE = 2  # a blind error this many times the held-out one is worth a warning
_HEADER = (
    *("quantity", "new runs", "old model's RMS error on them", "its held-out RMS error", "within its 90 % interval"),
    *("new model's held-out RMS error", "new model outside the old interval"),
)


@dataclass(frozen=True, eq=False)
class Blind:
    """The target's `rows` that the old model had not seen, their `truth` (n, m), and its `band` for them."""

    rows: np.ndarray
    truth: np.ndarray
    band: Band


def check_comparable(new: Model, old: Model) -> None:
    """Refuse two models that do not describe the same thing."""
    for model in (new, old):
        model.require_runs("Comparing two models")
    kinds = [{name: name in model.space.categories for name in model.inputs} for model in (new, old)]
    if kinds[0] != kinds[1]:
        raise MfkitError(
            f"The old model has the inputs {', '.join(old.inputs)} and the new one {', '.join(new.inputs)}. "
            "Compare models with the same inputs, each a number in both or a category in both."
        )
    if not new.quantities.keys() & old.quantities.keys():
        raise MfkitError(
            f"The old model predicts {', '.join(old.quantities)} and the new one {', '.join(new.quantities)}. "
            "Compare models that share a quantity."
        )
    for part in ("inputs", "quantities"):
        for name in new.summary[part].keys() & old.summary[part].keys():
            now, before = (model.summary[part][name]["unit"] for model in (new, old))
            if now and before and now != before:
                raise MfkitError(
                    f"'{name}' is in {before} in the old model and in {now} in the new. Refit one of them."
                )


def compare(new: Model, old: Model, detailed: Sequence[str]) -> tuple[list[Exhibit], list[str]]:
    """Tables for all quantities and plots for the `detailed` ones, and warnings where the old model did badly."""
    rows: list[Sequence[Any]] = [_HEADER]
    plots, warnings = [], []
    text = [
        "The old model never saw the new runs of the most trusted source, so they are a blind test of it.",
        "The last column is a share of the design space: far above 10 %, the old error bars were too narrow.",
    ]
    for name, words in new.space.categories.items():
        if unseen := sorted(set(words) - set(old.space.categories[name])):
            text.append(f"It cannot predict {name} = {', '.join(unseen)}, so such runs are left out.")
    for name in chosen(new, ()):
        now, before = Subject(new, name), Subject(old, name)
        if name not in old.quantities:
            text.append(f"The old model does not predict {name}.")
        elif not same_nodes(now.quantity.mesh, before.quantity.mesh):
            text.append(f"The old model does not predict {name} on these nodes.")
        else:
            blind, (columns, moved) = _blind(now, before), _moves(now, old)
            count, rms, within = _blind_scores(now, blind)
            outside = percent((moved > 1).mean() if moved.size else None)
            rows.append([name, count, rms, before.facts["cv_rms"], percent(within), now.facts["cv_rms"], outside])
            warnings += _warning(before, count, rms, within)
            if name in detailed and moved.size:
                plots += [_plot(now, blind, columns, moved), *_by_run(now, blind)]
    fared = Exhibit("How the old model fared", " ".join(text), table=rows if rows[1:] else ())
    return [*additions.exhibits(new, old), fared, *plots], warnings


def predicted_by(old: Model, now: Subject, columns: Columns, nodes: Any) -> Band | None:
    """The old model's band at `columns`: NaN in a category that it lacks, and None if it lacks the quantity."""
    if now.name not in old.quantities or not same_nodes(now.quantity.mesh, Subject(old, now.name).quantity.mesh):
        return None
    known = np.ones(len(next(iter(columns.values()))), bool)
    for name, words in old.space.categories.items():
        known &= np.isin(columns[name], words)
    usable = columns | {name: np.where(known, columns[name], words[0]) for name, words in old.space.categories.items()}
    band = Subject(old, now.name).band(old.space.unit(old.space.encode(usable)), nodes)
    return tuple(np.where(known[:, None], values, np.nan) for values in band)


def _blind(now: Subject, before: Subject) -> Blind | None:
    rows = unseen_runs(now, before)
    if not len(rows):
        return None
    band = predicted_by(before.model, now, now.inputs(now.target.u[rows]), slice(None))
    assert band is not None
    if not now.on_target_mesh:
        probe = build_transfer(now.quantity.mesh, now.target.mesh, "linear")
        band = tuple(probe.apply(values) for values in band)
    known = ~np.isnan(band[0][:, 0])
    if not known.any():
        return None
    return Blind(rows[known], now.runs(now.target, rows[known]), tuple(each[known] for each in band))


def _blind_scores(now: Subject, blind: Blind | None) -> tuple[int, Any, Any]:
    """The number of runs, the RMS error, and the share within the interval."""
    if blind is None:
        return 0, None, None
    guess, low, high = blind.band
    rms = metrics.errors(blind.truth, guess, now.target.mesh.weights)["rms"]
    return len(blind.rows), rms, covered(now, blind.truth, low, high).mean()


def _warning(before: Subject, count: int, rms: float, within: float) -> list[str]:
    faults, claimed = [], before.facts["cv_rms"]
    if count and claimed and rms > _WORSE * claimed:
        faults.append(f"its error was {number(rms / claimed, 2)} times its held-out error")
    # One miss in two or three runs is no more than chance.
    if count and within < OVERCONFIDENT and (before.is_field or round(count * (1 - within)) > 1):
        faults.append(f"its 90 % interval covered {percent(within)} of the values")
    if not faults:
        return []
    return [f"The old model did badly on {counted(count, 'new run')} of {before.name}: {', and '.join(faults)}."]


def _by_run(now: Subject, blind: Blind | None) -> list[Exhibit]:
    if blind is None:
        return []
    worst = np.argsort(-metrics.run_errors(blind.truth, blind.band[0], now.target.mesh.weights))[:MOST_ROWS]
    rows, scores = blind.rows[worst], results(now, blind.truth[worst], tuple(each[worst] for each in blind.band))
    columns = [("run", now.labels(now.target, rows)), *scores, *input_columns(now.inputs(now.target.u[rows]))]
    text = "Worst first." if len(rows) == len(blind.rows) else f"The worst {len(rows)} of {len(blind.rows):,}."
    return [Exhibit(f"{now.name}: the old model on each new run", text, table=table_of(columns))]


def _moves(now: Subject, old: Model) -> tuple[Columns, np.ndarray]:
    """Points of the design space, and how far (n, nodes) the prediction moved there; 1 is the old interval's edge."""
    space, nodes = now.model.space, varying(now.predicted_variation, 300)
    columns = scattered(now.model, 100 if now.is_field else 300)
    band = predicted_by(old, now, columns, nodes)
    assert band is not None
    mean, (before, low, high) = now.band(space.unit(space.encode(columns)), nodes)[0], band
    reach = np.where(mean > before, high - before, before - low)
    moved = np.abs(mean - before) / (reach + 1e-9 * np.abs(mean).max() + 1e-300)
    known = ~np.isnan(before[:, 0])
    return {name: values[known] for name, values in columns.items()}, moved[known]


def _plot(now: Subject, blind: Blind | None, columns: Columns, moved: np.ndarray) -> Exhibit:
    model, panels, key = now.model, [], []
    size, limit = (100 * (moved > 1).mean(1), 10) if now.is_field else (moved[:, 0], 1)

    def effect(name: str) -> float:
        parts = np.array_split(size[np.argsort(columns[name])], min(6, len(size)))
        return float(np.var([part.mean() for part in parts]))

    if blind is not None:
        axes, nodes = panel(height=2.8), varying(now.variation, 2000)
        key = parity(axes, now, nodes, blind.truth[:, nodes], tuple(values[:, nodes] for values in blind.band))
        axes.set_title("The old model on the new runs")
        panels.append(finished(axes))
    for name in sorted(varying_inputs(model), key=effect, reverse=True)[: 3 - len(panels)]:
        axes, x = panel(height=2.8), as_numbers(model, name, columns[name])
        if name in model.space.logs:
            logarithmic(axes, "x")
        dots(axes, x[size <= limit], size[size <= limit], MODEL, 3)
        dots(axes, x[size > limit], size[size > limit], ALERT, 3)
        if words := model.space.categories.get(name):
            category_ticks(axes, words)
        axes.axhline(limit, color=MUTED, lw=0.8)
        axes.set(title="The new model against the old interval", xlabel=input_label(model, name), ylim=(0, None))
        axes.set_ylabel("% of nodes outside it" if now.is_field else "move, in old half-widths")
        panels.append(finished(axes))
    text = "At the points tried, across the design space, the new model stays within the old 90 % interval."
    if (moved > 1).any():
        worst = int(size.argmax())
        amount = f"{size[worst]:.0f} % of the nodes" if now.is_field else f"{number(size[worst], 2)} half-widths"
        text = f"Of {len(size)} points across the design space, the new model left the old 90 % interval most "
        text += f"({amount}) at {point(columns, worst)}. The slices below show both models."
    return Exhibit(f"{now.name}: old against new", text, panels, key)
