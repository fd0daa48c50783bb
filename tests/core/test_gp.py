import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import logsumexp
from scipy.stats import norm

from mfkit.core.level import Level
from mfkit.gp.algebra import Product, Scaled, Sum, Tied
from mfkit.gp.fitting import condition, evidence, fit_gp, retuned
from mfkit.gp.geometry import learn_geometry
from mfkit.gp.inducing import absorbed
from mfkit.gp.kernels import FAMILIES, Linear, Stationary
from mfkit.gp.likelihood import Likelihood
from mfkit.gp.oblique import Oblique, bent
from mfkit.gp.trends import polynomial

ALL = (0, 1, 2)
KERNELS = [
    *(Stationary(ALL, family) for family in FAMILIES),
    Oblique(ALL, ridges=2),
    Sum(Product(Stationary((0,)), Oblique((1, 2))), Scaled(Linear(ALL))),
    Sum(Tied(Oblique(ALL, ridges=1), 3, np.zeros(9), np.ones(9)), Scaled(Linear(ALL, 0.5, np.array([1, 2, 3])))),
]


def data(n, seed=0, columns=2):
    x = np.random.default_rng(seed).random((n, 3))
    return x, np.sin(x @ np.random.default_rng(1).normal(0, 3, (3, columns)))


@pytest.mark.parametrize("kernel", KERNELS)
@settings(max_examples=8, derandomize=True, deadline=None)
@given(n=st.sampled_from([9, 130]), seed=st.integers(0, 99), pooled=st.booleans(), stated=st.booleans())
def test_likelihood_gradient_matches_finite_differences(kernel, n, seed, pooled, stated):
    x, y = data(n, seed, columns=5)
    likelihood = Likelihood(kernel, x, y, polynomial(x, 1), np.full(n, 0.01) if stated else None, True, pooled)
    theta = np.random.default_rng(seed).uniform(-1.5, -0.3, len(likelihood.priors))
    gradient, curvature = likelihood(theta)[1]()
    steps = 1e-5 * np.eye(len(theta))
    numeric = [(likelihood(theta + step)[0] - likelihood(theta - step)[0]) / 2e-5 for step in steps]
    np.testing.assert_allclose(gradient, numeric, rtol=1e-4, atol=1e-4)
    assert np.linalg.eigvalsh(curvature).min() > 0


@pytest.mark.parametrize("kernel", KERNELS)
def test_training_and_prediction_use_the_same_covariance(kernel):
    x, _ = data(12)
    theta = np.linspace(-1, 0.5, len(kernel.priors()))
    np.testing.assert_allclose(kernel.bind(x)(theta)[0], kernel.matrix(theta, x, x), atol=1e-12)
    np.testing.assert_allclose(kernel.matrix(theta, x, x).diagonal(), kernel.diagonal(theta, x)[:, 0] * np.ones(len(x)))


@pytest.mark.parametrize(("family", "nu"), [("matern52", 2.5), ("matern32", 1.5), ("squared_exponential", np.inf)])
def test_posterior_matches_scikit_learn(family, nu):
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    (x, y), (queries, _), lengths = data(20, columns=1), data(7, 5), np.array([0.3, 0.7, 1.1])
    ours = condition(Stationary(ALL, family), np.log(lengths), x, y, np.empty((20, 0)), noise=1e-3)
    theirs = GaussianProcessRegressor(kernels.Matern(lengths, nu=nu), alpha=1e-3, optimizer=None).fit(x, y)
    mean, share = ours.predict_shared(queries, np.empty((7, 0)))
    expected, covariance = theirs.predict(queries, return_cov=True)
    np.testing.assert_allclose(mean[:, 0], expected, atol=1e-6)
    np.testing.assert_allclose(share[:, 0], covariance.diagonal(), atol=1e-7)
    np.testing.assert_allclose(ours.covariance(queries, queries, *[np.empty((7, 0))] * 2), covariance, atol=1e-7)


def test_universal_kriging_with_the_product_kernel_matches_smt_and_the_bordered_system():
    from smt.surrogate_models import KRG

    (x, y), (queries, _), rates = data(20, columns=1), data(7, 5), np.array([0.8, 0.4, 0.3])
    theirs = KRG(theta0=rates, corr="matern52", poly="linear", hyper_opt="NoOp", nugget=1e-10, print_global=False)
    theirs.set_training_values(x, y)
    theirs.train()
    ours = condition(Stationary(ALL, "matern52_product"), np.log(x.std(0, ddof=1) / rates), x, y, polynomial(x, 1))
    mean, variance = ours.predict(queries, polynomial(queries, 1))
    np.testing.assert_allclose(mean, theirs.predict_values(queries), atol=1e-7)
    bordered = np.block(
        [[ours.kernel.matrix(ours.theta, x, x), polynomial(x, 1)], [polynomial(x, 1).T, np.zeros((4, 4))]]
    )
    sides = np.hstack([ours.kernel.matrix(ours.theta, queries, x), polynomial(queries, 1)])
    share = 1 - (sides * np.linalg.solve(bordered, sides.T).T).sum(1)
    np.testing.assert_allclose(variance[:, 0], share * ours.variance, rtol=1e-5)


@settings(max_examples=10, derandomize=True, deadline=None)
@given(seed=st.integers(0, 99), size=st.integers(1, 3))
def test_closed_form_hold_out_equals_refitting(seed, size):
    (x, y), kernel, theta = data(14, seed), Stationary(ALL), np.full(3, -0.7)
    queries, rows = np.vstack([x[:1], data(3, seed + 1)[0]]), np.arange(size)
    whole, brute = (condition(kernel, theta, x[start:], y[start:]) for start in (0, size))
    holdout = [(np.array([0]), rows), (np.array([1, 2]), rows), (np.array([3]), rows[:0])]
    results = whole.predict_without(queries, holdout), brute.predict_shared(queries), whole.predict_shared(queries)
    for ours, without, with_all in zip(*results, strict=True):
        np.testing.assert_allclose(ours, np.vstack([without[:3], with_all[3:]]), atol=1e-7)


def test_leave_one_out_with_a_trend_equals_refitting():
    (x, y), kernel, theta = data(14), Stationary(ALL), np.full(3, -0.7)
    residuals, shares = condition(kernel, theta, x, y, polynomial(x, 1)).held_out()
    brute = condition(kernel, theta, x[1:], y[1:], polynomial(x[1:], 1))
    mean, share = brute.predict_shared(x[:1], polynomial(x[:1], 1))
    np.testing.assert_allclose(residuals[:1], y[:1] - mean, atol=1e-7)
    np.testing.assert_allclose(shares[:1], share, atol=1e-7)


@pytest.mark.parametrize("family", ["matern32", "matern52"])
def test_the_evidence_matches_quadrature(family):
    """The restricted likelihood is written out, and averaged over the prior of the one length scale."""
    x, y = data(25, columns=1)
    x, y, kernel = x[:, :1], np.abs(np.sin(7 * x[:, :1])) + 0.1 * x[:, :1], Stationary((0,), family)
    (centre, width, *_), ones = kernel.priors()[0], np.ones(len(x))

    def log_likelihood(log_length):
        covariance = kernel.matrix(np.array([log_length]), x, x) + 1e-10 * np.eye(len(x))
        inverse = np.linalg.inv(covariance)
        rest = y[:, 0] - ones @ inverse @ y[:, 0] / inverse.sum()
        volume = np.linalg.slogdet(covariance)[1] + np.log(inverse.sum())
        return -0.5 * ((len(x) - 1) * np.log(rest @ inverse @ rest) + volume)

    grid, step = np.linspace(-5, 1, 300, retstep=True)
    expected = logsumexp([log_likelihood(each) + norm.logpdf(each, centre, width) for each in grid]) + np.log(step)
    assert evidence(fit_gp(kernel, x, y, pooled=True), y, None) == pytest.approx(expected, abs=0.4)


def test_retuning_moves_toward_the_fit_of_those_rows_and_keeps_all_rows():
    (x, y), kernel, rows = data(40, columns=1), Stationary(ALL), np.arange(12)
    whole, part = fit_gp(kernel, x, y, pooled=True), fit_gp(kernel, x[rows], y[rows], pooled=True)
    again = retuned(whole, y, rows, None, steps=40)
    np.testing.assert_allclose(again.theta, part.theta, atol=0.2)
    np.testing.assert_allclose(again.mean(x), y, atol=1e-4)


def test_inducing_points_give_the_projected_process():
    (x, y), kernel, theta = data(1500), Stationary(ALL), np.full(3, -1.0)
    few = condition(kernel, theta, x[:20], y[:20])
    misfit, cross = y - few.mean(x), kernel.matrix(theta, x, x[:20])
    noise = (misfit**2).sum() / len(x) / few.variance.sum()
    change = np.linalg.solve(cross.T @ cross + noise * cross[:20], cross.T @ misfit)
    np.testing.assert_allclose(absorbed(few, x, y).mean(x), few.mean(x) + cross @ change, atol=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_search_ends_where_scipy_does(family):
    (x, y), kernel = data(40, columns=1), Stationary(ALL, family)
    likelihood = Likelihood(kernel, x, y, np.ones((40, 1)))
    best = minimize(lambda theta: likelihood(theta)[0], np.zeros(3), method="Nelder-Mead")
    assert likelihood(fit_gp(kernel, x, y).theta)[0] < best.fun + 0.1


def test_noise_is_found_where_there_is_some_and_only_there():
    x, y = data(120, columns=1)
    noisy = fit_gp(Stationary(ALL), x, y + np.random.default_rng(3).normal(0, 0.1, y.shape), noise="auto")
    assert np.sqrt(noisy.noise * noisy.variance[0]) == pytest.approx(0.1, rel=0.3)
    assert fit_gp(Stationary(ALL), x, y, noise="auto").noise == 0


def test_a_bend_is_the_logarithm_and_goes_on_rising_outside_the_box():
    values = np.linspace(2, 20, 9)[:, None]
    np.testing.assert_allclose(bent((values - 2) / 18, np.log([10.0])), np.log10(values / 2), atol=1e-12)
    assert (np.diff(bent(np.linspace(-3, 4, 50)[:, None].repeat(2, 1), np.array([4.0, -4.0])), axis=0) > 0).all()


def test_a_product_of_inputs_is_found_as_a_ridge_of_their_logarithms():
    x = np.random.default_rng(0).random((80, 3))
    y = np.sin(2 * np.log((1 + 9 * x[:, :1]) / (1 + 4 * x[:, 1:2])))
    geometry, _ = learn_geometry(Level("lf", 1, x, y), "none", None, 1)
    np.testing.assert_allclose(geometry.bends[:2], np.log([10, 5]), atol=0.02)
    direction = geometry.ridges[:, 0] / geometry.ridges[0, 0]
    np.testing.assert_allclose(direction, [1, -np.log(5) / np.log(10), 0], atol=0.02)
