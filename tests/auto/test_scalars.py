import numpy as np
import pytest

import mfkit
from mfkit.problems import analytic as tables

RNG = np.random.default_rng(1)
U_HF, U_LF, QUERY = RNG.random((10, 2)), RNG.random((50, 2)), RNG.random((200, 2))


def truth(u):
    return np.sin(6 * u[:, 0]) * np.cos(4 * u[:, 1]) + u[:, 1]


def cheap(u):
    return 0.8 * truth(u) - 0.3 * u[:, 0]


def fit(*others, u=U_HF, y=None, overrides=()):
    sources = [mfkit.Source(u, truth(u) if y is None else y, name="hf", fidelity=9)]
    sources += [mfkit.Source(*other, name=f"lf{i}", fidelity=1 / (1 + i)) for i, other in enumerate(others)]
    return mfkit.fit(sources, overrides=["validation=none", *overrides])


def error(model, **options):
    return np.sqrt(np.mean((model.predict(QUERY, **options)[:, 0] - truth(QUERY)) ** 2))


@pytest.fixture(scope="module")
def single():
    return fit()


@pytest.fixture(scope="module")
def fused():
    return fit((U_LF, cheap(U_LF)))


def test_cheap_runs_help_and_the_band_holds(single, fused):
    low, high = fused.interval(QUERY)
    assert error(fused) < 0.1 * error(single)
    assert ((low[:, 0] < truth(QUERY)) & (truth(QUERY) < high[:, 0])).mean() > 0.8


def test_the_band_widens_away_from_the_data(fused):
    std = fused.predict(U_HF[0] + [[0, 0], [0.02, 0], [1.5, 0], [4, 0]], return_std=True)[1][:, 0]
    assert (np.diff(std) > 0).all()


HALF = U_LF[U_LF[:, 0] < 0.5]


@pytest.mark.parametrize(
    ("u", "y", "bound"),
    [
        pytest.param(U_LF, RNG.normal(size=50), 1.1, id="noise"),
        pytest.param(U_LF, RNG.permutation(cheap(U_LF)), 1.15, id="shuffled"),
        pytest.param(U_LF, np.full(50, 3.0), 1.1, id="constant"),
        pytest.param(U_LF[:1], cheap(U_LF[:1]), 1.1, id="one run"),
        pytest.param(HALF, cheap(HALF), 1.0, id="half"),
        pytest.param(U_LF, -cheap(U_LF), 0.1, id="flipped"),
        pytest.param(U_LF, 1e4 * cheap(U_LF) + 1e6, 0.1, id="other units"),
    ],
)
def test_never_worse_for_having_cheap_data(single, u, y, bound):
    assert error(fit((u, y))) < bound * error(single)


@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_results_scale_with_the_outputs(fused, factor):
    scaled = fit((U_LF, factor * cheap(U_LF)), y=factor * truth(U_HF))
    for ours, base in zip(scaled.predict(QUERY, True), fused.predict(QUERY, True), strict=True):
        assert ours / factor == pytest.approx(base, abs=2e-3)


def test_a_nonlinear_link_is_found():
    x_hf, x_lf, x = np.linspace(0.01, 0.99, 14), np.linspace(0, 1, 50), np.linspace(0, 1, 200)
    model = fit((x_lf, np.sin(25 * x_lf)), u=x_hf, y=(x_hf - 1.4) * np.sin(25 * x_hf) ** 2)
    assert np.std(model.predict(x)[:, 0] - (x - 1.4) * np.sin(25 * x) ** 2) < 0.05


def test_beyond_the_expensive_runs_the_source_that_has_data_is_followed():
    problem = tables.PROBLEMS["forrester"]
    assert mfkit.fit(problem.sources(), overrides=["validation=none"]).evaluate(problem.test())["y"]["e_norm"] < 0.4


def test_a_sparse_middle_source_builds_on_the_one_below():
    middle = U_LF[:12]
    model = fit((middle, truth(middle) + 0.1), (U_LF, cheap(U_LF)), u=U_HF[:3])
    assert error(model) < 0.05
    assert error(model) < 0.3 * error(fit((middle, truth(middle) + 0.1), u=U_HF[:3]))


def test_fresh_runs_stand_in_for_a_poor_emulator():
    model = fit((U_HF, cheap(U_HF)))
    assert error(model, runs={"lf0": cheap(QUERY)}) < 0.1 * error(model)


def test_a_large_cheap_source_is_approximated_and_says_so():
    u = np.random.default_rng(0).random((20_000, 2))
    model = fit((u, cheap(u)), overrides=["fusion.scalars.surrogate.most_runs=130"])
    said = model.summary["quantities"]["outputs"]["model"]["approximations"]
    assert said["lf0"].startswith("130 inducing points for ")
    assert error(model) < 0.02


def test_jacobian_and_bundle(fused, tmp_path):
    u = np.vstack([QUERY[:5], [[1.1, 0.5]]])
    steps = [(fused.predict(u + step) - fused.predict(u - step)) / 2e-3 for step in 1e-3 * np.eye(2)]
    assert fused.jacobian(u) == pytest.approx(np.stack(steps, 2), abs=0.01)
    assert np.array_equal(mfkit.load(fused.save(tmp_path / "m.zarr.zip")).predict(u, True), fused.predict(u, True))


def test_the_links_of_fields_fit_a_scalar(single):
    assert error(fit((U_LF, cheap(U_LF)), overrides=["fusion=lift"])) < 0.2 * error(single)


def test_a_product_of_powers_is_modelled_as_its_logarithm():
    def law(u):
        return np.exp(5 * u[:, 0] - 4 * u[:, 1])

    model = fit(y=law(U_HF))
    assert model.summary["quantities"]["outputs"]["model"]["links"][0]["kind"].startswith("log ")
    assert model.predict(QUERY)[:, 0] == pytest.approx(law(QUERY), rel=0.05)


def test_a_cheap_field_helps_with_an_expensive_scalar():
    nodes = np.linspace(0.5, 1.5, 30)
    fields = np.outer(cheap(U_LF), nodes) + np.outer(U_LF[:, 0], nodes**2)
    lf = mfkit.Source(U_LF, fields, nodes=nodes, name="lf", fidelity=0.1)
    model = mfkit.fit([mfkit.Source(U_HF, truth(U_HF), name="hf", fidelity=0.9), lf], overrides=["validation=none"])
    assert error(model) < 0.2 * error(fit())


def test_a_sum_of_increments_needs_few_runs():
    def built_up(u):
        return np.sin(9 * u[:, 0]) + np.cos(8 * u[:, 1]) + np.sin(7 * u[:, 2] ** 2) + np.tanh(9 * u[:, 3] - 4)

    u, queries = np.split(np.random.default_rng(0).random((260, 4)), [60])
    sources = [mfkit.Source(u[:16], built_up(u[:16]) + u[:16, 0], name="hf", fidelity=9)]
    sources.append(mfkit.Source(u, built_up(u), name="lf", fidelity=1))
    missed = (
        mfkit.fit(sources, overrides=["validation=none"]).predict(queries)[:, 0] - built_up(queries) - queries[:, 0]
    )
    assert missed.std() < 0.05 * built_up(queries).std()
