import pandas as pd
import pytest

from moodline.errors import MoodlineError
from tests.data.tables import ROWS, as_csv, pairs, read, save

TEXTS, LABELS = map(list, zip(*ROWS, strict=True))
OPPOSITE = ["negative" if label == "positive" else "positive" for label in LABELS]
EXCERPTS = [text[:18] for text in TEXTS]
SCORES = [n / 31 for n in range(30)]
BRANDS = ["north rail", "south air"] * 15


def chosen(columns, **options):
    choices = read(pd.DataFrame(columns), **options).choices
    return choices["text column"], choices["label column"]


@pytest.mark.parametrize(
    "decoy",
    [
        {"sentiment_gold": ["negative"] + [None] * 29},
        {"sentiment_confidence": [1.0, 0.5] * 15},
        {"sentiment_score": SCORES},
        {"SentimentSource": ["survey"] * 30},
        {"selected_text": EXCERPTS},
        {"clean_text": [text.lower() for text in TEXTS]},
        {"predicted_label": OPPOSITE, "confidence": SCORES},
        {"tweet_id": range(30), "retweet_count": [0, 1] * 15, "category": BRANDS},
    ],
    ids=lambda decoy: next(iter(decoy)),
)
def test_a_decoy_is_passed_over(decoy):
    assert chosen(decoy | {"text": TEXTS, "sentiment": LABELS}) == ("text", "sentiment")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (
            {"text": TEXTS, "label": LABELS, "sentiment": OPPOSITE},
            r"'label' \(2\), 'sentiment' \(3\).*--label",
        ),
        ({"text": TEXTS, "sentiment_gold": LABELS, "sentiment": OPPOSITE}, "Several.*--label"),
        ({"text": TEXTS, "target": BRANDS, "opinion": LABELS}, "Several.*--label"),
        ({"text": EXCERPTS, "original": TEXTS, "label": LABELS}, "Several.*--text"),
        ({"question": TEXTS, "answer": TEXTS[::-1], "label": LABELS}, "Several.*--text"),
        (
            {"text": TEXTS, "maker": BRANDS, "predicted_label": LABELS, "confidence": SCORES},
            "No column.*--label",
        ),
        ({"text": TEXTS, "sentiment_gold": ["negative"] + [None] * 29}, "No column.*--label"),
        ({"text": TEXTS, "retweet_count": [0, 1] * 15, "topic": BRANDS}, "No column.*--label"),
        ({"selected_text": EXCERPTS, "label": LABELS}, "No column.*--text"),
        ({"id": range(30), "maker": BRANDS, "label": LABELS}, "No column.*--text"),
    ],
)
def test_doubt_is_an_error_that_names_the_option(columns, message):
    with pytest.raises(MoodlineError, match=message):
        chosen(columns)


def test_a_column_is_named_by_name_in_any_case_or_by_number():
    columns = {"First Text": TEXTS, "second": EXCERPTS, "a": LABELS, "predicted_label": OPPOSITE}
    assert chosen(columns, text="first_text", label="4") == ("First Text", "predicted_label")
    with pytest.raises(MoodlineError, match=r"no column 'mood'; set --label to one of 'First Text' \(1\)"):
        chosen(columns, label="mood")
    with pytest.raises(MoodlineError, match="both name"):
        chosen(columns, text="a", label="3")


def test_columns_are_found_without_a_header_in_a_file_sorted_by_label(tmp_path):
    rows = [
        (4 * (n > 1500), 900 + n, "Mon Apr 06 22:19:45 PDT 2009", "NONE", f"u{n}", f"so {n} it is")
        for n in range(2000)
    ]
    dataset = read(save(tmp_path, as_csv(rows, header=None)))
    assert (dataset.choices["text column"], dataset.choices["label column"]) == ("column 6", "column 1")


def test_texts_without_spaces_are_found(tmp_path):
    rows = [(f"user{n}", f"今天的天气真是太好了{n}", n % 2) for n in range(30)]
    assert pairs(read(save(tmp_path, as_csv(rows, header=None))))[1] == ("今天的天气真是太好了1", "1")
