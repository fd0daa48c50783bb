"""A diverged run is named and left out. A real feature is not."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from errors.cube import NODES, QUERIES, QUICK, RUNS, both_kinds, cheap, error, expensive, facts, hypercube, scalar

import mfkit
from mfkit.cli.main import main

U = RUNS[:20]


def changed(source, row, change):
    outputs = source.outputs.copy()
    outputs[row] = change(outputs[row])
    return replace(source, outputs=outputs)


def doubted(*sources):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mfkit.MfkitWarning)
        found = facts(mfkit.fit(sources, overrides=["fusion=single", "surrogate=rsm", "surrogate.order=0", *QUICK]))
    return sorted((each["source"], each["row"]) for each in found["doubted"])


@both_kinds
def test_a_diverged_cheap_run_is_named_and_does_no_harm(response):
    hf, lf = expensive(U, response(U)), cheap(response)
    clean = error(mfkit.fit([hf, lf], overrides=QUICK), QUERIES, response(QUERIES))
    with pytest.warns(mfkit.MfkitWarning, match=r"source 'lf' is an outlier in row 42.*`trusted` to \[41\]"):
        model = mfkit.fit([hf, changed(lf, 41, lambda y: 3 * lf.outputs.max())], overrides=QUICK)
    assert facts(model)["doubted"] == [{"source": "lf", "row": 41, "label": "row 42"}]
    assert error(model, QUERIES, response(QUERIES)) < 2 * clean


@both_kinds
@pytest.mark.parametrize("change", [lambda y: 100 * y, lambda y: y + 4, lambda y: y + 1e30], ids=["x", "+", "huge"])
def test_a_diverged_expensive_run_is_found_with_or_without_cheap_runs(response, change):
    hf = changed(expensive(U, response(U)), 5, change)
    assert doubted(hf, cheap(response)) == doubted(hf) == [("hf", 5)]


def test_validation_judges_the_other_runs():
    hf = expensive(U, scalar(U))
    with pytest.warns(mfkit.MfkitWarning, match="outlier"):
        spoilt = facts(mfkit.fit([changed(hf, 5, lambda y: y + 3), cheap(scalar)], "ar1"))
    assert spoilt["held_out"].startswith("19 runs")
    assert spoilt["cv_error"] < 2 * facts(mfkit.fit([hf, cheap(scalar)], "ar1"))["cv_error"]


def test_several_runs_do_not_hide_each_other_in_a_large_source():
    u = hypercube(2000)
    assert doubted(changed(expensive(u, scalar(u)), [3, 700, 1500], lambda y: y + np.c_[[5, -5, 1e12]])) == [
        ("hf", row) for row in (3, 700, 1500)
    ]


def test_mode_shapes_with_the_other_sign():
    shapes = np.sin(np.pi * NODES * (1 + U[:, :1] / 2)) * (1 + 0.3 * U[:, 1:2])
    assert doubted(changed(expensive(U, shapes), [2, 9], np.negative)) == [("hf", 2), ("hf", 9)]


@pytest.mark.parametrize("stalled", [1, 2, 3])
def test_a_stall_that_the_cheap_source_lacks_is_kept(stalled):
    alpha = np.linspace(0, 1, 14)
    lift = np.where(np.arange(14) < 14 - stalled, 1.5 * alpha, 0.9 - 0.3 * alpha)
    assert doubted(expensive(alpha, lift), mfkit.Source(alpha, 1.6 * alpha, fidelity=0.1)) == []


@pytest.mark.parametrize("shape", [1.0, np.sin(3 * NODES)], ids=["scalar", "field"])
def test_a_narrow_resonance_is_borne_out_by_its_flanks(shape):
    ratio = np.linspace(0.4, 1.6, 21)[:, None]
    assert doubted(expensive(ratio, shape / np.hypot(1 - ratio**2, 0.02 * ratio))) == []


@pytest.mark.parametrize("count", [6, 7])
def test_a_steep_end_is_kept_if_the_other_runs_are_too_few_to_resolve_the_function(count):
    x = np.linspace(0, 1, count)
    assert doubted(expensive(x, (6 * x - 2) ** 2 * np.sin(12 * x - 4))) == []


def test_a_response_that_soars_into_a_corner_is_kept():
    for seed in range(10):
        u = hypercube(20, seed)
        assert doubted(expensive(u, (1 + 2 * u.sum(1)) ** -4.0 - 0.001)) == []


def test_a_run_within_its_stated_noise_is_kept():
    x, is_rough = np.linspace(0, 1, 12), np.arange(12) == 5
    runs = expensive(x, np.sin(3 * x) + is_rough)
    assert doubted(runs) == [("hf", 5)]
    assert doubted(replace(runs, std=np.where(is_rough, 1, 0.001))) == []


def test_a_new_optimum_is_kept_if_a_neighbour_or_another_source_bears_it_out():
    def pitted(u):
        return scalar(u) - 5 * np.exp(-((u - U[7]) ** 2).sum(1, keepdims=True) / 0.04**2)

    near = np.vstack([U, U[7] + [0.02, 0, 0.01]])
    assert doubted(expensive(U, pitted(U)), cheap(scalar)) == [("hf", 7)]
    assert doubted(expensive(U, pitted(U)), cheap(pitted)) == []
    assert doubted(expensive(near, pitted(near)), cheap(scalar)) == []


def test_the_user_can_insist_on_a_run():
    hf = changed(expensive(U, scalar(U), labels=[f"run{row}.dat" for row in range(20)]), 5, lambda y: 100 * y)
    for trusted in ([5], np.array([4, 5]), ["run5.dat"], True, np.arange(20) == 5):
        assert doubted(replace(hf, trusted=trusted)) == []
    assert doubted(replace(hf, trusted=[4])) == [("hf", 5)]
    for wrong in ([20], [-1], ["run99.dat"], [1.5], [True, False]):
        with pytest.raises(mfkit.MfkitError, match="`trusted` of source 'hf'"):
            doubted(replace(hf, trusted=wrong))


def test_a_recipe_insists_in_the_words_of_the_warning(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    y = changed(expensive(U, scalar(U)), 5, lambda y: 100 * y).outputs
    np.savetxt("runs.csv", np.c_[U, y], delimiter=",", header="a,b,c,y", comments="")

    def fit(more):
        recipe = f"data: {{inputs: [a, b, c], outputs: [y], sources: {{cfd: {{path: runs.csv{more}}}}}}}"
        (tmp_path / "recipe.yaml").write_text(recipe)
        assert main(["fit", "recipe.yaml", "method=kriging", "tracking=none", *QUICK]) == 0
        return " ".join("".join(capsys.readouterr()).split())

    said = fit("")
    assert "outlier in line 7" in said
    assert "outlier" not in fit(", trusted: " + said.split("`trusted` to ")[1].split("]")[0] + "]")
