"""The top of the page: what a reviewer with one minute should read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mfkit.model import Model
from mfkit.report.exhibit import listing, percent
from mfkit.report.scores import POOR, parts_of_test, scores_on_test
from mfkit.report.subject import Subject
from mfkit.validation.verdict import HARMFUL, HELPS, NO_GAIN, TOO_FEW

GOOD = 0.1  # an error, as a share of the spread
OVERCONFIDENT = 0.7  # a 90 % interval that covers less than this
_ENOUGH_TESTS, _ENOUGH_RUNS = 10, 5
_NOTABLE, _LARGE = 0.05, 0.25  # shares of the design space
_PHRASES = {
    HELPS: "The cheap data helps for {}.",
    NO_GAIN: "The cheap data brings no clear gain for {}.",
    TOO_FEW: "The runs are too few to tell whether the cheap data helps for {}.",
}


@dataclass(frozen=True)
class Headline:
    """The `lead` sentence, further paragraphs, and a `grade` of "good", "unproven" or "poor"."""

    lead: str
    rest: list[str]
    grade: str


def headline(model: Model, subjects: Sequence[Subject]) -> Headline:
    """The error that the reader should believe, and all that limits it."""
    errors = {each.name: error for each in subjects if (error := _believed(each)[0]) is not None}
    rest = [_other_errors(subjects, errors), _cheap_data(subjects), _extrapolation(subjects)]
    if not model.has_runs:
        lead = "This model was saved without the outputs of its runs, so its error cannot be shown."
    elif errors:
        lead = f"{_judged_on(subjects)} {_by_quantity(errors, 'the spread', len(subjects))}."
    elif all(each.facts["verdict"] is None for each in subjects):
        lead = "This model was not cross-validated, so its error is unknown and its error bars are unchecked."
        rest.insert(0, "Fit it without validation=none to get a verdict.")
    else:
        lead = "The relative error of this model is unknown."
    worst = max(errors.values(), default=GOOD)
    if worst >= POOR:
        grade = "poor"
    elif worst >= GOOD or model.summary["warnings"] or any(map(_may_mislead, subjects)):
        grade = "unproven"
    else:
        grade = "good"
    return Headline(lead, [paragraph for paragraph in rest if paragraph], grade)


def cheap_data_text(subject: Subject) -> str:
    """Whether the cheap data helped one quantity; empty if that was not examined."""
    if subject.ignores_cheap_data:
        cheap = listing(f"'{level.name}'" for level in subject.quantity.levels[1:])
        return f"The method makes no use of {cheap}: every held-out prediction is the same without it."
    return subject.facts["verdict_text"] or ""


def _is_tested(subject: Subject) -> bool:
    """Whether the test runs count for more than the held-out runs: they are enough, or they show a larger error."""
    test, held_out = scores_on_test(subject), subject.facts["cv_error"]
    if test.get("e_norm") is None:
        return False
    return test["runs"] >= _ENOUGH_TESTS or held_out is None or test["e_norm"] > held_out


def _believed(subject: Subject) -> tuple[Any, Any]:
    """The error and the coverage."""
    if _is_tested(subject):
        return scores_on_test(subject)["e_norm"], scores_on_test(subject)["coverage"]
    return subject.facts["cv_error"], subject.facts["cv_coverage"]


def _may_mislead(subject: Subject) -> bool:
    """Whether a small error may mislead, for lack of runs, of sound intervals, or of tests far from the best source."""
    error, coverage = _believed(subject)
    if error is None or coverage < OVERCONFIDENT:
        return True
    if not _is_tested(subject) and len(subject.target) < _ENOUGH_RUNS:
        return True
    tested_beyond = any(source != subject.target.name for source, _, _ in parts_of_test(subject))
    return 1 - subject.share(subject.target.name) > _LARGE and not tested_beyond


def _judged_on(subjects: Sequence[Subject]) -> str:
    tested = [_is_tested(each) for each in subjects]
    if all(tested):
        return "On the test runs, the error is"
    runs = "runs that it had not seen" if any(tested) else "held-out runs"
    if any(each.scaling for each in subjects if not _is_tested(each)):
        return f"From {runs}, the error is estimated at"
    return f"On {runs}, the error is"


def _by_quantity(shares: Mapping[str, float], whole: str, count: int) -> str:
    """Shares of a `whole`, which are known for some or all of `count` quantities."""
    said = {name: percent(share) for name, share in shares.items()}
    least, most = min(shares, key=shares.__getitem__), max(shares, key=shares.__getitem__)
    if len(said) == count and said[least] == said[most]:
        return f"{said[most]} of {whole}"
    if len(said) <= 3:
        return f"{listing(f'{share} ({name})' for name, share in said.items())} of {whole}"
    return f"{said[least]} ({least}) to {said[most]} ({most}) of {whole}"


def _other_errors(subjects: Sequence[Subject], errors: Mapping[str, float]) -> str:
    said, count = [], len(subjects)
    held_out = {each.name: each.facts["cv_error"] for each in subjects if _is_tested(each)}
    if known := {name: error for name, error in held_out.items() if error is not None}:
        said.append(f"Held-out runs of the most trusted source suggested {_by_quantity(known, 'the spread', count)}.")
    if useless := [name for name, error in errors.items() if error >= 1]:
        said.append(f"For {listing(useless)} the model is no better than the mean of the runs.")
    coverages = {each.name: _believed(each)[1] for each in subjects if each.name in errors}
    if narrow := {name: share for name, share in coverages.items() if share < OVERCONFIDENT}:
        said.append(f"The 90 % interval covered only {_by_quantity(narrow, 'the values', count)}.")
    return " ".join(said)


def _cheap_data(subjects: Sequence[Subject]) -> str:
    if len(subjects) == 1:
        return cheap_data_text(subjects[0])
    if len(subjects[0].model.sources) == 1:
        return "There is one source, so nothing was fused."
    named: dict[str, list[str]] = {}
    for each in subjects:
        if phrase := _phrase(each):
            named.setdefault(phrase, []).append(each.name)
    return " ".join(phrase.format(listing(names)) for phrase, names in named.items())


def _phrase(subject: Subject) -> str | None:
    error, alone = subject.facts["cv_error"], subject.facts["cv_error_hf_only"]
    if len(subject.quantity.levels) == 1:
        return "Only one source has {}."
    if subject.ignores_cheap_data:
        return "The method makes no use of the cheap data for {}."
    if subject.facts.get("without_cheap"):
        return "For {} the cheap data did harm, so the model does without it among the expensive runs."
    if error is not None and alone is not None and error > HARMFUL * alone:
        return "For {} the held-out error is lower without the cheap data."
    return _PHRASES.get(subject.facts["verdict"] or "")


def _extrapolation(subjects: Sequence[Subject]) -> str:
    said, count = [], len(subjects)
    void = {each.name: each.share(None) for each in subjects}
    cheap = {each.name: sum(each.share(level.name) for level in each.quantity.levels[1:]) for each in subjects}
    if max(void.values()) >= _NOTABLE:
        said.append(
            f"In {_by_quantity(void, 'the design space', count)} no source has data, and the model extrapolates."
        )
    if max(cheap.values()) >= _NOTABLE:
        said.append(f"In {_by_quantity(cheap, 'the design space', count)} only less trusted sources have data.")
        if unused := [each.name for each in subjects if each.ignores_cheap_data and cheap[each.name] >= _NOTABLE]:
            said.append(f"The model of {listing(unused)} extrapolates there too.")
    if said:
        said.append("Held-out runs say little about the error there.")
    said += dict.fromkeys(untested for each in subjects if (untested := each.facts.get("untested")))
    return " ".join(said)
