import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sklearn

from moodline.errors import MoodlineError
from moodline.evaluation.metrics import evaluate, score


def noisy_rows(seed, rows, n_classes, decimals=12):
    """Unbalanced labels, and probabilities that lean towards them. Fewer decimals make more ties."""
    rng = np.random.default_rng(seed)
    weights = np.arange(1, n_classes + 1)
    truth = rng.choice(n_classes, rows, p=weights / weights.sum())
    odds = np.exp(np.round(rng.normal(size=(rows, n_classes)) + np.eye(n_classes)[truth], decimals))
    return truth, odds / odds.sum(axis=1, keepdims=True)


def names(n_classes):
    return [f"class{position}" for position in range(n_classes)]


@given(st.integers(0, 1000), st.integers(1, 200), st.integers(2, 6), st.sampled_from([0, 12]))
def test_figures_equal_scikit_learns(seed, rows, n_classes, decimals):
    truth, probabilities = noisy_rows(seed, rows, n_classes, decimals)
    predicted, present = probabilities.argmax(axis=1), np.unique(truth)
    found = evaluate(truth, probabilities, names(n_classes))

    by_class = sklearn.precision_recall_fscore_support(
        truth, predicted, labels=range(n_classes), zero_division=0
    )
    ours = [(s.precision.value, s.recall.value, s.f1.value, s.support) for s in found.per_class.values()]
    np.testing.assert_allclose(ours, np.transpose(by_class))
    np.testing.assert_allclose(
        [found.macro_precision.value, found.macro_recall.value, found.macro_f1.value],
        np.array(by_class)[:3, present].mean(axis=1),
    )
    assert found.accuracy.value == pytest.approx(sklearn.accuracy_score(truth, predicted))
    assert found.confusion == sklearn.confusion_matrix(truth, predicted, labels=range(n_classes)).tolist()
    if len(present) > 1:
        areas = [sklearn.roc_auc_score(truth == c, probabilities[:, c]) for c in present]
        assert found.auc.value == pytest.approx(np.mean(areas))
    for metric in ("accuracy", "macro_f1", "macro_recall"):
        assert score(metric, truth, predicted, n_classes) == found.headline[metric]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_intervals_cover_the_true_value_about_95_times_in_100(n_classes):
    def estimates(seed, rows):
        found = evaluate(*noisy_rows(seed, rows, n_classes), names(n_classes))
        rare = found.per_class["class0"]
        overall = [found.accuracy, found.macro_precision, found.macro_recall, found.macro_f1, found.auc]
        return [*overall, rare.precision, rare.recall, rare.f1]

    true = estimates(0, 300_000)
    covered = [
        [
            sample.low <= whole.value <= sample.high
            for sample, whole in zip(estimates(seed, 400), true, strict=True)
        ]
        for seed in range(1, 301)
    ]
    np.testing.assert_allclose(np.mean(covered, axis=0), 0.95, atol=0.04)


def test_three_right_out_of_three_is_no_certainty():
    found = evaluate(np.array([0, 0, 0, 1]), np.eye(2)[[0, 0, 0, 1]], "ab")
    assert found.per_class["a"].recall.value == 1
    assert found.per_class["a"].recall.low < 0.5


@pytest.mark.parametrize(("truth", "predicted"), [([0, 1, 1], [0, 1, 2]), ([0, 1, 2], [0, 0, 0]), ([1], [1])])
def test_absent_and_unpredicted_classes_give_valid_json(truth, predicted):
    found = evaluate(np.array(truth), np.eye(3)[predicted], "abc")
    json.dumps([asdict(found), found.flat()], allow_nan=False)
    assert {type(value) for value in found.flat().values()} == {float}


def test_mlflow_gets_no_score_for_a_class_without_rows():
    figures = evaluate(np.array([0, 2]), np.eye(3)[[0, 1]], "abc").flat()
    assert {name: value for name, value in figures.items() if name.endswith("_b")} == {"support_b": 0}
    assert figures["recall_c"] == 0


def test_an_absent_class_does_not_cap_a_perfect_model():
    assert evaluate(np.array([0, 2]), np.eye(3)[[0, 2]], "abc").macro_f1.value == 1


def test_no_rows_is_a_clear_error():
    with pytest.raises(MoodlineError, match="no rows"):
        evaluate(np.array([], dtype=int), np.empty((0, 2)), "ab")


def test_a_thinned_curve_keeps_its_ends_and_its_area():
    curve = evaluate(*noisy_rows(0, 20_000, 2), "ab").roc["b"]
    points = list(zip(curve.false_positive_rate, curve.true_positive_rate, strict=True))
    assert (points[0], points[-1]) == ((0, 0), (1, 1))
    assert len(points) < 200
    area = np.trapezoid(curve.true_positive_rate, curve.false_positive_rate)
    assert area == pytest.approx(curve.auc, abs=1e-3)


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    probabilities = np.array([[0.9, 0.1]] * 10 + [[0.3, 0.7]] * 10)
    truth = np.array([0] * 6 + [1] * 4 + [1] * 7 + [0] * 3)
    assert evaluate(truth, probabilities, "ab").calibration_error == pytest.approx(0.3 / 2)


def test_mlflow_accepts_the_flat_names_of_any_classes():
    from mlflow.utils.validation import _validate_metric_name

    classes = [":)", ":(", "../x", "سلبي", "ख़ुश", "y" * 300]
    figures = evaluate(*noisy_rows(0, 100, len(classes)), classes).flat()
    for name in figures:
        _validate_metric_name(name)
    assert sum(name.startswith("f1_") for name in figures) == len(classes)
