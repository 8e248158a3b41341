import json
from pathlib import Path

import pytest

from moodline.data.sources import EXAMPLE
from moodline.registry.runs import PARENT
from moodline.registry.store import Store
from moodline.studies import ngram
from tests.running import moodline, moodline_json


def test_the_ngram_study_is_logged_and_never_registered(prefect, home):
    (home / "moodline.toml").write_text('text = "no such column"\nseed = 9')
    findings = moodline_json("reproduce", "ngram-study", EXAMPLE, "--sample", 1000, "--seed", 3)

    assert list(findings["results"]) == list(ngram.PUBLISHED)
    for row in findings["results"].values():
        assert list(row) == ["published", "as_published", "leak_free"]
        assert all(0 < accuracy < 1 for accuracy in row.values())
    rows = findings["rows"]
    assert (rows["as_published"]["train"], rows["leak_free"]["test"]) == (800, 200)
    assert rows["as_published"]["test_share_in_training"] > rows["leak_free"]["test_share_in_training"] == 0
    assert list(findings["grid"]["leak_free"]) == ["0.01", "0.1", "1", "10"]
    assert "svm_ngram" in Path(findings["plots"][0]).read_text()

    client = Store().client
    parent = client.get_run(findings["mlflow_run"])
    assert (parent.info.status, parent.data.params["seed"]) == ("FINISHED", "3")
    children = client.search_runs([parent.info.experiment_id], f"tags.`{PARENT}` = '{parent.info.run_id}'")
    assert len(children) == 2 * len(ngram.PUBLISHED)
    for child in children:
        params = child.data.params
        assert child.data.metrics["accuracy"] == findings["results"][params["variant"]][params["protocol"]]
    artifacts = {file.path for file in client.list_artifacts(parent.info.run_id)}
    assert {"findings.json", "roc-as_published.svg", "roc-leak_free.svg"} <= artifacts
    assert not client.search_registered_models()

    (table,) = prefect.post(
        "artifacts/latest/filter", json={"artifacts": {"key": {"any_": [ngram.NAME]}}}
    ).json()
    assert json.loads(table["data"])[0]["published"] == 78.15


@pytest.mark.usefixtures("prefect", "own_stop_words")
def test_the_tutorial_prints_its_columns_for_any_labelled_file():
    printed = moodline("reproduce", "frequency-tutorial", EXAMPLE).stdout.splitlines()
    headings, _, row = printed[printed.index("Accuracy") + 1 :][:3]
    assert " ".join(headings.split()) == "variant published rerun as published leak-free and no emoticons"
    name, published, *measured = row.split()
    assert (name, published, len(measured)) == ("frequency", "98.40", 3)
    assert "frequency by class" in printed
