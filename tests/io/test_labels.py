"""Runs are named as the user's files name them."""

import numpy as np
import pytest

import mfkit
from mfkit.cli.main import main
from mfkit.data.dataset import build_dataset
from mfkit.data.labels import label_list
from mfkit.errors import MfkitError
from mfkit.report.accuracy import worst_runs
from mfkit.report.subject import Subject

FILTERED = "# polar\na,flap,b\n1,10,5\n2,10,5\n3,0,3\n1,0,1\n2,0,\n3,0,3\n4,0,-4\n"


def test_messages_give_the_line_of_the_file_after_a_filter(read):
    sources = read(FILTERED, where={"flap": 0}, bounds={"a": [1, 3]}).sources
    dataset = build_dataset(sources)
    beyond, failed, repeated = dataset.notes
    assert "beyond, in line 9," in beyond
    assert "not finite in line 7:" in failed
    assert "earlier inputs in line 8:" in repeated
    [record] = dataset.quantities["b"]
    assert record.source.name_runs(record.rows) == "lines 6, 5, 9"
    with pytest.raises(MfkitError, match="negative in line 9,"):
        build_dataset(sources, transform="log")


def test_a_run_with_a_file_of_its_own_goes_by_that_file(read, tmp_path):
    (tmp_path / "out").mkdir()
    for name in "pqr":
        (tmp_path / "out" / f"{name}.csv").write_text("x,b\n0,1\n1,2\n")
    table = "a,file\n1,out\\p.csv\n2,\n3,out/q.csv\n4,out/r.csv\n5,out/r.csv\n"
    assert read(table, files="file").sources[0].labels == ["out/p.csv", "line 3", "out/q.csv", "line 5", "line 6"]
    paths = [{"path": f"out/{name}.csv", "constants": {"a": a}} for a, name in enumerate("pq")]
    assert read(paths).sources[0].labels == ["p.csv", "q.csv"]


def test_rows_of_several_files_say_which_file(read, tmp_path):
    for folder in ("m03", "m05"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "polar.csv").write_text("a,b\n1,2\n2,3\n")
    labels = read(["m03/polar.csv", str(tmp_path / "m05/polar.csv")]).sources[0].labels
    assert label_list(labels[:3]) == "lines 2, 3 of m03/polar.csv, line 2 of m05/polar.csv"


def test_a_run_of_a_long_table_goes_by_its_first_line(read):
    labels = read("a,x,b\n1,0,1\n1,1,2\n2,0,3\n2,1,5\n", coordinates="x").sources[0].labels
    assert labels == ["the run at line 2", "the run at line 4"]


def test_the_report_and_evaluate_name_runs_from_a_saved_bundle(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    lines = ["a,flap,b", *(f"{a},10,0" for a in range(20)), "4,0,", *(f"{a},0,{a + 9 * (a == 4)}" for a in range(9))]
    (tmp_path / "runs.csv").write_text("\n".join(lines))
    (tmp_path / "new.csv").write_text("# spare runs\na,b\n0.5,0.5\n3,3\n1.5,\n")
    (tmp_path / "study.yaml").write_text(
        "data: {inputs: [a], outputs: [b], sources: {s: {path: runs.csv, where: {flap: 0}, trusted: true}}}"
    )
    main(["fit", "study.yaml", "method=kriging", "tracking=none", "bundle=model.zarr.zip"])
    [worst] = worst_runs(Subject(mfkit.load("model.zarr.zip"), "b"))
    assert worst.table[1][0] == f"line {lines.index('4,0,13') + 1}"
    main(["evaluate", "model.zarr.zip", "new.csv"])
    printed = capsys.readouterr().out
    assert "used in training: line 4." in printed
    assert "without a finite value: line 5." in printed


def test_python_counts_rows_unless_it_is_given_labels():
    u, y = np.arange(4.0), [0, np.nan, np.nan, 3]
    assert "in rows 2, 3:" in build_dataset([mfkit.Source(u, y)]).notes[0]
    assert "in B, C:" in build_dataset([mfkit.Source(u, y, labels=list("ABCD"))]).notes[0]
    with pytest.raises(MfkitError, match="one text for each of its 4 runs"):
        build_dataset([mfkit.Source(u, y, labels="ABCD")])
