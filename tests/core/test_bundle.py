import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from core.samples import QUERIES, fields
from zarr.storage import ZipStore

import mfkit
from mfkit.bundle import archive as bundle
from mfkit.bundle.summary_types import InputSummary, QuantitySummary, SourceSummary, Summary


@pytest.fixture(scope="module")
def model():
    return mfkit.fit(fields(), overrides=["fusion.fields=lift", "validation.folds=2"])


@pytest.fixture
def path(model, tmp_path):
    return model.save(tmp_path / "model.zarr.zip")


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    members[name] = change(members[name])
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            if content is not None:
                archive.writestr(member, content)


def edit_json(path, name, edit):
    def change(content):
        document = json.loads(content)
        edit(document)
        return json.dumps(document)

    rewrite(path, name, change)


def test_a_new_process_predicts_the_same_without_heavy_imports(model, path, tmp_path):
    np.save(tmp_path / "u.npy", QUERIES)
    script = (
        "import sys, numpy, mfkit\n"
        "numpy.save('y.npy', mfkit.load('model.zarr.zip').predict(numpy.load('u.npy'), return_std=True))\n"
        "print(*{'hydra', 'pydantic', 'mlflow', 'smt', 'sklearn', 'pandas'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.strip() == ""
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), model.predict(QUERIES, True), rtol=0, atol=1e-12)


def test_a_bundle_keeps_everything_and_holds_only_json_and_plain_arrays(model, path):
    loaded = mfkit.load(path)
    assert loaded.summary == model.summary == json.loads(json.dumps(model.summary, allow_nan=False))
    np.testing.assert_array_equal(loaded.held_out["outputs"].mean, model.held_out["outputs"].mean)
    with zipfile.ZipFile(path) as archive:
        assert all(name.endswith("zarr.json") or "/c/" in name for name in archive.namelist())


def test_a_failed_save_leaves_the_old_bundle(model, path, monkeypatch):
    def crash(*arguments, **more):
        raise KeyboardInterrupt

    before = path.read_bytes()
    monkeypatch.setattr("zarr.Group.create_array", crash)
    with pytest.raises(KeyboardInterrupt):
        model.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def edit_graph(path, edit):
    """Change the nodes of the graph, and mend the digest as a forger would."""

    def change(document):
        attributes = document["attributes"]
        edit(attributes["mfkit"]["quantities"][0]["graph"]["nodes"])
        attributes["sha256"] = bundle._manifest_digest(attributes["mfkit"])

    edit_json(path, "zarr.json", change)


def doubling(nodes):
    nodes += [{"op": "input", "name": "normals", "width": 1}]
    nodes += [{"op": "concatenate", "of": [len(nodes) - 1 + i] * 2} for i in range(60)]


NUMBERS = "quantities/outputs/graph/float64"


DAMAGE = {
    "no bundle at": lambda path: path.unlink(),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-100]),
    "graph/float64' does not match its digest": lambda path: rewrite(
        path, f"{NUMBERS}/c/0", lambda data: b"\x01" + data[1:]
    ),
    "no item named": lambda path: rewrite(path, f"{NUMBERS}/c/0", lambda data: None),
    "description does not match": lambda path: rewrite(path, "zarr.json", lambda text: text.replace(b'"hf"', b'"xx"')),
    "Upgrade mfkit": lambda path: edit_json(path, "zarr.json", lambda d: d["attributes"]["mfkit"].update(format=99)),
    "claims more data": lambda path: edit_json(path, f"{NUMBERS}/zarr.json", lambda d: d.update(shape=[10**13])),
    "codec": lambda path: edit_json(
        path, f"{NUMBERS}/zarr.json", lambda d: d["codecs"].append({"name": "numcodecs.pickle"})
    ),
    "'os.system' is missing or unknown": lambda path: edit_graph(path, lambda n: n[-1].update(op="os.system")),
    "'eval' is missing or unknown": lambda path: edit_graph(
        path, lambda n: n.append({"op": "elementwise", "function": "eval", "of": [0]})
    ),
    "node 0 of a graph is malformed": lambda path: edit_graph(
        path, lambda n: n.insert(0, {"op": "take", "of": [1, 2]})
    ),
    "far larger than the bundle": lambda path: edit_graph(path, doubling),
    "more than 1,000,000 nodes": lambda path: edit_graph(path, lambda n: n.extend([0] * 10**6)),
}


@pytest.mark.parametrize("reason", DAMAGE)
def test_a_damaged_bundle_is_refused_with_the_reason(path, reason):
    DAMAGE[reason](path)
    with pytest.raises(mfkit.MfkitError, match=reason):
        mfkit.load(path)


def test_runs_meshes_and_held_out_results_open_in_xarray(model, path):
    xarray, store = pytest.importorskip("xarray"), ZipStore(path)
    source = fields()[0]
    runs = xarray.open_zarr(store, group=f"quantities/outputs/runs/{source.name}", consolidated=False)
    assert runs["outputs"].dims == ("run", "node")
    np.testing.assert_allclose(runs["outputs"], source.outputs[runs["row"]], atol=1e-6)
    np.testing.assert_array_equal(runs["inputs"], source.inputs[runs["row"]])
    held_out = xarray.open_zarr(store, group="quantities/outputs/held_out", consolidated=False)
    np.testing.assert_array_equal(held_out["mean"], model.held_out["outputs"].mean)
    mesh = xarray.open_zarr(store, group="meshes/0", consolidated=False)
    np.testing.assert_array_equal(mesh["nodes"], model.meshes["outputs"].nodes)


def test_any_name_of_a_quantity_or_source_can_be_saved(tmp_path):
    u, names = np.linspace(0, 1, 5), ["a/b", "..", "zarr.json", "__x", "é %2E", ""]
    source = mfkit.Source(u, {name: u**index for index, name in enumerate(names, 1)}, name="../hf")
    model = mfkit.fit([source], "kriging", ["validation=none"])
    loaded = mfkit.load(model.save(tmp_path / "m.zarr.zip"))
    assert list(loaded.columns) == names
    np.testing.assert_array_equal(loaded.predict(u), model.predict(u))


def test_the_summary_has_the_keys_of_its_type(model):
    summary = model.summary
    assert summary.keys() == Summary.__annotations__.keys() - {"test", "has_runs"}
    for key, kind in (("inputs", InputSummary), ("sources", SourceSummary), ("quantities", QuantitySummary)):
        assert [entry.keys() for entry in summary[key].values()] == [kind.__annotations__.keys()] * len(summary[key])
