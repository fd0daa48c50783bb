from dataclasses import replace

import numpy as np
import pytest
from report.test_report import QUICK, rows_of

import mfkit
from mfkit import Source
from mfkit.cli.text import summary_text
from mfkit.report import render, scores, space, verdict
from mfkit.report.drawing import styled
from mfkit.report.subject import Subject


def wave(x):
    return np.sin(4 * x) + 20 * np.maximum(x - 0.5, 0) ** 2


def runs(low, high, count, names="ab", **options):
    x = np.linspace(low, high, count)
    return Source({"x": x}, dict.fromkeys(names, wave(x)), **options)


@pytest.fixture(scope="module")
def partial():
    """The best source covers half of the space. A cheap one covers 30 % more, but only for `a`."""
    sources = [runs(0, 0.5, 9, name="lab", fidelity=2), runs(0, 0.8, 21, "a", name="code", fidelity=1)]
    return mfkit.fit(sources, "ar1", QUICK, bounds={"x": (0, 1)})


def with_test_runs(model, source):
    return replace(model, summary={**model.summary, "test": model.evaluate(source)})


def subjects_of(model):
    return [Subject(model, name) for name in model.quantities]


def headline(model):
    return verdict.headline(model, subjects_of(model))


def test_support_is_stated_by_quantity(partial):
    said = " ".join(headline(partial).rest).replace("\N{NO-BREAK SPACE}", " ")
    assert "In 20 % (a) and 50 % (b) of the design space no source has data" in said
    assert "In 30 % (a) and 0 % (b) of the design space only less trusted" in said and "Only one source has b" in said
    with styled():
        found = {each.title: each for each in space.exhibits(partial, subjects_of(partial))}
    assert [mark.name for mark in found["Along each input, for b"].key] == ["lab"]
    assert [row["code"] for row in rows_of(found["Support"])] == ["30\N{NO-BREAK SPACE}%", "\N{EN DASH}"]


def test_a_small_held_out_error_is_not_green_where_much_is_untested(partial):
    assert max(facts["cv_error"] for facts in partial.summary["quantities"].values()) < verdict.GOOD
    assert headline(partial).grade == "unproven"
    assert headline(mfkit.fit([runs(0, 0.5, 12)], "kriging", ["validation.folds=6"])).grade == "good"


def test_the_test_runs_lead_and_are_split_by_support(partial):
    model = with_test_runs(partial, runs(0.01, 0.99, 20))
    test, said = model.summary["test"]["b"], headline(model)
    assert (
        said.lead.startswith("On the test runs") and f"{100 * test['e_norm']:.0f}" in said.lead and said.grade == "poor"
    )
    parts = model.summary["test"]["a"]["by_support"]
    assert [(part["source"], part["runs"]) for part in parts] == [("lab", 10), ("code", 6), (None, 4)]
    assert parts[2]["rms"] == pytest.approx(model.evaluate(runs(0.01 + 16 * 0.98 / 19, 0.99, 4))["a"]["rms"])
    tables = scores.exhibits(subjects_of(model), {})
    assert rows_of(tables[0])[-1]["quantity"] == "b, where no source has data"
    bars = sorted((row["error"].bar, float(row["error"].text[:-2])) for table in tables for row in rows_of(table))
    np.testing.assert_allclose([bar * bars[-1][1] for bar, _ in bars], [error for _, error in bars], rtol=0.06)


def test_a_few_lucky_test_runs_do_not_lead(partial):
    model = with_test_runs(partial, runs(0.2, 0.3, 4))
    for facts in model.summary["test"].values():
        facts["e_norm"] = 1e-9
    assert "held-out runs" in headline(model).lead


@pytest.mark.parametrize("scale", [0.5, 1.0])
def test_a_scaled_error_is_not_passed_off_as_that_of_the_held_out_runs(partial, scale):
    quantities = {name: {**facts, "cv_scale": scale} for name, facts in partial.summary["quantities"].items()}
    model = replace(partial, summary={**partial.summary, "quantities": quantities})
    [table] = scores.exhibits(subjects_of(model), {})
    said = ["estimated" in headline(model).lead, "0.5 for a" in table.text, "times 0.5" in summary_text(model.summary)]
    assert said == [scale != 1] * 3 and "are 1 times" not in render(model, static=True)


def test_a_method_that_ignores_the_cheap_data_says_so():
    model = mfkit.fit(
        [runs(0, 0.5, 9, "a", name="lab", fidelity=2), runs(0, 1, 21, "a", name="code", fidelity=1)], "kriging", QUICK
    )
    said = " ".join(headline(model).rest)
    assert "makes no use of 'code'" in said and "extrapolates there too" in said and "no clear gain" not in said
    assert rows_of(scores.exhibits(subjects_of(model), {})[0])[0]["cheap data"] == "not used"


def test_a_doubted_run_is_named_at_the_top():
    x = np.linspace(0, 1, 20)
    source = Source(x, np.where(x == x[9], 1e3, np.sin(4 * x)), labels=[f"<run {i}>" for i in range(20)])
    with pytest.warns(mfkit.MfkitWarning, match="outlier"):
        model = mfkit.fit([source], "kriging", QUICK)
    assert "outlier in &lt;run 9&gt;" in render(model, static=True).partition("<nav>")[0]
