"""The top of the page: what a reviewer with one minute should read."""

from collections import Counter
from typing import Any

from mfkit.model import Model
from mfkit.report.exhibit import number, percent
from mfkit.studies.fitted import chosen
from mfkit.validation.verdict import HELPS, NO_GAIN, TOO_FEW

_PHRASES = {
    HELPS: "The cheap data helps",
    NO_GAIN: "The cheap data brings no clear gain",
    TOO_FEW: "Runs are too few to tell",
}


def headline(model: Model) -> dict[str, Any]:
    """The verdict as a sentence or two, and whether it is good news."""
    facts = {name: model.summary["quantities"][name] for name in chosen(model, ())}
    errors = {name: each["cv_error"] for name, each in facts.items() if each["cv_error"] is not None}
    verdicts = Counter(each["verdict"] for each in facts.values())
    good = set(verdicts) == {HELPS} and max(errors.values(), default=1) < 0.5
    if set(verdicts) == {None}:
        lead = "This model was not cross-validated, so its error bars are unchecked."
        return {"lead": lead, "rest": "Fit it without validation=none to get a verdict.", "good": False}
    if len(facts) == 1:
        rest = next(iter(facts.values()))["verdict_text"]
    elif len(model.sources) == 1:
        rest = "There is one source, so nothing was fused."
    else:
        rest = " ".join(f"{said} for {_some(facts, word)}." for word, said in _PHRASES.items() if verdicts[word])
    if not errors:
        return {"lead": "The relative error of this model is unknown.", "rest": rest, "good": False}
    best, worst = min(errors, key=errors.__getitem__), max(errors, key=errors.__getitem__)
    lead = f"On runs it had not seen, the error is {percent(errors[best])} of the spread"
    lead += f" of {best}." if best == worst else f" at best ({best}) and {percent(errors[worst])} at worst ({worst})."
    if errors[worst] >= 1:
        rest += f" For {worst} the model is no better than the mean of the runs."
    return {"lead": lead, "rest": rest, "good": good}


def _some(facts: dict[str, Any], verdict: str) -> str:
    names = [name for name, each in facts.items() if each["verdict"] == verdict]
    return ", ".join(names) if len(names) <= 4 else f"{len(names)} of {len(facts)} quantities"


def overview(model: Model) -> list[dict[str, Any]]:
    """A row for each quantity."""
    rows = []
    for name, facts in model.summary["quantities"].items():
        unit, fused = f" {facts['unit']}" if facts["unit"] else "", len(facts["runs"]) > 1
        largest = max(facts["cv_error"] or 0, facts["cv_error_hf_only"] or 0) or 1
        rows.append(
            {
                **facts,
                "name": name,
                "alone": facts["cv_error_hf_only"] if fused else None,
                "verdict": facts["verdict"] if fused else "one source",
                "bars": [round(100 * (facts[key] or 0) / largest) for key in ("cv_error", "cv_error_hf_only")],
                "in_units": [number(facts[key], 3) + unit * (facts[key] is not None) for key in ("cv_rms", "cv_worst")],
                "test": model.summary.get("test", {}).get(name),
            }
        )
    return rows
