"""Finding and reaching Prefect's server."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from urllib.request import proxy_bypass_environment

import pytest

from moodline.config.environment import bypass_proxy_for_loopback
from moodline.tasks.watch import close_abandoned
from tests.operations.records import flow_runs
from tests.running import moodline
from tests.servers import free_port

CHOSEN = """
from moodline.deploy.orchestration import prefect_server
with prefect_server():
    from prefect.settings import get_current_settings
    print(get_current_settings().api.url)
"""
SCHEDULED_AND_RUN = """
from moodline.deploy.orchestration import prefect_server
with prefect_server() as wait_for_server:
    import time
    from prefect import flow, get_client
    from prefect.client.schemas.actions import DeploymentScheduleCreate
    from moodline.api.running import flush_prefect_queues
    from moodline.tasks.stage import log_progress, send_event, stage

    @flow
    def job():
        time.sleep(1)  # Time for a scheduler to act.
        stage("work")(lambda: log_progress("at work"))()
        send_event("done", "model", {})

    wait_for_server()
    with get_client(sync_client=True) as client:
        often = DeploymentScheduleCreate(schedule={"interval": 60})
        client.create_deployment(client.create_flow(job), "often", schedules=[often])
    job()
    flush_prefect_queues()
"""
IN_AN_EVENT_LOOP = """
import asyncio
from prefect import flow, get_client, get_run_logger
from prefect.client.schemas.filters import LogFilter
from moodline.api.running import flush_prefect_queues

@flow
def job():
    for number in range(500):
        get_run_logger().info("line %d", number)

async def cell():
    with get_client(sync_client=True) as client:
        run = job(return_state=True).state_details.flow_run_id
        flush_prefect_queues()
        logs = client.read_logs(LogFilter(flow_run_id={"any_": [run]}), offset=499)
    print(*(each.message for each in logs))

asyncio.run(cell())
"""
ONE_SERVER_AFTER_ANOTHER = """
import os
from prefect.settings import get_current_settings
from moodline.deploy.addresses import publish_addresses
from moodline.deploy.orchestration import prefect_server

def show():
    settings = get_current_settings()
    print(settings.api.url, settings.ui_url, os.environ.get("PREFECT_API_URL"))

with prefect_server():
    pass
show()
with publish_addresses("http://127.0.0.1:1", "") as announce:
    announce()
    with prefect_server():
        show()
show()
"""


def test_a_server_named_in_dotenv_is_used_and_reached_past_a_proxy(prefect, prefect_api, home, monkeypatch):
    for name in ("PREFECT_API_URL", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    (home / ".env").write_text(f"PREFECT_API_URL={prefect_api}\n")
    before = {run["id"] for run in flow_runs(prefect)}
    moodline("inbox", HTTP_PROXY=f"http://127.0.0.1:{free_port()}")
    assert [run["state_name"] for run in flow_runs(prefect) if run["id"] not in before] == ["Skipped"]


@pytest.mark.parametrize(
    ("file", "content", "is_named"),
    [
        ("prefect.toml", '[api]\nurl = "URL"', True),
        ("pyproject.toml", '[tool.prefect]\napi.url = "URL"', True),
        ("prefect.toml", '[logging]\nlevel = "INFO"', False),
    ],
)
def test_prefects_own_files_choose_the_server(prefect_api, home, monkeypatch, file, content, is_named):
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    (home / file).write_text(content.replace("URL", prefect_api))
    chosen = subprocess.check_output([sys.executable, "-c", CHOSEN], cwd=home, text=True).strip()
    assert (chosen == prefect_api, chosen.startswith("http://127.0.0.1:")) == (is_named, True)


@pytest.mark.end_to_end
def test_a_notebook_follows_moodline_up_and_keeps_no_address_between_runs(home, monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    shown = subprocess.check_output([sys.executable, "-c", ONE_SERVER_AFTER_ANOTHER], cwd=home, text=True)
    up = "http://127.0.0.1:1"
    assert shown.splitlines() == ["None None None", f"{up}/api {up} {up}/api", "None None None"]


def test_logs_have_arrived_after_a_flush_in_a_notebooks_event_loop(prefect, home):
    shown = subprocess.check_output([sys.executable, "-c", IN_AN_EVENT_LOOP], cwd=home, text=True)
    assert "line 499" in shown
    assert "Finished" in shown


@pytest.mark.parametrize(
    "listed", [{}, {"NO_PROXY": "intranet"}, {"no_proxy": "intranet"}, {"NO_PROXY": "*"}]
)
def test_loopback_joins_the_hosts_that_bypass_the_proxy(monkeypatch, listed):
    monkeypatch.setattr(os, "environ", {"http_proxy": "http://127.0.0.1:1"} | listed)
    bypass_proxy_for_loopback()
    assert all(map(proxy_bypass_environment, ["127.0.0.1:4200", "localhost"]))
    assert bool(proxy_bypass_environment("intranet")) == bool(listed)


def test_every_task_of_a_killed_run_is_closed_however_many(prefect, home):
    flow = prefect.post("/flows/", json={"name": "many"}).json()
    run = prefect.post("/flow_runs/", json={"flow_id": flow["id"], "state": {"type": "RUNNING"}}).json()
    for number in range(201):
        task = {"flow_run_id": run["id"], "task_key": "label", "dynamic_key": str(number)}
        prefect.post("/task_runs/", json=task | {"state": {"type": "RUNNING"}}).raise_for_status()
    (home / ".moodline" / "flow-runs").mkdir(parents=True)
    (home / ".moodline" / "flow-runs" / f"{run['id']}.lock").touch()
    close_abandoned()
    crashed = {
        "flow_runs": {"id": {"any_": [run["id"]]}},
        "task_runs": {"state": {"type": {"any_": ["CRASHED"]}}},
    }
    assert prefect.post("/task_runs/count", json=crashed).json() == 201


@pytest.mark.end_to_end
def test_a_temporary_server_records_a_run_whole_and_schedules_nothing(home, monkeypatch):
    def read(query):
        with closing(sqlite3.connect(home / ".moodline" / "prefect.db")) as database:
            return [value for (value,) in database.execute(query)]

    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    monkeypatch.setenv("PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS", "0.2")
    subprocess.run([sys.executable, "-c", SCHEDULED_AND_RUN], cwd=home, check=True)
    assert read("SELECT state_name FROM flow_run") == read("SELECT state_name FROM task_run") == ["Completed"]
    assert "at work" in read("SELECT message FROM log")
    assert "moodline.done" in read("SELECT event FROM events")
    # Otherwise `moodline up` would take the notification blocks for registered.
    assert not [key for key in read("SELECT key FROM configuration") if "block" in key.lower()]
