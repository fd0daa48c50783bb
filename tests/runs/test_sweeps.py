import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

import mfkit
from mfkit.jobs import results
from mfkit.jobs.grid import Job
from mfkit.jobs.ranking import rank

SWEEP = ("fit", "wing.yaml", "tracking=none", "-m")
METHODS = "method=S-HFPCA-GPR,F-MFPCA-AR1"


def rows(done):
    """The cells of the ranked table."""
    lines = done.out.split("\n\n")[1].splitlines()[1:]
    return [[cell.strip() for cell in line.split("  ") if cell] for line in lines if line[0] not in "=?"]


def bundles():
    return {path.name: path.stat().st_mtime_ns for path in Path().glob("artifacts/sweeps/wing/*.zarr.zip")}


def test_jobs_share_folds_and_the_best_is_the_least_wrong(study, command):
    done = command(*SWEEP, METHODS, "--rank", "Cp", "dr.rank=1,3", "bundle=best.zarr.zip")
    models = [mfkit.load(f"artifacts/sweeps/wing/{row[-1]}.zarr.zip") for row in rows(done)]
    errors = [model.summary["quantities"]["Cp"]["cv_error"] for model in models]
    assert len(models) == 4 and errors == sorted(errors)
    assert all((model.held_out["Cp"].fold == models[0].held_out["Cp"].fold).all() for model in models)
    assert mfkit.load("best.zarr.zip").summary == models[0].summary
    assert done.said["Best"] == rows(done)[0][1]


def test_without_validation_the_test_runs_rank_or_nothing_does(study, command):
    done = command(*SWEEP, METHODS, "validation=none")
    assert "test error" in done.out and [row[:2] for row in rows(done)] == [["1", "F-MFPCA-AR1"], ["2", "S-HFPCA-GPR"]]
    Path("wing.yaml").write_text(Path("wing.yaml").read_text().replace("  test:", "# test:"))
    done = command(*SWEEP, METHODS, "validation=none")
    assert done.status == 0 and "Not ranked" in done.out and "Best" not in done.said


def test_an_unused_override_is_reported_and_run_once(study, command):
    done = command(*SWEEP, "method=kriging,S-HFPCA-GPR", "dr.rank=1,2", "aligner=none,procrustes", "validation=none")
    assert sorted(row[1].split()[0] for row in rows(done)) == ["S-HFPCA-GPR", "S-HFPCA-GPR", "kriging"]
    assert "kriging does not use `dr.rank`" in done.out and "so it is run once" in done.out
    assert len(bundles()) == 3


def test_so_is_a_setting_of_the_recipe(study, command):
    with open("wing.yaml", "a") as recipe:
        recipe.write("dr: {rank: 2}\n")
    done = command(*SWEEP, "method=kriging,S-HFPCA-GPR", "validation=none")
    assert len(rows(done)) == 2 and "kriging does not use `dr.rank`" in done.out
    Path("wing.yaml").write_text(Path("wing.yaml").read_text().replace("rank", "rnak"))
    assert "Did you mean 'rank'" in command(*SWEEP, "method=auto,S-HFPCA-GPR").err


@pytest.mark.parametrize(
    ("override", "remedy"),
    [
        ("dr.rci=0.9,0.99", "Did you mean 'ric'"),
        ("dr=pca,pac", "Did you mean 'pca'"),
        ("dr.ric=2,3", "at most 1"),
        ("dr.rank=range(1,1000000000)", "more than 10,000"),
        ("dr=glob(x*)", "gives no values"),
        ("tracking=none,mlflow", "one value"),
        ("hydra/launcher=jobilb", "hydra/launcher=joblib"),
        ("--rank=CP", "Did you mean 'Cp'"),
        ("data.sources.fine.path=gone.npz", "gone.npz"),
    ],
)
def test_a_mistake_is_refused_before_any_job(study, command, override, remedy):
    done = command(*SWEEP, METHODS, override)
    assert done.status == 2 and remedy in done.err and not Path("artifacts").exists()


def test_a_crash_is_recorded_the_rest_go_on_and_it_is_tried_again(study, command, monkeypatch):
    fit = results.fit_data
    with monkeypatch.context() as patch:
        patch.setattr(results, "fit_data", lambda data, plan: 1 / 0 if plan.method[0] == "S" else fit(data, plan))
        done = command(*SWEEP, METHODS, "validation=none")
    assert done.status == 1 and "ZeroDivisionError" in done.out and done.said["Best"] == "F-MFPCA-AR1"
    done = command(*SWEEP, METHODS, "validation=none")
    assert done.status == 0 and "1 of them to fit" in done.err and len(rows(done)) == 2


def test_only_what_changed_is_redone(study, command):
    def fitted(*more):
        before = bundles()
        assert command(*SWEEP, METHODS, "validation=none", *more).status == 0
        return len(bundles().items() - before.items())

    assert [fitted(), fitted(), fitted("dr.ric=0.999,0.9")] == [2, 0, 2]
    for name in bundles():
        Path("artifacts/sweeps/wing", name).write_bytes(b"cut short")
    assert fitted() == 2
    assert fitted("data.bounds={alpha:[-1,5]}") == 2
    coarse = dict(np.load("coarse.npz"))
    np.savez("coarse.npz", **coarse)
    assert fitted() == 0
    coarse["Cp"][3, 3] += 1e-3
    np.savez("coarse.npz", **coarse)
    assert fitted() == 2


def test_a_killed_sweep_resumes_to_the_same_table(study, command, process):
    arguments = (*SWEEP, METHODS, "dr.rank=1,2,3")
    with process("mfkit", *arguments, stderr=subprocess.PIPE) as first:
        next(line for line in first.stderr if line.startswith("[3/6]"))
        first.send_signal(signal.SIGKILL)
    kept = {
        name: time for name, time in bundles().items() if Path("artifacts/sweeps/wing", name[:12] + ".json").exists()
    }
    resumed = command(*arguments)
    assert 3 <= len(kept) < 6 and kept.items() < bundles().items()
    os.rename("artifacts", "earlier")
    assert command(*arguments).out == resumed.out


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_a_launcher_gives_the_serial_table(study, command, process, launcher):
    pytest.importorskip(f"hydra_plugins.hydra_{launcher.partition('_')[0]}_launcher")
    arguments = (*SWEEP, METHODS, "validation=none")
    with process("mfkit", *arguments, f"hydra/launcher={launcher}", stdout=subprocess.PIPE) as launched:
        out, _ = launched.communicate()
    os.rename("artifacts", "launched")
    assert launched.returncode == 0 and out == command(*arguments).out


def test_ties_are_paired_run_by_run():
    rng = np.random.default_rng(1)
    best = rng.lognormal(0, 1, 30)

    def result(each, runs="same"):
        scores = dict.fromkeys(("cv_error", "cv_rms", "cv_worst", "cv_coverage"), np.sqrt(np.mean(each**2)))
        return results.Result({"quantities": {"q": scores}}, {"cv": {"q": {"each": each, "runs": runs}}})

    made = {
        "steadily worse": result(best * 1.05),
        "best": result(best),
        "noisily worse": result(np.sort(best)[::-1] * 1.1),
        "other runs": result(best * 2, "other"),
        "failed": results.Result(error="no"),
    }
    ranking = rank({Job(name, name): each for name, each in made.items()}, "q")
    assert [job.name for job in ranking.order] == ["best", "steadily worse", "noisily worse", "other runs"]
    assert [[job.name for job in jobs] for jobs in (ranking.ties, ranking.unpaired)] == [
        ["noisily worse"],
        ["other runs"],
    ]
