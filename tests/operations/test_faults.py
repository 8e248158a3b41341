import json
import os
import re
import select
import shutil
import signal
import socket
import socketserver
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import pytest

import moodline as library
from moodline.data.sources import EXAMPLE
from moodline.registry.promotion import history
from tests.operations.faulty import break_naive_bayes, fill_disk, forked, interrupt, kill
from tests.operations.records import events, eventually, flow_runs, mlflow_runs, of_run
from tests.running import COMMAND, moodline, moodline_json
from tests.servers import free_port, mlflow_server

TRAIN = ("train", "tweets.csv", "--variants", "fast")


def champion_predicts():
    return list(library.load().predict(["I love it :)", "awful, I hate it"])) == ["positive", "negative"]


def assert_nothing_is_running(prefect, runs):
    assert {run.info.status for run in mlflow_runs()} <= {"FINISHED", "FAILED", "KILLED"}
    for run in runs:
        assert run["state_type"] != "RUNNING"
        eventually(
            lambda run=run: all(t["state_type"] != "RUNNING" for t in of_run(prefect, "task_runs", run))
        )


def test_a_kill_at_any_stage_leaves_a_champion_and_nothing_running(champion, prefect):
    stages = list(dict.fromkeys(re.findall(r"stage: ([\w ]+)", forked(*TRAIN, "--force").output)))
    assert {"plan", "train", "log", "promote", "report"} <= set(stages)
    for stage in stages:
        assert forked(*TRAIN, "--force", fault=kill, stage=stage).status == -signal.SIGKILL, stage
        assert champion_predicts(), stage
    assert flow_runs(prefect)[0]["state_type"] == "RUNNING"

    assert forked(*TRAIN, "--force").status == 0
    last, *killed = flow_runs(prefect, limit=len(stages) + 1)
    assert last["state_name"] == "Completed"
    assert {run["state_name"] for run in killed} == {"Crashed"}
    assert_nothing_is_running(prefect, killed)


def test_a_full_disk_fails_the_run_plainly_and_the_next_succeeds(champion, prefect):
    stages = ["open MLflow run", "validate split", "profile for drift", "log", "promote", "report"]
    for stage in stages:
        failed = forked(*TRAIN, "--force", fault=fill_disk, stage=stage)
        assert (failed.status, "Error: " in failed.output) == (1, True), failed.output
        assert champion_predicts(), stage
    assert forked(*TRAIN, "--force").status == 0
    assert_nothing_is_running(prefect, flow_runs(prefect, limit=len(stages)))


@pytest.mark.parametrize("stage", ["ingest", "train"])
def test_ctrl_c_closes_both_runs_without_a_traceback(champion, prefect, stage):
    stopped = forked("train", "tweets.csv", fault=interrupt, stage=stage)
    assert (stopped.status, "Aborted" in stopped.output) == (1, True), stopped.output
    [run] = flow_runs(prefect, limit=1)
    assert run["state_name"] == "Crashed"
    assert "KILLED" in {run.info.status for run in mlflow_runs()}
    # Any later run closes a task that was just starting.
    assert forked("inbox").status == 0
    assert_nothing_is_running(prefect, [run])


def test_two_runs_at_once_in_a_new_home_give_one_champion(home, monkeypatch):
    """With no server to share, so each also starts one on the home's new database."""
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    shutil.copy(EXAMPLE, home / "tweets.csv")
    with ThreadPoolExecutor(2) as both:
        runs = list(both.map(lambda _: moodline_json(*TRAIN, "--force"), range(2)))
    assert sorted(run["decision"]["version"] for run in runs) == [1, 2]
    [winner] = [run["decision"]["version"] for run in runs if run["decision"]["promoted"]]
    decisions = [(event["action"], event["champion"]) for event in history("tweet-sentiment")]
    assert decisions == [("promoted", winner), ("refused", winner)]


def test_a_moved_home_predicts_and_trains_in_its_new_place(champion, prefect, home, tmp_path, monkeypatch):
    assert forked(*TRAIN, "--force").status == 0
    moved = home.rename(tmp_path / "moved home")
    monkeypatch.setenv("MOODLINE_HOME", str(moved))
    assert moodline_json("predict", "I love it :)")[0]["label"] == "positive"
    assert f"Report: {moved}" in forked(*TRAIN).output
    assert "version 3" in forked(*TRAIN, "--force").output
    assert not home.exists()


def test_a_failed_variant_is_plain_everywhere_and_the_others_finish(champion, prefect):
    ended = forked("train", "tweets.csv", "--variants", "nb,svm", fault=break_naive_bayes, stage="plan")
    assert ended.status == 0
    assert "nb failed: ZeroDivisionError" in ended.output
    [run] = flow_runs(prefect, limit=1)
    assert run["state_name"] == "PartlyFailed"
    assert "nb failed" in of_run(prefect, "artifacts", run)[0]["data"]
    expected = {("train nb", "FAILED"), ("train svm", "COMPLETED")}
    eventually(lambda: expected <= {(t["name"], t["state_type"]) for t in of_run(prefect, "task_runs", run)})
    assert {("nb", "FAILED"), ("svm", "FINISHED")} <= {
        (r.info.run_name, r.info.status) for r in mlflow_runs()
    }


def test_unchanged_data_is_skipped_and_changed_content_is_noticed(champion, prefect, home):
    skipped = moodline_json(*TRAIN)
    assert (skipped["skipped"], skipped["decision"]["version"]) == (True, None)
    assert flow_runs(prefect)[0]["state_name"] == "Skipped"

    tweets = home / "tweets.csv"
    before = tweets.stat()
    tweets.write_bytes(tweets.read_bytes().replace(b"love", b"like", 1))
    os.utime(tweets, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "version 2" in forked(*TRAIN).output
    [event] = events(prefect, "moodline.model.refused", flow_runs(prefect)[0])
    assert event["payload"]["version"] == 2


def test_bad_data_is_not_retried(prefect, home):
    (home / "tweets.csv").write_text("<html></html>")
    failed = forked(*TRAIN)
    assert (failed.status, failed.output.count("stage: ingest")) == (1, 1)
    assert flow_runs(prefect)[0]["state_name"] == "Failed"


def test_a_tracking_server_that_is_briefly_down_is_waited_for(prefect, home, tmp_path):
    port = free_port()
    with (
        mlflow_server(f"sqlite:///{tmp_path}/server.db", tmp_path) as url,
        subprocess.Popen(
            [*COMMAND, "train", "--variants", "fast", "--json"],
            env=os.environ | {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{port}"},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as run,
    ):
        assert any("Trying again" in line for line in run.stderr)
        with forwarding(port, httpx.URL(url).port):
            output, progress = run.communicate()
    assert run.returncode == 0, progress
    assert json.loads(output)["decision"]["promoted"]


def test_a_prefect_server_that_is_down_is_named(home):
    failed = moodline("inbox", status=1, PREFECT_API_URL=f"http://127.0.0.1:{free_port()}/api")
    assert "does not answer" in failed.stderr


@contextmanager
def forwarding(port, to_port):
    class Forward(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection(("127.0.0.1", to_port)) as server:
                other = {self.request: server, server: self.request}
                while data := (source := select.select(other, [], [])[0][0]).recv(65536):
                    other[source].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", port), Forward) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield
        proxy.shutdown()
