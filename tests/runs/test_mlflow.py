"""Tracking and serving. They are in one file so that they share a store and its servers."""

import json
import multiprocessing
import os
import pickle
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pandas as pd
import pytest
import requests

import mfkit
from mfkit.tracking import entries
from mfkit.tracking.credentials import redact
from mfkit.tracking.pages import latest_page
from mfkit.tracking.store import LOCAL, open_store, sqlite_uri

QUICK = ("fit", "wing.yaml", "method=S-HFPCA-GPR", "validation=none")
QUERY = {"alpha": [1, 2, 9], "flap": [3, 2, 1]}


def run_id(done):
    return done.said["MLflow"].split("/")[1]


def local(url, **options):
    with requests.Session() as session:
        session.trust_env = False
        return session.request("POST" if options else "GET", url, timeout=30, **options)


@pytest.fixture
def model(logged):
    return mfkit.load(logged.folder / logged.fit.said["Bundle"])


@contextmanager
def mlflow_server(process, *arguments, **options):
    """The address of a real server on loopback, once it answers."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with process("mlflow", *arguments, "-h", "127.0.0.1", "-p", port, **options) as server:
        while server.poll() is None:
            with suppress(requests.ConnectionError):
                local(f"http://127.0.0.1:{port}/health")
                break
            time.sleep(0.3)
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def team(logged, process):
    settings = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    arguments = ("--backend-store-uri", logged.uri, "--artifacts-destination", "artifacts/team", "--workers", 1)
    with mlflow_server(process, "server", *arguments, cwd=logged.folder, env=settings) as address:
        yield address


@pytest.fixture
def served(logged, process):
    arguments = ("models", "serve", "-m", logged.fit.said["MLflow"], "--env-manager", "local")
    with mlflow_server(process, *arguments, env={"MLFLOW_TRACKING_URI": logged.uri}) as address:
        yield lambda **body: local(f"{address}/invocations", json=body)


@pytest.fixture
def copied(logged, tmp_path, monkeypatch):
    """The working directory: a copy of the logged project. Fits get a stand-in for their report, which takes time."""
    folder = shutil.copytree(logged.folder, tmp_path / "copy of 100%_")
    monkeypatch.chdir(folder)
    monkeypatch.setattr("mfkit.report.render", lambda model: "<head></head>")
    return folder


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_ui_leads_from_a_copied_sweep_to_its_model_and_report(logged, copied, process, visit):
    with process("mfkit", "ui", "--port", "0", "--no-browser", stdout=subprocess.PIPE) as server:
        address = server.stdout.readline().strip()
        seen, home = visit(address), address.partition("#")[0]
        page, best = seen.page, seen.page.get_by_role("link", name=logged.sweep.said["Best"])
        page.set_default_timeout(120_000)
        best.click()
        page.get_by_text(logged.sweep.said["MLflow"]).wait_for()
        page.go_back()
        page.get_by_role("columnheader", name="Cp/cv_error").first.wait_for()
        best.click()
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text("report.html").first.click()
        report = page.frame_locator("iframe")
        report.locator("#live[aria-busy=false] canvas").first.wait_for()
        report.get_by_role("link", name="Record").click()
        assert report.locator("body").evaluate("() => scrollY") > 0
        # The pages ask for what a local server lacks, such as a login.
        assert [error for error in seen.errors if "Failed to load resource" not in error] == seen.outside == []
        assert home.startswith("http://127.0.0.1:")
        assert local(home + "ajax-api/3.0/mlflow/assistant/message", json={}).status_code == 404
        assert local(home, headers={"Host": "elsewhere.invalid"}, json={}).status_code == 403
        page.close()
        server.send_signal(signal.SIGINT)
        assert server.wait(30) == 0


def test_ui_opens_on_the_ranking_of_the_latest_sweep(copied, command):
    """Alphabetically, the first metric is that of 'CL (deg)'."""
    command(*QUICK)
    sweep = command("fit", "wing.yaml", "-m", "method=S-HFPCA-GPR", "dr.ric=0.5,0.9999", "--rank", "Cp")
    page = urlsplit(latest_page(LOCAL).removeprefix("#"))
    view, experiment = dict(parse_qsl(page.query)), page.path.split("/")[2]
    client = open_store(sqlite_uri(LOCAL))
    shown = client.search_runs([experiment], view["searchFilter"], order_by=[view["orderByKey"]])
    assert [run.data.metrics["rank"] for run in shown] == [1, 2] and view["orderByKey"] == "metrics.`rank`"
    assert shown[0].info.run_id == run_id(sweep)
    assert client.get_run(shown[0].data.tags["mlflow.parentRunId"]).data.tags["ranked_by"] == "Cp/cv_error"


def test_a_project_works_where_it_is_copied_and_moved_to(logged, copied, model, command, monkeypatch):
    original, client = contents(logged.folder), open_store(sqlite_uri(LOCAL))
    run = client.get_run(run_id(logged.fit))
    own = client.get_logged_model(run.outputs.model_outputs[0].model_id)
    client.create_registered_model("moved")
    client.create_model_version("moved", own.artifact_location)
    assert own.artifact_location.startswith(copied.as_uri())
    later = command(*QUICK)

    moved = copied.rename(copied.with_name("moved"))
    monkeypatch.chdir(moved)
    for uri in (logged.fit.said["MLflow"], own.model_uri, "models:/moved/1"):
        assert (mfkit.load(uri).predict(QUERY) == model.predict(QUERY)).all()
    for done in (later, command(*QUICK)):
        assert mfkit.load(done.said["MLflow"]).summary == mfkit.load(done.said["Bundle"]).summary
    resumed = command(*logged.arguments)
    assert resumed.out == logged.sweep.out and "0 of them to fit" in resumed.err
    assert "report.html" in [file.path for file in open_store(sqlite_uri(LOCAL)).list_artifacts(run.info.run_id)]
    assert os.listdir(moved.parent) == ["moved"] and contents(logged.folder) == original


def test_a_copy_that_cannot_be_written_is_read_where_it_is(logged, copied, model, monkeypatch):
    shutil.rmtree(copied / "artifacts" / "mlruns" / run_id(logged.fit))
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)  # permissions would not stop root
    before = contents(copied)
    assert (mfkit.load(logged.fit.said["MLflow"]).predict(QUERY) == model.predict(QUERY)).all()
    assert open_store(sqlite_uri(LOCAL), writing=False).list_artifacts(run_id(logged.fit)) == []
    assert contents(copied) == before


def test_files_that_the_user_keeps_elsewhere_stay_there(copied, tmp_path):
    client, elsewhere = open_store(sqlite_uri(LOCAL)), (tmp_path / "shared" / "mlruns").as_uri()
    run = client.create_run(client.create_experiment("own", elsewhere))
    client.log_text(run.info.run_id, "text", "note.txt")
    moved = copied.rename(tmp_path / "moved")
    assert open_store(sqlite_uri(moved / LOCAL)).get_run(run.info.run_id).info.artifact_uri == run.info.artifact_uri


def test_a_deleted_experiment_gets_a_successor(copied, command):
    client = open_store(sqlite_uri(LOCAL))
    client.delete_experiment(client.get_experiment_by_name("wing").experiment_id)
    done, named = command(*QUICK), command(*QUICK, "-m", "tracking.experiment=new")
    assert "'wing' was deleted" in done.err and "tracking.experiment=NAME" in done.err and "deleted" not in named.err
    names = [client.get_experiment(client.get_run(run_id(each)).info.experiment_id).name for each in (done, named)]
    assert names == ["wing-2", "new"]


def test_a_run_holds_config_digests_and_errors(logged, model):
    from mlflow.telemetry import get_telemetry_client

    run = logged.client.get_run(run_id(logged.fit))
    assert (run.info.run_name, run.info.status) == ("F-MFPCA-AR1 dr.ric=0.9999", "FINISHED")
    expected = {"dr": "pca", "dr.ric": "0.9999", "surrogate": "ar1", "data.fine.runs": "9"}
    assert expected.items() <= run.data.params.items()
    assert run.data.params["data.fine.digest"] == model.summary["sources"]["fine"]["digest"]
    assert run.data.metrics["CL _deg_/cv_error"] == model.summary["quantities"]["CL (deg)"]["cv_error"]
    assert run.data.metrics["Cp/test_error"] == model.summary["test"]["Cp"]["e_norm"]
    assert get_telemetry_client() is None
    assert logged.fit.said["Store"] == logged.sweep.said["Store"] == str(LOCAL)


def test_a_fit_and_the_best_of_a_sweep_get_a_report(logged):
    reports = {path.parents[1].name: path for path in logged.folder.glob("artifacts/mlruns/*/artifacts/report.html")}
    assert reports.keys() == {run_id(logged.fit), run_id(logged.sweep)}
    assert "CL (deg)" in reports[run_id(logged.fit)].read_text("utf-8")


def test_everything_is_under_artifacts_and_nothing_is_pickled(logged):
    assert os.listdir(logged.folder.parent) == [logged.folder.name]
    assert {path.name for path in logged.folder.iterdir() if path.suffix != ".npz"} == {"wing.yaml", "artifacts"}
    files = {path.name for path in logged.folder.glob("artifacts/mlruns/models/**/*") if path.is_file()}
    assert files == {"MLmodel", "conda.yaml", "python_env.yaml", "requirements.txt", "model.zarr.zip"}


def test_names_that_mlflow_refuses_stay_distinct():
    facts = dict.fromkeys(entries._HELD_OUT) | {"cv_error": 1.0}
    keys = entries.metrics({"quantities": dict.fromkeys(["T[K]", "T(K)", "/../x"], facts)})
    assert list(keys) == ["T_K_/cv_error", "T_K__/cv_error", "_x/cv_error"]


def test_a_sweep_is_a_parent_with_a_child_per_job_and_resuming_mends_it(logged, command, monkeypatch):
    def children():
        runs = logged.client.search_runs([best.info.experiment_id], f"tags.`mlflow.parentRunId` = '{parent}'")
        return {run.info.run_name: (run.info.status, run.info.run_id) for run in runs}

    best = logged.client.get_run(run_id(logged.sweep))
    parent = best.data.tags["mlflow.parentRunId"]
    before = children()
    assert logged.client.get_run(parent).data.tags["best"] == best.info.run_name == logged.sweep.said["Best"]
    assert sorted(status for status, _ in before.values()) == ["FAILED", "FAILED", "FINISHED", "FINISHED"]

    half_logged = "S-HFPCA-GPR dr.ric=0.9999"
    logged.client.update_run(before[half_logged][1], "RUNNING")
    monkeypatch.chdir(logged.folder)
    assert command(*logged.arguments).out == logged.sweep.out
    after = children()
    assert after.keys() == before.keys() and after.pop(half_logged)[0] == "FINISHED" and after.items() < before.items()


START_RUN = """
import sys
from pathlib import Path
from mfkit.tracking import Tracking
from mfkit.tracking.runs import open_experiment
print(open_experiment(Tracking(sys.argv[1]), Path("wing.yaml")).start("one of many"))
"""


def test_processes_may_create_one_store_at_once(tmp_path):
    uri = sqlite_uri(tmp_path / "new" / "mlflow.db")
    started = [subprocess.Popen([sys.executable, "-c", START_RUN, uri], stdout=subprocess.PIPE) for _ in range(2)]
    runs = [each.communicate()[0].decode().strip() for each in started]
    assert len({open_store(uri).get_run(run).info.experiment_id for run in runs}) == 1
    assert os.listdir(tmp_path / "new") == ["mlflow.db"]


def test_a_teams_server_gets_the_run_and_nothing_gets_the_password(study, logged, team, command, monkeypatch):
    monkeypatch.setattr("mfkit.report.render", lambda model: 1 / 0)
    uri = team.replace("://", "://ada:s3cret@")
    done = command(*QUICK, f"tracking.uri={uri}", "tracking.experiment=team")
    assert logged.client.get_run(run_id(done)).info.artifact_uri.startswith("mlflow-artifacts:")
    assert not Path("artifacts/mlflow.db").exists() and "The run has no report" in done.err
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    assert mfkit.load(done.said["MLflow"]).summary == mfkit.load(done.said["Bundle"]).summary
    written = [path for folder in (study, logged.folder) for path in folder.glob("artifacts/**/*") if path.is_file()]
    assert "s3cret" not in done.out + done.err and not any(b"s3cret" in path.read_bytes() for path in written)


@pytest.mark.parametrize("sweep", [(), ("-m",)])
def test_if_the_server_is_down_the_bundle_is_safe(study, command, monkeypatch, sweep):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ada:s3cret@127.0.0.1:{deaf.getsockname()[1]}")
        done = command(*QUICK, *sweep)
    assert done.status == 0 and f"safe in {Path(done.said['Bundle']).parent}" in done.err and "s3cret" not in done.err
    assert done.said["Store"].startswith("http://***@127.0.0.1:") and "a bundle holds the runs" in done.out
    assert mfkit.load(done.said["Bundle"]).inputs == ("alpha", "flap")


def test_a_damaged_store_is_reported_and_left_alone(study, command):
    Path("artifacts").mkdir()
    Path("artifacts/mlflow.db").write_text("not a database, but long enough to be looked at")
    done = command(*QUICK)
    assert "not a database" in done.err and done.said["Bundle"] in done.err
    assert Path("artifacts/mlflow.db").read_text().startswith("not")


@pytest.mark.parametrize(
    "override", ["tracking=x://ada:s3cret@h", "tracking.uri=x://ada:s3cret,9@h", "x://ada:s3cret@h"]
)
def test_a_mistyped_override_is_quoted_without_its_password(study, command, override):
    done = command(*QUICK, override)
    assert done.status == 2 and "s3cret" not in done.err


@pytest.mark.parametrize(
    "text", ["x://u:s3cret@h/d", "x://s3cret@h", "x://u:a@b/s3cret@h", "x://h?key=s3cret", "x://u:s3cret"]
)
def test_credentials_are_redacted(text):
    assert "s3cret" not in redact(f"at '{text}' now")
    assert redact("at x://h:5000/a now") == "at x://h:5000/a now"


def test_so_are_those_of_a_uri_that_lacks_its_scheme():
    assert redact("unsupported 'ada:s3cret@h'", "ada:s3cret@h") == "unsupported '***@h'"
    assert redact("wrong password s3/cret", "x://ada:s3%2Fcret@h") == "wrong password ***"


def test_load_takes_mlflows_uris(logged, model, monkeypatch):
    monkeypatch.chdir(logged.folder)
    run = logged.client.get_run(run_id(logged.fit))
    own = f"models:/{run.outputs.model_outputs[0].model_id}"
    logged.client.create_registered_model("wing")
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", logged.uri)
        logged.client.create_model_version("wing", own)
    logged.client.set_registered_model_alias("wing", "champion", "1")
    for uri in (logged.fit.said["MLflow"], f"runs:/{run.info.run_id}", own, "models:/wing/1", "models:/wing@champion"):
        assert (mfkit.load(uri).predict(QUERY) == model.predict(QUERY)).all()
    for uri in ("runs:/0123/model", "models:/other/1", f"runs:/{run.info.run_id}/summary.json"):
        with pytest.raises(mfkit.MfkitError, match=uri):
            mfkit.load(uri)
    assert not Path("mlflow.db").exists()


def test_commands_take_mlflows_uris(logged, command, monkeypatch):
    monkeypatch.chdir(logged.folder)
    for name, *rest in (["inspect"], ["evaluate", "spare.npz"], ["predict", "spare.npz"]):
        by_uri, by_path = (command(name, logged.fit.said[key], *rest) for key in ("MLflow", "Bundle"))
        assert by_uri.status == 0 and by_uri.out == by_path.out != ""


def test_reading_makes_no_store(study, command):
    with pytest.raises(mfkit.MfkitError, match="there is no store"):
        mfkit.load("runs:/0123/model")
    assert "no MLflow store" in command("ui").err and not Path("artifacts").exists()


def test_a_file_is_fitted_and_loaded_without_mlflow(study):
    code = (
        f"import sys, mfkit.cli.main as m; m.main([*{QUICK}, 'tracking=none', 'bundle=b.zip']);"
        "import mfkit; mfkit.load('b.zip'); sys.exit('mlflow' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_pyfunc_takes_whole_numbers_and_gives_std_on_request(logged, model, monkeypatch):
    import mlflow.pyfunc

    monkeypatch.setenv("MLFLOW_TRACKING_URI", logged.uri)
    loaded = mlflow.pyfunc.load_model(logged.fit.said["MLflow"])
    query = pd.DataFrame(QUERY, index=[7, 5, 6])[["flap", "alpha"]]
    mean, std = model.predict(query, return_std=True)
    assert list(loaded.predict(query)) == ["CL (deg)", "Cp", "support"]
    answer = loaded.predict(query, params={"std": True})
    assert list(answer.index) == [7, 5, 6] and list(answer["support"]) == list(model.support(query))
    np.testing.assert_array_equal(answer["CL (deg)"], mean[:, model.columns["CL (deg)"]].ravel())
    np.testing.assert_array_equal(np.stack(answer["Cp_std"]), std[:, model.columns["Cp"]])


def test_the_server_explains_bad_requests_and_stays_up(served, model):
    for row, cause in (
        ({"alpha": 1}, "missing inputs ['flap']"),
        ({"alpha": 1, "flap": None}, "NaN"),
        ({"alpha": 1, "flap": "up"}, "flap"),
    ):
        answer = served(dataframe_records=[row])
        assert answer.status_code == 400 and cause in answer.json()["message"]
    mean, std = model.predict(QUERY, return_std=True)
    records = pd.DataFrame(QUERY).to_dict("records")
    split = json.loads(pd.DataFrame(QUERY).to_json(orient="split", index=False))
    for body in ({"dataframe_split": split}, {"dataframe_records": records}, {"inputs": QUERY}, {"instances": records}):
        rows = served(**body, params={"std": True}).json()["predictions"]
        np.testing.assert_allclose([[row["CL (deg)"], *row["Cp"]] for row in rows], mean, 1e-9)
        np.testing.assert_allclose([[row["CL (deg)_std"], *row["Cp_std"]] for row in rows], std, 1e-9)
        assert rows[2]["support"] is None


def test_one_model_serves_threads_and_processes(model):
    queries = list(np.random.default_rng(0).uniform(0, 4, (32, 5, 2)))
    with ThreadPoolExecutor(8) as pool:
        threaded = list(pool.map(model.interval, queries))
    np.testing.assert_array_equal(threaded, [pickle.loads(pickle.dumps(model)).interval(u) for u in queries])
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        np.testing.assert_array_equal(pool.submit(model.interval, queries[0]).result(), threaded[0])


def test_ui_says_so_if_fits_are_logged_to_a_server(command, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://ada:s3cret@127.0.0.1:1")
    done = command("ui")
    assert done.status == 2 and "logged to http://***@127.0.0.1:1" in done.err


def test_ui_refuses_a_port_in_use(logged, command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = command("ui", logged.folder / "artifacts" / "mlflow.db", "--port", taken.getsockname()[1])
    assert done.status == 2 and "--port" in done.err
