"""What messages call a source's runs: their labels, or else their rows, counted from 1."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from numbers import Integral

import numpy as np

from mfkit.data.source import Source
from mfkit.errors import MfkitError

_MOST_LISTED = 8
_NUMBERED = re.compile(r"(?P<word>(?:sheet '.*' )?(?:row|line)) (?P<number>\d+)(?P<file> of .+|)")


def labels_of(source: Source, count: int) -> tuple[str, ...]:
    """The checked labels of a source with `count` runs; empty if it has none."""
    if source.labels is None:
        return ()
    labels = np.asarray(source.labels, object)
    if labels.shape != (count,):
        raise MfkitError(f"`labels` of source '{source.name}' must be one text for each of its {count} runs.")
    return tuple(map(str, labels))


def trusted_rows(source: Source, count: int) -> np.ndarray:
    """Which of a source's `count` runs its `trusted` names."""
    given = np.asarray(False if source.trusted is None else source.trusted)
    if given.dtype == bool and given.shape in ((), (count,)):
        return np.broadcast_to(given, count)
    labels, mask = labels_at(labels_of(source, count), range(count)), np.zeros(count, bool)
    for run in source.trusted if isinstance(source.trusted, list | tuple | set) else given.ravel().tolist():
        if isinstance(run, str) and run in labels:
            mask[labels.index(run)] = True
        elif isinstance(run, Integral) and not isinstance(run, bool) and 0 <= int(run) < count:
            mask[int(run)] = True
        else:
            raise MfkitError(
                f"`trusted` of source '{source.name}' names {run!r}, which is none of its runs. Give rows from 0 to "
                f"{count - 1}, labels such as '{labels[0]}', or true for all runs."
            )
    return mask


def labels_at(labels: Sequence[str], rows: Iterable[int]) -> list[str]:
    """The label of each of `rows`, which count from 0."""
    return [labels[row] if labels else f"row {row + 1}" for row in rows]


def label_list(labels: Sequence[str]) -> str:
    """The first few labels as a phrase, such as "lines 4, 9 of polar.dat, run07.vtu and 3 more"."""
    phrases = []
    for kind, group in groupby(labels[:_MOST_LISTED], _word_and_file):
        members = list(group)
        if kind is None or len(members) == 1:
            phrases += members
        else:
            word, file = kind
            numbers = [label.removeprefix(f"{word} ").removesuffix(file) for label in members]
            phrases.append(f"{word}s {', '.join(numbers)}{file}")
    more = f" and {len(labels) - _MOST_LISTED} more" if len(labels) > _MOST_LISTED else ""
    return ", ".join(phrases) + more


def quoted(names: Iterable[str]) -> str:
    """Names in their alphabetical order as a phrase, such as "'alpha', 'beta' and 'mach'"."""
    *first, last = (f"'{name}'" for name in sorted(names))
    return f"{', '.join(first)} and {last}" if first else last


def counted(count: int, noun: str) -> str:
    """Such as "1 run" or "2 runs"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def _word_and_file(label: str) -> tuple[str, str] | None:
    match = _NUMBERED.fullmatch(label)
    return (match["word"], match["file"]) if match else None
