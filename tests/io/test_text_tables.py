import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mfkit import MfkitError

SPELLINGS = {
    "plain": "a,b\n1.5,-2\n3,0.004\n",
    "semicolons and decimal commas": "a;b\r\n1,5;-2\r\n3;0,004\r\n",
    "quoted decimal commas": 'a,b\n"1,5",-2\n3,"0,004"\n',
    "tabs": "a\tb\n1.5\t-2\n3\t0.004",
    "tabs with a title and gaps": "Run 12\na\tnote\tb\n1.5\t\t-2\n3\tas before\t0.004\n",
    "aligned with a rule": "Polar of X\n Mach = 0.3\n\n  a     b\n ---- ----\n 1.5   -2\n 3   0.004\n",
    "aligned with decimal commas": "a  b\n1,5  -2\n3  0,004\n",
    "header in a comment": "# made by a solver\n# a \tb\n1.5 \t-2\n# restart\n3 \t0.004\n",
    "padded and quoted": '"a"  ,   "b"  \n 1.5,  -2\n 3,  0.004\n',
    "title and units": "Results,\n,\nA,B\ndeg,-\n1.5,-2\n,\n3,0.004\n",
    "setting above the header": "a,0.3\n\na,b\n1.5,-2\n3,0.004\n",
    "units in the header": "a [deg]  b (N)\n1.5 -2\n3 0.004\n",
    "fortran": "a b\n0.15D+01 -0.2d1\n3. 0.4000-002\n",
    "repeated header": "a,b\n1.5,-2\na,b\n3,0.004\n",
    "minus sign": "a,b\n1.5,\N{MINUS SIGN}2\n3,0.004\n",
    "unused text and remarks": 'note,b,a,\n"x, y",-2,1.5,\nok,0.004,3,see log\nEnd\n',
    "markdown": "| a | b |\n|---|---|\n| 1.5 | -2 |\n| 3 | 0.004 |\n",
    "numbered rows": "#,a,b\n1,1.5,-2\n2,3,0.004\n",
    "fluent report": '"b-rfile"\n"a" "b etc.."\n("a" "flow time (s)" "b")\n1.5 1 -2\n3 2 0.004\n',
    "one appended to another": "\ufeffa,b\n1.5,-2\n\ufeffa,b\n3,0.004\n",
    "json lines": '{"a": 1.5, "b": -2}\n\n{"b": 0.004, "a": 3}\n',
    "json columns": '{"a": [1.5, 3], "b": [-2, 0.004]}',
    "utf-16": "a\tb\n1.5\t-2\n3\t0.004\n".encode("utf-16"),
    "cp1252": "a [°];b\n1,5;-2\n3;0,004\n".encode("cp1252"),
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_gives_the_same_runs(read, text):
    [source] = read(text).sources
    assert source.inputs["a"].tolist() == [1.5, 3]
    assert source.outputs["b"].tolist() == [-2, 0.004]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3,oops\n", "line 3, column 'b'.*'oops'"),
        ("a,b\n1,2\n,4\n", "line 3, column 'a'.*missing"),
        ("a,b\n1,2\nx,4\n", "categories"),
        ("a,b\n1 deg,2\n2 deg,4\n", "'1 deg'"),
        ("a,b,b\n1,2,3\n", "more than one column"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "line 2 has 4 values"),
        ("a,b,c\n1,2,3\n4,5\n", "line 3 has 2 values"),
        ("a;b\n1,234;2\n2,500;3\n", "decimal"),
        ("a;b\n1,5;2.500\n2,5;3,5\n", "decimal"),
        ('a,b,c\n1,2,"open\n3,4,x\n', "line 2.*quotation"),
        ("a,b\n2024-05-01,2\n2024-05-02,4\n", "date or a time"),
        ("a,b\n1:30,2\n2:45,4\n", "H:MM:SS"),
        ("1,2\n3,4\n", "no header"),
        ("a,b\n", "no rows"),
        ("", "empty"),
        ("alfa,b\n1,2\n", "lacks the input 'a'"),
        ("a,b\nup,1\nUp,2\n", "'Up' and 'up'"),
        (bytes(range(256)), "not a text file"),
        ('{"a": 1, "b": 2}\n{"a": 2, "b"', "line 2"),
    ],
)
def test_damage_and_ambiguity_are_refused_with_their_place(read, text, message):
    with pytest.raises(MfkitError, match=message):
        read(text)


def test_failed_runs_are_nan_and_named(read):
    data = read("a,b\n1,\n2,#DIV/0!\n3,*******\n4,5\n")
    np.testing.assert_array_equal(data.sources[0].outputs["b"], [np.nan, np.nan, np.nan, 5])
    assert data.sources[0].labels[:3] == ["line 2", "line 3", "line 4"]


def test_a_failed_first_run_is_no_units_row(read):
    [source] = read("a,b\nup,failed\ndown,2\nleft,3\n", where={"b": {"not": "failed"}}).sources
    assert source.inputs["a"].tolist() == ["down", "left"]
    with pytest.raises(MfkitError, match="'failed'"):
        read("a,b\nup,failed\ndown,2\nleft,3\n")


def test_thousands_are_read_once_they_are_certain(read):
    assert read('a,b\n"3,200",1\n"6,500,000",2\n').sources[0].inputs["a"].tolist() == [3200, 6.5e6]
    assert read("a;b\n1,234;1\n2,500;2\n", decimal=",").sources[0].inputs["a"].tolist() == [1.234, 2.5]
    assert read("a;b\n1,234;1\n2,500;2\n", decimal=".").sources[0].inputs["a"].tolist() == [1234, 2500]


def test_labels_keep_their_spelling(read):
    [source] = read("a,b\n0012,1\n2412,2\n", data={"categories": "a"}).sources
    assert source.inputs["a"].tolist() == ["0012", "2412"]


def test_columns_name_a_file_without_a_header(read):
    assert read("1 (2 3)\n4 (5 6)\n", outputs="c", columns=["a", "b", "c"]).sources[0].outputs["c"].tolist() == [3, 6]


@pytest.mark.parametrize(("delimiter", "mark", "end"), [(",", ".", "\r\n"), (";", ",", "\n"), ("   ", ".", "\n")])
@pytest.mark.parametrize("late", ["", "# remark", "1{0}x{0}oops"])
def test_long_files_read_exactly_whatever_comes_late(read, delimiter, mark, end, late):
    values = np.random.default_rng(0).normal(size=(5200, 2))
    lines = [delimiter.join([repr(a), "x", repr(b)]).replace(".", mark) for a, b in values.tolist()]
    lines[5100:5100] = [late.format(delimiter)] if late else []
    text = end.join(["Title", "", delimiter.join("acb"), *lines, "", ""])
    if "oops" in late:
        with pytest.raises(MfkitError, match="line 5104"):
            read(text)
    else:
        [source] = read(text).sources
        np.testing.assert_array_equal(np.c_[source.inputs["a"], source.outputs["b"]], values)


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(*[st.floats(-1e30, 1e30)] * 2), min_size=1, max_size=6, unique_by=lambda row: row[0]),
    st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", ","), (" ", "."), (" ", ",")]),
)
def test_any_numbers_come_back(read, rows, dialect):
    lines = [dialect[0].join(f"{value:.16e}".replace(".", dialect[1]) for value in row) for row in rows]
    [source] = read("\n".join([f"a{dialect[0]}b", *lines])).sources
    assert list(zip(source.inputs["a"], source.outputs["b"], strict=True)) == rows


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1,2\n2,4\n3,9\nTotal,15\nAverage:,5\n",
        "run,a,b\n1,1,2\n2,2,4\n3,3,9\n\nMean,2,5\nStd. dev.,1,3.6\n",
        "case,a,b\nx,1,2\ny,2,4\nFlap 0 Total,3,6\nz,3,9\nGrand Total,6,15\n",
        "case;a;b\nx;1;2\ny;2;4\nmax;3;9\nSD;1,0;3,6\n",
        "a,b,remark\n1,2,\n2,4,\n3,9,max\n2,5,Average\n",
        ",a,b\n,1,2\n,2,4\n,3,9\nmean,2,5\n",
        "case a b\nx 1 2\ny 2 4\nz 3 9\nSum 15\n",
    ],
)
def test_rows_of_totals_are_left_out_and_named(read, text):
    data = read(text)
    assert data.sources[0].outputs["b"].tolist() == [2, 4, 9]
    assert any("left out as a summary" in note for note in data.notes)


def test_a_total_among_categories_is_told_by_its_numbers(read):
    assert read("a,b\nup,1\ndown,2.5\nAverage,1.8\n").sources[0].inputs["a"].tolist() == ["up", "down"]
    for last in ("max", "average"):
        assert read(f"a,b\nidle,1\ncruise,2\n{last},3\n").sources[0].inputs["a"].tolist() == ["idle", "cruise", last]
    parts = "part,a,b\nwing,1,2\ntail,1,3\ntotal,1,5\n"
    assert read(parts, where={"part": "total"}).sources[0].outputs["b"].tolist() == [5]


def test_a_total_closes_a_long_file_too(read):
    text = "case,a,b\n" + "".join(f"{'run' * 30}{i},{i},1\n" for i in range(2500)) + "Total,0,2500\n"
    assert read(text).sources[0].outputs["b"].tolist() == [1] * 2500


def test_an_accent_is_the_same_however_it_is_encoded(read):
    labels = read("a,b\nlev\u00e9,1\nleve\u0301,2\nbas,3\n").sources[0].inputs["a"]
    assert labels.tolist() == ["lev\u00e9", "lev\u00e9", "bas"]


def test_durations_are_seconds(read):
    data = read("a,b\n0:10:00,00:00:01.5\n1 days 02:00:00,0:00:02\n")
    assert data.sources[0].inputs["a"].tolist() == [600, 93600] and data.sources[0].outputs["b"][0] == 1.5
    assert data.options["units"] == {"a": "s", "b": "s"}
