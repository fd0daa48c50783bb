"""Writing runs: one for a fit, or a parent with a child for each job of a sweep."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mfkit.bundle.summary_types import Summary
from mfkit.tracking import Tracking, entries
from mfkit.tracking.models import NAME, log_model
from mfkit.tracking.store import experiment_id, open_store, store_uri, using_mlflow

if TYPE_CHECKING:
    from mlflow import MlflowClient

PARENT, KEY = "mlflow.parentRunId", "mfkit.key"
RANK, RANKED_BY = "rank", "ranked_by"
_DESCRIPTION = "mlflow.note.content"

#: MLflow shows a page in a sandbox where links do not lead anywhere, not even within the page. Scripts do run there.
_FOLLOW_LINKS = """<script>
addEventListener("click", event => {
  const link = event.target.closest("a[href^='#']");
  if (link) {
    event.preventDefault();
    document.getElementById(link.hash.slice(1)).scrollIntoView();
  }
});
</script>"""


@dataclass(frozen=True, eq=False, repr=False)
class Experiment:
    """An open experiment. A method that fails raises `MfkitError`."""

    uri: str
    client: "MlflowClient"
    id: str

    def start(self, name: str, key: str | None = None, parent: str | None = None) -> str:
        """The id of a new run, which `find` knows by its `key`."""
        tags = {tag: value for tag, value in {KEY: key, PARENT: parent, "mlflow.source.name": "mfkit"}.items() if value}
        with using_mlflow(self.uri):
            return self.client.create_run(self.id, tags=tags, run_name=name[:250]).info.run_id

    def find(self, key: str, parent: str | None = None) -> tuple[str, str] | tuple[None, None]:
        """The id and status of the run that was started with these."""
        query = f"tags.`{KEY}` = '{key}'" + (f" and tags.`{PARENT}` = '{parent}'" if parent else "")
        with using_mlflow(self.uri):
            runs = self.client.search_runs([self.id], query, max_results=1)
        return (runs[0].info.run_id, runs[0].info.status) if runs else (None, None)

    def log_fit(self, run: str, summary: Summary, bundle: Path, seconds: float) -> None:
        """The config, data digests, errors, summary and model of a fit. This ends the run."""
        from mlflow.entities import Metric, Param, RunTag

        now = int(1000 * time.time())
        with using_mlflow(self.uri):
            model = log_model(self.client, self.client.get_run(run).info, bundle, summary)
            scores = {**entries.metrics(summary), "fit_seconds": seconds}
            tags = {**entries.verdicts(summary), "bundle": bundle.name, _DESCRIPTION: f"Model: `{model_uri(run)}`"}
            batches: dict[str, Any] = {
                "metrics": [Metric(key, value, now, 0, model_id=model) for key, value in scores.items()],
                "params": [Param(*each) for each in entries.parameters(summary).items()],
                "tags": [RunTag(*each) for each in tags.items()],
            }
            self.client.log_batch(run, **batches)
            self.client.log_dict(run, dict(summary), "summary.json")
        self.end(run)

    def log_text(self, run: str, name: str, text: str) -> None:
        """Add a file to a run."""
        with using_mlflow(self.uri):
            self.client.log_text(run, text, name)

    def log_page(self, run: str, name: str, html: str) -> None:
        """Add a web page to a run. The script goes first, since a page's security policy binds only what follows it."""
        self.log_text(run, name, html.replace("<head>", f"<head>{_FOLLOW_LINKS}", 1))

    def log_rank(self, run: str, place: int, tied: bool) -> None:
        """A job's place in its sweep: as a tag, and as a metric, which sorts as a number."""
        self.tag(run, rank=place, tied_with_best=tied)
        with using_mlflow(self.uri):
            self.client.log_metric(run, RANK, place)

    def log_best(self, sweep: str, name: str, run: str, ranked_by: str) -> None:
        """Which job won a sweep, and on which metric."""
        tags = {RANKED_BY: ranked_by, _DESCRIPTION: f"Best model: `{model_uri(run)}`"}
        self.tag(sweep, best=name, best_model=model_uri(run), **tags)

    def has_file(self, run: str, name: str) -> bool:
        """Whether the run has that file."""
        with using_mlflow(self.uri):
            return any(file.path == name for file in self.client.list_artifacts(run))

    def tag(self, run: str, **tags: object) -> None:
        """Set tags of a run."""
        with using_mlflow(self.uri):
            for name, value in tags.items():
                self.client.set_tag(run, name, str(value)[:5000])

    def end(self, run: str, status: str = "FINISHED") -> None:
        """End a run as FINISHED, FAILED or KILLED."""
        with using_mlflow(self.uri):
            self.client.set_terminated(run, status)

    def discard(self, run: str) -> None:
        """Move a run to MLflow's deleted runs."""
        with using_mlflow(self.uri):
            self.client.delete_run(run)


def open_experiment(tracking: Tracking, recipe: Path) -> Experiment:
    """The experiment that `tracking` names, or else the recipe's own."""
    uri = store_uri(tracking.uri)
    with using_mlflow(uri):
        client = open_store(uri)
        return Experiment(uri, client, experiment_id(client, tracking.experiment or recipe.stem))


def model_uri(run: str) -> str:
    """What `mfkit.load` and MLflow call a run's model."""
    return f"runs:/{run}/{NAME}"
