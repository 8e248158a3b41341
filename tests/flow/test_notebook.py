"""The Python API, as a notebook uses it."""

import json
import subprocess
import sys

import numpy as np
import pytest

import moodline
from moodline.data.labelled import read_labelled
from moodline.settings import ReadOptions
from tests.registry.training import train
from tests.running import moodline as command

# A notebook's cells run inside an event loop, and one process trains many times, even from two threads.
NOTEBOOK = """
import asyncio, json, moodline
from functools import partial
from moodline.data.labelled import read_labelled
from moodline.settings import ReadOptions

async def cells():
    frame = read_labelled(None, ReadOptions()).rows.select(["text", "label"]).to_pandas()
    frame.columns = ["tweet", "mood"]
    frame["mood"] = frame["mood"].astype(str).replace("neutral", "<i>calm")
    train = partial(moodline.train, frame[:900], label="mood", variants=["fast", "nb"])
    in_thread = asyncio.get_running_loop().run_in_executor(None, train)
    first, again = sorted([train(), await in_thread], key=lambda result: result.skipped)
    try:
        moodline.train(frame, label="absent")
    except moodline.MoodlineError as error:
        message = str(error)
    measured = moodline.evaluate(frame, label="mood")
    return {
        "results": [(r.version, r.promoted, r.skipped, r.rows["kept"]) for r in (first, again)],
        "variants": first.leaderboard.index.tolist(),
        "same_score": first.scores["accuracy"].value == first.leaderboard["accuracy"].tolist()[0],
        "label": again.model.explain("I love it").label,
        "report": first.report.exists() and measured.report.exists(),
        "error": message,
        "text": repr(first),
        "html": measured._repr_html_(),
    }

print(json.dumps(asyncio.run(cells())))
"""


@pytest.mark.end_to_end
def test_it_trains_and_evaluates_frames_with_no_server_and_no_noise(home, monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    done = subprocess.run([sys.executable, "-c", NOTEBOOK], cwd=home, capture_output=True, text=True)
    assert done.stderr == ""
    seen = json.loads(done.stdout)
    assert seen["results"] == [[1, True, False, 900], [1, False, True, 900]]
    assert (seen["variants"], seen["same_score"], seen["label"], seen["report"]) == (
        ["fast", "nb"],
        True,
        "positive",
        True,
    )
    assert "no column 'absent'" in seen["error"]
    assert seen["text"].startswith("Promoted: tweet-sentiment version 1 (fast)")
    assert ("<table" in seen["html"], "<i>" in seen["html"], "&lt;i&gt;calm" in seen["html"]) == (
        True,
        False,
        True,
    )


@pytest.mark.parametrize("function", [moodline.train, moodline.evaluate])
def test_a_misspelt_option_is_refused(function):
    with pytest.raises(moodline.MoodlineError, match="'lable'"):
        function("tweets.csv", lable="mood")


@pytest.fixture
def frame():
    """Labelled rows, with a champion that has trained on some of them."""
    train("tweet-sentiment")
    return read_labelled(None, ReadOptions()).rows.select(["text", "label"]).to_pandas().astype(str)


def test_another_system_is_compared_on_the_same_unseen_rows(frame):
    def against(answers, **options):
        return moodline.evaluate(frame.assign(llm_label=answers), against="llm_label", **options)

    perfect = against(frame["label"].str.upper() + ".")
    assert (perfect.against.verdict, perfect.against.other, perfect.against.rows) == (
        "worse",
        1,
        perfect.rows["test"],
    )
    assert perfect.against.model == perfect.scores["macro_f1"].value
    assert perfect.against.low < perfect.against.difference < perfect.against.high < 0
    assert "is worse than llm_label" in perfect.report.read_text()
    assert against(np.random.default_rng(0).permutation(frame["label"])).against.verdict == "better"
    with pytest.warns(UserWarning, match="example"):
        same = against(moodline.load().predict(frame["text"]), metric="accuracy").against
    assert (same.verdict, same.difference, same.p_value, same.metric) == (
        "no clear difference",
        0,
        1,
        "accuracy",
    )

    with_gaps = frame["label"].where(frame.index % 5 > 0).mask(frame.index % 100 == 1, "I cannot tell")
    result = against(with_gaps)
    assert result.against.rows + result.against.rows_left_out == result.rows["test"]
    assert (result.against.rows_left_out > 200, result.against.other) == (True, 1)

    numbered = frame["label"].replace("neutral", "LABEL_1")
    with pytest.raises(moodline.MoodlineError, match=r"'LABEL_1'.*--labels"):
        against(numbered)
    assert against(numbered, labels={"LABEL_1": "neutral"}).against.other == 1
    with pytest.raises(moodline.MoodlineError, match="name of a column"):
        moodline.evaluate(frame, against=frame["label"])


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--against", "absent"], "no column 'absent'"),
        (["--against", "label", "--label", "label"], "both name"),
    ],
)
def test_a_wrong_column_to_compare_with_is_named(frame, home, options, complaint):
    frame.to_csv(home / "new.csv", index=False)
    assert complaint in command("evaluate", "new.csv", *options, status=1).stderr
