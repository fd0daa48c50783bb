import os
from pathlib import Path

import numpy as np
import pytest

import mfkit
from mfkit.config.composition import GROUPS, choices
from mfkit.config.overrides import parse
from mfkit.recipe.recipe import read_data, read_recipe
from mfkit.shipped import shipped

QUICK = ("fit", "wing.yaml", "method=S-HFPCA-GPR", "validation=none", "tracking=none")


@pytest.fixture
def no_fitting(monkeypatch):
    monkeypatch.setattr("mfkit.cli.fit.fit_data", lambda *_: pytest.fail("the fit began"))


def test_the_shipped_recipe_fits_and_is_tested_on_runs_it_has_not_seen(study, command):
    done = command(
        "fit", shipped("recipes") / "naca0015.yaml", "method=F-MFPCA-AR1", "validation.folds=3", "tracking=none"
    )
    model = mfkit.load(done.said["Bundle"])
    spare = np.load(shipped("recipes") / "naca0015" / "spare.npz")
    rms = np.sqrt(np.mean((model.predict(spare["inputs"]) - spare["Cp"]) ** 2))
    assert model.summary["quantities"]["Cp"]["runs"] == {"viscous": 25, "inviscid": 125}
    assert model.summary["test"]["Cp"]["runs"] == 20
    assert model.summary["test"]["Cp"]["rms"] == pytest.approx(rms, 1e-4)
    assert "Expensive runs alone" in done.out and "On the test runs" in done.out and "25 runs of 'viscous'" in done.err
    assert os.listdir("artifacts") == [Path(done.said["Bundle"]).name]


def test_a_fit_replaces_a_bundle_only_when_given_its_path(study, command):
    first, second = (command(*QUICK).said["Bundle"] for _ in range(2))
    assert first != second
    command(*QUICK, "method=F-HFPCA-AR1", f"bundle={first}")
    assert [mfkit.load(path).summary["method"] for path in (first, second)] == ["F-HFPCA-AR1", "S-HFPCA-GPR"]


@pytest.mark.parametrize("name", ["wing.yaml", "fine.npz", "link.zarr.zip"])
def test_recipes_and_data_are_never_replaced(study, command, no_fitting, name):
    Path("link.zarr.zip").symlink_to("coarse.npz")
    before = Path(name).read_bytes()
    done = command(*QUICK, f"bundle={name}")
    assert done.status == 2 and "left alone" in done.err
    assert Path(name).read_bytes() == before


@pytest.mark.parametrize("path", ["wing.yaml/model.zarr.zip", "x" * 300])
def test_an_unwritable_path_is_found_before_the_fit(study, command, no_fitting, path):
    done = command(*QUICK, f"bundle={path}")
    assert done.status == 2 and "Cannot write" in done.err


def test_bundle_paths_follow_where_they_were_written(study, command, monkeypatch):
    with open("wing.yaml", "a") as recipe:
        recipe.write("bundle: own.zarr.zip\n")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    command("fit", "../wing.yaml", *QUICK[2:])
    command("fit", "../wing.yaml", *QUICK[2:], "bundle=models/")
    assert (study / "own.zarr.zip").is_file()
    assert len(list(Path("models").glob("wing-*.zarr.zip"))) == 1


def test_unusable_test_data_does_not_cost_the_model(study, command):
    done = command(*QUICK, "data.test.path=fine.npz")
    assert done.status == 0 and "used in training" in done.err
    assert "test" not in mfkit.load(done.said["Bundle"]).summary


def test_the_readers_notes_stay_in_the_summary(study, command):
    Path("t.csv").write_text("x;y\n" + "".join(f"{i},5;{i * i},25\n" for i in range(6)))
    Path("t.yaml").write_text("data: {inputs: [x], outputs: [y], sources: {t: t.csv}}")
    notes = read_data(read_recipe("t.yaml")["data"], Path()).notes
    done = command("fit", "t.yaml", *QUICK[2:])
    assert notes and all(note in mfkit.load(done.said["Bundle"]).summary["notes"] for note in notes)


@pytest.mark.parametrize(
    ("override", "remedy"),
    [
        ("tracking.url=x", "Did you mean 'uri'"),
        ("method=F-MFPCA-AR", "Did you mean 'F-MFPCA-AR1'"),
        ("dr.ric=0.9,0.99", "-m"),
        ("hydra/launcher=joblib", "Add -m"),
        ("--bundle", "key=value"),
    ],
)
def test_a_mistake_is_one_message(study, command, no_fitting, override, remedy):
    done = command(*QUICK, override)
    assert (done.status, done.out) == (2, "") and remedy in done.err and done.err.count("\n") == 1


def test_cfg_job_prints_a_recipe_of_the_same_fit(study, command, no_fitting):
    done = command("fit", "wing.yaml", "--cfg", "job", "method=f-mfpca-ar1", "dr.rank=2")
    Path("printed.yaml").write_text(done.out)
    config = read_recipe("printed.yaml")
    assert config["dr"] == {"name": "pca", "ric": 0.999, "rank": 2, "snapshots": "mf"}
    assert config["validation"]["folds"] == 3 and config["data"] == read_recipe("wing.yaml")["data"]
    assert command("fit", "printed.yaml", "--cfg", "job").out == done.out and not Path("artifacts").exists()
    part = command("fit", "tracking.uri=mysql://me:secret@127.0.0.1/db", "-c", "job", "-p", "tracking")
    assert part.out.startswith("name: mlflow") and "secret" not in part.out
    assert "sesame" not in command("fit", "tracking.uri=mysql://me:open sesame@127.0.0.1/db", "-c", "job").out


def test_a_list_of_words_in_any_alphabet_is_a_sweep():
    assert list(parse("where.steel=S,Ä").sweep_string_iterator()) == ["'S'", "'Ä'"]
    assert parse("bundle=Läufe/a,b.zarr.zip").value() == "Läufe/a,b.zarr.zip"


def test_config_dir_adds_methods_to_fits_sweeps_and_the_help(study, command):
    Path("my conf/method").mkdir(parents=True)
    Path("my conf/dr").mkdir()
    Path("my conf/dr/two.yaml").write_text("defaults: [pca_hf, _self_]\nrank: 2")
    method = "# @package _global_\ndefaults: [S-HFPCA-GPR, {override /dr: two}]\ndescription: Two modes."
    Path("my conf/method/S-Two.yaml").write_text(method)
    own = ("--config-dir", "my conf")
    summary = mfkit.load(command(*QUICK, *own, "method=s-two").said["Bundle"]).summary
    assert (summary["method"], summary["config"]["dr"]["rank"]) == ("S-Two", 2)
    assert "] S-Two: " in command(*QUICK, *own, "-m", "method=glob(S-*)").err
    assert "Two modes." in command("fit", "--help", *own).out


def test_help_lists_every_choice_and_the_defaults(command):
    text = command("fit", "--help").out
    assert all(f"\n{group}=" in text and f"\n  {name}" in text for group in GROUPS for name in choices(group).values())
    assert "dr.ric=0.999: the share" in text and "validation.seed=0" in text and "tracking.uri" in text
