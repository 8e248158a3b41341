"""What Prefect and MLflow have on record."""

import time

from moodline.registry.store import Store
from moodline.tasks.stage import event_id

_PATIENCE_SECONDS = 180


def eventually(look):
    """The first answer that is not empty. Servers record things in the background."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.2)
    return found


def flow_runs(prefect, **filters):
    """Newest first."""
    return prefect.post("/flow_runs/filter", json={"sort": "EXPECTED_START_TIME_DESC", **filters}).json()


def of_run(prefect, kind, run):
    """A flow run's `task_runs` or `artifacts`."""
    return prefect.post(f"/{kind}/filter", json={"flow_runs": {"id": {"any_": [run["id"]]}}}).json()


def events(prefect, name, run):
    wanted = {"event": {"name": [name]}, "related": {"id": [f"prefect.flow-run.{run['id']}"]}}
    return eventually(lambda: prefect.post("/events/filter", json={"filter": wanted}).json()["events"])


def promotion_events(prefect, mlflow_run):
    wanted = {"id": {"id": [str(event_id("model.promoted", mlflow_run))]}}
    return eventually(lambda: prefect.post("/events/filter", json={"filter": wanted}).json()["events"])


def mlflow_runs():
    client = Store().client
    return client.search_runs([experiment.experiment_id for experiment in client.search_experiments()])
