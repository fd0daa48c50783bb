"""Bundles of released formats must go on loading. The files beside this one are never made again."""

import tarfile
from pathlib import Path

import numpy as np
import pytest

import mfkit
from mfkit.cli.main import main

FORMAT1 = Path(__file__).parent / "format1"
QUERIES = np.array([[0.2, 0.7], [0.55, 0.1], [0.9, 0.95]])
with tarfile.open(FORMAT1 / "every_option.tar.xz") as archive:
    FILES = {member.name: archive.extractfile(member).read() for member in archive}


def unpacked(name, folder):
    (folder / name).write_bytes(FILES[name])
    return folder / name


@pytest.mark.parametrize("name", np.load(FORMAT1 / "predictions.npz").files)
def test_a_released_bundle_predicts_as_it_did(name):
    expected = np.load(FORMAT1 / "predictions.npz")[name]
    np.testing.assert_allclose(mfkit.load(FORMAT1 / name).predict(QUERIES, return_std=True), expected, atol=1e-6)


@pytest.mark.filterwarnings("ignore:This model does not use fresh runs")
@pytest.mark.parametrize("name", [name.removesuffix(".npz") for name in FILES if name.endswith(".npz")])
def test_every_method_and_option_of_format_1_answers_as_it_did(name, tmp_path):
    model, expected = mfkit.load(unpacked(f"{name}.zarr.zip", tmp_path)), np.load(unpacked(f"{name}.npz", tmp_path))
    u, runs = expected["queries"], {key[4:]: expected[key] for key in expected if key.startswith("run_")}
    spread = expected["none"][0].std(0).max()
    # Rounding decides this model's variance, and moves its mean: in release 0.1.0 too, by 0.6 % of the spread from one
    # size of batch or one processor to another.
    count, share = (1, 2e-2) if name == "scalar_smt_mfkpls" else (4, 1e-6)
    for key, given in {"none": None, "all": runs, "last": dict(list(runs.items())[-1:])}.items():
        found = [*model.predict(u, True, given), *model.interval(u, 0.8, given)]
        np.testing.assert_allclose(found[:count], expected[key][:count], rtol=0, atol=share * spread, err_msg=key)
    np.testing.assert_allclose(model.jacobian(u[:5]), expected["jacobian"][:5], rtol=0, atol=1e-5 * spread)


@pytest.mark.parametrize("name", ["validated_log", "taps", "front", "weighted"])
def test_a_migrated_model_is_saved_whole_in_the_present_format(name, tmp_path):
    old = mfkit.load(unpacked(f"{name}.zarr.zip", tmp_path))
    new = mfkit.load(old.save(tmp_path / f"{name}.zarr.zip"))
    np.testing.assert_array_equal(new.predict(QUERIES, True), old.predict(QUERIES, True))
    assert (new.summary, new.held_out.keys()) == (old.summary, old.held_out.keys())
    for before, after in zip(*(model.quantities["outputs"].levels for model in (old, new)), strict=True):
        np.testing.assert_array_equal(after.u, before.u)
        np.testing.assert_allclose(after.frame.expand(after.y), before.frame.expand(before.y), atol=1e-12)


def test_every_command_takes_a_bundle_of_format_1(tmp_path, capsys):
    bundle, recipes = str(FORMAT1 / "from_recipe.zarr.zip"), Path(__file__).parents[2] / "recipes/rae2822_wall"
    grid = ["alpha=2:3:2", "camber_front=0", "camber_rear=0"]
    for command, *rest in (
        ["inspect"],
        ["report", "--out", str(tmp_path / "page.html")],
        ["sensitivity", "--samples", "128"],
        ["suggest", "--budget", "4"],
        ["export", "--grid", *grid, "--out", str(tmp_path / "grid.csv")],
        ["evaluate", str(recipes / "rans_coarse/runs.csv")],
        ["predict", str(recipes / "query.csv"), "--std"],
    ):
        capsys.readouterr()
        if command == "evaluate":
            assert main([command, bundle, *rest]) and "used in training" in capsys.readouterr().err
        else:
            assert not main([command, bundle, *rest]), capsys.readouterr().err
    first = capsys.readouterr().out.splitlines()[1].split(",")
    np.testing.assert_allclose(np.float64(first[6:8]), [-0.618359871272794, 0.04286096564710443], rtol=1e-7)
