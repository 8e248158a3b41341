"""`trends`, `score --by` and `moodline.trends`, with a real model in a real registry."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import moodline
from moodline.cli import main
from moodline.data.labelled import read_labelled
from moodline.registry.export import export
from moodline.registry.layout import TRAINING_KEYS
from moodline.settings import ReadOptions
from tests.registry.training import train


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A model that trained on a fifth of the example."""
    home = tmp_path_factory.mktemp("trained")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MOODLINE_HOME", str(home))
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        train("shop")
        export("shop", home / "model")
    return home / "model"


@pytest.fixture
def tweets(home, monkeypatch):
    monkeypatch.chdir(home)
    frame = (
        read_labelled(None, ReadOptions())
        .rows.select(["text", "label"])
        .to_pandas()
        .astype(str)
        .drop_duplicates("text")
    )
    random = np.random.default_rng(0)
    frame["brand"], frame["class"] = (
        random.choice(["=acme", "bolt"], len(frame)),
        random.choice(["x", "y"], len(frame)),
    )
    frame["created_at"] = pd.Timestamp("2024-03-01") + pd.to_timedelta(
        random.integers(72, size=len(frame)), "h"
    )
    frame.drop(columns="label").to_csv("tweets.csv", index=False)
    frame.sample(300, random_state=0)[["text", "label"]].to_csv("labelled.csv", index=False)
    return frame


@pytest.fixture
def run(exported):
    def invoke(line, status=0):
        done = CliRunner().invoke(main, [*shlex.split(line), "--name", str(exported)], catch_exceptions=False)
        assert done.exit_code == status, done.output
        return json.loads(done.stdout) if "--json" in line else done.output

    return invoke


def test_the_command_the_table_and_python_agree(run, tweets, exported, home):
    found = run("trends tweets.csv --labelled labelled.csv --by brand --by class -o shares.csv --json")
    assert (found["corrected"], found["every"], len(found["groups"])) == (True, "day", 12)
    assert sum(group["rows"] for group in found["groups"]) == found["rows"]
    overall = found["totals"][0]["shares"]["negative"]
    assert overall["low"] < (tweets["label"] == "negative").mean() < overall["high"]
    assert found["headline"] in (home / found["report"]).read_text()

    labelled = pd.read_csv("labelled.csv")
    result = moodline.trends(
        tweets.drop(columns="label"), labelled=labelled, by=["brand", "class"], name=exported
    )
    assert result.summary["groups"] == found["groups"]
    table = pd.read_csv("shares.csv")
    assert table.columns[:4].tolist() == ["brand", "by_class", "period", "class"]
    assert table["brand"][0] == "'=acme"
    assert table["share"].tolist() == result.shares["share"].tolist()
    assert result.headline in repr(result)
    assert "<table" in result._repr_html_()


def test_without_labels_it_counts_and_names_a_sample_command_that_works(run, tweets):
    found = run("trends tweets.csv --by brand --json")
    assert (found["corrected"], found["changes"]) == (False, [])
    assert {share["low"] for group in found["groups"] for share in group["shares"].values()} == {None}
    assert "uncorrected" in run("trends tweets.csv --by brand")

    run(found["next_step"].removeprefix("moodline "))
    sheet = pd.read_excel("sample.xlsx", engine="openpyxl")
    sheet["label"] = sheet["text"].map(tweets.set_index("text")["label"])[:200]
    sheet.sort_values("text").to_excel("sample.xlsx", index=False)
    shown = run("trends tweets.csv --by brand --labelled sample.xlsx")
    assert "95% interval" in shown
    assert "Comparisons: " in shown


def test_a_name_that_the_terminal_cannot_encode_is_escaped(tweets, exported):
    tweets.assign(brand="Québec 東京").to_csv("tweets.csv", index=False)
    arguments = ["trends", "tweets.csv", "--by", "brand", "--name", str(exported)]
    done = CliRunner(charset="cp1252").invoke(main, arguments, catch_exceptions=False)
    assert r"Québec \u6771\u4eac" in done.stdout


def test_the_next_sample_can_be_moved_beside_the_last_without_replacing_it(run, tweets):
    Path("labelled").mkdir()
    tweets.sample(12, random_state=0)[["text", "label"]].to_excel("labelled/sample.xlsx", index=False)
    assert " -o sample-2.xlsx " in run("trends tweets.csv --labelled labelled --json")["next_step"]


def test_score_gives_the_same_shares_as_trends(run, tweets):
    plain = run("score tweets.csv -o plain.csv --by brand --by created_at --json")
    assert (plain["corrected"], len(plain["by"])) == (False, 6)
    assert sum(plain["by"]["bolt / 2 Mar 2024"].values()) == plain["groups"][4]["rows"]
    assert "uncorrected" in run("score tweets.csv -o plain.csv --by brand")

    options = "tweets.csv --by brand --every day --labelled labelled.csv --json"
    scored, trends = run(f"score {options} -o out.csv"), run(f"trends {options}")
    assert scored["corrected"]
    assert scored["groups"] == trends["groups"]
    assert pd.read_csv("out.csv").equals(pd.read_csv("plain.csv"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("tweets.csv --by nothing", "no column 'nothing'"),
        ("tweets.csv --time brand", "no time that can be read"),
        ("tweets.csv --labelled missing.csv", "missing.csv"),
        ("tweets.csv --labelled labelled.csv -o labelled.csv", "never written over"),
        ("tweets.csv -o shares.txt", "format of shares.txt is unknown"),
        ("tweets.csv --report tweets.csv", "end its name in .html"),
        ("blank.csv", "no tweets with any text"),
    ],
)
def test_mistakes_get_a_sentence_and_lose_nothing(run, tweets, home, options, message):
    (home / "blank.csv").write_text("id,text\n1,\n2,\n")
    before = {path: path.read_bytes() for path in home.glob("*.csv")}
    assert message in run(f"trends {options}", status=1)
    assert before == {path: path.read_bytes() for path in home.glob("*.csv")}


def test_a_model_that_hides_its_training_rows_cannot_be_corrected(tweets, exported, home):
    moodline.load(exported).save(home / "bare")
    assert not (home / "bare" / TRAINING_KEYS).exists()
    assert not moodline.trends("tweets.csv", name=home / "bare").corrected
    with pytest.raises(moodline.MoodlineError, match="does not record its training rows"):
        moodline.trends("tweets.csv", labelled="labelled.csv", name=home / "bare")


def test_a_sample_is_read_despite_column_names_that_were_meant_for_another_file(run, tweets):
    run("sample tweets.csv -n 60 -o sample.xlsx")
    sheet = pd.read_excel("sample.xlsx", engine="openpyxl")
    sheet.assign(label=sheet["text"].map(tweets.set_index("text")["label"])).to_excel(
        "sample.xlsx", index=False
    )
    configured = ReadOptions(text="Tweet body", label="mood", topic="airline")
    assert read_labelled("sample.xlsx", configured).counts["kept"] == 60


def test_dropped_labels_keep_their_share_instead_of_inflating_the_others(run, tweets):
    labelled = pd.read_csv("labelled.csv").replace({"label": {"neutral": "it's $(spam)"}})
    labelled.to_csv("labelled.csv", index=False)
    assert "--labels 'it'\"'\"'s $(spam)=CLASS'" in run("trends tweets.csv --labelled labelled.csv", status=1)
    found = run("""trends tweets.csv --labelled labelled.csv --drop-labels "it's $(spam)" --json""")
    for name, label in (("negative", "negative"), ("dropped", "neutral")):
        share = found["totals"][0]["shares"][name]
        assert share["low"] < (tweets["label"] == label).mean() < share["high"]


def test_a_frames_periods_intervals_and_named_index_are_read_as_they_print(tweets, exported, home):
    frame = tweets.assign(week=tweets["created_at"].dt.to_period("W"), size=pd.cut(range(len(tweets)), 2))
    frame = frame.assign(by_class="z").set_index("created_at")
    by = ["week", "size", "class", "by_class"]
    result = moodline.trends(frame, by=by, time="created_at", name=exported, report=home / "page.html")
    assert set(result.shares["week"]) == {"2024-02-26/2024-03-03"}
    assert (result.shares["period"].nunique(), result.report) == (3, home / "page.html")


def test_a_class_that_the_model_mostly_mistakes_gets_no_themes_from_its_guesses(run, tweets):
    def classes_with_themes(found):
        return {theme["class"] for theme in found["themes"] if theme["count"] > 5}

    assert "negative" in classes_with_themes(run("trends tweets.csv --labelled labelled.csv --json"))
    labelled = pd.read_csv("labelled.csv").replace({"label": {"negative": "neutral"}})
    labelled.to_csv("labelled.csv", index=False)
    found = run("trends tweets.csv --labelled labelled.csv --json")
    assert classes_with_themes(found) == {"positive"}
    assert "mostly wrong where it says negative" in " ".join(found["notes"])


def test_the_terminal_shows_what_the_figures_rest_on(run, tweets):
    tweets.drop(columns=["label", "created_at"]).to_csv("undated.csv", index=False)
    assert "name one with --time" in run("trends undated.csv")
    shown = run("trends tweets.csv --labelled labelled.csv --every hour")
    assert ["hour", "rows", "labelled", "negative", "neutral", "positive"] in map(
        str.split, shown.splitlines()
    )
    assert "too few tweets: try a longer --every" in shown
