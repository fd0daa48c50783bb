import numpy as np
import pytest
from scipy.interpolate import RBFInterpolator

from mfkit import MfkitError
from mfkit.core.level import Level
from mfkit.core.reuse import fitted_once, remembering
from mfkit.surrogates.eck import Eck
from mfkit.surrogates.lr_mfs import LrMfs
from mfkit.surrogates.mfgp import Mfgp
from mfkit.surrogates.rbf import interpolate
from mfkit.surrogates.rsm import Rsm
from mfkit.surrogates.selection import Select

RNG = np.random.default_rng(0)
U, DENSE, QUERY = RNG.random((18, 2)), RNG.random((60, 2)), RNG.random((30, 2))


def wave(u):
    return np.sin(4 * u[:, :1]) * np.cos(3 * u[:, 1:])


def bump(u):
    return np.exp(-4 * ((u - 0.4) ** 2).sum(1, keepdims=True))


def level(function, u=U, name="hf", fidelity=1.0):
    return Level(name, fidelity, u, function(u))


def mean(model, u=QUERY):
    return model.predict(u, {}).mean


@pytest.mark.parametrize("basis", ["linear", "cubic", "thin_plate", "multiquadric", "gaussian"])
def test_rbf_and_its_left_out_errors_match_scipy(basis):
    model, y = interpolate(U, wave(U), basis), wave(U)

    def peer(rows):
        return RBFInterpolator(
            U[rows], y[rows], kernel=basis.replace("plate", "plate_spline"), epsilon=1 / model.width, degree=1
        )

    assert mean(model) == pytest.approx(peer(slice(None))(QUERY), abs=1e-8)
    refitted = [y[i] - peer(np.arange(len(U)) != i)(U[[i]])[0] for i in range(len(U))]
    assert model.residuals == pytest.approx(np.array(refitted), abs=1e-8)
    at_runs, between = (model.predict(u, {}).variance() for u in (U, QUERY))
    assert at_runs.max() < 1e-6 * between.min()


@pytest.mark.parametrize("spec", [Rsm(1), Rsm(3), LrMfs(order=0), LrMfs(order=2)])
def test_least_squares_left_out_errors_match_refits(spec):
    target, cheap = level(wave), level(bump, DENSE, "lf", 0.1)
    model = spec.fit([target, cheap])
    refits = [spec.fit([target.rows(np.arange(len(U)) != i), cheap]) for i in range(len(U))]
    expected = [target.y[i] - mean(refit, U[[i]])[0] for i, refit in enumerate(refits)]
    assert model.residuals == pytest.approx(np.array(expected), abs=1e-8)


@pytest.mark.parametrize("spec", [LrMfs(order=1), Eck(), Select()])
def test_two_unranked_sources_are_combined(spec):
    def truth(u):
        return 2 * wave(u) - 3 * bump(u) + 1

    cheap = [level(wave, DENSE, "a", 0.1), level(bump, DENSE[::-1], "b", 0.1)]
    assert np.abs(mean(spec.fit([level(truth, U[:8]), *cheap])) - truth(QUERY)).mean() < 0.02


def test_mfgp_gains_from_a_cheap_source_in_other_units():
    target, cheap = level(wave, U[:7]), level(lambda u: 50 * wave(u) + 5 * u[:, :1], DENSE, "lf", 0.1)
    fused, alone = (np.std(mean(Mfgp().fit(levels)) - wave(QUERY)) for levels in ([target, cheap], [target]))
    assert fused < 0.2 * alone


def test_a_tie_goes_to_the_simpler_model():
    assert Select().fit([level(lambda u: u[:, :1] * u[:, 1:])]).label == "rsm order 2"
    assert Select().fit([level(lambda u: 3 * u[:, :1])]).label == "rsm order 1"


def test_with_too_few_runs_selection_falls_back():
    assert mean(Select().fit([level(wave, U[:2])])) == pytest.approx(wave(U[:2]).mean())
    shifted = Select().fit([level(lambda u: wave(u) + 7, U[:2]), level(wave, DENSE, "lf", 0.1)])
    assert np.abs(mean(shifted) - wave(QUERY) - 7).mean() < 0.02


def test_a_constant_cheap_source_is_passed_over():
    model = Select().fit([level(wave), level(lambda u: 0 * wave(u), DENSE, "lf", 0.1)])
    assert mean(model) == pytest.approx(mean(Select().fit([level(wave)])))


def test_a_surface_needs_more_runs_than_terms():
    with pytest.raises(MfkitError, match=r"at least 11 distinct runs.*lower surrogate\.order"):
        Rsm(3).fit([level(wave, U[:10])])


def test_a_fit_is_reused_only_for_the_same_runs_and_while_fits_are_remembered():
    def fit(each):
        return Rsm().fit([each])

    with remembering():
        first = fitted_once("spec", level(wave), fit)
        assert fitted_once("spec", level(wave), fit) is first
        assert fitted_once("spec", level(bump), fit) is not first
        assert fitted_once("other spec", level(wave), fit) is not first
    assert fitted_once("spec", level(wave), fit) is not first
