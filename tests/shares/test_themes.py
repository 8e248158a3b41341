"""Themes name what tweets are about, once each, and a rise is claimed only on evidence."""

import json
import random
import string

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from moodline import classifier
from moodline.data.labelled import read_labelled
from moodline.settings import ReadOptions
from moodline.shares.themes import find_themes

CLASSES = ("negative", "neutral", "positive")


def tweets(*kinds):
    """Each kind is (text, copies, label, period). A word of nonsense in place of {} makes a copy distinct."""
    letters = random.Random(0)
    rows = [
        {"text": text.format("".join(letters.choices(string.ascii_lowercase, k=8))), "label": label}
        | {"period": period}
        for text, copies, label, period in kinds
        for _ in range(copies)
    ]
    return pa.Table.from_pylist(rows)


def themes_of(*kinds, kind="common", ignore=(), classes=CLASSES):
    table = tweets(("just saying {}", 100, 1, None), *kinds)
    found = find_themes(table, classes, len(table), ignore)
    json.dumps(found, allow_nan=False)
    return {theme["phrase"]: theme for theme in found if theme["kind"] == kind}


def test_the_forms_of_a_phrase_are_one_theme_in_the_commonest_wording():
    found = themes_of(
        ("@shop ugh, another missing parcel. {} http://t.co/abc", 30, 0, None),
        ("{}: my parcel is missing, worst ever", 10, 0, None),
        ("the worst. Missing parcels again! {}", 10, 0, None),
        ("so bad {}", 50, 0, None),
    )
    [theme] = found.values()
    assert (theme["phrase"], theme["class"], theme["count"]) == ("missing parcel", "negative", 50)
    assert (theme["share"], theme["estimated"]) == (0.5, False)
    assert len(set(theme["examples"])) == 3
    assert all("missing parcel" in example.lower() for example in theme["examples"])


def test_a_hashtag_does_not_repeat_its_phrase():
    found = themes_of(("dark mode! {}", 30, 2, None), ("#DarkMode, {}", 30, 2, None))
    assert list(found) == ["dark mode"]


def test_retweets_add_to_a_theme_but_make_none():
    found = themes_of(
        ("RT @{}: the zebra crossing vanished", 500, 0, None),
        ("slow refund, {}", 10, 0, None),
        ("RT @{}: slow refund, sigh", 20, 0, None),
    )
    assert {phrase: theme["count"] for phrase, theme in found.items()} == {"slow refund": 30}


def test_names_of_groups_and_handles_are_no_themes():
    kinds = [
        (f"{text}, {{}}", 20, 0, None)
        for text in ("Blue Sky", "#bluesky", "acme", "@acme", "@acme", "sky box", "Zenith's")
    ]
    assert list(themes_of(*kinds, ignore=["Blue Sky", "Zenith", ""])) == ["sky box"]


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("pero es que el servicio técnico no está, {}", "servicio técnico"),
        ("das war doch wieder die Verspätung, {}", "verspätung"),
        ("this is the war, {}", "war"),
        ("هذا هو الدستور في كل، {}", "الدستور"),
        ("电池 {}", "电池"),
    ],
)
def test_stop_words_are_those_of_the_tweets_language(text, phrase):
    assert list(themes_of((text, 20, 0, None))) == [phrase]


def test_counts_are_scaled_up_from_a_sample():
    table = tweets(("cold soup, {}", 20, 0, None), ("{}", 30, 0, None))
    [theme] = find_themes(table, CLASSES, 500)
    assert (theme["count"], theme["estimated"], theme["share"]) == (200, True, 0.4)


def test_classes_whose_names_say_nothing_all_get_themes():
    found = themes_of(("cold soup, {}", 20, 0, None), ("warm bread, {}", 20, 2, None), classes="abc")
    assert {phrase: theme["class"] for phrase, theme in found.items()} == {
        "cold soup": "a",
        "warm bread": "c",
    }


@pytest.mark.parametrize("texts", [[], [""], ["!", "@a", "http://t.co/a"] * 5, ["soup " * 50_000]])
def test_tweets_with_nothing_to_say_give_no_themes(texts):
    columns = {"text": pa.array(texts, pa.string()), "label": np.zeros(len(texts), int)}
    assert find_themes(pa.table(columns | {"period": pa.nulls(len(texts))}), CLASSES, len(texts)) == []


DAYS = [f"2024-05-0{day}T00:00:00+00:00" for day in range(1, 6)]
STEADY = [(text, 50, 0, day) for day in DAYS for text in ("cold soup, {}", "{}")]


def test_a_rise_is_found_with_its_start():
    rise = [("login error, {}", copies, 0, day) for copies, day in zip((1, 1, 1, 25, 25), DAYS, strict=True)]
    [theme] = themes_of(*STEADY, *rise, kind="rising").values()
    assert (theme["phrase"], theme["period"], theme["count"]) == ("login error", DAYS[3], 50)
    assert (theme["share"], theme["share_before"]) == (50 / 250, 3 / 303)


def test_a_burst_of_retweets_and_a_busy_day_are_no_rise():
    burst = ("RT @{}: cold soup again", 400, 0, DAYS[-1])
    assert not themes_of(*STEADY, burst, *STEADY[-2:] * 5, kind="rising")


@pytest.fixture(scope="module")
def airline(real_data):
    """The tweets with their days, labelled by a model that saw 1,300 labels."""
    rows = read_labelled(real_data / "airline.csv", ReadOptions(topic="airline")).rows
    seen = rows.take(np.random.default_rng(0).permutation(len(rows))[:1300])
    model = classifier("nbsvm").fit(seen["text"].to_pylist(), seen["label"].to_pylist())
    labels = np.searchsorted(CLASSES, model.predict(rows["text"].to_pylist()))
    table = pa.table({"text": rows["text"], "label": labels, "period": pc.strftime(rows["time"], "%F")})
    return table, set(rows["topic"].to_pylist())


def test_the_airline_themes_name_five_of_the_six_commonest_reasons(airline):
    table, names = airline
    found = find_themes(table, CLASSES, len(table), names)
    phrases = [each["phrase"] for each in found if (each["kind"], each["class"]) == ("common", "negative")]
    assert len(phrases) == 10
    for reason in ("customer service", "late flight", "cancelled flight", "bag", "booking"):
        assert any(reason in phrase for phrase in phrases), phrases


def test_shuffled_days_give_no_rise(airline):
    table, names = airline

    def rises(periods):
        found = find_themes(table.set_column(2, "period", periods), CLASSES, len(table), names)
        return any(theme["kind"] == "rising" for theme in found)

    orders = (np.random.default_rng(seed).permutation(len(table)) for seed in range(5))
    assert rises(table["period"])
    assert not any(rises(table["period"].take(order)) for order in orders)


def test_dropped_labels_are_no_class_to_describe():
    kinds = ("the zebra crossing {}", 30, 0, None), ("cheap watches {}", 200, 2, None)
    assert "zebra crossing" in themes_of(*kinds, classes=("roads", "other"))
