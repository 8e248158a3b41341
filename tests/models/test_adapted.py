"""`adapted`: a base model's scores, plus a correction."""

import pickle
import sys
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.base import clone

import moodline
from moodline.models import Model
from moodline.models.base import Scorer
from moodline.models.base_model import BaseModel
from moodline.models.batch import Batch
from moodline.models.compose import Cascade, Projection
from moodline.models.compose.adapted import match_classes
from moodline.models.linear.multinomial import fit_multinomial
from moodline.models.linear.variant import LinearVariant
from moodline.settings import Settings
from moodline.training.nested import cross_validate
from moodline.training.selection import select_model
from moodline.training.variants import VARIANTS, variants_for
from tests.models.training import data_of, example_tweets

TEXTS, LABELS = example_tweets()
FEW, TEST = slice(900, 930), slice(1000, None)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("base")
    moodline.classifier("fast", tune=False).fit(TEXTS[:900], LABELS[:900]).model_.save(folder)
    return folder


def accuracy(labels, variant="adapted", rows=FEW, **params):
    return (
        moodline.classifier(variant, **params).fit(TEXTS[rows], labels[rows]).score(TEXTS[TEST], labels[TEST])
    )


def test_the_solver_finds_the_minimum():
    random, data = np.random.default_rng(0), data_of(TEXTS[:40], np.arange(40) % 3)
    features = VARIANTS["logreg_afinn"].features(data, np.arange(40)).features
    offsets, costs = random.normal(size=(40, 3)), random.uniform(1, 3, 40)
    bounds, columns, values = features.counts
    counts = np.zeros((40, len(features.scales)))
    np.add.at(counts, (np.repeat(np.arange(40), np.diff(bounds)), columns), values)
    lengths = np.linalg.norm(counts * features.scales, axis=1, keepdims=True)
    matrix = np.hstack([counts * features.scales / lengths, features.dense])

    def loss(flat):
        logs = log_softmax(offsets + matrix @ flat.reshape(-1, 3), axis=1)
        errors = (np.exp(logs) - np.eye(3)[data.labels]) * costs[:, None]
        return flat @ flat / 2 - logs[np.arange(40), data.labels] @ costs, flat + (matrix.T @ errors).ravel()

    best = minimize(loss, np.zeros(3 * matrix.shape[1]), jac=True, method="L-BFGS-B").x.reshape(-1, 3)
    sparse, dense = fit_multinomial(features, np.eye(3)[data.labels], costs, 0, offsets)
    assert counts / lengths @ sparse + features.dense @ dense == pytest.approx(matrix @ best, abs=0.02)


def test_classes_match_by_name_and_then_by_polarity():
    matches = match_classes(["Negative", "positive", "very positive"], ["negative", "pos", "spam", "4"])
    assert matches.T.tolist() == [[1, 0, 0], [0, 0.5, 0.5], [0, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize("names", [{}, {"negative": "c", "neutral": "a", "positive": "b"}])
def test_thirty_labels_and_a_base_beat_thirty_labels_whatever_the_classes_are_called(base, names):
    labels = np.array([names.get(label, label) for label in LABELS])
    assert accuracy(labels, base=base) > accuracy(labels, "nbsvm") + 0.05


def test_it_learns_a_class_that_the_base_lacks(tmp_path):
    polar = np.flatnonzero(LABELS[:900] != "neutral")
    moodline.classifier("fast", tune=False).fit(TEXTS[polar], LABELS[polar]).model_.save(tmp_path)
    fitted = moodline.classifier("adapted", base=tmp_path).fit(TEXTS[900:1000], LABELS[900:1000])
    assert np.mean(fitted.predict(TEXTS[TEST][LABELS[TEST] == "neutral"]) == "neutral") > 0.6


def test_a_base_of_another_task_does_no_harm(base):
    labels, rows = np.array(["the" in text.lower().split() for text in TEXTS]), slice(700, 1000)
    assert accuracy(labels, rows=rows, base=base) > accuracy(labels, "nbsvm", rows) - 0.02


def test_the_stored_model_needs_no_base_and_is_explained_exactly(base, tmp_path):
    moodline.load(base).save(copy := tmp_path / "copy")
    estimator = clone(moodline.classifier("adapted", base=copy))
    for path in copy.iterdir():
        path.unlink()
    model = pickle.loads(pickle.dumps(estimator.fit(TEXTS[FEW], LABELS[FEW]))).model_
    model.save(tmp_path / "adapted")
    loaded = moodline.load(tmp_path / "adapted")
    together = loaded.predict_proba(TEXTS[:50])
    assert np.array_equal(together, model.predict_proba(TEXTS[:50]))
    assert np.array_equal(together[7:8], loaded.predict_proba(TEXTS[7:8]))
    explanation = loaded.explain("I love this so much")
    assert explanation.exact
    assert explanation.bias + sum(dict(explanation.words).values()) == pytest.approx(
        explanation.score, abs=1e-3
    )


class HiddenNumber(Scorer):
    """Its scores say nothing, and its embeddings hold the text's number."""

    kind = "hidden"

    def decision_function(self, batch):
        return np.zeros((len(batch), 2), np.float32)

    def embeddings(self, batch):
        return np.array([[np.sin(float(text)), 5] for text in batch.strings()], np.float32)

    def state(self):
        return {}

    @classmethod
    def from_state(cls, state):
        return cls()


def test_it_learns_from_embeddings():
    numbers = np.random.default_rng(0).integers(10**6, size=300)
    texts, labels = list(map(str, numbers)), np.sin(numbers) > 0
    data = data_of(texts[:40], labels[:40], base=BaseModel("hidden", ("a", "b"), HiddenNumber()))
    model = select_model(data, variants_for(Settings(variants=("adapted",), base="hidden"))).refit()
    assert np.mean(model.choose(texts[40:]).positions == labels[40:]) > 0.9


def test_a_cascade_s_quick_answer_is_explained_when_it_is_the_base(base):
    model = moodline.load(base)
    teacher = Mock(HiddenNumber(), embeddings=lambda batch: np.ones((len(batch), 2), np.float32))
    projection = Projection(Cascade(model.scorer, teacher, -1), model.classes, np.ones((5, 3), np.float32))
    assert not replace(model, scorer=projection).explain("I love this").exact


class Greedy(LinearVariant):
    def fit(self, data, rows):
        if len(rows) < 22:
            raise ValueError("too few rows")
        return super().fit(data, rows)


def test_a_variant_that_fails_on_a_fold_s_fewer_rows_only_guesses_there(base):
    model, lines = moodline.load(base), []
    labels = np.unique(LABELS[FEW], return_inverse=True)[1]
    data = data_of(TEXTS[FEW], labels, base=BaseModel("base", model.classes, model.scorer))
    data = replace(data, log_progress=lines.append)
    [adapted] = variants_for(Settings(variants=("adapted",), base="base"))
    greedy = Greedy(**vars(VARIANTS["nb"]) | {"name": "greedy"})
    nested = cross_validate(select_model(data, [adapted, greedy], False), False)
    assert np.array_equal(nested.winner, nested.variants["adapted"])
    assert np.allclose(nested.variants["greedy"], data.class_shares, atol=0.05)
    assert lines[1:] == [
        "greedy failed without a fold, and is scored there as a guess: ValueError: too few rows"
    ]


def test_a_row_s_own_label_plays_no_part_in_its_out_of_fold_answer(base):
    model: Model = moodline.load(base)
    labels = np.unique(LABELS[FEW], return_inverse=True)[1]
    data = data_of(TEXTS[FEW], labels, base=BaseModel("base", model.classes, model.scorer))
    variants = variants_for(Settings(variants=("svm", "fast"), base="base"))
    changed = replace(
        data, batch=Batch(TEXTS[FEW]), labels=np.append((labels[0] + 1) % 3, labels[1:]).astype(np.int32)
    )
    vars(changed)["folds"] = data.folds
    before, after = (cross_validate(select_model(each, variants), None).winner for each in (data, changed))
    assert np.array_equal(before[0], after[0])
    assert not np.allclose(before, after)


@pytest.mark.parametrize(
    ("variant", "params", "message"),
    [
        ("adapted", {}, "needs a model to adapt"),
        ("adapted", {"base": "nothing"}, "--base names no model"),
        ("adapted", {"base": "./nothing"}, "there is no such folder.*an exported model's folder"),
        ("adapted", {"base": __file__}, "it is a file.*an exported model's folder"),
    ],
)
def test_mistakes_are_named(variant, params, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(moodline.MoodlineError, match=message):
        accuracy(LABELS, variant, **params)


def test_another_variant_refuses_a_base(base):
    with pytest.raises(moodline.MoodlineError, match="no use for a base"):
        accuracy(LABELS, "fast", base=base)
