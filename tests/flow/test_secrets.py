"""A run whose files are all behind passwords leaves none of them anywhere."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from moodline.data.sources import EXAMPLE
from tests.operations.faulty import forked
from tests.operations.records import eventually, flow_runs, of_run

PASSWORD = "Hunter one Hunter two"
FILES = {
    "source": EXAMPLE.read_bytes() + b"one,field,too,many\n",
    "corrections": b"key,text,label,corrected_label\n",
    "suite": b'{"expectations": [{"type": "expect_column_to_exist", "kwargs": {"column": "text"}}]}',
    "cases": b"text,label\nI love it so much :),positive\nawful and I hate it,negative\n",
}


class Guarded(BaseHTTPRequestHandler):
    def do_GET(self):
        allowed = (
            self.headers["Authorization"] == f"Basic {base64.b64encode(f'me:{PASSWORD}'.encode()).decode()}"
        )
        body = FILES.get(self.path[1:].partition("?")[0], b"") if allowed else b""
        self.send_response(200 if body else 403)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def host():
    with HTTPServer(("127.0.0.1", 0), Guarded) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{http.server_port}"
        http.shutdown()


def test_no_secret_reaches_the_terminal_the_home_mlflow_or_prefect(host, home, prefect):
    def url(name, scheme="http://"):
        return f"{scheme}me:{PASSWORD}@{host}/{name}?sig=Hunter three#access_token=Hunter"

    others = [part for name in FILES.keys() - {"source"} for part in (f"--{name}", url(name))]
    attempts = {
        "Promoted": (url("source"), *others),
        "Several columns of": (url("source"), "--test", url("suite")),
        "was refused": (url("private"),),
        "No file": (url("source", "http:/"),),
    }
    for said, arguments in attempts.items():
        output = forked("train", *arguments, "--variants", "fast").output
        assert (said in output, f"{host}/" in output, "Hunter" in output) == (True, True, False), output

    stored = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    assert f"http://{host}/source".encode() in stored[home / "mlruns" / "mlflow.db"]
    assert [path for path, content in stored.items() if b"Hunter" in content] == []
    for run in flow_runs(prefect)[: len(attempts)]:
        tasks = eventually(lambda run=run: of_run(prefect, "task_runs", run))
        logs = prefect.post("/logs/filter", json={"logs": {"flow_run_id": {"any_": [run["id"]]}}}).json()
        related = {"related": {"id": [f"prefect.flow-run.{run['id']}"]}}
        events = prefect.post("/events/filter", json={"filter": related}).json()["events"]
        assert run["parameters"]["settings"]["source"] == "$MOODLINE_SOURCE"
        assert logs
        assert "Hunter" not in json.dumps([run, tasks, logs, events, of_run(prefect, "artifacts", run)])
