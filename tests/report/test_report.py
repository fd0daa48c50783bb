import base64
import re
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest

import mfkit
from mfkit import MfkitError, Source
from mfkit.cli.main import main
from mfkit.report import change, render, slices
from mfkit.report.drawing import NO_DATA, panel, styled
from mfkit.report.exhibit import number, percent
from mfkit.report.fields import nodal_errors
from mfkit.report.subject import Subject

QUICK = ["validation.folds=3"]
ODD = "_<b id=odd>$\\frac{$ & 揚力\x07"


def ring_mesh(around=48, outward=24):
    """An O-grid from a flat ellipse of chord 1 to a far field 50 chords away."""
    angle, radius = np.linspace(0, 2 * np.pi, around, endpoint=False), np.geomspace(0.5, 50, outward)[:, None]
    nodes = np.c_[(radius * np.cos(angle)).ravel(), ((radius - 0.42) * np.sin(angle)).ravel()]
    first = np.arange(around * (outward - 1))
    second = first - first % around + (first + 1) % around
    return nodes, np.c_[first, second, second + around, first + around]


def field_model(nodes, cells=None, overrides=QUICK, count=9, size=None, **options):
    points = np.linspace(0, 1, size)[:, None] if nodes is None else nodes.reshape(len(nodes), -1)
    u = np.random.default_rng(0).random((20, 2))
    field = 2 + np.exp(-((points**2).sum(1))) * np.sin(2 * u[:, :1] * points[:, 0] + u[:, 1:] + points[:, -1])
    mesh = {"nodes": nodes, "cells": cells}
    sources = [
        Source(u[:count], {"p": field[:count]}, name="fine", fidelity=2, **mesh),
        Source(u, {"p": 0.9 * field + 0.1 * u[:, :1]}, name="coarse", fidelity=1, **mesh),
    ]
    return mfkit.fit(sources, "F-HFPCA-AR1", overrides, **options)


def lift(mach, alpha, flap):
    return 1 + np.sin(alpha / 8) / np.sqrt(1 - mach**2) + 0.4 * (flap != "up")


def table_source(name, fidelity, count, top, bias=0.0, flaps=("up", "down")):
    mach, alpha = np.random.default_rng(int(10 * fidelity)).uniform((0.1, 0), top, (count, 2)).T
    inputs = {"mach": mach, ODD: alpha, "flap": np.array([flaps[i % 2 if i < 8 else -1] for i in range(count)])}
    cl = lift(*inputs.values()) + bias * alpha
    return Source(inputs, {"CL": cl, f"CD{ODD}": 0.01 + 0.05 * cl**2}, name=name, fidelity=fidelity)


def table_model(tunnel, overrides=QUICK):
    cheap = [table_source("cfd", 0.5, 14, (0.8, 8), 0.01), table_source(ODD, 0.1, 20, (0.5, 12), 0.03)]
    return mfkit.fit([tunnel, *cheap], "ar1", overrides, transform={f"CD{ODD}": "log"}, units={ODD: ODD})


@pytest.fixture(scope="module")
def table():
    return table_model(table_source("tunnel", 0.9, 12, (0.4, 14)))


@pytest.fixture(scope="module")
def old_table():
    return table_model(table_source("tunnel", 0.9, 8, (0.4, 14)))


@pytest.fixture(scope="module")
def curve():
    return field_model(np.linspace(0, 1, 101))


@pytest.fixture(scope="module")
def mesh():
    return field_model(*ring_mesh())


def plot_texts(page):
    plots = [base64.b64decode(data) for data in re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', page)]
    return {text.strip() for plot in plots for text in ElementTree.fromstring(plot).itertext()}


def compared(new, old, detailed=()):
    with styled():
        exhibits, warnings = change.compare(new, old, detailed)
    return {each.title: each for each in exhibits}, warnings


def rows_of(exhibit):
    return [dict(zip(exhibit.table[0], row, strict=True)) for row in exhibit.table[1:]]


def check_the_page_on_a_phone(page):
    """Nothing lies off the screen, and no plot is shrunk so far that its 8.5 pt ticks are under 9 px."""
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.locator(".scroll").evaluate_all("all => all.every(table => table.scrollWidth <= table.clientWidth)")
    scales = page.locator("img").evaluate_all("images => images.map(image => image.width / image.naturalWidth)")
    assert min(scales) * 8.5 * 96 / 72 > 9


@pytest.mark.parametrize("kind", ["curve", "mesh", "table"])
def test_a_report_opens_offline_with_the_verdict_first(kind, request, visit, tmp_path):
    model, out = request.getfixturevalue(kind), tmp_path / "report.html"
    assert main(["report", str(model.save(tmp_path / "model.zarr.zip")), "--out", str(out)]) == 0
    seen = visit(out.as_uri())
    assert (seen.errors, seen.outside) == ([], [])
    widths = seen.page.locator("img").evaluate_all("images => images.map(image => image.naturalWidth)")
    assert len(widths) >= 6 and min(widths) > 0
    assert seen.page.locator("#verdict").bounding_box()["y"] < 300
    errors = [facts["cv_error"] for facts in model.summary["quantities"].values()]
    assert percent(max(errors)) in seen.page.locator("#verdict").inner_text()
    assert seen.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    check_the_page_on_a_phone(seen.page)
    texts = {*plot_texts(out.read_text("utf-8")), *seen.page.locator("#q0 figcaption").all_text_contents()}
    assert {"Held-out against true values", "covered"} <= texts
    if kind == "table":
        assert seen.page.locator("#odd").count() == 0
        assert f"CD{ODD}" in seen.page.locator("h2").all_text_contents()
        assert any(text.startswith(ODD[:11]) for text in texts)
    else:
        assert any(text.startswith("Mode 1") for text in texts)
        assert ("Half the 90 % interval" in texts) == (kind == "mesh")


def test_the_browser_fixture_notices_errors_and_outside_requests(visit, tmp_path):
    (tmp_path / "page.html").write_text("<img src=other.png><script>console.error('wrong')</script>")
    seen = visit((tmp_path / "page.html").as_uri())
    assert "wrong" in seen.errors and seen.outside == [(tmp_path / "other.png").as_uri()]


def test_the_worst_run_is_numbered_as_in_its_source(table):
    from mfkit.report.accuracy import worst_runs

    [exhibit] = worst_runs(Subject(table, "CL"))
    row = dict(zip(*exhibit.table[:2], strict=True))
    number = int(row["run"].removeprefix("row "))
    assert table_source("tunnel", 0.9, 12, (0.4, 14)).outputs["CL"][number - 1] == pytest.approx(row["true"])
    assert row["error"] == pytest.approx(table.summary["quantities"]["CL"]["cv_worst"])


def test_the_band_at_some_nodes_is_the_models_own(mesh):
    u, nodes = np.array([[0.3, 0.6], [0.5, 0.2]]), np.array([3, 70, 200])
    band = Subject(mesh, "p").band(mesh.space.unit(u), nodes)
    np.testing.assert_allclose(band, [each[:, nodes] for each in (mesh.predict(u), *mesh.interval(u))], atol=1e-10)


def test_the_error_at_each_node_is_that_of_all_held_out_runs(curve):
    subject = Subject(curve, "p")
    errors = np.abs(curve.held_out["p"].mean - subject.runs(subject.target))
    np.testing.assert_allclose(nodal_errors(subject), [np.sqrt((errors**2).mean(0)), errors.max(0)], atol=1e-9)


def test_a_slice_marks_a_gap_and_draws_no_distant_run():
    u = np.array([(a, b) for a in np.linspace(0, 1, 11) for b in np.linspace(0, 1, 11) if min(a, b) < 0.35])
    model = mfkit.fit([Source(u, u[:, 0] + 100 * u[:, 1] ** 2)], "kriging", ["validation=none"])
    subject = Subject(model, "outputs")
    centre = subject.target.u[subject.central]
    along, (first, second) = int(centre.argmin()), (panel(), panel())
    assert NO_DATA in slices.draw(first, subject, f"x{along}")
    assert NO_DATA not in slices.draw(second, subject, f"x{1 - along}")
    start, end = first.patches[0].get_bbox().intervalx
    assert 0.3 < start < 0.6 and end == 1 and first.lines[-1].get_xdata().max() < start
    assert not np.allclose(first.get_ylim(), second.get_ylim(), rtol=0.5)


def test_against_scores_the_old_model_as_evaluate_does(table, old_table):
    found, _ = compared(table, old_table, ["CL"])
    counts = found["What changed in the data"].table
    assert counts[1] == ["tunnel", 8, 12, 4, 0, 0, 0, 0] and counts[2] == ["cfd", 14, 14, 0, 0, 0, 0, 0]
    scores = old_table.evaluate(table_source("tunnel", 0.9, 12, (0.4, 14)))
    for name, runs, rms, _, covered, *_ in found["How the old model fared"].table[1:]:
        assert (runs, covered) == (scores[name]["runs"], percent(scores[name]["coverage"]))
        assert rms == pytest.approx(scores[name]["rms"])
    each = rows_of(found["CL: the old model on each new run"])
    assert sorted(row["run"] for row in each) == ["row 10", "row 11", "row 12", "row 9"]
    assert each[0]["error"] == pytest.approx(scores["CL"]["worst"])


@pytest.mark.filterwarnings("ignore::mfkit.MfkitWarning")
def test_against_tells_an_outlier_from_a_failed_run():
    x = np.linspace(0, 12, 13)
    y = np.where(x == 5, 40, 0.1 * x)
    kept, doubted = (mfkit.fit([Source(x, y, name="lab", trusted=each)], "kriging", QUICK) for each in ([5], []))
    for new, old, words in ((doubted, kept, "left out as an outlier"), (kept, doubted, "an outlier before")):
        [row] = rows_of(compared(new, old)[0]["The runs of 'lab' that differ"])
        assert row["run"] == "row 6" and words in row["change"]


def test_a_place_on_a_moving_mesh_is_named_as_it_is_drawn():
    width = np.array([1, 1.1, 1.2, 1.3, 2, 3])
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0.5, 0.5]])
    nodes, cells = [corners * [each, 1] for each in width], [[[0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4]]] * 6
    source = Source(width, {"p": [each.sum(1) for each in nodes]}, nodes=nodes, cells=cells)
    subject = Subject(mfkit.fit([source], overrides=["validation=none", "fusion=lift"]), "p")
    assert subject.place(subject.quantity.mesh, 2).split()[:3] == ["x", "=", "2,"]


def test_against_names_each_run_and_setting_that_differs():
    def fitted(values, name="lab", overrides=()):
        labels = [f"at {x}" for x in values]
        source = Source(list(values), list(values.values()), name=name, labels=labels, trusted=True)
        return mfkit.fit([source], "kriging", [*QUICK, *overrides])

    before = {0: 0, 1: 1, 2: np.nan, 3: 3, 4: 4, 5: 5, 6: 6}
    old, new = (
        fitted(before),
        fitted({1: 1, 2: 2, 3: 3.5, 4: np.nan, 5: 5, 6: 6, 7: 20}, overrides=["validation.seed=1"]),
    )
    found, [warning] = compared(new, old)
    assert found["What changed in the data"].table[1] == ["lab", 7, 7, 1, 1, 1, 1, 1]
    assert {row["run"]: row["change"] for row in rows_of(found["The runs of 'lab' that differ"])} == {
        "at 7": "added",
        "at 0": "removed",
        "at 2": "filled in: outputs",
        "at 4": "now failed: outputs",
        "at 3": "changed: outputs from 3 to 3.5",
    }
    assert found["Settings that differ"].table[1:] == [["validation.seed", "0", "1"]]
    assert warning.startswith("The old model did badly on 2 new runs")
    found, warnings = compared(fitted(before, name="renamed"), old)
    assert found["How the old model fared"].table[1][1] == 0 and not warnings


def test_against_finds_a_new_category_and_a_moved_model(old_table):
    tunnel = table_source("tunnel", 0.9, 12, (0.4, 14), bias=0.2, flaps=("up", "down", "half"))
    new = table_model(tunnel, ["validation=none"])
    fared = compared(new, old_table)[0]["How the old model fared"]
    assert fared.table[1][1] == 0 and float(fared.table[1][-1][:-2]) > 50
    page = render(new, old_table, ["CL"], static=True)
    assert "left the old 90 % interval most" in page and "old model, with its interval dotted" in page


def test_a_model_has_not_moved_from_itself(curve):
    (data, fared), warnings = change.compare(curve, curve, [])
    assert data.text == "The runs are the same." and fared.table[1][-1] == percent(0) and not warnings


def test_against_a_field_model_with_fewer_runs(curve):
    found, _ = compared(curve, field_model(np.linspace(0, 1, 101), overrides=["validation=none"], count=6), ["p"])
    assert found["What changed in the data"].text == "'fine' has 3 runs added."
    assert len(rows_of(found["p: the old model on each new run"])) == 3


def test_without_validation_no_error_is_claimed_whatever_the_users_style():
    model = field_model(None, overrides=["validation=none"], size=40, transform="log")
    with mpl.rc_context({"text.usetex": True}):
        page = render(model)
    assert "not cross-validated" in page and "Held-out" not in page and "Uncertainty" in page


def test_taps_are_judged_at_the_taps_and_predicted_on_the_mesh():
    u, x = np.linspace(0, 1, 12), np.linspace(0, 1, 80)
    whole = Source(u, np.sin(3 * x + u[:, None]), name="cfd", fidelity=1, nodes=x)

    def fitted(runs, overrides):
        taps = Source(runs, 0.1 + np.sin(3 * x[::10] + runs[:, None]), name="taps", fidelity=2, nodes=x[::10])
        return mfkit.fit([taps, whole], "F-SFPCA-AR1", overrides, output_mesh="cfd")

    page = render(fitted(u[::2], QUICK), fitted(u[::4], ["validation=none"]))
    assert "The worst held-out run" in page and "A prediction" in page and "The old model on the new runs" in page


def test_a_constant_quantity_and_two_runs():
    model = mfkit.fit([Source([0.0, 1.0], {"flat": [2.0, 2.0], "wall": np.zeros((2, 5))})], "S-HFPCA-GPR")
    assert "error of this model is unknown" in render(model)


def test_many_inputs_and_quantities_give_a_small_page(monkeypatch):
    monkeypatch.setattr("mfkit.report._ROOM", 2)
    u = np.random.default_rng(0).random((60, 49))
    outputs = {f"y{i}": 5 * u[:, 40] + u[:, i] for i in range(5)}
    model = mfkit.fit(
        [Source({f"in{i}": column for i, column in enumerate(u.T)}, outputs)], "kriging", ["surrogate=rbf", *QUICK]
    )
    page = render(model)
    assert "Plots follow for 2 of 5" in page and "of 49 inputs with most effect" in page and len(page) < 2e6
    assert all(number(facts["cv_rms"], 3) in page for facts in model.summary["quantities"].values())


def test_mistakes_are_refused_and_no_file_is_lost(curve, table, tmp_path, capsys):
    with pytest.raises(MfkitError, match="same inputs"):
        render(curve, table)
    with pytest.raises(MfkitError, match="Unknown quantity"):
        render(curve, quantities=["q"])
    bundle = curve.save(tmp_path / "model.zarr.zip")
    assert main(["report", str(bundle), "--out", str(bundle)]) == 2
    assert ".html" in capsys.readouterr().err and mfkit.load(bundle).summary == curve.summary
