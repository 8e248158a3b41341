"""`train --base`: the split, the gate, and a base that has seen some of the rows."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest

import moodline as library
from moodline import MoodlineError
from moodline.data.corrections import Corrections
from moodline.data.keys import keys_of
from moodline.data.near_duplicates import is_in
from moodline.data.split import as_subset
from moodline.evaluation.decision import Check
from moodline.evaluation.metrics import evaluate
from moodline.monitoring.drift import REFERENCE, Reference
from moodline.pipeline import reading
from moodline.pipeline.evaluate import evaluate_file
from moodline.pipeline.plan import plan_job
from moodline.registry.bases import load_base
from moodline.registry.export import export
from moodline.registry.loading import find_version, load_version
from moodline.registry.promotion import promote as promote_by_hand
from moodline.registry.rows import exported_training_rows, load_training_rows
from moodline.registry.runs import start_run
from moodline.settings import Settings
from moodline.tasks.log import log_and_register, store_reference
from moodline.tasks.promote import promote
from moodline.training import bases
from moodline.training.diagnosis import diagnose
from moodline.training.result import score_on_test_rows
from moodline.training.selection import Selection, select_model, training_data
from moodline.training.variants import VARIANTS, variants_for
from tests.models.training import example_tweets

TWEETS = pd.DataFrame(dict(zip(("text", "label"), example_tweets(), strict=True)))
CLASSES = ("negative", "neutral", "positive")


def trained(frame, name="mine", **options):
    """The stages of a run, up to the gate."""
    settings = plan_job(
        Settings(source=frame, name=name, **{"variants": ("fast",), "tune": False} | options)
    ).settings
    inputs = reading.ingest(settings)
    split = reading.sample_and_split(inputs, settings)
    data = training_data(split, settings)
    selection = select_model(data, variants_for(settings, len(data)), settings.tune)
    return score_on_test_rows(selection, split, settings), inputs.source, data


@cache
def general_result():
    return trained(TWEETS[:800], "general")[:2]


def register(result, source, name):
    with start_run(name, None) as run:
        return log_and_register.fn(run, result, source)


def registered(frame, name="mine", by_hand=False, **options):
    result, source, _ = trained(frame, name, **options)
    version = register(result, source, name)
    return result, None if by_hand else promote.fn(version, result, [], Corrections())


@pytest.fixture(autouse=True)
def no_other_processes(monkeypatch):
    """They take seconds, and tests/transformer/test_base.py has them."""
    monkeypatch.setattr("moodline.tasks.promote.send_event", lambda *_: None)
    monkeypatch.setattr("moodline.tasks.promote.check_fresh_process", lambda *_: Check("Loads", None, ""))


@pytest.fixture
def general():
    register(*general_result(), "general")
    return "general@1"


def test_few_rows_are_all_trained_on_and_all_tested(general, tmp_path):
    result, _, data = trained(TWEETS[800:820], base=general)
    assert (len(result.split.train), result.final.rows, len(result.held_out)) == (20, 20, 0)
    usual = evaluate(result.test.rows.labels, result.test.probabilities, data.classes, result.test.predicted)
    assert (
        result.final.macro_f1.low < usual.macro_f1.low < usual.macro_f1.value == result.final.macro_f1.value
    )
    store_reference.fn(result, data, tmp_path)
    unseen_words = Reference.load(tmp_path / REFERENCE).means[0]
    assert unseen_words > 0.3
    assert not trained(TWEETS[800:1000], base=general, test_share=0.3)[0].split.is_cross_validated


def test_the_checks_of_few_labels_use_the_base(general, tmp_path):
    rows = TWEETS[800:860]
    wrong = rows.index[rows["label"] != "neutral"][:8]
    rows = rows.assign(label=rows["label"].mask(rows.index.isin(wrong), "neutral"))
    result, _, data = trained(rows, base=general)
    found, curves = [], []
    for each in (data, replace(data, base=None)):
        selection = Selection(each, [], {}, {})
        diagnosis = diagnose(
            selection, result.split, Corrections(), result.settings, tmp_path / "doubtful.csv"
        )
        listed = result.split.train.take(diagnosis.suspects.rows[:8]).texts.to_pylist()
        found.append(rows["text"][wrong].isin(listed).sum())
        curves.append(diagnosis.curve)
    assert found[0] > found[1]
    assert "moved adapted's" in curves[0].verdict
    assert curves[0].gain < curves[1].gain


@pytest.mark.parametrize("how", ["registered", "exported", "saved", "split"])
def test_a_base_that_memorised_some_rows_does_not_flatter_the_score(how, tmp_path):
    noise = TWEETS.assign(label=np.random.default_rng(0).choice(["a", "b"], len(TWEETS)))
    first, _ = registered(noise[:900], "noise", by_hand=True, variants=("svm_ngram",))
    base = "noise@1"
    if how == "exported":
        export(base, base := str(tmp_path / "export"))
    elif how == "saved":
        promote_by_hand(1, "noise")
        library.load(base).save(base := str(tmp_path / "saved"))
    rows = noise[600:1000]
    assert np.mean(first.model.predict(rows["text"]) == rows["label"]) > 0.75
    result, _, _ = trained(rows, base=base, test_share=0.4 if how == "split" else 0.2)
    assert result.final.accuracy.low < 0.5
    assert all(entry.validation_score < 0.65 for entry in result.leaderboard)
    assert not first.training.has_seen(result.test.rows).any()
    assert result.training.has_seen(first.split.train).all()


def test_the_champion_can_be_its_successor_s_base_night_after_night(general):
    first, decision = registered(TWEETS[800:900], base=general)
    assert (first.winner.name, decision.promoted) == ("adapted", True)
    again, decision = registered(TWEETS[800:900], base="mine")
    assert np.array_equal(again.test.probabilities, first.test.probabilities)
    assert (decision.promoted, "its own base was adapted" in again.warnings[0]) == (False, True)
    grown, _ = registered(TWEETS[800:1200], base="mine", variants=("adapted",))
    assert (grown.final.rows, len(list(grown.model.scorer.walk()))) == (
        400,
        len(list(first.model.scorer.walk())),
    )
    seen = load_training_rows(find_version("mine@3")).has_seen
    assert seen(general_result()[0].split.train).all()


def test_a_champion_s_own_base_still_warns_that_its_rows_are_unknown(tmp_path):
    general_result()[0].model.save(tmp_path / "unrecorded")
    registered(TWEETS[800:840], by_hand=True, base=str(tmp_path / "unrecorded"))
    assert "does not record its training rows" in trained(TWEETS[800:840], base="mine@1")[0].warnings[0]


def test_adapting_on_new_rows_each_night_stops_growing(general, monkeypatch):
    monkeypatch.setattr(bases, "MAX_DEPTH", 2)
    base, sizes = general, []
    for night in range(3):
        registered(TWEETS[800 + 40 * night :][:40], by_hand=True, base=base, variants=("adapted",))
        base = f"mine@{night + 1}"
        sizes.append(len(list(load_version(find_version(base)).model.scorer.walk())))
    assert sizes[0] < sizes[1] == sizes[2]


def test_a_base_of_these_very_rows_is_left_out_and_one_of_the_test_rows_is_refused(general):
    result, _, _ = trained(TWEETS[:800], base=general)
    assert (result.final.rows, "left out" in result.warnings[0]) == (800, True)
    seen = general_result()[0].test.rows.texts.to_pylist()
    with pytest.raises(MoodlineError, match="trained on every test row"):
        trained(TWEETS[900:], base=general, test=TWEETS[:100][~TWEETS[:100]["text"].isin(seen)])


def test_the_gate_refuses_noise_and_swapped_labels_out_of_fold(general):
    rows = TWEETS[800:950]
    assert not registered(rows.assign(label=rows["label"].to_numpy()[::-1]), base=general)[1].promoted
    assert registered(rows, base=general)[1].promoted
    swapped = TWEETS[1000:1200].replace({"label": {"positive": "negative", "negative": "positive"}})
    assert not registered(swapped, base=general)[1].promoted


@pytest.fixture
def student(general, monkeypatch):
    """Registers a student of the first rows' texts. A linear base stands in for the transformer."""
    monkeypatch.setattr("moodline.training.variants._teacher", lambda *_: VARIANTS["adapted"])
    monkeypatch.setattr("moodline.training.selection.rank", lambda _, trained: [(trained[1], 1.0)])
    options = {"base": general, "unlabelled": TWEETS[900:1200], "variants": ("adapted",), "test_share": 0.3}
    return partial(registered, TWEETS[800:860], by_hand=True, **options)


def test_a_student_is_not_measured_on_the_texts_that_it_learnt_from(student, tmp_path):
    assert student()[0].model.variant == "student"
    rows = TWEETS[1150:1250].assign(text=lambda frame: "RT @ann: " + frame["text"])
    measured = evaluate_file("mine@1", Settings(source=rows))
    assert (measured.seen_in_training, len(measured.scored.rows)) == (50, 50)
    export("mine@1", tmp_path / "export")
    for base in ("mine@1", str(tmp_path / "export")):
        assert load_base(base).model.training.has_seen(as_subset(measured.source, CLASSES)).sum() == 50
    # For shares of that same file, they are a fair sample.
    assert not exported_training_rows(tmp_path / "export").has_seen(as_subset(measured.source, CLASSES)).any()
    with pytest.raises(MoodlineError, match="did not train on"):
        evaluate_file("mine@1", Settings(source=TWEETS[1100:1150]))


def test_a_student_does_not_learn_from_the_champion_s_held_out_rows(request):
    first, _ = registered(TWEETS[900:1200], by_hand=True)
    promote_by_hand(1, "mine")
    pool = request.getfixturevalue("student")()[0].split.unlabelled
    assert len(first.held_out) > 40
    assert not is_in(first.held_out.part.keys, keys_of(pool)).any()


def test_a_changed_base_changes_the_fingerprint(tmp_path):
    fingerprints = []
    for rows in (100, 100, 101):
        library.classifier("nb").fit(TWEETS["text"][:rows], TWEETS["label"][:rows]).model_.save(
            tmp_path / "base"
        )
        fingerprints.append(plan_job(Settings(base=str(tmp_path / "base"))).fingerprint)
    assert fingerprints[0] == fingerprints[1] != fingerprints[2]
