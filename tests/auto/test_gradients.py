from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from core.samples import QUICK, fields, rms
from handover.runners import difference
from scipy.stats import qmc

import mfkit
from mfkit.cli.main import main
from mfkit.recipe.guess import guess_recipe

ADJOINT = Path(__file__).parents[3] / "shared/data/adjoint"
U, QUERIES = qmc.Halton(3, seed=0).random(40), np.random.default_rng(0).random((100, 3))
NAMES = ["span", "chord", "twist"]


def solve(u):
    return 2 + np.sin(3 * u[:, 0] + 2 * u[:, 1] * u[:, 2]) + u[:, 2] ** 2


def slopes(u, function=solve):
    return np.column_stack([function(u + 1e-20j * step).imag * 1e20 for step in np.eye(u.shape[1])])


def table(values, names=NAMES):
    return pd.DataFrame(values, columns=names)


def source(u=U[:8], **changes):
    return replace(mfkit.Source(table(u), {"J": solve(u)}, name="hf", fidelity=1, gradients=slopes(u)), **changes)


def fit(*sources, method=None, **options):
    return mfkit.fit(sources, method, QUICK, **options)


def error(model):
    return rms(model.predict(QUERIES)[:, 0], solve(QUERIES))


@pytest.fixture(scope="module")
def model():
    return mfkit.fit([source()], overrides=["validation.folds=4"])


@pytest.mark.parametrize(("method", "gain"), [("auto", 0.4), ("kriging", 0.6)])
def test_gradients_lower_the_error(method, gain):
    assert error(fit(source(), method=method)) < gain * error(fit(source(gradients=None), method=method))


@pytest.mark.parametrize("transform", [None, "log"])
def test_the_model_has_the_given_slopes_also_along_an_input_over_decades(transform):
    def function(x):
        return solve(np.column_stack([np.log10(x[:, 0]) / 4, x[:, 1] / 50, -x[:, 2]]))

    x = np.column_stack([10 ** (4 * U[:10, 0]), 50 * U[:10, 1], -U[:10, 2]])
    model = fit(mfkit.Source(table(x), function(x), gradients=slopes(x, function)), transform=transform)
    assert model.space.logs == ("span",)
    sizes = np.column_stack([9 * x[:, 0], np.full(10, 50), np.ones(10)])
    np.testing.assert_allclose(model.jacobian(x)[:, 0] * sizes, slopes(x, function) * sizes, atol=0.02)


def test_the_gradients_of_a_diverged_adjoint_are_left_out():
    diverged = slopes(U[:8]) * np.where(np.arange(8) == 5, 1e4, 1)[:, None]
    with pytest.warns(mfkit.MfkitWarning, match="too steep for its values in row 6"):
        assert error(fit(source(gradients=diverged))) < error(fit(source(gradients=None)))
    assert "24 derivatives" in fit(source(gradients=diverged, trusted=[5])).summary["notes"][-1]


def test_only_real_runs_are_counted_and_saved(model, tmp_path):
    again, plain = mfkit.load(model.save(tmp_path / "m.zarr.zip")), fit(source(gradients=None))
    assert again.summary["quantities"]["J"]["runs"] == {"hf": 8}
    assert len(again.quantities["J"].levels[0]) == len(again.held_out["J"].fold) == 8
    assert "24 derivatives, of 8 runs" in again.summary["notes"][-1]
    assert again.summary["sources"]["hf"]["digest"] != plain.summary["sources"]["hf"]["digest"]
    np.testing.assert_array_equal(again.support(QUERIES), plain.support(QUERIES))
    np.testing.assert_array_equal(again.predict(QUERIES, True), model.predict(QUERIES, True))
    assert difference(model, "c", tmp_path).max() < 1e-6


@pytest.mark.filterwarnings("ignore::mfkit.MfkitWarning")
def test_a_run_is_held_out_with_its_gradients(model):
    held, spoilt = model.held_out["J"], slopes(U[:8])
    spoilt[model.quantities["J"].levels[0].source_rows[held.fold == 0]] += 1
    other = mfkit.fit([source(gradients=spoilt)], overrides=["validation.folds=4"]).held_out["J"]
    np.testing.assert_allclose(other.mean[held.fold == 0], held.mean[held.fold == 0], atol=1e-6)
    assert rms(other.mean, held.mean) > 0.01


def test_some_gradients_help_and_so_do_those_of_a_cheap_source():
    some = slopes(U[:8])
    some[:2], some[:, 2] = np.nan, np.nan
    assert error(fit(source(gradients=some))) < 0.7 * error(fit(source(gradients=None)))
    hf, u = source(U[:5], gradients=None), U[:14]
    cheap = source(u, outputs={"J": 0.8 * solve(u) + 1}, gradients=0.8 * slopes(u), name="lf", fidelity=0.1)
    assert error(fit(hf, cheap)) < 0.4 * error(fit(hf, replace(cheap, gradients=None)))


def test_every_way_to_give_them_means_the_same():
    dy, expected = slopes(U[:8]), fit(source()).predict(QUERIES)
    backwards = table(dy[:, ::-1], [f"dJ_d{name}" for name in NAMES[::-1]])
    for given in ({"J": dy}, dict(zip(NAMES, dy.T, strict=True)), backwards, {"J": table(dy)[NAMES[::-1]]}):
        np.testing.assert_allclose(fit(source(gradients=given)).predict(QUERIES), expected, atol=1e-9)
    repeated = source(np.tile(U[:8], (2, 1)), gradients=np.vstack([np.full_like(dy, np.nan), dy]))
    np.testing.assert_allclose(fit(repeated).predict(QUERIES), expected, atol=1e-9)


def test_a_category_has_no_derivative():
    inputs = table(U[:12]).assign(flap=np.resize(["up", "down"], 12))[["flap", *NAMES]]
    model = fit(source(U[:12], inputs=inputs))
    np.testing.assert_allclose(model.jacobian(inputs)[:, 0, 1:], slopes(U[:12]), atol=0.02)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"gradients": np.ones((8, 2))}, "a column for each of span, chord, twist"),
        ({"gradients": np.ones((7, 3))}, "a row for each of its 8 runs"),
        ({"gradients": {"j": np.ones((8, 3))}}, "Did you mean 'J'"),
        ({"gradients": {"J": {"spam": np.ones(8)}}}, "Did you mean 'span'"),
        ({"outputs": {"J": U[:8, 0], "K": U[:8, 1]}}, "must name their quantity"),
        ({"outputs": fields()[0].outputs}, "scalars only"),
    ],
)
def test_mistakes_are_refused(changes, message):
    with pytest.raises(mfkit.MfkitError, match=message):
        fit(source(**changes))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"gradients": -slopes(U[:8])}, "sign and units"),
        ({"gradients": 57.3 * slopes(U[:8])}, "sign and units"),
    ],
)
def test_suspect_gradients_are_named(changes, message):
    with pytest.warns(mfkit.MfkitWarning, match=message):
        fit(source(**changes))


def test_derivatives_beyond_the_limit_are_left_out_and_counted(monkeypatch):
    monkeypatch.setattr("mfkit.data.gradients.MOST_ROWS", 20)
    with pytest.warns(mfkit.MfkitWarning, match="Only 12 of the 24 derivatives"):
        fit(source())


@pytest.mark.parametrize(
    "key", ["[dJ/dtwist, dJ/dspan, dJ/dchord]", "{J: [a, b, c]}", "{J: {twist: c, chord: b, span: a}}"]
)
def test_a_recipe_converts_them_with_their_output_and_inputs(key, tmp_path):
    """The file has the span in millimetres and J in per cent."""
    u, dy = U[:8], slopes(U[:8]) * [0.1, 100, 100]
    columns = np.column_stack([u * [1000, 1, 1], 100 * solve(u), dy, dy])
    table(columns, [*NAMES, "J", *(f"dJ/d{name}" for name in NAMES), *"abc"]).to_csv(tmp_path / "runs.csv", index=False)
    block = f"{{path: runs.csv, scale: {{span: 0.001, J: 0.01}}, gradients: {key}}}"
    (tmp_path / "wing.yaml").write_text(f"data: {{inputs: {NAMES}, outputs: [J], sources: {{hf: {block}}}}}")
    bundle = tmp_path / "wing.zarr.zip"
    assert main(["fit", str(tmp_path / "wing.yaml"), f"bundle={bundle}", "tracking=none", *QUICK]) == 0
    np.testing.assert_allclose(mfkit.load(bundle).predict(QUERIES), fit(source()).predict(QUERIES), atol=1e-4)


@pytest.mark.skipif(not ADJOINT.exists(), reason="needs the shared data")
def test_an_adjoint_solvers_runs():
    runs, test = (pd.read_csv(ADJOINT / f"{name}.csv") for name in ("runs", "test"))
    model = fit(mfkit.Source(runs.iloc[:, :4], runs["J"], gradients=runs.iloc[:, 5:]))
    assert rms(model.predict(test.iloc[:, :4])[:, 0], test["J"]) < 0.035 * test["J"].std(ddof=0)


def test_init_finds_the_columns_of_derivatives(tmp_path):
    names = [*NAMES, "J", *(f"dJ_d{name}" for name in NAMES)]
    table(np.column_stack([U[:8], solve(U[:8]), slopes(U[:8])]), names).to_csv(tmp_path / "runs.csv", index=False)
    guess = guess_recipe([tmp_path / "runs.csv"])
    assert (guess.inputs, guess.outputs) == (NAMES, ["J"])
    assert [each["gradients"] for each in guess.sources.values()] == [{"J": names[4:]}]


def test_a_little_noise_does_not_hide_them():
    noisy = source(outputs={"J": solve(U[:8]) + np.random.default_rng(0).normal(0, 0.005, 8)}, std=0.005)
    with pytest.warns(mfkit.MfkitWarning, match="has noise"):
        assert error(fit(noisy)) < 0.5 * error(fit(replace(noisy, gradients=None)))
