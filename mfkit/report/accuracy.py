"""How the model did on runs that were held out: against the truth, its intervals, and the worst runs."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.ticker import MaxNLocator, PercentFormatter

from mfkit.core.metrics import node_means, run_errors
from mfkit.report.drawing import ALERT, DENSE, MODEL, MUTED, dots, evenly, finished, panel
from mfkit.report.exhibit import Exhibit, Mark, input_columns, number, percent, table_of
from mfkit.report.subject import Band, Subject, varying
from mfkit.validation import HeldOut

_POINTS, _WORST = 20_000, 5
_WIDENED = 1.005  # a smaller factor is not worth a word


def exhibits(subject: Subject) -> list[Exhibit]:
    """None if nothing was held out."""
    if (held_out := subject.held_out) is None:
        return []
    facts = subject.facts
    first, second, third = (panel(height=3) for _ in range(3))
    key = [*draw_held_out(first, subject), *_coverage(second, subject, held_out), *_by_run(third, subject, held_out)]
    values = "values at the nodes that vary" if subject.is_field else "values"
    text = f"The model was refitted to predict runs that it had not seen. Held out: {facts['held_out']}. "
    if scale := subject.scaling:
        text += f"The errors at the top of the page are {scale} times those of these runs, since they describe the "
        text += "model of all runs, at queries between them. "
    text += f"The 90 % interval covered {percent(facts['cv_coverage'])} of the {values}"
    if facts["widening"] >= _WIDENED:
        text += f", so the model widens it {facts['widening']:.2f} times, as drawn on this page. That factor "
        text += "comes from these same runs, so the widened curve is no independent check"
    return [Exhibit("Accuracy and error bars", text + ".", [finished(each) for each in (first, second, third)], key)]


def draw_held_out(axes: Axes, subject: Subject) -> list[Mark]:
    """The held-out predictions against the truth."""
    rows, nodes = np.arange(len(subject.target)), _judged_nodes(subject)
    axes.set_title("Held-out against true values")
    return parity(axes, subject, nodes, subject.runs(subject.target, rows, nodes), subject.held_out_band(rows, nodes))


def _judged_nodes(subject: Subject) -> np.ndarray:
    return varying(subject.variation, max(_POINTS // len(subject.target), 20))


def parity(axes: Axes, subject: Subject, nodes: np.ndarray, truth: np.ndarray, band: Band) -> list[Mark]:
    """Predictions against the `truth` (n, nodes), with their intervals if they are few.

    A field is shown less its mean over the runs, whose shape alone would put any model near the diagonal.
    """
    usual = node_means(subject.runs(subject.target, nodes=nodes)) if subject.is_field else 0
    true, mean, low, high = ((values - usual).ravel()[evenly(truth.size, 5000)] for values in (truth, *band))
    missed = (true < low) | (true > high)
    missed &= np.abs(true - mean) > 1e-12 * np.nanmax(np.abs(truth))
    dense, colours = len(true) > DENSE, np.where(missed[:, None], to_rgb(ALERT), to_rgb(MODEL))
    axes.scatter(true, mean, 5 if dense else 22, colours, alpha=0.55 if dense else 0.9, lw=0, rasterized=dense)
    ends = min(axes.get_xlim()[0], axes.get_ylim()[0]), max(axes.get_xlim()[1], axes.get_ylim()[1])
    if not dense:
        axes.vlines(true, low, high, colours.tolist(), lw=0.8, alpha=0.45)
    axes.plot(ends, ends, color=MUTED, lw=0.8, zorder=0)
    axes.set(xlim=ends, ylim=ends, xlabel=f"true {subject.label}", ylabel="predicted")
    if subject.is_field:
        axes.set_ylabel("predicted, both less the mean field")
    return [Mark("within its 90 % interval", MODEL, "dot"), Mark("outside it", ALERT, "dot")]


def _coverage(axes: Axes, subject: Subject, held_out: HeldOut) -> list[Mark]:
    quantity, levels, nodes = subject.quantity, np.linspace(0, 0.995, 60), _judged_nodes(subject)
    truth = subject.target.observed(nodes=nodes)
    miss = (np.abs(truth - held_out.mean[:, nodes]) - 1e-12 * np.nanmax(np.abs(truth))).clip(0)
    scores = np.sort((miss / held_out.std[:, nodes].astype(float).clip(1e-150))[~np.isnan(truth)])
    reach, key = np.array([quantity.quantile(level) for level in levels]), []
    axes.plot(levels, np.searchsorted(scores, reach, "right") / len(scores), color=MODEL, clip_on=False)
    if quantity.widening >= _WIDENED:
        widened = np.searchsorted(scores, quantity.widening * reach, "right") / len(scores)
        axes.plot(levels, widened, "--", color=MODEL, lw=1, clip_on=False)
        key.append(Mark("coverage once widened", MODEL, "dashed"))
    axes.plot((0, 1), (0, 1), color=MUTED, lw=0.8, zorder=0)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="claimed", ylabel="covered")
    axes.set_title("Coverage: too confident below the line")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks((0, 0.5, 0.9))
        axis.set_major_formatter(PercentFormatter(1, 0, " %"))
    return key


def _by_run(axes: Axes, subject: Subject, held_out: HeldOut) -> list[Mark]:
    order = np.argsort(-held_out.error)
    place, key = np.arange(1, len(order) + 1), []
    dots(axes, place, held_out.error[order], MODEL, zorder=3, clip_on=False)
    if len(subject.quantity.levels) > 1 and not subject.ignores_cheap_data:
        dots(axes, place, held_out.error_hf_only[order], MUTED, mfc="none", mew=0.9, clip_on=False)
        key.append(Mark(f"error with '{subject.target.name}' alone", MUTED, "ring"))
    axes.set(xlabel="runs, worst first", ylabel="RMS error" if subject.is_field else "error", title="Error of each run")
    axes.set_ylim(0, None)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return key


def worst_runs(subject: Subject) -> list[Exhibit]:
    """The held-out runs with the largest errors, as a table."""
    if (held_out := subject.held_out) is None:
        return []
    rows = np.argsort(-held_out.error)[:_WORST]
    target, band = subject.target, subject.held_out_band(rows)
    columns = [("run", subject.labels(target, rows)), *results(subject, subject.runs(target, rows), band)]
    columns += input_columns(subject.inputs(target.u[rows]))
    text = f"Check that these runs of '{target.name}' are sound. If they are, the model needs more runs near them."
    return [Exhibit("The worst runs", text, table=table_of(columns))]


def results(subject: Subject, truth: np.ndarray, band: Band) -> list[tuple[str, Any]]:
    """Columns that say how well each of some runs (n, m) of the target was predicted."""
    mean, low, high = band
    if subject.is_field:
        return [
            ("RMS error", np.sqrt(run_errors(truth, mean, subject.target.mesh.weights))),
            ("largest error", np.nanmax(np.abs(mean - truth), axis=1)),
            ("within its 90 % interval", [percent(share) for share in covered(subject, truth, low, high)]),
        ]
    return [
        ("true", truth[:, 0]),
        ("predicted", mean[:, 0]),
        ("error", np.abs(mean - truth)[:, 0]),
        ("90 % interval", [f"{number(a)} to {number(b)}" for a, b in zip(low[:, 0], high[:, 0], strict=True)]),
    ]


def covered(subject: Subject, truth: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The share (n,) of each run's values, at the nodes that vary, that lie within their interval."""
    within = np.where(np.isnan(truth), np.nan, (low <= truth) & (truth <= high))
    return node_means(within[:, varying(subject.variation, truth.shape[1])].T)
