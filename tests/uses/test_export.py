import itertools
import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import RegularGridInterpolator

import mfkit

GRID = ["--grid", "mach=0.2:0.8:4", "alpha=-4,0,1,5,12", "flap=0:20:3"]
AXES = {"mach": [0.2, 0.4, 0.6, 0.8], "alpha": [-4, 0, 1, 5, 12], "flap": [0, 10, 20]}
BALL = """<fdm_config name="ball" version="2.0" release="BETA">
  <metrics>
    <wingarea>1</wingarea> <wingspan>1</wingspan> <chord>1</chord>
    <location name="AERORP"><x>0</x><y>0</y><z>0</z></location>
  </metrics>
  <mass_balance>
    <ixx>1</ixx> <iyy>1</iyy> <izz>1</izz> <emptywt>10</emptywt>
    <location name="CG"><x>0</x><y>0</y><z>0</z></location>
  </mass_balance>
  <ground_reactions/> <propulsion/> <system file="wing db"/> <aerodynamics/>
</fdm_config>
"""


@pytest.mark.parametrize(
    ("suffix", "read"), [(".csv", pd.read_csv), (".xlsx", partial(pd.read_excel, engine="openpyxl"))]
)
def test_each_cell_of_unequal_axes_matches_predict(aero, aero_bundle, command, tmp_path, suffix, read):
    assert command("export", aero_bundle, *GRID, "--out", tmp_path / f"db{suffix}")[0] == 0
    table, points = read(tmp_path / f"db{suffix}"), np.array(list(itertools.product(*AXES.values())))
    mean, std = aero.predict(points, return_std=True)
    np.testing.assert_array_equal(table[["mach", "alpha [deg]", "flap"]], points)
    np.testing.assert_allclose(table[["CL", "drag [N]"]], mean, rtol=1e-9)
    np.testing.assert_allclose(table[["CL_std", "drag_std [N]"]], std, rtol=1e-6)
    assert list(table["support"]) == ["cfd"] * 45 + ["vlm"] * 15


def test_an_exported_table_can_be_read_as_queries(aero_bundle, command, tmp_path):
    command("export", aero_bundle, *GRID, "--out", tmp_path / "db.csv")
    assert command("predict", aero_bundle, tmp_path / "db.csv", "--out", tmp_path / "again.csv")[0] == 0
    np.testing.assert_allclose(pd.read_csv(tmp_path / "again.csv")["CL"], pd.read_csv(tmp_path / "db.csv")["CL"])


def test_the_stated_interpolation_error_is_the_real_one(aero, aero_bundle, command, tmp_path):
    added = json.loads(command("export", aero_bundle, *GRID, "--out", tmp_path / "db.csv", "--json")[1])
    values = pd.read_csv(tmp_path / "db.csv")["drag [N]"].to_numpy().reshape(4, 5, 3)
    u = np.random.default_rng(5).uniform([0.2, -4, 0], [0.8, 12, 20], (4000, 3))
    error = RegularGridInterpolator(list(AXES.values()), values)(u) - aero.predict(u)[:, 1]
    stated = added["interpolation"]["drag"]
    assert stated["rms"] == pytest.approx(np.sqrt((error**2).mean()), rel=0.1)
    assert stated["worst"] == pytest.approx(np.abs(error).max(), rel=0.2)
    assert max(stated["by_input"], key=stated["by_input"].get) == "alpha"


def test_a_field_has_a_row_per_point_and_node(wave, tmp_path):
    facts = wave.export(tmp_path / "db.csv", {"x1": [0.7, 0.1, 0.4], "x0": 0.5})
    expected = wave.predict([[0.5, 0.1], [0.5, 0.4], [0.5, 0.7]])
    np.testing.assert_allclose(pd.read_csv(tmp_path / "db.csv")["outputs"], expected.ravel())
    assert list(facts["interpolation"]["outputs"]["by_input"]) == ["x1"]


def test_a_moving_mesh_is_written_in_the_shape_that_predict_gives(command, tmp_path):
    recipe, bundle = Path(__file__).parents[2] / "recipes" / "rae2822_wall.yaml", tmp_path / "wall.zarr.zip"
    command("fit", recipe, f"bundle={bundle}", "method=S-HFPCA-GPR", "tracking=none", "validation=none")
    (tmp_path / "u.csv").write_text("alpha,camber_front,camber_rear\n2,-0.01,0\n2,0.01,0\n")
    command("predict", bundle, tmp_path / "u.csv", "--std", "--out", tmp_path / "a.csv")
    command(
        "export", bundle, "--grid", "alpha=2", "camber_front=-0.01,0.01", "camber_rear=0", "--out", tmp_path / "b.csv"
    )
    predicted, exported = (pd.read_csv(tmp_path / name).iloc[:, :-1] for name in ("a.csv", "b.csv"))
    np.testing.assert_allclose(exported, predicted, rtol=1e-9, atol=1e-12)
    assert exported.groupby("node")["y"].std().max() > 1e-3


def test_categories_and_constants(tmp_path):
    x, gear = np.tile(np.linspace(0, 1, 5), 3), np.repeat(["up", "down", "half"], 5)
    source = mfkit.Source({"x": x, "gear": gear, "Re": np.full(15, 1e6)}, {"y": x**2 + (gear == "up")})
    model = mfkit.fit([source], "kriging", ["validation=none"])
    model.export(tmp_path / "db.csv", {"gear": "up,down", "x": "0:1:3"})
    np.testing.assert_allclose(pd.read_csv(tmp_path / "db.csv")["y"], [1, 1.25, 2, 0, 0.25, 1], atol=1e-3)
    with pytest.raises(mfkit.MfkitError, match="category 'gear'"):
        model.export(tmp_path / "db.xml", {"gear": "up,down", "x": "0:1:3"})


def test_points_that_no_source_covers_are_counted(aero, tmp_path):
    with pytest.warns(mfkit.MfkitWarning, match="1 of the 2 grid points"):
        aero.export(tmp_path / "db.csv", {"mach": [0.5, 0.9], "alpha": 0, "flap": 0})
    assert pd.read_csv(tmp_path / "db.csv")["support"].isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("out", "words", "message"),
    [
        ("db.mat", GRID, "Unknown format"),
        ("db.csv", GRID[:-1], "lacks flap"),
        ("db.csv", [*GRID, "mac=1"], "Did you mean 'mach'"),
        ("db.csv", [*GRID, "flap=1"], "twice"),
        ("db.csv", [*GRID[:-1], "flap=0:20:2.5"], "not a step"),
        ("db.csv", [*GRID[:-1], "flap=nan"], "finite"),
        ("db.csv", ["--grid", "mach=0:1:9999", "alpha=0:1:9999", "flap=0:1:9999"], "limit"),
        ("db.csv", [*GRID, "--only", "CD"], "Unknown quantity"),
        ("db.xml", ["--grid", "mach=0.3", "alpha=0", "flap=0"], "one to three"),
        ("db.xml", [*GRID, "--property", "flap=<b>"], "no JSBSim property"),
        ("db.xml", [*GRID, "--property", "CL=db/drag"], "share the property"),
    ],
)
def test_refusals_write_nothing(aero_bundle, command, tmp_path, out, words, message):
    status, _, error = command("export", aero_bundle, "--out", tmp_path / out, *words)
    assert status == 2 and message in error and not list(tmp_path.iterdir())


def test_a_field_is_refused_for_jsbsim(wave, tmp_path):
    with pytest.raises(mfkit.MfkitError, match="is a field"):
        wave.export(tmp_path / "db.xml", {"x0": "0:1:3", "x1": "0:1:3"})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("fixed", [{}, {"flap": [5]}, {"flap": [5], "mach": [0.4]}])
def test_jsbsim_reads_back_the_model(aero, tmp_path, fixed):
    jsbsim = pytest.importorskip("jsbsim")
    folder, axes = tmp_path / "aircraft" / "ball", AXES | fixed
    aero.export(folder / "Systems" / "wing db.xml", axes)
    (folder / "ball.xml").write_text(BALL)
    simulator = jsbsim.FGFDMExec(str(tmp_path))
    simulator.set_debug_level(0)
    assert simulator.load_model("ball")
    for mach, alpha, flap in itertools.product(*axes.values()):
        simulator["ic/h-sl-ft"], simulator["ic/mach"], simulator["ic/alpha-deg"] = 5000, mach, alpha
        if "flap" not in fixed:
            simulator["wing_db/flap"] = flap
        simulator.run_ic()
        mean, std = aero.predict([mach, alpha, flap], return_std=True)
        read = [simulator[f"wing_db/{name}"] for name in ("CL", "drag", "CL-std", "drag-std", "support")]
        np.testing.assert_allclose(read, [*mean[0], *std[0], 1 + (mach < 0.7)], rtol=1e-5, atol=1e-7)
