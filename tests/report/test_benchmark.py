import numpy as np
import pandas as pd
import pytest

import mfkit
from mfkit import Source
from mfkit.benchmark import protocol
from mfkit.benchmark.cases import Stored, built_in
from mfkit.benchmark.designs import Design, around, hypercube
from mfkit.benchmark.ledger import Ledger
from mfkit.benchmark.scoring import Scorer
from mfkit.benchmark.standings import standings
from mfkit.cli.main import main
from mfkit.data.dataset import build_dataset
from mfkit.shipped import shipped


def rows_of(u):
    return set(map(tuple, u.round(9)))


def stored(shift=0.0, groups=None):
    u, x = np.random.default_rng(1).random((90, 2)), np.linspace(0, 1, 70)
    field = np.sin(3 * u[:, :1] * x + u[:, 1:])
    sources = [
        Source(u[:45], field[:45] + shift, name="hf", fidelity=2, group=groups),
        Source(u, field + 0.2 * x * u[:, :1] ** 2, name="lf", fidelity=1),
    ]
    return Stored(build_dataset(sources), None, ("outputs",))


def test_the_cheap_design_is_a_hypercube_less_the_nearest_points():
    box = np.array([[0.0, 1.0], [0.0, 1.0]])
    shared, whole = hypercube(box, 5, np.random.default_rng(0)), hypercube(box, 20, np.random.default_rng(1))
    assert (np.sort((20 * whole).astype(int), axis=0) == np.arange(20)[:, None]).all()
    left = whole.tolist()
    for point in shared:
        left.remove(min(left, key=lambda other: np.hypot(*(other - point))))
    assert around(shared, box, 20, np.random.default_rng(1)).tolist() == left


@pytest.mark.parametrize("case", [built_in()["freefall_ground"], stored()])
def test_designs_are_nested_and_share_no_run_with_the_test(case):
    [trial], [again], [other] = (case.trials(Design(2, 5, repeat)) for repeat in (1, 1, 2))
    fine, coarse = (rows_of(record.u) for record in trial.records)
    assert len(fine) == 2 * trial.test.u.shape[1] and len(coarse) == 5 * len(fine)
    assert fine < coarse and not coarse & rows_of(trial.test.u)
    assert rows_of(again.records[1].u) == coarse != rows_of(other.records[1].u)
    assert np.array_equal(trial.test.u, other.test.u)


def test_stored_runs_keep_groups_together_and_skip_sizes_they_lack():
    case = stored(groups=np.arange(45) // 5)
    [trial] = case.trials(Design(15, 1, 1))
    assert len(trial.test.u) == 15 and np.unique(trial.records[0].groups, return_counts=True)[1].tolist() == [5] * 6
    assert not list(case.trials(Design(16, 1, 1))) and not list(case.trials(Design(10, 10, 1)))


@pytest.mark.parametrize("name", ["forrester", "branin", "camel", "gramacy_lee"])
def test_each_source_of_a_table_problem_stays_in_its_range(name):
    case = built_in()[name]
    [trial] = case.trials(Design(5, 1, 1))
    for solver in case.problem.solvers:
        [record] = (each for each in trial.records if each.source.name == solver.name)
        x, (low, high) = trial.inputs.from_unit(record.u), np.array(solver.box).T
        assert len(x) == 5 * len(low) and (x >= low).all() and (x <= high).all()


def test_scores_are_those_of_fit_and_evaluate_with_and_without_the_true_cheap_field():
    [trial] = stored().trials(Design(4, 3, 1))
    scores = {row["cheap_field"]: row for row in Scorer(trial).score(protocol.plan_of("c-diffpca-gpr")[1])}
    sources = [
        Source(each.u, each.snapshots.block(slice(None)), name=each.source.name, fidelity=each.source.fidelity)
        for each in trial.records
    ]
    model = mfkit.fit(sources, "C-DiffPCA-GPR", ["validation=none"], bounds=[(0, 1)] * 2)
    for way, runs in (("emulator", None), ("true", trial.test.cheap)):
        expected = model.evaluate(Source(trial.test.u, trial.test.truth), runs)["outputs"]
        assert scores[way]["e_norm"] == pytest.approx(expected["e_norm"], rel=1e-3)
    assert scores["true"]["e_norm"] < scores["emulator"]["e_norm"]


def test_the_decay_is_that_of_scikit_learns_pca():
    from sklearn.decomposition import PCA

    [trial] = stored().trials(Design(4, 3, 1))
    ours = [row["left_out"] for row in Scorer(trial).decay() if row["snapshots"] == "hf"]
    theirs = 1 - PCA().fit(trial.records[0].snapshots.block(slice(None))).explained_variance_ratio_.cumsum()
    np.testing.assert_allclose(ours[:3], theirs[:3], rtol=1e-5)


def test_standings_rank_a_failure_last_and_sort_by_closeness_to_the_best():
    errors = {"a": [1.0, 1.2, None], "b": [1.04, 1.0, 1.0], "c": [3.0, 1.9, 1.1]}
    design = {"case": "x", "quantity": "y", "per_input": 2, "ratio": 1}
    rows = [{**design, "repeat": i, "label": name, "rms": e} for name in errors for i, e in enumerate(errors[name])]
    table = standings(pd.DataFrame(rows))
    assert table.methods == ["b", "a", "c"]
    assert table.ranks.tolist() == [[2, 1, 0], [1, 1, 1], [0, 1, 2]]
    assert table.within.tolist() == [[3, 3, 3], [1, 2, 2], [0, 1, 2]]


def test_a_killed_run_resumes_to_the_same_table_and_other_data_is_refused(tmp_path):
    methods, designs = ["S-HFPCA-GPR", "M-GPCA"], [Design(3, 2, 1), Design(3, 2, 2)]

    def fits(folder, case, **how):
        return [count for *_, count in protocol.run({"toy": case}, methods, designs, Ledger(folder, "1"), **how)]

    def table(folder):
        return pd.DataFrame(Ledger(folder, "1").tables()[0]).drop(columns="seconds")

    assert fits(tmp_path, stored()) == [2, 2]
    whole, [file] = table(tmp_path), (tmp_path / "ledger").iterdir()
    lines = file.read_text().splitlines(keepends=True)
    file.write_text("".join(lines[:4]) + lines[4][:30])
    assert fits(tmp_path, stored()) == [0, 1] and fits(tmp_path, stored(), redo=True) == [2, 2]
    pd.testing.assert_frame_equal(table(tmp_path), whole)
    with pytest.raises(mfkit.MfkitError, match="other data"):
        fits(tmp_path, stored(shift=0.1))


def test_the_command_adds_methods_to_a_table_records_failures_and_draws(tmp_path, capsys):
    common = ["benchmark", "freefall", "--per-input", "2", "--ratio", "2", "--repeats", "2", "--out", str(tmp_path)]
    ledger = Ledger(tmp_path, mfkit.__version__)
    list(protocol.run({"freefall": built_in()["freefall"]}, ["M-GPCA"], [Design(2, 2, 1)], ledger))
    assert main([*common, "--methods", "S-HFPCA-GPR", "m-gpca", "ar1"]) == 0
    said = capsys.readouterr()
    assert "repeat 1: 2 fitted" in said.err and "repeat 2: 3 fitted" in said.err and "M-GPCA †" in said.out
    results = pd.read_csv(tmp_path / "results.csv", dtype={"cheap_field": str})
    assert results.groupby("method")["failure"].count().to_dict() == {"M-GPCA": 0, "S-HFPCA-GPR": 0, "ar1": 2}
    assert set(results.loc[results["method"] == "M-GPCA", "cheap_field"]) == {"true", "emulator"}
    assert {path.name for path in tmp_path.glob("*.png")} == {
        f"freefall-{kind}.png" for kind in ("ranking", "errors", "split", "decay")
    }


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ([], "holds no results"),
        (["freefal"], "Did you mean 'freefall'"),
        (["freefall", "--methods", "atuo"], "Did you mean 'auto'"),
        (["freefall", "--ratio", "500"], "factors"),
        ([str(shipped("recipes") / "naca0015.yaml"), "--per-input", "10"], "too few runs"),
    ],
)
def test_mistakes_get_one_message(argv, message, tmp_path, capsys):
    assert main(["benchmark", *argv, "--out", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err


def test_published_stands_for_the_surveys_seventeen_on_a_field():
    assert len(protocol._named(["published"], field=True)) == 17


def test_results_of_another_release_are_fitted_again(tmp_path):
    def fits(release):
        cases, ledger = {"camel": built_in()["camel"]}, Ledger(tmp_path, release)
        [(_, _, count)] = protocol.run(cases, ["kriging"], [Design(2, 1, 1)], ledger)
        return count, len(ledger.tables()[0])

    assert [fits(release) for release in "1122"] == [(1, 1), (0, 1), (1, 1), (0, 1)]


def test_stored_gradients_are_fitted_as_in_a_fit():
    u = np.random.default_rng(0).random((30, 2))

    def error_and_digest(**keys):
        case = Stored(build_dataset([Source(u, np.sin(4 * u).sum(1), **keys)]), None, ("outputs",))
        [trial] = case.trials(Design(4, 1, 1))
        return Scorer(trial).score(protocol.plan_of("kriging")[1])[0]["rms"], case.digest

    plain, with_slopes = error_and_digest(), error_and_digest(gradients=4 * np.cos(4 * u))
    assert with_slopes[0] < 0.5 * plain[0] and with_slopes[1] != plain[1]
