"""A summary as MLflow's parameters and metrics."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from mfkit.bundle.summary_types import Summary

_HELD_OUT = ("cv_error", "cv_error_hf_only", "cv_rms", "cv_rms_hf_only", "cv_worst", "cv_coverage")
_ON_TEST = {"test_error": "e_norm", "test_rms": "rms", "test_worst": "worst", "test_coverage": "coverage"}
_LONGEST_VALUE = 6000


def parameters(summary: Summary) -> dict[str, str]:
    """The resolved config under the keys that override it, and each source's size and digest."""
    entries = flat_settings(summary["config"])
    for name, key in _keys(summary["sources"]).items():
        entries |= {f"data.{key}.{fact}": summary["sources"][name][fact] for fact in ("runs", "fidelity", "digest")}
    for name, key in _keys(summary["quantities"]).items():
        entries[f"data.transform.{key}"] = summary["quantities"][name]["transform"]
    return {key: str(value)[:_LONGEST_VALUE] for key, value in entries.items()}


def metrics(summary: Summary) -> dict[str, float]:
    """Each quantity's errors, as QUANTITY/cv_error, QUANTITY/test_error and so on."""
    entries: dict[str, Any] = {}
    for name, key in _keys(summary["quantities"]).items():
        tested = summary.get("test", {}).get(name, {})
        entries |= {f"{key}/{score}": summary["quantities"][name].get(score) for score in _HELD_OUT}
        entries |= {f"{key}/{score}": tested.get(source) for score, source in _ON_TEST.items()}
    return {key: value for key, value in entries.items() if value is not None}


def error_key(summary: Summary, quantity: str, basis: str) -> str:
    """The metric that holds a quantity's error on the `basis` "cv" or "test"."""
    return f"{_keys(summary['quantities'])[quantity]}/{basis}_error"


def verdicts(summary: Summary) -> dict[str, str]:
    """Whether the cheap data helped each quantity, as tags."""
    said = {key: summary["quantities"][name]["verdict"] for name, key in _keys(summary["quantities"]).items()}
    return {f"{key}/verdict": verdict for key, verdict in said.items() if verdict}


def flat_settings(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Each setting under the name that overrides it."""
    entries: dict[str, Any] = {}
    for key, value in config.items():
        path = prefix.removesuffix(".") if key == "name" else prefix + key
        entries |= flat_settings(value, f"{path}.") if isinstance(value, Mapping) else {path: value}
    return entries


def _keys(names: Iterable[str]) -> dict[str, str]:
    """Users' names in the characters that MLflow allows, still distinct."""
    keys: dict[str, str] = {}
    for name in names:
        key = re.sub(r"[^\w\- ]+", "_", name)[:150]
        while key in keys.values():
            key += "_"
        keys[name] = key
    return keys
