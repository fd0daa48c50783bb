import os
import subprocess
import sys

import numpy as np
import pytest

import mfkit
from mfkit.config.builder import make_plan
from mfkit.config.composition import compose
from mfkit.config.options import KINDS
from mfkit.config.settings import as_data, build, options
from mfkit.config.sweeping import expand
from mfkit.dr.kpca import Kpca
from mfkit.shipped import shipped
from mfkit.surrogates.rbf import Rbf


@pytest.mark.parametrize(
    ("method", "overrides", "message"),
    [
        ("F-MFPCA-AR", [], "Did you mean 'F-MFPCA-AR1'"),
        (None, ["surogate=ar1"], "Did you mean 'surrogate'"),
        (None, ["aligner=procrustis"], "Did you mean 'procrustes'"),
        (None, ["dr.rik=0.9"], "Did you mean 'ric'"),
        ("amdf", ["surrogate.single=[{name:rbf,bases:cubic}]"], "Did you mean 'basis'"),
        (None, ["surrogate.noise=fitt"], "Did you mean 'fit'"),
        (None, ["surrogate.starts=true"], "must be a whole number"),
        (None, ["surrogate=experts", "surrogate.links=[scaling]"], "must be a mapping with some of geometry"),
        (None, ["dr.ric=nan"], "must be a finite number"),
        (None, ["dr.rank=${dr.rnak}"], "'dr.rnak' not found"),
        (None, ["~data.test"], "'data.test' does not exist"),
        (None, ["dr.ric=high"], "must be a number"),
        (None, ["dr.ric=99.9"], "at most 1"),
        (None, ["dr._target_=os.getcwd"], "Unknown setting"),
        (None, ["dr.ric=0.9,0.99"], "-m"),
        (None, ["ar1"], "key=value"),
        ("auto", ["dr=pca"], "chooses its own parts"),
    ],
)
def test_mistakes_are_refused_with_the_nearest_right_choice(method, overrides, message):
    with pytest.raises(mfkit.MfkitError, match=message):
        make_plan(method, overrides)


def test_a_group_without_a_method_varies_the_plain_pipeline():
    plan = make_plan(None, ["dr.ric=0.99"])
    assert plan.fields == make_plan("f-sfpca-ma-ar1", ["dr.ric=0.99"]).fields
    assert plan.scalars == make_plan("ar1").scalars
    assert "plain pipeline" in plan.notes[0]
    assert make_plan(None, ["fusion.fields.ridges=1"]).fields.pipeline.fields.ridges == 1


def test_overrides_beat_the_recipe_which_beats_the_preset_and_settings_do_not_leak():
    recipe = {"method": "F-MFPCA-AR1", "dr": {"name": "pca_hf", "ric": 0.9}, "surrogate": {"starts": 2}}
    pipeline = make_plan(None, ["surrogate.starts=3"], recipe).fields.pipeline
    assert (pipeline.dr.snapshots, pipeline.dr.ric, pipeline.surrogate.starts) == ("hf", 0.9, 3)
    assert make_plan(None, ["dr=pca_lf"], recipe).fields.pipeline.dr.ric == 0.999


def test_a_nested_option_takes_a_name_and_then_settings():
    emulator = make_plan("M-GPCA", ["fusion.emulator.dr=KPCA", "+fusion.emulator.dr.rank=2"]).fields.pipeline.emulator
    assert emulator.dr == Kpca(rank=2)
    overrides = ["surrogate.emulator=rbf", "surrogate.emulator={basis:Linear}"]
    assert make_plan("eck", overrides).fields.pipeline.surrogate.emulator == Rbf("linear")


def test_overrides_delete_index_and_interpolate(monkeypatch):
    monkeypatch.setenv("STUDY", "wing")
    recipe = {"data": {"sources": {"cfd": "cfd.csv", "panel": "panel.csv"}}}
    overrides = ["dr={name:kpca,rank:3}", "dr.gammas.0=5", "~validation", "bundle=${oc.env:STUDY}-é${dr.rank}.zip"]
    overrides += ["~data.sources.panel", "++data.sources.cfd.cost=2", "data.bounds.alpha [deg]=[0,1]"]
    plan = make_plan(None, overrides, recipe)
    assert plan.fields.pipeline.dr == Kpca(rank=3, gammas=(5, *Kpca().gammas[1:]))
    assert (plan.validation.option, plan.bundle) == ("none", "wing-é3.zip")
    assert plan.data == {"sources": {"cfd": {"path": "cfd.csv", "cost": 2}}, "bounds": {"alpha [deg]": [0, 1]}}


@pytest.mark.parametrize("text", ["${oc.env:HOME}", r"\${oc.env:HOME}", r"a\\${now:%Y}\b", "${", "???"])
def test_a_recipe_is_never_interpolated(text):
    recipe = {"bundle": text, "tracking": {"experiment": text}, "data": {"inputs": [text]}}
    plan = make_plan(None, ["data.output_mesh=${transfer}"], recipe)
    assert (plan.bundle, plan.tracking["experiment"]) == (text, text)
    assert plan.data == {"inputs": [text], "output_mesh": "nearest"}


@pytest.mark.parametrize(
    "recipe",
    [
        {"hydra": {"searchpath": ["pkg://os"]}},
        {"hydra.searchpath": ["file://."]},
        {"defaults": [{"dr": "kpca"}]},
        {"dr": {"_target_": "os.getcwd"}},
        {"method": "../launch"},
        {"method": "${oc.env:HOME}"},
    ],
)
def test_a_recipe_cannot_reach_hydra(recipe):
    with pytest.raises(mfkit.MfkitError, match="Unknown"):
        make_plan(recipe=recipe)


def test_a_sweep_keeps_the_order_and_the_text_of_its_overrides():
    jobs, varied = expand(["+dr=glob(*pca,exclude=[c*,pca])", "bundle=é (1).zip", "dr.rank=range(1,3)", "~data.test"])
    assert jobs == [
        [f"dr={dr}", "bundle=é (1).zip", f"dr.rank={rank}", "~data.test"] for dr in ("gpca", "kpca") for rank in (1, 2)
    ]
    assert varied == ["dr", "dr.rank"]


@pytest.mark.parametrize("group", KINDS)
def test_every_option_survives_as_plain_data_and_as_its_file(group):
    from omegaconf import OmegaConf

    for name, kind in options(KINDS[group]).items():
        file = OmegaConf.to_container(OmegaConf.load(shipped("conf") / group / f"{name}.yaml"))
        assert build(KINDS[group], as_data(kind()), group) == build(KINDS[group], file, group) == kind()


@pytest.fixture
def own_method(tmp_path):
    """Writes method/mine.yaml in a folder of the user's, and plans it."""

    def plan(text, *overrides, name="mine"):
        (tmp_path / "method").mkdir(exist_ok=True)
        (tmp_path / "method" / f"{name}.yaml").write_text(text)
        return make_plan(name.upper(), [f"hydra.searchpath=[file://{tmp_path}]", *overrides])

    return plan


def test_a_users_method_builds_on_another_and_is_read_again_when_edited(own_method):
    text = "# @package _global_\ndefaults: [F-MFPCA-AR1, _self_]\ntransfer: linear\ndr: {ric: 0.9}"
    plan = own_method(text, "dr.rank=2")
    assert (plan.method, plan.transfer, plan.notes) == ("mine", "linear", ())
    assert plan.fields == make_plan("F-MFPCA-AR1", ["dr.ric=0.9", "dr.rank=2"]).fields
    assert "`dr` is not used by fusion=auto" in own_method("# @package _global_\ndr: {ric: 0.9}").notes[0]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("mine", "defaults: [{override /dr: kpca}]", "@package _global_"),
        ("mine", "dr: {rank: 2}", "@package _global_"),
        ("mine", "# @package _global_\ndefaults: [{override /dr: kpac}]", "dr/kpac"),
        ("mine", "# @package _global_\nsurogate: {}", "Did you mean 'surrogate'"),
        ("mine", "# @package _global_\ndr: kpca", "override /dr: NAME"),
        ("mine", "dr: [", "mine.yaml"),
        ("AR1", "", "same name"),
    ],
)
def test_a_mistake_in_a_users_method_is_named(own_method, name, text, message):
    with pytest.raises(mfkit.MfkitError, match=message):
        own_method(text, name=name)


def test_composing_leaves_a_host_programs_hydra_alone(monkeypatch):
    import hydra
    from hydra.core.config_store import ConfigStore
    from hydra.core.global_hydra import GlobalHydra

    store = ConfigStore.instance()
    monkeypatch.setattr(store, "repo", dict(store.repo))
    store.store("config", {"epochs": 3})  # the usual name of a host's schema, and that of mfkit's own file
    with hydra.initialize_config_dir(str(shipped("recipes")), "host", version_base="1.2"):
        host = GlobalHydra.instance().hydra
        assert "epochs" not in compose({"method": "kriging", "residual": "none", "tracking": "none"})
        assert GlobalHydra.instance().hydra is host
        assert str(hydra.version.getbase()) == "1.2"
        config = hydra.compose("config", return_hydra_config=True)
        assert (config.epochs, config.hydra.job.name) == (3, "host")


PLUGIN = '''
from dataclasses import dataclass
from mfkit.surrogates import Surrogate
from mfkit.surrogates.rsm import Rsm

@dataclass(frozen=True)
class Polynomial(Surrogate):
    """A polynomial from a plug-in."""

    option = "polynomial"
    degree: int = 1

    def fit(self, levels):
        return Rsm(self.degree).fit(levels)
'''


def test_an_installed_package_adds_an_option_and_its_bundles_load_without_it(tmp_path):
    (tmp_path / "extra.py").write_text(PLUGIN)
    (tmp_path / "extra-1.dist-info").mkdir()
    (tmp_path / "extra-1.dist-info" / "METADATA").write_text("Name: extra\nVersion: 1\n")
    (tmp_path / "extra-1.dist-info" / "entry_points.txt").write_text("[mfkit.options]\na = extra\nb = missing\n")
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{x},{x * x}\n" for x in range(8)))
    (tmp_path / "t.yaml").write_text("method: kriging\ndata: {inputs: x, outputs: y, sources: {t: t.csv}}")
    overrides = ["surrogate=polynomial", "surrogate.degree=1,2", "tracking=none", "bundle=best.zarr.zip"]
    env = {**os.environ, "PYTHONPATH": str(shipped("conf").parent)}  # `-m` adds the folder that holds the plug-in
    command = [sys.executable, "-m", "mfkit", "fit", "t.yaml", "-m", *overrides]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=True)
    assert "The options of missing are left out" in done.stderr

    model = mfkit.load(tmp_path / "best.zarr.zip")
    assert "extra" not in sys.modules
    assert model.summary["config"]["surrogate"] == {"name": "polynomial", "degree": 2}
    np.testing.assert_allclose(model.predict([2.5]), [[6.25]], rtol=1e-6)
