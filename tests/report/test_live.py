import json
import re

import numpy as np
import pytest
from report.test_report import field_model, ring_mesh

import mfkit
from mfkit import Source
from mfkit.cli.main import main
from mfkit.report import live, render
from mfkit.report.live import functions
from mfkit.report.live.thinning import nodes_of
from mfkit.report.subject import Subject

NONE = ["validation=none"]
MARKUP = "</script><!--<img id=odd src=x>"


@pytest.fixture(scope="module")
def table():
    """An input over decades, a category, a constant, and a quantity that the cheap source lacks."""

    def source(count, top, names, **options):
        shares = np.random.default_rng(count).random((count, 2))
        re, angle, flap = 10 ** (3 + 4 * shares[:, 0]), top * shares[:, 1], np.resize(["up", MARKUP, "down"], count)
        values = np.log10(re) + np.sin(angle / 5) + (flap == "up")
        return Source(
            {"Re": re, f"{MARKUP} angle": angle, "flap": flap, "span": np.full(count, 2)},
            dict.fromkeys(names, values),
            **options,
        )

    sources = [source(18, 8, ["CL", MARKUP], name="lab", fidelity=2), source(30, 16, ["CL"], name=MARKUP, fidelity=1)]
    return mfkit.fit(sources, "ar1", NONE, transform={MARKUP: "log"})


@pytest.fixture(scope="module")
def mesh():
    return field_model(*ring_mesh(), overrides=NONE)


@pytest.fixture
def opened(visit, tmp_path):
    def open_report(model):
        seen = visit(model.report(tmp_path / "page.html").as_uri())
        seen.page.wait_for_selector("#live[aria-busy=false]")
        return seen

    return open_report


def pictures(page, part):
    page.wait_for_selector("#live[aria-busy=false]")
    return page.locator(f"#live-{part} canvas").evaluate_all("all => all.map(canvas => canvas.toDataURL())")


def answers(page):
    return page.locator("#live-answers tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(c => c.innerText))"
    )


def test_the_controls_give_the_models_own_answers(table, opened):
    seen = opened(table)
    page, before = seen.page, pictures(seen.page, "slices")
    assert table.space.logs == ("Re",) and len(before) == 3
    page.fill("#live-slider-0", "0.5")
    middle = float(page.input_value("#live-field-0"))
    assert middle == pytest.approx(np.sqrt(np.prod(table.summary["inputs"]["Re"]["range"])), rel=1e-3)
    page.select_option("#live-field-2", label=MARKUP)
    page.fill("#live-field-1", "13")
    query = {"Re": middle, f"{MARKUP} angle": 13, "flap": MARKUP, "span": 2}
    for name, value, ends, support in answers(page):
        assert float(value) == pytest.approx(table.predict(query, only=name).item(), rel=1e-5)
        interval = np.ravel(table.interval(query, only=name))
        np.testing.assert_allclose(np.array(ends.split(" to "), float), interval, atol=0.1 * np.ptp(interval))
        assert support == (table.support(query, name).item() or "none: the model extrapolates")
    assert len({support for *_, support in answers(page)}) == 2
    assert not set(before) & set(pictures(page, "slices"))

    shown = answers(page)
    page.fill("#live-field-0", "-1")
    assert page.get_attribute("#live-field-0", "aria-invalid") == "true" and answers(page) == shown
    page.select_option("#live-choice", label=MARKUP)
    page.locator("#live-nearest button").click()
    _, _, value, distance = page.locator("#live-nearest td").all_inner_texts()
    assert distance == "0 %" and float(answers(page)[1][1]) == pytest.approx(float(value), rel=1e-3)
    assert (seen.errors, seen.outside, page.locator("#odd").count()) == ([], [], 0)


def test_a_field_is_thinned_by_its_cost_and_still_agrees(mesh, opened, monkeypatch):
    subject = Subject(mesh, "p")
    whole = functions.drawn_field(subject, 0, 10**7)
    monkeypatch.setattr(functions, "_MOST_OPERATIONS", 5000)
    nodes = nodes_of(functions.drawn_field(subject, 0, 10**7).layout)
    assert 100 < len(nodes) < len(nodes_of(whole.layout))
    seen = opened(mesh)
    assert f"thinned to {len(nodes)} of its 1,152 nodes" in seen.page.inner_text("#live")
    before = pictures(seen.page, "fields")
    seen.page.fill("#live-field-0", "0.9")
    assert len(before) == 2 and not set(before) & set(pictures(seen.page, "fields"))
    result = seen.page.evaluate("Object.values(quantity.onNodes([0.9, 0.2])).map(values => [...values])")
    np.testing.assert_allclose(result, np.vstack(mesh.predict([0.9, 0.2], True))[:, nodes], atol=1e-8)
    seen.page.emulate_media(media="print")
    assert not seen.page.is_visible("#live") and seen.errors == []


def test_a_history_ends_when_it_is_predicted_to(opened):
    u = np.linspace(1, 2, 6)
    times = [np.linspace(0, 3 * each, 20 + index) for index, each in enumerate(u)]
    model = mfkit.fit([Source(u, [np.exp(-t) for t in times], nodes=times)], "S-HFPCA-GPR", NONE)
    seen = opened(model)
    drawn = seen.page.evaluate("fields[0].places(quantity.onNodes([1.3]))")
    np.testing.assert_allclose(drawn, model.nodes([1.3]).ravel(), atol=1e-8)
    assert drawn[-1] == pytest.approx(3.9, rel=0.01) and seen.errors == []


def test_without_script_all_else_is_there(table, browser, tmp_path):
    page = browser.new_page(java_script_enabled=False)
    page.goto(table.report(tmp_path / "page.html", only="CL").as_uri())
    assert not page.is_visible("#live") and not page.get_by_role("link", name="Try the model").is_visible()
    assert "With script on" in page.inner_text("body") and page.is_visible("#q0 img")
    page.close()


def test_a_static_page_has_no_script(table, tmp_path):
    bundle = table.save(tmp_path / "model.zarr.zip")
    assert main(["report", str(bundle), "--static", "--quantity", "CL"]) == 0
    page = (tmp_path / "model.html").read_text("utf-8")
    assert "<script" not in page and "script-src" not in page and "live model" not in page.partition("<body>")[2]


def test_a_model_that_cannot_be_exported_gets_the_static_page_and_the_reason():
    page = render(field_model(np.linspace(0, 1, 30), overrides=["dr=isomap", *NONE], count=12))
    assert "<script" not in page and "This page has no live model. A model that uses Isomap" in page


def test_a_model_that_would_stall_the_browser_is_left_out(table, monkeypatch):
    monkeypatch.setattr(functions, "_SLOWEST", 100)
    embedded = live.embed([Subject(table, "CL")], 10**7)
    assert not embedded.script and "too long" in embedded.notes[0]


def test_quantities_are_left_out_to_keep_within_the_room(table):
    subjects = [Subject(table, name) for name in table.quantities]
    whole = live.embed(subjects, 10**7)
    fewer = live.embed(subjects, live.MARKUP + len(whole.data) + whole.script.index("/*! uPlot") - 2000)
    assert [each["name"] for each in fewer.quantities] == ["CL"] and MARKUP in fewer.notes[0]
    assert len(whole.script) - whole.script.index("/*! uPlot") < live.MARKUP / 2
    assert not live.embed(subjects, live.MARKUP).script


def test_a_bundle_without_runs_gives_a_page_without_their_values(table, tmp_path):
    page = render(mfkit.load(table.save(tmp_path / "bare.zarr.zip", data=False)), quantities="CL")
    [quantity] = json.loads(re.search(r'id="live-data">(.*?)</script>', page)[1])["quantities"]
    assert quantity["runs"] == [] and "<th>nearest run" not in page


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_whole_and_periodic_inputs(opened):
    heading, blades, re = np.arange(0.0, 360, 30), np.resize([2, 3, 4, 5], 12), np.resize([1e3, 1e4, 1e5, 1e6, 1e7], 12)
    lift = np.cos(np.radians(heading)) + blades
    sources = [
        Source({"heading": heading, "blades": blades, "Re": re}, lift + np.log10(re), name="lab", fidelity=2),
        Source({"heading": heading, "blades": blades}, lift, name="table", fidelity=1, independent_of=["Re"]),
    ]
    model = mfkit.fit(sources, "ar1", NONE, periodic={"heading": 360}, integers=["blades"])
    page = opened(model).page
    page.fill("#live-slider-1", "0.1")
    assert model.space.logs == ("Re",) and page.input_value("#live-field-1") == "2"
    page.fill("#live-field-0", "356")
    assert page.locator("#live-nearest td").last.inner_text() == "1 %"
