import pandas as pd
import pytest

from moodline.errors import MoodlineError
from tests.data.tables import read


def with_labels(labels, /, **options):
    return read(
        pd.DataFrame({"text": [f"tweet number {n}" for n in range(len(labels))], "label": labels}), **options
    )


def test_spellings_of_a_label_are_one_class():
    assert with_labels(["Positive", "positive ", "POSITIVE", "positive."]).label_counts == {"positive": 4}
    assert with_labels(["1", "1.0", '"1"', "+1", "1,0", "−1", "-0"]).label_counts == {"-1": 1, "0": 1, "1": 5}


def test_numbers_mean_no_polarity_until_they_are_named():
    assert with_labels([0, 2, 4]).label_counts == {"0": 1, "2": 1, "4": 1}
    assert with_labels([0, 2, 4], labels="0=negative, 4.0=positive").label_counts == {
        "2": 1,
        "negative": 1,
        "positive": 1,
    }


def test_classes_are_merged_swapped_and_dropped():
    five = with_labels([-2, -1, 0, 1, 2, "Low"], labels="-2=low,-1=low,1=high,2=high", drop_labels=("0",))
    assert five.label_counts == {"high": 2, "low": 3}
    assert five.quarantine["bad"].to_pylist() == [False]
    assert with_labels(["a", "a", "b"], labels="a=b,b=a").label_counts == {"a": 1, "b": 2}


def test_a_label_that_is_named_but_absent_is_reported():
    assert with_labels(["pos", "neg"], drop_labels=("Spam",)).choices["labels named but not found"] == "spam"


@pytest.mark.parametrize("option", ["negative", "0=", "0=a,0=b"])
def test_a_malformed_renaming_is_refused(option):
    with pytest.raises(MoodlineError, match="--labels"):
        with_labels([0, 1], labels=option)


def test_unlabelled_rows_are_set_aside_but_not_bad():
    dataset = with_labels(["pos", "", " ", "N/A", None, "neg"])
    assert (
        dataset.quarantine.select(["reason", "bad"]).to_pylist() == [{"reason": "no label", "bad": False}] * 4
    )


@pytest.mark.parametrize(
    ("junk", "count"), [("??", 3), ("?", 200), ("postive", 6), ("see above", 2), ("7", 4)]
)
def test_junk_is_quarantined_and_named(junk, count):
    dataset = with_labels([junk] * count + ["positive", "negative"] * 1500)
    assert dataset.label_counts == {"negative": 1500, "positive": 1500}
    assert dataset.quarantine["bad"].to_pylist() == [True] * count
    assert repr(junk) in dataset.quarantine["reason"][0].as_py()
    assert dataset.quarantine["content"][0].as_py() == f"tweet number 0\t{junk}"


@pytest.mark.parametrize(
    ("usual", "small"),
    [
        (["positive", "negative"], "neutral"),
        (["joy", "anger"], "surprise"),
        (["relevant"], "irrelevant"),
        (["0", "4"], "2"),
        ([":)", ":("], ":|"),
    ],
)
def test_a_genuine_small_class_is_kept(usual, small):
    assert with_labels(usual * 1500 + [small] * 3).label_counts[small] == 3


def test_the_order_of_classes_does_not_depend_on_the_order_of_rows():
    assert with_labels(["pos", "neu", "neg"]).rows["label"].chunk(0).dictionary.to_pylist() == [
        "neg",
        "neu",
        "pos",
    ]


@pytest.mark.parametrize("rows", [12, 500, 20_000])
def test_continuous_scores_are_refused(rows):
    with pytest.raises(MoodlineError, match="continuous scores"):
        with_labels([n / rows for n in range(rows)])


def test_percentages_are_refused_as_scores():
    with pytest.raises(MoodlineError, match="continuous scores"):
        with_labels(list(range(100)) * 9)


def test_half_stars_are_classes():
    assert len(with_labels([n / 2 for n in range(1, 11)] * 9).label_counts) == 10


@pytest.mark.parametrize(("classes", "each"), [(101, 5), (500, 1), (20_000, 1)])
def test_too_many_classes_are_refused(classes, each):
    with pytest.raises(MoodlineError, match="more than 100 different values"):
        with_labels([f"c{n}" for n in range(classes)] * each)
