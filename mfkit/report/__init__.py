"""The report: one HTML page that needs nothing else, for a reviewer to judge a model by."""

from collections.abc import Sequence
from typing import Any

from mfkit import __version__
from mfkit.errors import MfkitError, unknown
from mfkit.model import Model
from mfkit.report import accuracy, change, fields, slices, space, verdict
from mfkit.report.drawing import COLOURS, styled
from mfkit.report.exhibit import Exhibit, number, percent
from mfkit.report.subject import Subject

#: How many quantities get plots, unless they are named. A field counts for three.
_ROOM = 12


def render(model: Model, against: Model | None = None, quantities: Sequence[str] = (), title: str | None = None) -> str:
    """The page for `model`.

    against: an earlier model of the same inputs, to show what the new runs changed.
    quantities: those that get plots. The default is all, or of very many those with the largest error.
    """
    from jinja2 import Environment, PackageLoader, StrictUndefined

    if against is not None:
        change.check_comparable(model, against)
    names = _detailed(model, quantities)
    with styled():
        subjects = [Subject(model, name) for name in names]
        changes = [] if against is None else change.exhibits(model, against, names)
        sections = {subject.name: _section(subject, against) for subject in subjects}
        data = space.exhibits(model)
    pages = Environment(loader=PackageLoader("mfkit.report", ""), autoescape=True, undefined=StrictUndefined)
    pages.filters |= {"number": number, "percent": percent}
    context: dict[str, Any] = {
        "title": title or _title(model),
        "summary": model.summary,
        "headline": verdict.headline(model),
        "overview": verdict.overview(model),
        "changes": changes,
        "sections": sections,
        "data": data,
        "colours": {source.name: COLOURS[index % len(COLOURS)] for index, source in enumerate(model.sources)},
        "version": __version__,
    }
    return pages.get_template("page.html").render(context)


def _section(subject: Subject, against: Model | None) -> list[Exhibit]:
    return [*accuracy.exhibits(subject), *fields.exhibits(subject), *slices.exhibits(subject, against)]


def _title(model: Model) -> str:
    names = verdict.asked_for(model)
    return f"Model of {', '.join(names) if len(names) <= 4 else f'{len(names)} quantities'}"


def _detailed(model: Model, named: Sequence[str]) -> list[str]:
    if isinstance(named, str):
        raise MfkitError(f"Give the quantities as a list, such as ['{named}'].")
    for name in set(named) - set(model.quantities):
        raise unknown("quantity", name, model.quantities)
    if named:
        return list(dict.fromkeys(named))
    facts, kept, room = model.summary["quantities"], set(), _ROOM
    for name in sorted(verdict.asked_for(model), key=lambda name: -(facts[name]["cv_error"] or 0)):
        if (room := room - (1 if facts[name]["nodes"] == 1 else 3)) >= 0:
            kept.add(name)
    return [name for name in facts if name in kept]
