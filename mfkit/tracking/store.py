"""Finding, creating and opening an MLflow store."""

import logging
import os
import secrets
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from mfkit.errors import MfkitError
from mfkit.tracking import ARTIFACTS
from mfkit.tracking.credentials import redact

if TYPE_CHECKING:
    from mlflow import MlflowClient

LOCAL = ARTIFACTS / "mlflow.db"
_SQLITE = "sqlite:///"

#: MLflow's own defaults report usage, retry a dead server for minutes, and copy the user's uv project into each model.
_SETTINGS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_UV_AUTO_DETECT": "false",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


def store_uri(given: str | None = None) -> str:
    """`given`, or the store that the host program or the environment names, or else the local one."""
    host = sys.modules.get("mlflow")
    if not given and host is not None and host.is_tracking_uri_set():
        given = host.get_tracking_uri()
    uri = given or os.environ.get("MLFLOW_TRACKING_URI") or sqlite_uri(LOCAL)
    path = database(uri)
    return uri if path is None else sqlite_uri(path)


def sqlite_uri(path: Path) -> str:
    """The URI of a database file, whatever the working directory."""
    return _SQLITE + "".join(quote(char) if char in "%?" else char for char in path.absolute().as_posix())


def database(uri: str) -> Path | None:
    """The file of a SQLite store."""
    return Path(unquote(uri.removeprefix(_SQLITE))) if uri.startswith(_SQLITE) and "?" not in uri else None


@contextmanager
def using_mlflow(uri: str) -> Iterator[None]:
    """A block that talks to MLflow. Whatever fails in it is an `MfkitError`, free of credentials."""
    for name, value in _SETTINGS.items():
        os.environ.setdefault(name, value)
    import mlflow

    logger = logging.getLogger(mlflow.__name__)
    level = logger.level
    logger.setLevel(logging.CRITICAL)  # its log lines quote the URI
    try:
        yield
    except Exception as error:
        cause = redact(str(error), uri).strip().partition("\n")[0] or type(error).__name__
        raise MfkitError(f"MLflow at {redact(uri, uri)}: {cause[:400].rstrip('.')}.") from None
    finally:
        logger.setLevel(level)


def open_store(uri: str, create: bool = True) -> "MlflowClient":
    """A client of the store. Any number of processes may create one SQLite store at once."""
    from mlflow import MlflowClient

    if path := database(uri):
        if not path.exists():
            if not create:
                raise MfkitError("there is no store. Work in the folder of the fit, or set MLFLOW_TRACKING_URI")
            _create(path)
        with closing(sqlite3.connect(path, timeout=60)) as connection:  # MLflow would retry a damaged file for minutes
            connection.execute("pragma schema_version")
    return MlflowClient(uri, uri)


def experiment_id(client: "MlflowClient", name: str) -> str:
    """The experiment of that name, made if need be. Beside a SQLite store, its files go to `mlruns`."""
    from mlflow.exceptions import MlflowException

    if (found := client.get_experiment_by_name(name)) is not None:
        return found.experiment_id
    path = database(client.tracking_uri)
    files = (path.parent / "mlruns").as_uri() if path else None
    try:
        return client.create_experiment(name, files, {"mlflow.experimentKind": "custom_model_development"})
    except MlflowException:
        if (found := client.get_experiment_by_name(name)) is None:
            raise
        return found.experiment_id


def _create(path: Path) -> None:
    """Build the database aside, since MLflow takes no lock and an interrupted one is broken for good."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(6)}.part.db")
    try:
        SqlAlchemyStore(sqlite_uri(draft), (path.parent / "mlruns").as_uri()).engine.dispose()
        with suppress(FileExistsError):
            try:
                os.link(draft, path)
            except OSError:  # it exists by now, or the file system has no hard links
                if not path.exists():
                    draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)
