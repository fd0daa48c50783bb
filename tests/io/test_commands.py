"""`mfkit init`, `inspect`, `predict` and `evaluate`."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mfkit
from mfkit.cli.main import main
from mfkit.recipe.recipe import read_data, read_recipe

RECIPES = Path(__file__).resolve().parents[2] / "recipes"


def fitted(recipe, method, bundle="model.zarr.zip"):
    data = read_data(read_recipe(recipe)["data"], Path(recipe).parent)
    model = mfkit.fit(data.sources, method, ["validation=none"], reading=data.reading, **data.options)
    model.save(bundle)
    return model


def lift(alpha):
    return np.sin(alpha / 8)


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    """An expensive source in degrees, and a cheap one in radians under another name."""
    monkeypatch.chdir(tmp_path)
    few, many = np.linspace(0, 20, 6), np.linspace(0, 20, 21)
    pd.DataFrame({"alpha [deg]": few, "CL": lift(few)}).to_csv("cfd.csv", index=False)
    pd.DataFrame({"AoA": np.radians(many), "CL": 0.9 * lift(many)}).to_csv("vlm.csv", index=False)
    Path("study.yaml").write_text(
        "data:\n  inputs: [alpha]\n  outputs: [CL]\n  sources:\n    cfd: {path: cfd.csv, fidelity: 2}\n"
        "    vlm: {path: vlm.csv, fidelity: 1, rename: {AoA: alpha}, scale: {alpha: 57.29577951308232}}\n"
    )
    Path("new.csv").write_text("ALPHA\n2,5\n30\n")


def test_init_writes_a_recipe_and_inspect_warns_of_its_units(capsys):
    assert main(["init", "vlm.csv", "cfd.csv"]) == 0
    capsys.readouterr()
    main(["inspect", "recipe.yaml", "--json"])
    facts = json.loads(capsys.readouterr().out)
    assert list(facts["sources"]) == ["cfd", "vlm"]
    assert "degrees and radians" in facts["warnings"][0]


def test_init_joins_polars_whose_titles_state_their_mach_number():
    for mach in (0.2, 0.4):
        Path(f"m{mach}.dat").write_text(f" Mach =  {mach}   Re = 1.0 e 6\n\n alpha CL\n ----- --\n 0 0.1\n 2 {mach}\n")
    main(["init", "m0.2.dat", "m0.4.dat"])
    [source] = read_data(read_recipe("recipe.yaml")["data"], Path()).sources
    assert source.inputs["mach"].tolist() == [0.2, 0.2, 0.4, 0.4]


def test_init_tells_a_run_number_from_nitric_oxide():
    Path("flame.csv").write_text("run,alpha,NO\n1,0,0.002\n2,2,0.004\n3,4,0.007\n")
    main(["init", "flame.csv"])
    data = read_recipe("recipe.yaml")["data"]
    assert (data["inputs"], data["outputs"]) == (["alpha"], ["NO"])


def test_inspect_counts_shared_runs_and_correlates(capsys):
    main(["inspect", "study.yaml", "--json"])
    facts = json.loads(capsys.readouterr().out)
    cheap = facts["quantities"]["CL"]["vlm"]
    assert (cheap["shared"], cheap["correlation"], facts["warnings"]) == (6, pytest.approx(1), [])


def test_predict_writes_what_the_model_predicts(capsys):
    mean, std = fitted("study.yaml", "ar1").predict([2.5, 30], return_std=True)
    assert main(["predict", "model.zarr.zip", "new.csv", "--out", "out.csv", "--std"]) == 0
    table = pd.read_csv("out.csv", keep_default_na=False)
    assert list(table) == ["alpha", "CL", "CL_std", "support"] and table["support"].tolist() == ["cfd", ""]
    np.testing.assert_allclose(table[["CL", "CL_std"]], np.c_[mean, std])
    assert "line 3" in capsys.readouterr().err
    main(["predict", "model.zarr.zip", "vlm.csv", "--source", "vlm", "--out", "out.npz"])
    np.testing.assert_allclose(np.load("out.npz")["inputs"][:, 0], np.arange(21))


def test_predict_refuses_other_units_and_its_own_input_as_output(capsys):
    fitted("study.yaml", "ar1")
    Path("rad.csv").write_text("alpha [rad]\n0.1\n")
    assert main(["predict", "model.zarr.zip", "rad.csv"]) == 2
    assert "in rad, but the model has it in deg" in capsys.readouterr().err
    assert main(["predict", "model.zarr.zip", "new.csv", "--out", "./new.csv"]) == 2
    assert Path("new.csv").read_text() == "ALPHA\n2,5\n30\n"


def test_fresh_runs_pair_by_value(capsys):
    model = fitted("study.yaml", "C-DiffPCA-GPR")
    Path("new.csv").write_text("alpha\n3\n9\n")
    Path("fresh.csv").write_text(f"AoA,CL\n{np.radians(9)},0.5\n0,0\n{np.radians(3)},0.25\n")
    main(["predict", "model.zarr.zip", "new.csv", "--run", "vlm=fresh.csv", "--out", "out.npz"])
    expected = model.predict([3, 9], runs={"vlm": [0.25, 0.5]})
    assert not np.allclose(expected, model.predict([3, 9]))
    np.testing.assert_allclose(np.load("out.npz")["outputs"], expected)


def test_evaluate_leaves_out_training_rows(capsys):
    model, alpha = fitted("study.yaml", "ar1"), np.array([4, 5, 11.0])
    pd.DataFrame({"alpha": alpha, "CL": lift(alpha) + 0.1}).to_csv("spare.csv", index=False)
    main(["evaluate", "model.zarr.zip", "spare.csv", "--json"])
    scores = json.loads(capsys.readouterr().out)["CL"]
    errors = model.predict(alpha[1:])[:, 0] - lift(alpha[1:]) - 0.1
    assert (scores["training_rows"], scores["rms"]) == ([1], pytest.approx(np.sqrt(np.mean(errors**2))))


def test_predicting_arrays_imports_nothing_heavy():
    fitted("study.yaml", "ar1")
    np.savez("new.npz", inputs=[[1.0]])
    command = ["predict", "model.zarr.zip", "new.npz", "--out", "o.npz"]
    code = f"import sys, mfkit.cli.main as m; m.main({command}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert Path("o.npz").exists()
    heavy = {"pandas", "pyarrow", "hydra", "omegaconf", "pydantic", "mlflow", "sklearn", "smt", "pyvista", "chardet"}
    assert not heavy & set(loaded)


def test_a_field_opens_in_vtk_on_its_predicted_shape_and_goes_onto_another_mesh(capsys):
    pv = pytest.importorskip("pyvista")
    fitted(RECIPES / "rae2822_wall.yaml", "F-MFPCA-AR1")
    runs = RECIPES / "rae2822_wall/rans_coarse/runs.csv"
    truth = pd.read_csv(runs.with_name("run02_surface.csv"))
    main(["predict", "model.zarr.zip", str(runs), "--out", "wall.vtu"])
    mesh = pv.read("wall_3.vtu")
    np.testing.assert_allclose(mesh.points[:, :2], truth[["x", "y"]], atol=3e-4)
    assert np.corrcoef(mesh["Pressure_Coefficient"], truth["Pressure_Coefficient"])[0, 1] > 0.99
    assert mesh["Pressure_Coefficient_std"].shape == (112,) and len(pv.get_reader("wall.pvd").time_values) == 8

    pd.read_csv(runs).iloc[[2]].to_csv("one.csv")
    other = RECIPES / "rae2822_wall/euler/run02_surface.csv"
    capsys.readouterr()
    main(["predict", "model.zarr.zip", "one.csv", "--out", "other.npz", "--onto", str(other)])
    distance, before, after = map(float, capsys.readouterr().out.splitlines()[1].split()[2:])
    integral = mesh.integrate_data()["Pressure_Coefficient"][0]
    assert distance < 1e-3 and before == pytest.approx(integral, rel=1e-3) and after == pytest.approx(before, rel=0.01)
    assert np.load("other.npz")["outputs"].shape == (1, 128)


def test_cell_data_and_vectors_come_back_on_their_cells():
    pv = pytest.importorskip("pyvista")
    for run in range(4):
        grid = pv.ImageData(dimensions=(4, 3, 3)).cast_to_unstructured_grid()
        grid.cell_data["p"], grid.point_data["U"] = run * np.arange(12.0), run * grid.points
        grid.save(f"run{run}.vtu")
    Path("runs.csv").write_text("a,file\n" + "".join(f"{run},run{run}.vtu\n" for run in range(4)))
    Path("cells.yaml").write_text("data: {inputs: a, outputs: [p, U], sources: {s: {path: runs.csv, files: file}}}")
    fitted("cells.yaml", "S-HFPCA-GPR")
    Path("new.csv").write_text("a\n3\n")
    assert main(["predict", "model.zarr.zip", "new.csv", "--out", "out.vtu"]) == 0
    mesh = pv.read("out.vtu")
    np.testing.assert_allclose(mesh.cell_data["p"], grid.cell_data["p"], atol=0.01)
    np.testing.assert_allclose(mesh.point_data["U"], grid.point_data["U"], atol=0.01)
    assert mesh.volume == pytest.approx(12)


def test_plain_queries_are_in_the_models_units_and_every_row_is_answered(capsys):
    Path("long.csv").write_text("a,x,p\n" + "".join(f"{a},{x},{a * x}\n" for a in range(1, 6) for x in range(3)))
    source = "{path: long.csv, coordinates: x, scale: {a: 10}, where: {a: {max: 40}}}"
    Path("long.yaml").write_text(f"data: {{inputs: a, outputs: p, sources: {{s: {source}}}}}")
    fitted("long.yaml", "S-HFPCA-GPR")
    Path("new.csv").write_text("a\n25\n45\n")
    main(["predict", "model.zarr.zip", "new.csv", "--out", "out.npz"])
    assert np.load("out.npz")["inputs"].ravel().tolist() == [25, 45]
    assert "--source s" in capsys.readouterr().err
    main(["evaluate", "model.zarr.zip", "long.csv", "--json"])
    scores = json.loads(capsys.readouterr().out)["p"]
    assert (scores["runs"], scores["training_rows"]) == (1, [1, 2, 3, 4])


def test_evaluate_takes_fresh_runs(capsys):
    model, alpha = fitted("study.yaml", "C-DiffPCA-GPR"), np.array([3, 9.0])
    pd.DataFrame({"alpha": alpha, "CL": lift(alpha)}).to_csv("spare.csv", index=False)
    Path("fresh.csv").write_text(f"AoA,CL\n{np.radians(9)},0.5\n{np.radians(3)},0.25\n")
    main(["evaluate", "model.zarr.zip", "spare.csv", "--run", "vlm=fresh.csv", "--json"])
    errors = model.predict(alpha, runs={"vlm": [0.25, 0.5]})[:, 0] - lift(alpha)
    assert json.loads(capsys.readouterr().out)["CL"]["rms"] == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_inspect_shows_the_errors_on_the_test_runs(capsys):
    Path("spare.csv").write_text("alpha,CL\n3,0.4\n9,0.9\n")
    settings = ["method=ar1", "validation=none", "tracking=none", "bundle=m.zarr.zip", "data.test=spare.csv"]
    main(["fit", "study.yaml", *settings, "data.sources.cfd.offset.CL=0.1"])
    capsys.readouterr()
    main(["inspect", "m.zarr.zip"])
    text = capsys.readouterr().out
    assert f"{mfkit.load('m.zarr.zip').summary['test']['CL']['rms']:.4g}" in text.split("On the test runs")[1]
    assert "add `source: cfd`" in text
