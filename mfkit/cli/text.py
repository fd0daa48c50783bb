"""Results as text for the terminal."""

from collections.abc import Sequence
from typing import Any

from mfkit.bundle.summary_types import QuantitySummary, Summary
from mfkit.data.labels import label_list

_ENOUGH_FOR_A_SPREAD = 5  # runs
_SPLIT = {"e_dr": "  from the reduction", "e_ism": "  from the surrogate"}
_SPLIT_LEGEND = "The errors from the reduction and the surrogate add up as squares, and leave out any residual model."


def table(rows: Sequence[Sequence[Any]]) -> str:
    """Aligned columns under the first row."""
    cells = [[cell_text(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in cells
    )


def cell_text(value: Any) -> str:
    """A value to four digits, or a dash for none."""
    if isinstance(value, list):
        return f"[{', '.join(map(cell_text, value))}]"
    return "-" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


def sources_table(summary: Summary) -> str:
    """Each source's runs. One counts as failed if it lacks any of the source's outputs."""
    sources = summary["sources"].items()
    rows = [[name, facts["fidelity"], facts["runs"], facts["failed"], facts["cost"]] for name, facts in sources]
    return table([["source", "fidelity", "runs", "failed", "cost"], *rows])


def inputs_table(summary: Summary) -> str:
    """Each input's range or categories, in the design space and in each source."""
    rows: list[list[Any]] = [["input", "unit", "design space", *summary["sources"]]]
    for name, facts in summary["inputs"].items():
        spans = [(source["range"] | source.get("categories", {})).get(name) for source in summary["sources"].values()]
        shown = ["any" if span == [None, None] else span for span in spans]
        space = cell_text(facts["range"] or facts["categories"])
        if facts.get("integer"):
            space += ", whole"
        if facts.get("period"):
            space += f", period {facts['period']:g}"
        rows.append([name, facts["unit"], space, *shown])
    return "\n".join([table(rows), *(f"Constraint: {text}" for text in summary.get("constraints", ()))])


def remarks(summary: Summary) -> list[str]:
    """The notes and warnings, a line each."""
    return [f"Note: {note}" for note in summary["notes"]] + [f"Warning: {text}" for text in summary["warnings"]]


def summary_text(summary: Summary, details: bool = False) -> str:
    """A model's summary. `details` adds the inputs and what each fit chose."""
    blocks = [f"Method: {summary['method']}", sources_table(summary)]
    if details:
        blocks.append(inputs_table(summary))
    blocks += [_quantity(summary, name, details) for name in summary["quantities"]]
    if "test" in summary:
        blocks.append(f"On the test runs:\n{scores_text(summary, summary['test'])}")
    return "\n\n".join([*blocks, "\n".join(remarks(summary))]).rstrip()


def scores_text(summary: Summary, scores: dict[str, dict[str, Any]]) -> str:
    """What `Model.evaluate` returns for the model with that `summary`: a table, and below it what was left out."""
    rows: list[list[Any]] = [["quantity", "runs", "error, % of spread", "RMS", "worst", "% in 90 % interval"]]
    below = []
    for name, overall in scores.items():
        rows.append([name, *_score_cells(overall)])
        if overall.get("e_dr") is not None and _has_spread(overall):
            rows += [[label, None, 100 * overall[key], None, None, None] for key, label in _SPLIT.items()]
            below.append(_SPLIT_LEGEND)
        if overall["extrapolation"]:
            target = _target(summary["quantities"][name])
            below.append("Each row's error is a share of the spread of that row's runs.")
            for key, side in (("interpolation", "inside"), ("extrapolation", "outside")):
                if overall[key]:
                    rows.append([f"  {side} the range of '{target}'", *_score_cells(overall[key])])
        for key, why in (("training", "at inputs used in training"), ("failed", "without a finite value")):
            # Bundles of format 1 have no labels.
            if labels := overall.get(f"{key}_labels", [f"row {row}" for row in overall[f"{key}_rows"]]):
                below.append(f"Left out of '{name}', {why}: {label_list(labels)}.")
    return "\n".join([table(rows), *dict.fromkeys(below)])


def _has_spread(scores: dict[str, Any]) -> bool:
    return scores["e_norm"] is not None and scores["runs"] >= _ENOUGH_FOR_A_SPREAD


def _score_cells(scores: dict[str, Any]) -> list[Any]:
    share = 100 * scores["e_norm"] if _has_spread(scores) else None
    return [scores["runs"], share, scores["rms"], scores["worst"], round(100 * scores["coverage"])]


def _target(facts: QuantitySummary) -> str:
    """The source that a quantity's model predicts: the most trusted of those that have the quantity."""
    return next(iter(facts["runs"]))


def _quantity(summary: Summary, name: str, details: bool) -> str:
    facts = summary["quantities"][name]
    kind = "a scalar" if facts["nodes"] == 1 else f"{facts['nodes']:,} nodes"
    if facts["transform"] == "log":
        kind += "; fitted as its logarithm, so a prediction is the median"
    lines = []
    if facts["runs"] != {source: each["runs"] for source, each in summary["sources"].items()}:
        lines.append("Usable runs: " + ", ".join(f"{runs} of '{source}'" for source, runs in facts["runs"].items()))
    if facts["cv_rms"] is not None:
        lines += _held_out(facts, next(iter(summary["sources"])))
    if facts["verdict_text"]:
        lines.append(facts["verdict_text"])
    elif not summary.get("has_runs", True):
        lines.append("Saved without the outputs of its runs and without its held-out results.")
    elif name in summary.get("test", {}):
        lines.append("Not cross-validated. Its error on the test runs is below.")
    else:
        lines.append("Not cross-validated, so its error is unknown.")
    if untested := facts.get("untested"):
        lines.append(untested)
    if details:
        lines += _nested(facts["model"], "")
    elif "note" in facts["model"]:
        lines.append(facts["model"]["note"])
    return "\n  ".join([f"{name} ({kind})", *lines])


def _held_out(facts: QuantitySummary, most_trusted: str) -> list[str]:
    """The lines on a quantity's cross-validation."""
    unit = f" {facts['unit']}" if facts["unit"] else ""
    errors = [
        ["Error:", f"{_share(facts['cv_error'])}RMS {facts['cv_rms']:.3g}{unit}, worst {facts['cv_worst']:.3g}{unit}"]
    ]
    if len(facts["runs"]) > 1:
        runs = "Expensive runs" if _target(facts) == most_trusted else f"'{_target(facts)}'"
        errors.append([f"{runs} alone:", f"{_share(facts['cv_error_hf_only'])}RMS {facts['cv_rms_hf_only']:.3g}{unit}"])
    where = ", judged at that source's own nodes" if "taps" in facts["model"] else ""
    widened = f", and is widened {facts['widening']:.2f} times" if facts["widening"] >= 1.005 else ""
    scale = f"{facts.get('cv_scale') or 1:.2g}"
    scaled = "" if scale == "1" else f"; their errors times {scale} describe the model of all runs"
    return [
        f"Held out: {facts['held_out']}{where}{scaled}",
        *table(errors).splitlines(),
        f"The 90 % interval covered {100 * (facts['cv_coverage'] or 0):.0f} %{widened}.",
    ]


def _share(e_norm: float | None) -> str:
    return "" if e_norm is None else f"{100 * e_norm:.3g} % of the spread, "


def _nested(facts: dict[str, Any], indent: str) -> list[str]:
    lines = []
    for key, value in facts.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            value = dict(enumerate(value, 1))
        if not isinstance(value, dict):
            lines.append(f"{indent}{key}: {cell_text(value)}")
        elif any(isinstance(item, dict) for item in value.values()):
            lines += [f"{indent}{key}:", *_nested(value, indent + "  ")]
        else:
            lines.append(f"{indent}{key}: " + ", ".join(f"{name} {cell_text(item)}" for name, item in value.items()))
    return lines
