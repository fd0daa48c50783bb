"""Holding runs out so that their errors are those of queries between the runs, and saying what a design cannot tell."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mfkit.core.folds import units
from mfkit.core.layout import distinct_places, places, settings, swept_steps, tied_columns
from mfkit.core.level import Level
from mfkit.core.subset import even_points, some_rows
from mfkit.core.support import Support
from mfkit.data.inputs import Inputs
from mfkit.data.labels import quoted
from mfkit.validation.sketch import sketch

_FEWEST_GROUPS = 3
_COMPARED_RUNS = 200


def gapless_columns(inputs: Inputs) -> list[int]:
    """The unit columns that no runs could fill: categories, whole numbers, circles, and inputs tied by an equation."""
    names = (*inputs.categories, *inputs.integers, *inputs.periods, *inputs.in_equations)
    return [column for column, owner in enumerate(inputs.owners) if owner in names]


def category_columns(inputs: Inputs) -> list[int]:
    """The unit columns that stand for categories."""
    return [column for column, owner in enumerate(inputs.owners) if owner in inputs.categories]


def grouped(level: Level, categories: Sequence[int], is_target: bool) -> Level:
    """The level with the `groups` that its design calls for, unless the user gave some.

    A run that is held out alone from a grid or a polar still has its neighbours along each line, and one with a near
    duplicate has that. A query has neither. So a group is all runs at one value of an input, or one whole sweep,
    whichever is hardest to predict; and otherwise the runs at nearly one place.
    """
    if level.groups is not None and len(np.unique(level.groups)) > 1:
        return level
    place = places(level.u)
    choices = [each[place] for each in _sweeps(level, categories)]
    # Two groups judge a model poorly, but nothing else tells how wrong it may be between two values of an input.
    fewest = 2 if is_target and len(level) >= 6 else _FEWEST_GROUPS
    choices = [each for each in choices if fewest <= len(np.unique(each)) < len(level)]
    if choices:
        return replace(level, groups=_hardest(level, choices))
    # A few runs of any scattered design are near each other by chance.
    is_chance = len(np.unique(place)) > 0.75 * len(level)
    place = places(level.u, 0.1) if is_chance else place
    return replace(level, groups=place) if _FEWEST_GROUPS <= len(np.unique(place)) < len(level) else level


def _sweeps(level: Level, categories: Sequence[int]) -> list[np.ndarray]:
    """Ways to number the runs: by the value of each swept input, and by those of all other inputs together."""
    columns = list(level.columns)
    if len(columns) < 2:
        return []
    is_swept = ~np.isnan(swept_steps(level.u[distinct_places(level.u)][:, columns]))
    if not is_swept.any():
        return []
    numeric = {column: swept for column, swept in zip(columns, is_swept, strict=True) if column not in categories}
    ways = [settings(level.u[:, column]) for column, swept in numeric.items() if swept]
    if others := [settings(level.u[:, column]) for column, swept in numeric.items() if not swept]:
        ways.append(np.unique(np.column_stack(others), axis=0, return_inverse=True)[1].ravel())
    return ways


def _hardest(level: Level, choices: Sequence[np.ndarray]) -> np.ndarray:
    """The choice of groups under which a sketch of the runs has the largest held-out error."""
    if len(choices) == 1:
        return choices[0]
    rows = some_rows(len(level), _COMPARED_RUNS)
    few = level.rows(rows)
    gp = sketch(few)

    def error(groups: np.ndarray) -> float:
        holdout = [(each, each) for each in units(replace(few, groups=groups[rows]))]
        return float(np.linalg.norm(gp.predict_without(few.u, holdout)[0] - few.y))

    return max(choices, key=error)


def held_out_text(target: Level, inputs: Inputs, folds: int) -> str:
    """What was held out, in words."""
    parts, runs = units(target), f"{len(target)} runs"
    manner = "one at a time" if folds == len(parts) else f"in {folds} folds"
    if len(parts) == len(target):
        return f"{runs} of '{target.name}', {manner}"
    widths = np.max([np.ptp(target.u[rows], axis=0) for rows in parts], axis=0)
    varied = {inputs.owners[column] for column in target.columns if widths[column] > 0.1 * np.ptp(target.u[:, column])}
    fixed = {inputs.owners[column] for column in target.columns} - varied
    if not varied:
        kind = "of runs that are near each other"
    elif len(fixed) == 1:
        kind = f"each at one value of {quoted(fixed)}"
    elif fixed:
        kind = f"each a sweep of {quoted(varied)}"
    else:
        kind = "as given"
    return f"{len(parts)} groups ({runs}) of '{target.name}', {kind}, {manner}"


def untested_text(target: Level, support: Support, inputs: Inputs) -> str | None:
    """The part of the target's range that its runs say nothing of, if there is one."""
    name, sentences = f"'{target.name}'", []
    numeric = [column for column in target.columns if column not in gapless_columns(inputs)]
    if support.is_axial:
        sentences.append(
            f"The runs of {name} change one input at a time, so they say nothing of queries off those axes, where "
            f"two or more of {quoted({inputs.owners[column] for column in numeric})} differ from the base point."
        )
    elif support.gaps:
        low, high = support.box.clip(-1, 2).T
        u = low + even_points(1024, len(low)) * (high - low)
        depth = support.depth(u)[:, 0]
        deepest = inputs.decode(inputs.from_unit(u[[depth.argmax()]]))
        where = ", ".join(f"{inputs.owners[j]} = {deepest[inputs.owners[j]][0]:.3g}" for j in numeric)
        sentences.append(
            f"The runs of {name} say nothing of gaps that make up {max(100 * (depth > 0).mean(), 1):.0f} % of their "
            f"range; the largest lies around {where}."
        )
    if ends := {inputs.owners[j] for j in numeric if settings(target.u[:, j]).max() == 1 and len(target) > 3}:
        sentences.append(f"{name} has only two values of {quoted(ends)}, so no run checks the model between them.")
    return " ".join(sentences) or None


def tied_inputs(level: Level, inputs: Inputs) -> list[str]:
    """The numeric inputs whose effects the level's runs cannot tell apart."""
    columns = [column for column in level.columns if column not in gapless_columns(inputs)]
    return [inputs.owners[columns[index]] for index in tied_columns(level.some(1000).u[:, columns])]
