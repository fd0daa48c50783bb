"""The tables of errors under the verdict: of the held-out runs, and of the test runs by their support."""

from collections.abc import Mapping, Sequence
from typing import Any

from mfkit.report.exhibit import Cell, Exhibit, listing, number, percent
from mfkit.report.subject import Subject

#: From this error on, as a share of the spread, a model is poor. No bar is full before it.
POOR = 0.3
_SPLIT = "Each part is measured against the spread of all test runs."
_SIZES = ("RMS error", "largest error", "within the 90 % interval")

Scores = dict[str, Any]


def exhibits(subjects: Sequence[Subject], links: Mapping[str, str]) -> list[Exhibit]:
    """The bars of both tables share one scale. `links` lead to the plots of some quantities."""
    held_out, tested = _held_out(subjects, links), _tested(subjects)
    errors = [cell for row in (*held_out, *tested) for cell in row if isinstance(cell, _Error)]
    full = max([POOR, *errors])

    def with_bars(rows: list[list[Any]]) -> list[list[Any]]:
        return [
            [Cell(percent(cell), cell / full) if isinstance(cell, _Error) else cell for cell in row] for row in rows
        ]

    tables = {"Test runs": tested, "Held-out runs": held_out}
    texts = {"Test runs": _SPLIT if len(tested) > 1 + len(subjects) else "", "Held-out runs": _scaled(subjects)}
    return [Exhibit(title, texts[title], table=with_bars(rows)) for title, rows in tables.items() if len(rows) > 1]


def scores_on_test(subject: Subject) -> Scores:
    """What `evaluate` gave for the recipe's test runs; empty without any."""
    return subject.model.summary.get("test", {}).get(subject.name, {})


def parts_of_test(subject: Subject) -> list[tuple[str | None, str, Scores]]:
    """The test runs by their support: the source or None, the same in words, and their scores."""
    test, target = scores_on_test(subject), subject.target.name
    if "by_support" in test:
        return [(part["source"], _where(part["source"]), part) for part in test["by_support"]]
    # Bundles of format 1 only know the range of the most trusted source.
    parts = [
        (target, f"inside the range of '{target}'", test.get("interpolation")),
        (None, f"outside the range of '{target}'", test.get("extrapolation")),
    ]
    return [(source, words, scores) for source, words, scores in parts if scores]


class _Error(float):
    """An error that gets a bar."""


def _error(share: float | None) -> _Error | None:
    return None if share is None else _Error(share)


def _scaled(subjects: Sequence[Subject]) -> str:
    factors = [f"{each.scaling} for {each.name}" for each in subjects if each.scaling]
    if not factors:
        return ""
    return f"The errors of these runs are scaled to describe the model of all runs: by {listing(factors)}."


def _where(source: str | None) -> str:
    return "where no source has data" if source is None else f"where '{source}' is the best source"


def _in_units(subject: Subject, value: float | None) -> str:
    unit = subject.facts["unit"]
    return f"{number(value, 3)} {unit}" if unit and value is not None else number(value, 3)


def _held_out(subjects: Sequence[Subject], links: Mapping[str, str]) -> list[list[Any]]:
    rows: list[list[Any]] = [["quantity", "error", "without the cheap data", "cheap data", *_SIZES]]
    for subject in subjects:
        facts = subject.facts
        if facts["cv_rms"] is None:
            continue
        if len(subject.quantity.levels) == 1:
            cheap: list[Any] = [None, "none"]
        elif subject.ignores_cheap_data:
            cheap = [None, "not used"]
        else:
            cheap = [_error(facts["cv_error_hf_only"]), facts["verdict"]]
        name, sizes = Cell(subject.name, link=links.get(subject.name)), (facts["cv_rms"], facts["cv_worst"])
        in_units = [_in_units(subject, size) for size in sizes]
        rows.append([name, _error(facts["cv_error"]), *cheap, *in_units, percent(facts["cv_coverage"])])
    return rows


def _tested(subjects: Sequence[Subject]) -> list[list[Any]]:
    rows: list[list[Any]] = [["quantity", "error", "runs", *_SIZES]]
    for subject in subjects:
        if not (test := scores_on_test(subject)):
            continue
        parts = [(f"{subject.name}, {words}", scores) for _, words, scores in parts_of_test(subject)]
        for name, scores in parts if len(parts) == 1 else [(f"{subject.name}, all", test), *parts]:
            # Each part is measured against the spread of all test runs, so that the parts can be compared.
            error = test["e_norm"] and test["e_norm"] * scores["rms"] / test["rms"]
            in_units = [_in_units(subject, scores[key]) for key in ("rms", "worst")]
            rows.append([name, _error(error), scores["runs"], *in_units, percent(scores["coverage"])])
    return rows
