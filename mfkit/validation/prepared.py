"""A quantity's runs as they go into a fit, and what the user should know of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mfkit.core.level import Level
from mfkit.core.support import Support, support_of
from mfkit.data.framing import build_levels
from mfkit.data.inputs import Inputs
from mfkit.data.labels import labels_at, quoted
from mfkit.data.records import Record, SourceFacts


@dataclass(frozen=True, eq=False)
class Doubt:
    """The run in this `row` of a `source`, counted from 0, is left out as an outlier."""

    source: SourceFacts
    row: int

    @property
    def label(self) -> str:
        return labels_at(self.source.labels, [self.row])[0]


@dataclass(frozen=True, eq=False)
class Prepared:
    """The `records`, `levels` and `supports` of each source, without the `doubted` runs.

    The target's runs cannot tell the `tied` inputs apart, and `untested` says what they leave out of their range.
    """

    records: list[Record]
    levels: list[Level]
    supports: list[Support]
    doubted: list[Doubt]
    tied: list[str]
    untested: str | None


def prepare(records: Sequence[Record], inputs: Inputs, common_mesh: bool, transfer: str) -> Prepared:
    """Leave out the runs that are doubted, and group the others as their design calls for. See `build_levels`."""
    from mfkit.validation.design import category_columns, gapless_columns, grouped, tied_inputs, untested_text
    from mfkit.validation.outliers import doubted_runs

    levels, doubted = build_levels(records, inputs, common_mesh, transfer), []
    for _ in range(2):  # a run that is huge enough hides the others in rounding
        found = list(zip(records, doubted_runs(levels, [record.trusted for record in records]), strict=True))
        if not any(len(rows) for _, rows in found):
            break
        doubted += [Doubt(record.source, int(row)) for record, rows in found for row in record.rows[rows]]
        records = [record.only(np.delete(np.arange(len(record.u)), rows)) for record, rows in found]
        levels = build_levels(records, inputs, common_mesh, transfer)
    levels = [grouped(level, category_columns(inputs), level is levels[0]) for level in levels]
    supports = [support_of(level, gapless_columns(inputs)) for level in levels]
    tied, untested = tied_inputs(levels[0], inputs), untested_text(levels[0], supports[0], inputs)
    return Prepared(list(records), levels, supports, doubted, tied, untested)


def design_warnings(prepared: Mapping[str, Prepared]) -> list[str]:
    """A warning for the doubted runs of each quantity and source, and one for each set of tied inputs."""
    messages = []
    for name, runs in prepared.items():
        for source in dict.fromkeys(doubt.source for doubt in runs.doubted):
            rows = sorted(doubt.row for doubt in runs.doubted if doubt.source is source)
            names = labels_at(source.labels, rows) if source.labels else rows
            messages.append(
                f"'{name}' of source '{source.name}' is an outlier in {source.name_runs(rows)}: far from what the "
                f"other runs predict, and borne out by no neighbour or other source. It is left out of '{name}'. "
                f"If it is right, set that source's `trusted` to {names}."
            )
        if runs.tied:
            messages.append(
                f"{quoted(runs.tied)} move together in the runs of '{runs.levels[0].name}', which cannot tell their "
                "effects apart. Add runs that vary them separately, or leave out one that follows from the others."
            )
    return list(dict.fromkeys(messages))
