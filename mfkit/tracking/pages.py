"""MLflow's web pages for a local store."""

import json
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mfkit.tracking.runs import PARENT
from mfkit.tracking.store import open_store, sqlite_uri, using_mlflow

_VIEW = "mfkit"
_NAME = "attributes.`Run Name`"
_SHOWN = ("cv_error", "test_error", "fit_seconds")
_MOST_COLUMNS = 8

#: There is no login, and MLflow's AI assistant, which can run shell commands, is left out. The pages ask about both.
_ANSWERS: dict[str, Any] = {
    "/ajax-api/2.0/mlflow/users/current": {},
    "/ajax-api/3.0/mlflow/assistant/config": {"providers": {}, "projects": {}},
    "/ajax-api/3.0/mlflow/assistant/providers": {"providers": [], "resolved": None},
}


def latest_page(store: Path) -> str:
    """The path of a table of the newest run's sweep, or else of its experiment, with the least error first."""
    uri = sqlite_uri(store)
    with using_mlflow(uri):
        client = open_store(uri, create=False)
        runs = client.search_runs([each.experiment_id for each in client.search_experiments()], max_results=20)
        if not runs:
            return ""
        experiment, sweep = runs[0].info.experiment_id, runs[0].data.tags.get(PARENT)
        keys = {key for run in runs if run.info.experiment_id == experiment for key in run.data.metrics}
        shown = [key for score in _SHOWN for key in sorted(keys) if key.endswith(score)][:_MOST_COLUMNS]
        columns = [*(f"metrics.`{key}`" for key in shown), "tags.`rank`", "tags.`tied_with_best`"]
        view = {
            "selectedColumns": columns,
            "columnOrder": [_NAME, *columns],
            "columnWidths": {_NAME: 320},
            "searchFilter": f"tags.`{PARENT}` = '{sweep}'" if sweep else "",
            **({"orderByKey": f"metrics.`{shown[0]}`", "orderByAsc": True} if shown else {}),
        }
        client.set_experiment_tag(experiment, f"mlflow.sharedViewState.{_VIEW}", json.dumps(view))
    return f"#/experiments/{experiment}/runs?workflowType=machine_learning&viewStateShareKey={_VIEW}"


def application(store: Path) -> Callable[..., Any]:
    """MLflow's ASGI application. A process can have only one, as it reads its store from the environment."""
    uri = sqlite_uri(store)
    with using_mlflow(uri), warnings.catch_warnings(action="ignore"):  # about MLflow's own use of starlette
        os.environ.update(
            _MLFLOW_SERVER_FILE_STORE=uri,
            _MLFLOW_SERVER_REGISTRY_STORE=uri,
            _MLFLOW_SERVER_ARTIFACT_ROOT=(store.absolute().parent / "mlruns").as_uri(),
            MLFLOW_ENABLE_AI_GATEWAY="false",
            MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
        )
        from mlflow.server.fastapi_app import create_fastapi_app
        from starlette.responses import JSONResponse

        pages = create_fastapi_app()

    async def route(scope: dict[str, Any], receive: Any, send: Any) -> None:
        path = scope["path"]
        if path in _ANSWERS or "/mlflow/assistant" in path:
            await JSONResponse(_ANSWERS.get(path), 200 if path in _ANSWERS else 404)(scope, receive, send)
        else:
            await pages(scope, receive, send)

    return route
