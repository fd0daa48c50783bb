"""Other libraries' F-MFPCA-AR1: PCA of all runs at 99.9 %, and one co-kriging model per mode, at their own defaults."""

import contextlib
import io
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import mfkit

Predict = Callable[[np.ndarray], np.ndarray]


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The least CPU time of `work` on one thread, and its result."""
    seconds = []
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.process_time()
            result = work()
            seconds.append(time.process_time() - start)
    return min(seconds), result


def smt_fields(hf: mfkit.Source, lf: mfkit.Source) -> Predict:
    """With SMT's MFK. Both sources are bare arrays on one mesh, and the design is nested."""
    from smt.applications import MFK

    def fit(u_hf: np.ndarray, z_hf: np.ndarray, u_lf: np.ndarray, z_lf: np.ndarray) -> Predict:
        model = MFK(theta0=np.ones(u_hf.shape[1]), corr="matern52", print_global=False)
        model.set_training_values(u_lf, z_lf, name=0)
        model.set_training_values(u_hf, z_hf)
        model.train()
        return model.predict_values

    return _per_mode(hf, lf, fit)


def openmdao_fields(hf: mfkit.Source, lf: mfkit.Source) -> Predict:
    """With OpenMDAO's MultiFiCoKriging and a length scale per input."""
    from openmdao.surrogate_models.multifi_cokriging import MultiFiCoKriging

    def fit(u_hf: np.ndarray, z_hf: np.ndarray, u_lf: np.ndarray, z_lf: np.ndarray) -> Predict:
        ones = np.ones(u_hf.shape[1])
        model = MultiFiCoKriging(theta0=0.5 * ones, thetaL=1e-5 * ones, thetaU=50 * ones)
        model.fit([u_lf, u_hf], [z_lf, z_hf])
        return lambda u: model.predict(u)[0]

    return _per_mode(hf, lf, fit)


def _per_mode(hf: mfkit.Source, lf: mfkit.Source, fit: Callable[..., Predict]) -> Predict:
    pooled = np.vstack([hf.outputs, lf.outputs]).astype(float)
    mean = pooled.mean(0)
    _, singular, modes = np.linalg.svd(pooled - mean, full_matrices=False)
    modes = modes[: np.searchsorted(np.cumsum(singular**2), 0.999 * (singular**2).sum()) + 1]
    low, span = lf.inputs.min(0), np.ptp(lf.inputs, axis=0)
    # Both peers expect the shared runs last among the cheap ones, in the expensive runs' order.
    shared = np.abs(hf.inputs[:, None] - lf.inputs).sum(2).argmin(1)
    order = np.r_[np.setdiff1d(np.arange(len(lf.inputs)), shared), shared]
    u_hf, u_lf = (hf.inputs - low) / span, (lf.inputs[order] - low) / span
    z_hf, z_lf = (hf.outputs - mean) @ modes.T, (lf.outputs[order] - mean) @ modes.T
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        models = [fit(u_hf, z_hf[:, j], u_lf, z_lf[:, j]) for j in range(len(modes))]
    return lambda u: mean + np.column_stack([model((u - low) / span).ravel() for model in models]) @ modes
