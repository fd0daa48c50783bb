import json

import numpy as np
import pytest

from mfkit import MfkitError
from mfkit.readers.reading import KEYS
from mfkit.recipe.recipe import read_data, read_recipe
from mfkit.recipe.schema import ReadingKeys


def recipe(tmp_path, text):
    (tmp_path / "recipe.yaml").write_text(text)
    return read_recipe(tmp_path / "recipe.yaml")


def test_yaml_means_what_people_mean(tmp_path):
    text = "names: [no, on, 0012, 1:30, '${x}', 2024-01-31, 2024_01]\nnumbers: [1e-3, 10, -.5]\nflag: true"
    names = ["no", "on", "0012", "1:30", "${x}", "2024-01-31", "2024_01"]
    assert recipe(tmp_path, text) == {"names": names, "numbers": [0.001, 10, -0.5], "flag": True}
    assert recipe(tmp_path, "a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}")["b"] == {"x": 1, "y": 3}


def test_the_readers_have_a_field_for_each_reading_key():
    assert set(ReadingKeys.model_fields) == set(KEYS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("data:\n  inputs: a\n  inputs: b", "line 3.*repeated"),
        ("data:\n\tinputs: a", "tabs"),
        ("a: !!python/object/apply:os.getcwd []", "constructor"),
        ("a: &a [*a]", "values"),
        ("- a", "not a recipe"),
    ],
)
def test_bad_yaml_is_one_message(tmp_path, text, message):
    with pytest.raises(MfkitError, match=message):
        recipe(tmp_path, text)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"fidelty": 1}, "Did you mean 'fidelity'"),
        ({"reduce": {"mean_form": 1}}, "Did you mean 'mean_from'"),
        ({"data": {"bonds": {}}}, "Did you mean 'bounds'"),
        ({"scale": {"bb": 2}}, "`scale`.*Did you mean 'b'"),
        ({"rename": {"x": "b"}}, "the file's name first"),
        ({"where": {"a": 7}}, "leaves no row"),
        ({"fidelity": "high"}, r"data\.sources\.\w+\.fidelity is 'high', but must be a number"),
        ({"fidelity": True}, "must be a number"),
        ({"where": {"a": {"min": "low"}}}, r"\.where\.a\.min is 'low'"),
        ({"where": {"a": {"mni": 1}}}, "Did you mean 'min'"),
        ({"bounds": {"a": [2, 1]}}, r"\.bounds\.a is \[2, 1\], but must be \[low, high\]"),
        ({"constants": {"a": 1}}, "differs from the constant"),
        ({"outputs": "b,bb"}, "Unknown output 'bb'"),
        ({"data": {"units": {"a": "rad"}}}, r"scale: \{a: 0.01745"),
    ],
)
def test_mistakes_in_a_recipe_name_their_remedy(read, keys, message):
    with pytest.raises(MfkitError, match=message):
        read("a [deg],b\n1,2\n3,4\n", **keys)


def test_a_source_without_a_path_is_refused(tmp_path):
    with pytest.raises(MfkitError, match="'cfd' has no `path`"):
        read_data({"sources": {"cfd": {"fidelity": 1}}}, tmp_path)


def test_rename_then_scale_then_filter(read):
    text = "AoA,lift,err,ok\n1,10,1,yes\n2,20,2,no\n3,30,3,YES\n9,90,9,yes\n"
    keys = {"rename": {"AoA": "a", "lift": "b"}, "scale": {"a": 2, "b": 0.1}, "offset": {"a": 1}, "std": "err"}
    data = read(text, **keys, where={"ok": "yes", "a": {"max": 7}})
    [source] = data.sources
    assert (source.inputs["a"].tolist(), source.outputs["b"].tolist()) == ([3, 7], [1, 3])
    np.testing.assert_allclose(source.std["b"], [0.1, 0.3])
    assert "1 of 4 rows dropped by `where` on 'ok' (line 3)" in data.notes[0]
    assert json.loads(json.dumps(data.reading)) == data.reading


def test_each_file_of_a_source_has_its_constants_and_is_a_group(read, tmp_path):
    (tmp_path / "p.dat").write_text("a b\n0 1\n1 2\n")
    (tmp_path / "q.dat").write_text("b a\n5 0\n")
    files = [{"path": "p.dat", "constants": {"m": 0.3}}, {"path": "q.dat", "constants": {"m": 0.6}}]
    [source] = read(files, "m,a").sources
    assert (source.inputs["m"].tolist(), source.outputs["b"].tolist()) == ([0.3, 0.3, 0.6], [1, 2, 5])
    assert source.group[0] == source.group[1] != source.group[2]


def test_a_history_is_one_run(read):
    text = "Time,b\n0,100\n1,7\n2,7\n1,1\n2,1\n4,4\n"  # restarted at 1, then with a longer step
    with pytest.raises(MfkitError, match="reduce"):
        read(text.replace("Time", "Iter"), constants={"a": 1})
    assert read(text, constants={"a": 1}, reduce="last").sources[0].outputs["b"].tolist() == [4]
    mean = read(text, constants={"a": 1}, reduce={"mean_from": 1}).sources[0].outputs["b"]
    assert mean == pytest.approx([(1 * 1 + 1 * 1.5 + 4 * 2) / 4.5])


def test_files_of_one_source_in_different_units_are_refused(read, tmp_path):
    (tmp_path / "one.csv").write_text("a,b [Pa]\n1,1000\n2,2000\n")
    (tmp_path / "two.csv").write_text("a,b [kPa]\n3,3\n4,4\n")
    with pytest.raises(MfkitError, match=r"two.csv gives 'b' in kPa.*scale: \{b: 1000\}"):
        read(["one.csv", "two.csv"])
    [source] = read(["one.csv", {"path": "two.csv", "scale": {"b": 1000}}]).sources
    assert source.outputs["b"].tolist() == [1000, 2000, 3000, 4000]


@pytest.mark.parametrize("key", ["b", "B", "b [kPa]"])
def test_a_column_of_noise_follows_the_scale_of_its_output_in_any_spelling(read, key):
    [source] = read("a,b [kPa],s\n1,1,0.1\n2,2,0.2\n", scale={key: 1000}, std="s").sources
    assert source.outputs["b"].tolist() == [1000, 2000] and source.std["b"].tolist() == [100, 200]


def test_a_derivative_is_not_given_to_another_input_than_it_is_named_for(read):
    text = "mach,alpha,b,db_dAoA,db_dmach\n1,2,3,4,5\n2,1,3,4,5\n"
    with pytest.raises(MfkitError, match="Say which is whose"):
        read(text, "mach,alpha", gradients=["db_dAoA", "db_dmach"])
    [source] = read(text, "mach,alpha", gradients=["db_dmach", "db_dAoA"]).sources
    assert source.gradients["b"]["alpha"].tolist() == [4, 4]
