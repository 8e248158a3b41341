from collections import Counter

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moodline.data import files
from moodline.data.unlabelled import read_unlabelled
from moodline.errors import MoodlineError
from moodline.output.changes import period_name
from moodline.settings.trends import TrendsSettings
from moodline.shares.groups import Grouping


def groups_of(source, **options):
    """Return each row's values and period."""
    chosen = TrendsSettings(source=source, text="text", **options)
    with read_unlabelled(chosen.source, chosen, chosen.by, timed=True) as rows:
        grouping = Grouping(rows, chosen)
        numbers = [number for batch in rows.without_tables() for number in grouping.number(batch)]
    groups = grouping.groups
    return [groups[number] for number in numbers]


def periods_of(times, **options):
    return [
        group.period for group in groups_of(pd.DataFrame({"text": "a b c", "created_at": times}), **options)
    ]


@settings(max_examples=20)
@given(st.lists(st.tuples(st.sampled_from(["a", "b", ""]), st.sampled_from(["a", "x y"])), min_size=1))
def test_each_combination_of_values_is_a_group(values):
    frame = pd.DataFrame(values, columns=["one", "two"]).assign(text="some words here")
    assert [group.values for group in groups_of(frame, by=["one", "two"])] == values


@pytest.mark.parametrize(
    ("every", "zone", "start"),
    [
        ("hour", None, "2024-03-31T23:00:00+00:00"),
        ("day", None, "2024-03-31T00:00:00+00:00"),
        ("day", "Europe/Paris", "2024-04-01T00:00:00+02:00"),
        ("hour", "+05:30", "2024-04-01T05:00:00+05:30"),
        ("week", None, "2024-03-25T00:00:00+00:00"),
        ("month", "America/New_York", "2024-03-01T00:00:00-05:00"),
        ("all", None, None),
    ],
)
def test_periods_start_on_the_chosen_zones_clock(every, zone, start):
    assert periods_of(["2024-03-31T23:45:00Z"] * 2 + ["soon"], every=every, time_zone=zone) == [
        start,
        start,
        None,
    ]


def test_the_hour_that_repeats_when_clocks_go_back_is_two_periods():
    frame = pd.DataFrame({"text": "a b c", "created_at": ["2024-10-27T01:30:00Z", "2024-10-27T00:30:00Z"]})
    groups = sorted(groups_of(frame, every="hour", time_zone="Europe/Paris"), key=lambda each: each.sort_key)
    names = [period_name(group.period, "hour") for group in groups]
    assert names == ["27 Oct 2024, 02:00 +0200", "27 Oct 2024, 02:00 +0100"]


@pytest.mark.parametrize(("days", "periods"), [(1, 4), (30, 30), (140, 20), (366, 12)])
def test_the_default_period_suits_the_span(days, periods):
    times = pd.date_range("2024-01-01", periods=4 * days, freq="6h").astype(str)
    assert len(set(periods_of(times))) == periods


def test_a_late_batch_settles_the_date_order_for_the_early_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 1000)
    path, early = tmp_path / "tweets.csv", "text,date\n" + "a nice day,02/03/2024\n" * 3000
    path.write_text(early + "a nice day,25/03/2024\n")
    assert Counter(group.period[:10] for group in groups_of(path)) == {"2024-03-02": 3000, "2024-03-25": 1}
    path.write_text(early)
    with pytest.raises(MoodlineError, match="--date-order"):
        groups_of(path)


def test_timestamps_given_to_by_make_periods_but_dates_and_numbers_stay_values():
    frame = pd.DataFrame({"seen": ["2024-03-01 10:00", "2024-03-02 11:00"], "zip": ["45001", "45002"]})
    frame = frame.assign(text="some words here", shift=["2024-03-01", "2024-03-05"])
    assert groups_of(frame, by=["zip", "seen", "shift"])[1] == (
        ("45002", "2024-03-05"),
        "2024-03-02T00:00:00+00:00",
    )


def test_a_column_that_is_given_by_number_keeps_its_name(tmp_path):
    (path := tmp_path / "tweets.csv").write_text("text,brand,shop,shop\na nice day out,acme,a,b\n")
    chosen = TrendsSettings(source=path, by=("2", "3", "4"))
    with read_unlabelled(path, chosen, chosen.by) as rows:
        assert Grouping(rows, chosen).by == ["brand", "shop", "column 4"]


def test_a_period_without_times_is_refused():
    with pytest.raises(MoodlineError, match="--every week needs times"):
        groups_of(pd.DataFrame({"text": ["some words here"]}), every="week")
