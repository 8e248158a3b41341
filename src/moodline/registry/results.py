"""What a training run logs: its data, its settings, a child run for each variant, and its timings."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from urllib.parse import urlencode

from mlflow.entities import Dataset as DatasetEntity
from mlflow.entities import DatasetInput, InputTag

from moodline.credentials import without_credentials
from moodline.data.dataset import Dataset
from moodline.evaluation.outcome import Entry, Outcome
from moodline.registry.faults import plain_faults
from moodline.registry.runs import ERROR, FINGERPRINT, PARENT, Run, log
from moodline.registry.store import Store, every
from moodline.settings import Settings

_LONGEST_DATASET_NAME, _LONGEST_DIGEST = 500, 36


@dataclass(frozen=True)
class Child:
    """One variant's run. With an error, it is a failed one."""

    name: str
    params: Mapping[str, object] = field(default_factory=dict)
    metrics: Mapping[str, float] = field(default_factory=dict)
    error: str | None = None


def log_settings(run: Run, settings: Settings, fingerprint: str) -> None:
    """The fingerprint is what `earlier_summary` finds the run by, once it has finished."""
    log(run.id, params=asdict(settings), tags={FINGERPRINT: fingerprint})


@plain_faults()
def log_dataset(run: Run, dataset: Dataset, digest: str) -> None:
    """MLflow's own `from_pandas` takes seconds, and digests only the first rows."""
    source = without_credentials(dataset.source)
    entity = DatasetEntity(
        name=source[-_LONGEST_DATASET_NAME:],
        digest=digest[:_LONGEST_DIGEST],
        source_type="http" if "://" in source else "local",
        source=json.dumps({"url" if "://" in source else "uri": source}),
        profile=json.dumps({"num_rows": dataset.rows.num_rows, **dataset.choices}),
    )
    Store().client.log_inputs(run.id, [DatasetInput(entity, [InputTag("mlflow.data.context", "training")])])
    log(run.id, metrics={f"rows_{kind}": count for kind, count in dataset.counts.items()})


def log_outcome(run: Run, outcome: Outcome) -> None:
    """The leaderboard goes to the children, and the refitted winner's figures to the parent."""
    failed = [Child(name, {"variant": name}, error=error) for name, error in outcome.failures.items()]
    log_children(run, [*map(_child, outcome.leaderboard), *failed])
    rows = {"rows_train": len(outcome.split.train), "rows_test": len(outcome.split.test)}
    tags = {"moodline.winner": outcome.winner.name}
    if outcome.failures:
        tags["moodline.failed_variants"] = ", ".join(outcome.failures)
    log(run.id, metrics=outcome.final.flat() | rows, tags=tags)


def log_timings(run: Run, seconds: Mapping[str, float]) -> None:
    log(run.id, metrics={f"seconds_{stage}": value for stage, value in seconds.items()})


@plain_faults()
def log_children(run: Run, children: list[Child]) -> None:
    """Safe to call again after a fault: it carries on with the child runs that it made before."""
    client = Store().client
    earlier = every(client.search_runs, [run.experiment_id], f"tags.`{PARENT}` = '{run.id}'")
    made = {each.info.run_name: each for each in earlier}
    tags = {PARENT: run.id, **run.owner}
    for child in children:
        entity = made.get(child.name) or client.create_run(run.experiment_id, tags=tags, run_name=child.name)
        failure = (
            {} if child.error is None else {ERROR: child.error, "mlflow.note.content": _code(child.error)}
        )
        log(entity.info.run_id, metrics=child.metrics, params=child.params, tags=failure)
        client.set_terminated(entity.info.run_id, "FAILED" if failure else "FINISHED")


@plain_faults()
def comparison_page(run: Run) -> str:
    """What follows the address of MLflow's UI in a link to the run's variants, side by side."""
    mine = f"tags.`{PARENT}` = '{run.id}'"
    children = every(Store().client.search_runs, [run.experiment_id], mine, order_by=["start_time"])
    compared = {"runs": [child.info.run_id for child in children], "experiments": [run.experiment_id]}
    return f"/#/compare-runs?{urlencode({key: json.dumps(ids) for key, ids in compared.items()})}"


def _child(entry: Entry) -> Child:
    costs = ("validation_score", "fit_seconds", "texts_per_second", "model_bytes")
    metrics = entry.test.flat() | {name: getattr(entry, name) for name in costs}
    return Child(entry.name, {"variant": entry.name, **entry.params}, metrics)


def _code(text: str) -> str:
    """Indented, so that Markdown shows it as it is."""
    return "\n".join(f"    {line}" for line in text.splitlines())
