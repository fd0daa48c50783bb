import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from core.samples import QUERIES, QUICK, rms

import mfkit


def surface(u):
    return np.sin(6 * u[:, :1]) * np.cos(4 * u[:, 1:])


def on_grid(count):
    u = np.stack(np.meshgrid(*[np.linspace(0, 1, count)] * 2), axis=-1).reshape(-1, 2)
    return [mfkit.Source(u, surface(u))]


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("method", ["auto", "kriging"])
def test_a_finer_grid_gives_a_smaller_error(method):
    errors = [rms(mfkit.fit(on_grid(count), method, QUICK).predict(QUERIES), surface(QUERIES)) for count in (4, 8, 16)]
    assert all(finer < coarser for coarser, finer in pairwise(errors))


def test_a_million_queries_need_little_more_memory_than_their_results():
    model, u = mfkit.fit(on_grid(8), "kriging", QUICK), np.random.default_rng(0).random((10**6, 2))
    assert peak_bytes(lambda: model.predict(u, return_std=True)) < 4 * u.nbytes


def test_an_exact_method_refuses_100_000_rows_at_once_with_the_remedy():
    u = np.random.default_rng(0).random((100_000, 2))
    sources = [
        mfkit.Source(u[:20], surface(u[:20]), name="hf", fidelity=2),
        mfkit.Source(u, surface(u) + u[:, :1], name="lf", fidelity=1),
    ]

    def refused():
        with pytest.raises(mfkit.MfkitError, match=r"GiB.*method=auto"):
            mfkit.fit(sources, "ar1", QUICK)

    assert peak_bytes(refused) < 2**27
