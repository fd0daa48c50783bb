"""A bundle as a logged pyfunc model, and back."""

import json
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mfkit.bundle.summary_types import Summary
from mfkit.errors import MfkitError
from mfkit.tracking.relocation import FILES
from mfkit.tracking.store import open_store, store_uri, using_mlflow

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import RunInfo
    from mlflow.models import ModelSignature

NAME = "model"
_BUNDLE = "model.zarr.zip"
_VARIABLE = "MLFLOW_TRACKING_URI"
_LOCK = threading.Lock()


def log_model(client: "MlflowClient", run: "RunInfo", bundle: Path, summary: Summary) -> str:
    """Log the bundle as the run's model, and return the model's id. Nothing is pickled."""
    from mlflow import pyfunc
    from mlflow.entities import LoggedModelOutput
    from mlflow.models import Model

    model_id = client.create_logged_model(
        run.experiment_id, NAME, run.run_id, params={"method": summary["method"]}
    ).model_id
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, NAME)
        pyfunc.save_model(
            str(folder),
            loader_module="mfkit.serving",
            data_path=str(shutil.copyfile(bundle, Path(scratch, _BUNDLE))),
            mlflow_model=Model(run_id=run.run_id, model_id=model_id, signature=_signature(summary)),
            pip_requirements=[_requirement()],
        )
        client.log_model_artifacts(model_id, str(folder))
    client.log_outputs(run.run_id, [LoggedModelOutput(model_id, step=0)])
    client.finalize_logged_model(model_id, "READY")
    return model_id


@contextmanager
def fetched(model_uri: str) -> Iterator[Path]:
    """A temporary copy of the bundle in a `runs:/` or `models:/` model. None of the model's code is run."""
    if model_uri.startswith("runs:/") and "/" not in model_uri.removeprefix("runs:/").strip("/"):
        model_uri = f"{model_uri.rstrip('/')}/{NAME}"
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with _LOCK, using_mlflow(uri := store_uri()):
                from mlflow.artifacts import download_artifacts

                with _default_store(store := open_store(uri, writing=False).tracking_uri):
                    download_artifacts(model_uri, dst_path=scratch, tracking_uri=store, registry_uri=store)
        except MfkitError as error:
            raise MfkitError(f"Cannot fetch {model_uri}. {error}") from None
        bundle = next(Path(scratch).rglob("*.zarr.zip"), None)
        if bundle is None:
            raise MfkitError(
                f"{model_uri} holds no bundle. Give the URI that `mfkit fit` printed, runs:/ID/{NAME}. If the store "
                f"was moved, its folder {FILES} must move with it."
            )
        yield bundle


@contextmanager
def _default_store(uri: str) -> Iterator[None]:
    """Make a store MLflow's default for a while. Its downloads go there, whatever store they are given."""
    before = os.environ.get(_VARIABLE)
    os.environ[_VARIABLE] = uri
    try:
        yield
    finally:
        del os.environ[_VARIABLE]
        os.environ.update({} if before is None else {_VARIABLE: before})


def _signature(summary: Summary) -> "ModelSignature":
    """Inputs have no type, because MLflow refuses whole numbers for a double. The model checks them itself."""
    from mlflow.models import ModelSignature
    from mlflow.types.schema import AnyType, Array, ColSpec, DataType, ParamSchema, ParamSpec, Schema

    outputs = []
    for name, facts in summary["quantities"].items():
        kind: Any = DataType.double if facts["nodes"] == 1 else Array(DataType.double)
        outputs += [ColSpec(kind, name), ColSpec(kind, f"{name}_std", required=False)]
    return ModelSignature(
        Schema([ColSpec(AnyType(), name) for name in summary["inputs"]]),  # type: ignore[arg-type]
        Schema([*outputs, ColSpec(DataType.string, "support", required=False)]),
        ParamSchema([ParamSpec("std", DataType.boolean, False)]),
    )


@cache
def _requirement() -> str:
    """mfkit from wherever this copy came: its bare name could be another package in a public index."""
    installed = next(iter(metadata.distributions(name="mfkit")), None)
    if installed is None:
        return f"mfkit @ {Path(__file__).parents[2].as_uri()}"
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"mfkit @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f"mfkit @ {origin['url']}" if origin else f"mfkit=={installed.version}"
