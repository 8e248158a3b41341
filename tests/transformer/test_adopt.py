"""`moodline adopt`, against the real registry and gate."""

import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

import moodline
from moodline.cli import main
from moodline.evaluation.decision import Check
from moodline.evaluation.gate import decide
from moodline.models.model import ADOPTED
from moodline.registry.layout import CARD
from moodline.registry.promotion import challenge
from moodline.registry.unmeasured import UNMEASURED_WARNING
from moodline.serving.champion import Champion
from moodline.serving.messages import Answerer
from moodline.settings import DEFAULT_NAME
from tests.registry.training import champion_version, example, outcome, registered, train


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.fixture
def adopt(monkeypatch):
    """Adopts a model that is converted already, and starts no process to check it: both take seconds."""

    def adopt(model):
        monkeypatch.setattr("moodline.pipeline.adopt.load_classifier", lambda *_: model)
        monkeypatch.setattr(
            "moodline.pipeline.adopt.check_fresh_process", lambda *_: Check("Loads", True, "")
        )
        return json.loads(run("adopt", "some/model", "--json").stdout)["decision"]

    return adopt


def test_an_adopted_model_is_marked_everywhere_until_it_is_evaluated(adopt, adopted, home):
    (home / "new.csv").write_text("text,label\nfine day,positive\nawful day,negative\nany day,neutral\n")
    (home / "moodline.toml").write_text('name = "shop"')
    assert (adopt(adopted)["promoted"], champion_version("shop")) == (True, 1)
    served = Champion(None)

    def marks():
        run("export", home / "out")
        served.refresh()
        return {
            UNMEASURED_WARNING in (home / "out" / CARD).read_text(encoding="utf-8"),
            UNMEASURED_WARNING in run("predict", "what a day").stderr,
            "unmeasured" in json.loads(run("predict", "a day", "--json", "--name", home / "out").stdout)[0],
            json.loads(run("score", home / "new.csv", "-o", home / "out.csv", "--json").stdout)["unmeasured"],
            "unmeasured" in run("history").stdout,
            "unmeasured" in Answerer.of(served.found).model_dump(),
        }

    assert marks() == {True}
    run("evaluate", home / "new.csv")
    assert marks() == {False}
    assert "on 3 rows of" in (home / "out" / CARD).read_text(encoding="utf-8")
    assert (moodline.load().predict_proba(["a day"]) == adopted.predict_proba(["a day"])).all()
    refusal = adopt(adopted)
    assert (refusal["promoted"], "moodline promote 2" in refusal["reason"]) == (False, True)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_an_unmeasured_champion_gives_way_to_another_and_then_to_a_better_trained_model(adopt, adopted):
    assert [adopt(adopted)["promoted"] for _ in range(2)] == [True, True]
    result = outcome()
    decision = challenge(
        registered(DEFAULT_NAME),
        lambda champion: decide(result.as_challenger(), champion, result.split, "macro_f1")[0],
    )
    assert (decision.promoted, champion_version(DEFAULT_NAME)) == (True, 3), decision.reason


def test_a_trained_champion_is_replaced_only_by_a_model_that_is_better_on_its_rows(adopt, adopted):
    train(DEFAULT_NAME)
    assert "not clearly better" in adopt(adopted)["reason"]
    assert UNMEASURED_WARNING not in run("adopt", "some/model").stderr
    assert "classes" in adopt(replace(adopted, classes=("a", "b", "c")))["reason"]
    assert champion_version(DEFAULT_NAME) == 1
    texts, labels = (example().rows[column].to_pylist() for column in ("text", "label"))
    better = replace(moodline.classifier("fast").fit(texts, labels).model_, variant=ADOPTED)
    assert (decision := adopt(better))["promoted"], decision["reason"]
    # It inherited those rows, so it is not replaced as an unmeasured champion would be.
    assert "not clearly better" in adopt(adopted)["reason"]
