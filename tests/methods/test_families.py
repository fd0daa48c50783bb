"""Fresh runs, emulators and the split of the error."""

from dataclasses import replace

import numpy as np
import pytest
from methods.toy_fields import INPUTS, QUERIES, e_norm, field, fit, source, sources
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA

import mfkit

TRUTH = field("hf", QUERIES)
TEST = mfkit.Source(QUERIES, TRUTH, name="test", fidelity=1)
NEEDING_RUNS = ["C-DiffPCA-GPR", "M-GPCA", "M-SFPCA-GPR"]


def test_a_correction_adds_to_the_very_run_it_is_given():
    model, run = fit(sources(), "C-DiffPCA-GPR"), np.random.default_rng(0).normal(size=(len(QUERIES), 50))
    nearest = np.rint(np.linspace(0, 49, 90)).astype(int)
    moved = model.predict(QUERIES, runs={"lf": run}) - model.predict(QUERIES, runs={"lf": 0 * run})
    assert_allclose(moved, run[:, nearest], atol=1e-8)


def test_a_correction_starts_from_the_most_trusted_fresh_run():
    model, runs = fit(sources(3), "C-DiffPCA-GPR"), {name: field(name, QUERIES) for name in ("mf", "lf")}
    both = model.predict(QUERIES, runs=runs)
    assert_allclose(both, model.predict(QUERIES, runs={"mf": runs["mf"]}))
    assert e_norm(TRUTH, both) < e_norm(TRUTH, model.predict(QUERIES))


def test_gappy_pca_is_least_squares_in_the_stacked_basis():
    hf, lf = sources()
    stacked, run = PCA(0.999, svd_solver="full").fit(np.hstack([hf.outputs, lf.outputs[:8]])), field("lf", QUERIES)
    latents = np.linalg.lstsq(stacked.components_[:, 90:].T, (run - stacked.mean_[90:]).T)[0].T
    expected = stacked.inverse_transform(latents)[:, :90]
    assert_allclose(fit([hf, lf], "M-GPCA").predict(QUERIES, runs={"lf": run}), expected, atol=1e-6)


@pytest.mark.parametrize("dr", ["pca_sf", "pca_mf", "kpca", "isomap", "ltsa"])
def test_a_mapping_with_a_fresh_run_ignores_the_inputs_and_without_has_a_jacobian(dr):
    model, runs = (
        fit([source("hf", slice(14)), source("lf", slice(20))], "M-SFPCA-GPR", f"dr={dr}"),
        {"lf": field("lf", QUERIES)},
    )
    assert_allclose(model.predict(QUERIES[::-1], runs=runs), model.predict(QUERIES, runs=runs))
    assert e_norm(TRUTH, model.predict(QUERIES, runs=runs)) < 0.3
    u, step = QUERIES[:3], 1e-4
    expected = np.stack([model.predict(u + step * e) - model.predict(u - step * e) for e in np.eye(2)], 2) / (2 * step)
    assert_allclose(model.jacobian(u), expected, atol=1e-2 * np.abs(expected).max())


@pytest.mark.parametrize("method", NEEDING_RUNS)
def test_the_emulator_is_named_learns_from_unpaired_runs_and_adds_its_variance(method):
    model, runs = fit(sources(), method), {"lf": field("lf", QUERIES)}
    facts = model.summary["quantities"]["outputs"]
    assert facts["takes_runs"] == ["lf"] and "emulator stands in for fresh runs of 'lf'" in facts["model"]["note"]
    (emulated, wide), (fresh, narrow) = model.predict(QUERIES, True), model.predict(QUERIES, True, runs)
    assert np.linalg.norm(narrow) < np.linalg.norm(wide)
    pairs_only = fit([source("hf", slice(8)), source("lf", slice(8))], method)
    assert_allclose(pairs_only.predict(QUERIES, runs=runs), fresh, atol=1e-4)
    assert np.linalg.norm(emulated - fresh) < np.linalg.norm(pairs_only.predict(QUERIES) - fresh)


def test_cpca_predicts_as_the_untruncated_basis_of_the_expensive_runs():
    constrained, plain = fit(sources(), "F-CPCA-AR1"), fit(sources(), "F-HFPCA-AR1", "dr.ric=1")
    assert_allclose(constrained.predict(QUERIES), plain.predict(QUERIES))
    assert constrained.evaluate(TEST)["outputs"]["e_dr"] < plain.evaluate(TEST)["outputs"]["e_dr"]


def test_the_residual_model_restores_what_the_basis_misses():
    hf, _ = data = sources()
    with_it, without = (fit(data, method, "dr.rank=2") for method in ("F-LFPCA-AR1-Resid", "F-LFPCA-AR1"))
    assert e_norm(hf.outputs, with_it.predict(hf.inputs)) < 0.01 < 0.1 < e_norm(hf.outputs, without.predict(hf.inputs))
    assert with_it.evaluate(TEST)["outputs"]["e_ism"] == pytest.approx(without.evaluate(TEST)["outputs"]["e_ism"])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "method", ["S-HFPCA-GPR", "F-MFPCA-AR1", "F-CPCA-AR1", "F-SFPCA-MA-AR1", "M-SFPCA-GPR", "C-DiffPCA-GPR"]
)
def test_the_two_errors_add_up_in_squares(method, weighted):
    hf, lf = sources()
    hf = replace(hf, weights=np.linspace(1, 9, 90)) if weighted else hf
    scores = fit([hf, lf], method).evaluate(TEST)["outputs"]
    assert min(scores["e_dr"], scores["e_ism"]) > 0
    assert np.hypot(scores["e_dr"], scores["e_ism"]) == pytest.approx(scores["e_norm"], rel=1e-6)


def test_e_dr_is_the_error_of_projecting_on_the_basis():
    data, run = sources(nodes=90), field("lf", QUERIES, 90)
    for method, base, new, runs in (
        ("S-HFPCA-GPR", 0, 0, None),
        ("C-DiffPCA-GPR", data[1].outputs[:8], run, {"lf": run}),
    ):
        basis = PCA(2).fit(field("hf", INPUTS[:8]) - base)
        expected = e_norm(TRUTH, new + basis.inverse_transform(basis.transform(TRUTH - new)))
        assert fit(data, method, "dr.rank=2").evaluate(TEST, runs)["outputs"]["e_dr"] == pytest.approx(expected)


@pytest.mark.parametrize("method", ["TensCovGPR", "M-GPCA", "F-SFIsomap-MA-AR1", "F-LFCVBPCA-AR1-Resid"])
def test_there_is_no_split_without_one_orthonormal_basis(method):
    scores = fit(sources(), method).evaluate(TEST)["outputs"]
    assert scores["e_dr"] is None and scores["e_ism"] is None
