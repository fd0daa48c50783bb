"""The type of `model.summary`, which is plain JSON data. A bundle of release 0.1.0 lacks the `NotRequired` keys."""

from typing import Any, Literal, NotRequired, TypedDict


class InputSummary(TypedDict):
    """An entry of `summary["inputs"]`.

    range: the design space of a number, as [low, high].
    categories: the names that a category can take.
    unit: its label, if it has one.
    scale: `log` if the model sees its logarithm.
    integer, period: whether it is a whole number, and after how much it repeats.
    """

    range: list[float] | None
    categories: list[str] | None
    unit: str | None
    scale: NotRequired[Literal["linear", "log"]]
    integer: NotRequired[bool]
    period: NotRequired[float | None]


class SourceSummary(TypedDict):
    """An entry of `summary["sources"]`.

    fidelity, cost: as given.
    runs, failed: the number of its rows, and of those that lack an output.
    range, categories: what it covers of each input. An end is None if the input does not affect it.
    digest: the SHA-256 of the runs that were used.
    """

    fidelity: float
    cost: float | None
    runs: int
    failed: int
    range: dict[str, list[float | None]]
    categories: NotRequired[dict[str, list[str]]]
    digest: str | None


class DoubtedRun(TypedDict):
    """The run with this `label`, in this `row` of a `source`, counted from 0."""

    source: str
    row: int
    label: str


class QuantitySummary(TypedDict):
    """An entry of `summary["quantities"]`. What comes from held-out runs is None if none were held out.

    nodes, unit, transform: the number of values in a run, their label, and whether their logarithm is modelled.
    runs: the number of distinct runs that were fitted, by source.
    cv_error, cv_error_hf_only: the held-out RMS error over the spread, with the cheap sources and without.
    cv_rms, cv_rms_hf_only, cv_worst: the same, and the largest error, in the quantity's unit.
    cv_rmae: the largest error over the spread.
    cv_coverage, widening: the share of held-out values in the 90 % interval, and the factor then put on error bars.
    cv_scale: the factor from the errors of the held-out runs to those above, which describe the model of all runs.
    held_out: which runs were held out together, in words.
    verdict, verdict_text: whether the cheap sources help, as a key word and as a sentence.
    without_cheap: whether they did harm, so that the model does without them where the trusted runs reach.
    untested: what the trusted runs leave out of their range, in words.
    tied_inputs: the inputs whose effects those runs cannot tell apart.
    doubted: the runs that were left out as outliers, each with its `source`, `row` and `label`.
    takes_runs: the sources whose fresh runs the model uses.
    transfer_distance: by source, how far its nodes are from those that it was carried to.
    model: what the method chose. Its keys depend on the method.
    """

    nodes: int
    unit: str | None
    transform: Literal["none", "log"]
    runs: dict[str, int]
    cv_error: float | None
    cv_error_hf_only: float | None
    cv_rms: float | None
    cv_rms_hf_only: float | None
    cv_worst: float | None
    cv_rmae: float | None
    cv_coverage: float | None
    cv_scale: NotRequired[float | None]
    widening: float
    held_out: str | None
    verdict: Literal["helps", "no gain", "too few runs to tell"] | None
    verdict_text: str | None
    without_cheap: NotRequired[bool]
    untested: NotRequired[str | None]
    tied_inputs: NotRequired[list[str]]
    doubted: NotRequired[list[DoubtedRun]]
    takes_runs: list[str]
    transfer_distance: dict[str, float]
    model: dict[str, Any]


class Summary(TypedDict):
    """`model.summary`: what was fitted to what, and how well.

    method, config: the method's name, and all of its settings.
    inputs, sources, quantities: an entry for each, by name. Sources are most trusted first.
    constraints: the relations that the inputs keep to.
    notes, warnings: what was done to the data, and what the user should check.
    test: the result of `model.evaluate` on a recipe's test runs, if it has any.
    has_runs: False if the model was saved with `data=False`, which also sets what the runs would reveal to None.
    """

    method: str
    config: dict[str, Any]
    inputs: dict[str, InputSummary]
    sources: dict[str, SourceSummary]
    quantities: dict[str, QuantitySummary]
    constraints: NotRequired[list[str]]
    notes: list[str]
    warnings: list[str]
    test: NotRequired[dict[str, dict[str, Any]]]
    has_runs: NotRequired[bool]
