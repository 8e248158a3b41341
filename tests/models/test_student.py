"""`student` and `cascade`, with a linear model standing in for the transformer."""

from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import moodline
from moodline.data.keys import keys_of
from moodline.data.near_duplicates import is_in
from moodline.models import staged
from moodline.models.base import Scorer
from moodline.models.base_model import BaseModel, LoadedBase
from moodline.models.batch import Batch
from moodline.models.checkpoints import Checkpoints
from moodline.models.compose.cascade import Cascade, margins, threshold_for
from moodline.models.linear.multinomial import fit_multinomial
from moodline.pipeline import reading
from moodline.pipeline.plan import plan_job
from moodline.registry.loading import LoadedModel
from moodline.serving import champion
from moodline.settings import Settings
from moodline.tasks import train
from moodline.training import selection
from moodline.training.result import score_on_test_rows
from moodline.training.selection import build_features, rank, select_model, training_data
from moodline.training.variants import VARIANTS, variants_for
from tests.models.training import data_of, example_tweets

TEXTS, LABELS = example_tweets()
FEW = pd.DataFrame({"tweet": TEXTS[:60], "label": LABELS[:60]})


class Slow(Scorer):
    """Records the texts that it scores."""

    kind = "slow"

    def __init__(self, inner):
        self.inner, self.scored = inner, []

    def decision_function(self, batch):
        self.scored += batch.strings()
        return self.inner.decision_function(batch)

    def state(self):
        return {"inner": self.inner}

    @classmethod
    def from_state(cls, state):
        return cls(**state)


@pytest.fixture(scope="module")
def general():
    return moodline.classifier("fast", tune=False).fit(TEXTS[900:], LABELS[900:]).model_


def settings_with(general, unlabelled=TEXTS[:700], slow=True, **options):
    base = LoadedBase.of(
        BaseModel("general", general.classes, Slow(general.scorer) if slow else general.scorer)
    )
    frame = pd.DataFrame({"text": unlabelled})
    return Settings(source=FEW, base=base, unlabelled=frame, variants=("afinn",), tune=False, **options)


def split_of(settings):
    return reading.sample_and_split(reading.ingest(settings), settings)


def test_the_solver_is_ridge_regression(monkeypatch):
    monkeypatch.setattr("moodline.models.linear.multinomial._RIDGE_TOLERANCE", 1e-6)
    random, data = np.random.default_rng(0), data_of(["x"] * 30, np.arange(30) % 2)
    dense, targets = random.normal(size=(30, 4)).astype(np.float32) / 2, random.normal(size=(30, 2))
    features = VARIANTS["afinn"].features(data, np.arange(30)).features._replace(dense=dense)
    expected = Ridge(alpha=0.5, fit_intercept=False).fit(dense, targets).coef_.T
    assert fit_multinomial(features, targets, np.full(30, 2.0), 0)[1] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("noise", [0.01, 0.3, 3])
def test_the_threshold_is_the_lowest_that_gives_the_agreement(noise):
    random = np.random.default_rng(0)
    teacher = random.normal(size=(1000, 3))
    own = teacher + noise * random.normal(size=teacher.shape)
    threshold, agree = threshold_for(own, teacher, 0.97), own.argmax(axis=1) == teacher.argmax(axis=1)
    assert np.mean(agree | (margins(own) <= threshold)) >= 0.97
    assert threshold < 0 or np.mean(agree | (margins(own) < threshold)) < 0.97 + 1e-9


def test_a_run_reads_each_text_once_and_its_cascade_spares_the_teacher(general, tmp_path, monkeypatch):
    monkeypatch.setattr(staged, "_TEXTS_AT_ONCE", 500)
    monkeypatch.setattr("moodline.models.progress._FIRST_REPORT_SECONDS", -1)
    settings, lines = settings_with(general), []
    split, slow = split_of(settings), settings.base.model.scorer
    data = replace(training_data(split, settings), log_progress=lines.append)
    build_features(data, variants := variants_for(settings, len(data)))
    chosen = select_model(data, variants, settings.tune)
    assert len(slow.scored) == len(set(slow.scored)) == len(split.train) + len(split.unlabelled)
    assert f"Labelling with the teacher: text 500 of {len(split.unlabelled)}, about" in lines[0]
    assert len(score_on_test_rows(chosen, split, settings).leaderboard) == 4

    models = {each.variant.name: each.model for each, _ in chosen.ranking}
    assert (models["student"].is_slow, models["cascade"].is_slow) == (False, True)
    [cascade] = (each for each in models["cascade"].scorer.walk() if isinstance(each, Cascade))
    slow.scored.clear()
    new = Batch(TEXTS[700:900])
    answers = new.scores(cascade).argmax(axis=1)
    assert len(slow.scored) < 60
    assert np.mean(answers == new.scores(cascade.teacher).argmax(axis=1)) > 0.92

    models["cascade"].save(tmp_path)
    loaded = moodline.load(tmp_path)
    assert np.array_equal(
        loaded.predict_proba(TEXTS[700:900]), models["cascade"].predict_proba(TEXTS[700:900])
    )
    assert loaded.explain(TEXTS[700 + margins(new.scores(cascade.student)).argmax()]).exact


@pytest.fixture(scope="module")
def trained(general):
    """The data, and by name each variant that has a teacher or is one."""
    settings = settings_with(general, TEXTS[:300])
    data = training_data(split_of(settings), settings)
    ranking = select_model(data, variants_for(settings)[1:], False).ranking
    return data, {each.variant.name: each for each, _ in ranking}


def winner_if(scores, data, trained, monkeypatch, losses=None):
    """Rank variants as if they had these validation scores, and these log losses or else equal ones."""
    in_turn = iter(scores.values()), iter(losses or [1] * len(scores))
    monkeypatch.setattr(selection, "score_of", lambda *_: next(in_turn[0]))
    monkeypatch.setattr(selection, "log_loss", lambda *_: next(in_turn[1]))
    return rank(data, [trained[name] for name in scores])[0][0].variant.name


@pytest.mark.parametrize(
    ("student", "cascade", "winner"),
    [(0.796, 0.8, "student"), (0.78, 0.79, "cascade"), (0.5, 0.5, "adapted")],
)
def test_the_quicker_one_wins_within_half_a_point(trained, monkeypatch, student, cascade, winner):
    scores = {"cascade": cascade, "adapted": 0.8, "student": student}
    assert winner_if(scores, *trained, monkeypatch) == winner


def test_a_student_with_a_lucky_score_and_a_higher_log_loss_gives_way_to_the_cascade(trained, monkeypatch):
    scores = {"student": 0.81, "cascade": 0.8, "adapted": 0.8}
    assert winner_if(scores, *trained, monkeypatch, losses=[30, 25, 20]) == "cascade"


@pytest.mark.parametrize(
    ("losses", "winner"),
    [([19, 20, 30, 30], "adapted"), ([9, 20, 30, 30], "lucky"), ([19, 20, 20, 20], "lucky")],
)
def test_a_base_that_fits_gives_way_only_to_a_clearly_lower_log_loss(trained, monkeypatch, losses, winner):
    data, by_name = trained
    scores = {"lucky": 0.85, "adapted": 0.8, "one": 0.5, "other": 0.5}
    rivals = {
        name: replace(by_name["adapted"], variant=replace(VARIANTS["nb"], name=name)) for name in scores
    }
    assert winner_if(scores, data, rivals | by_name, monkeypatch, losses) == winner


def test_a_cascade_gets_no_benefit_of_the_doubt_against_a_model_other_than_its_teacher(trained, monkeypatch):
    data, by_name = trained
    adapted, rows = by_name["adapted"], np.arange(len(data))
    log_odds = np.where(rows[:, None] % 4, adapted.validation.log_odds, 9 * np.eye(3)[data.labels])
    better = replace(
        adapted,
        variant=replace(VARIANTS["encoder"], name="better"),
        validation=replace(adapted.validation, log_odds=log_odds),
    )
    scores = {"better": 0.82, "adapted": 0.8, "cascade": 0.8}
    assert winner_if(scores, data, by_name | {"better": better}, monkeypatch) == "better"


def test_warming_a_cascade_up_loads_its_teacher(general):
    served = replace(general, scorer=Cascade(general.scorer, teacher := Slow(general.scorer), -1))
    champion._warm_up(LoadedModel(served, "shop", 1))
    assert teacher.scored


def test_students_stay_on_the_machine_that_has_the_teacher_s_scores(trained, monkeypatch):
    sent = []
    monkeypatch.setattr(train, "spread", lambda _, calls, __: sent.extend(calls) or [Mock()] * len(calls))
    monkeypatch.setattr(train, "train_variant", Mock())
    train.train_variants("a cluster", trained[0], [each.variant for each in trained[1].values()], False)
    assert [call["variant"].name for call in sent] == ["adapted"]


def test_dask_does_not_read_the_models_in_the_data_to_name_a_task():
    dask = pytest.importorskip("dask.base", reason="needs the dask extra: uv sync --extra dask")
    data, cached = data_of(TEXTS[:4], [0, 1, 0, 1]), Mock(__dask_tokenize__=Mock(return_value=1))
    data.cached("cascade", lambda: cached)
    dask.tokenize(data)
    cached.__dask_tokenize__.assert_not_called()


@pytest.mark.parametrize("test_share", [0.2, 0.5])
def test_no_labelled_text_or_near_duplicate_is_among_the_unlabelled(general, test_share):
    copies = [
        each for text in TEXTS[:60] for each in (f"RT @ann: {text.upper()}", f"{text} https://t.co/a via @bo")
    ]
    texts = [*copies, *TEXTS[:400], *TEXTS[100:200], None, " "]
    pool = split_of(settings_with(general, texts, test_share=test_share, text="tweet")).unlabelled
    assert is_in(keys_of(pool), keys_of(TEXTS[60:400])).all()
    assert 320 < len(pool) == len(set(pool.to_pylist()))


def test_the_file_is_in_the_fingerprint(general):
    first, same, other = (plan_job(settings_with(general, TEXTS[:n])).fingerprint for n in (300, 300, 301))
    assert first == same != other


def test_mistakes_are_named(general):
    for settings, message in (
        (settings_with(general, slow=False), "needs a transformer"),
        (Settings(unlabelled="tweets.csv"), "needs a transformer"),
        (Settings(variants=("student",)), "add --unlabelled"),
    ):
        with pytest.raises(moodline.MoodlineError, match=message):
            plan_job(settings)
    with pytest.raises(moodline.MoodlineError, match="has 0 different texts"):
        split_of(settings_with(general, TEXTS[:60]))


class Killed(Exception):
    pass


@pytest.fixture
def taught(general, tmp_path, monkeypatch):
    """Teaches a cascade with checkpoints. Gives its scores, what the teacher read, and what was said."""
    monkeypatch.setattr(staged, "_TEXTS_AT_ONCE", 100)

    def taught(settings):
        said = []
        data = training_data(split_of(settings), settings)
        data = replace(data, checkpoints=Checkpoints(tmp_path / "checkpoints"), log_progress=said.append)
        build_features(data, [cascade := variants_for(settings)[-1]])
        read = list(settings.base.model.scorer.scored)
        return Batch(TEXTS[700:800]).scores(cascade.fit(data, np.arange(len(data)))), read, " ".join(said)

    return taught


def test_the_teacher_s_labelling_resumes_after_a_kill(general, taught, tmp_path, monkeypatch):
    killed, score = settings_with(general, TEXTS[:400]), Slow.decision_function

    def die_in_time(self, batch):
        if len(self.scored) >= len(FEW) + 200:
            raise Killed
        return score(self, batch)

    with monkeypatch.context() as patch:
        patch.setattr(Slow, "decision_function", die_in_time)
        with pytest.raises(Killed):
            taught(killed)
    resumed, read, said = taught(settings_with(general, TEXTS[:400]))
    assert "teacher: resuming from text 200 of" in said
    assert not set(read) & set(killed.base.model.scorer.scored)

    for path in (tmp_path / "checkpoints").iterdir():
        path.write_bytes(path.read_bytes()[:-200] + bytes(200))
    unbroken, read_again, _ = taught(settings_with(general, TEXTS[:400]))
    assert len(read_again) == len(read) + len(FEW) + 200
    assert np.array_equal(resumed, unbroken)

    other = replace(general, scorer=general.scorer.scaled(2))
    assert taught(settings_with(other, TEXTS[:400]))[1] == read_again
