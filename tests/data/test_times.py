from datetime import UTC, datetime, timedelta, timezone

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodline.data.labelled import read_test_file
from moodline.data.split import split_by_key
from moodline.errors import MoodlineError
from moodline.settings import ReadOptions, Settings
from tests.data.tables import ROWS, as_csv, pairs, read, save

WHEN = datetime(2015, 2, 24, 19, 35, 52, tzinfo=UTC)
MINUTE, DAY = WHEN.replace(second=0), WHEN.replace(hour=0, minute=0, second=0)
PIECES = [*"-/:.,+ TZe\x01\n٣é", "9" * 400, *"2015 02 24 0 20150224 19:35 Feb pm e+99 CET".split()]


def frame(cells, name="when"):
    rows = [ROWS[n % len(ROWS)] for n in range(len(cells))]
    return pd.DataFrame(rows, columns=["text", "label"]).assign(**{name: cells})


def times(cells, **options):
    return read(frame(cells), time="when", **options).rows["time"].to_pylist()


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2015-02-24T19:35:52.000Z", WHEN),
        ("2015-02-24T19:35:52.123456789Z", WHEN.replace(microsecond=123456)),
        ("2015-02-24 11:35:52 -0800", WHEN),
        ("2015-02-25T01:05:52+05:30", WHEN),
        ("2015-02-24 20:35:52+01", WHEN),
        ("2015-02-24 20:35:52 CET", WHEN),
        ("20150224T193552Z", WHEN),
        (" 2015/2/24 19:35 ", MINUTE),
        ("2015-02-24", DAY),
        ("20150224", DAY),
        ("Tue Feb 24 19:35:52 +0000 2015", WHEN),
        ("Tue Feb 24 11:35:52 PST 2015", WHEN),
        ("Tue, 24 Feb 2015 19:35:52 GMT", WHEN),
        ("Tue Feb 24 2015 20:35:52 GMT+0100 (Central European Standard Time)", WHEN),
        ("February 24th, 2015 at 07:35PM", MINUTE),
        ("7:35 p.m. · Feb 24, 2015", MINUTE),
        ("24-Feb-15", DAY),
        ("2/24/15 12:35 AM", MINUTE.replace(hour=0)),
        ("2/24/2015 12:35:52 PM", WHEN.replace(hour=12)),
        ("24.02.2015 19:35", MINUTE),
        (1424806552, WHEN),
        (1424806552.5, WHEN.replace(microsecond=500_000)),
        (1424806552000, WHEN),
        (1424806552000.0, WHEN),
        ("1424806552000000000", WHEN),
        (42059.816574074, WHEN),
        ("42059", DAY),
        (pd.Timestamp(WHEN).tz_convert("Asia/Tokyo"), WHEN),
        (WHEN.date(), DAY),
    ],
)
def test_each_form_gives_the_same_moment(cell, expected):
    assert times([cell]) == [expected]


@given(
    st.lists(st.datetimes(datetime(1990, 1, 1), datetime(2099, 1, 1)), min_size=1, max_size=4),
    st.integers(-14 * 60, 14 * 60),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f%z", "%a %b %d %H:%M:%S.%f %z %Y", "%d/%m/%Y %I:%M:%S.%f %p %z"]),
)
def test_written_times_are_read_back(moments, minutes, form):
    moments = [moment.replace(tzinfo=timezone(timedelta(minutes=minutes))) for moment in moments]
    assert times([moment.strftime(form) for moment in moments], date_order="day-first") == moments


def test_what_cannot_be_read_is_counted_and_the_rows_are_kept():
    bad = ["", "yesterday", "19:35", "2015", "Feb 24", "2015-02-30", "2015-02-24 25:00", "2015-02-24 19:61"]
    bad += ["2015-02-24 19:35 IST", "2015-02-24 19:35 AM", "2015-02-24 19:35 +9900", "0", "1.42481E+12"]
    dataset = read(frame(["2015-02-24", *bad]), time="when")
    assert dataset.rows["time"].to_pylist() == [DAY] + [None] * len(bad)
    assert dataset.choices["rows without a readable time"] == "13, the first on line 2 of the DataFrame"


def test_one_date_settles_the_order_for_the_whole_column():
    assert times(["03/04/2015"] * 1500 + ["13/04/2015"])[0] == utc(2015, 4, 3)
    assert times(["03/04/2015", "04/13/2015"])[0] == utc(2015, 3, 4)
    assert times(["04/04/2015"]) == [utc(2015, 4, 4)]


def test_another_file_or_an_unlabelled_row_can_settle_the_order(home):
    save(home, as_csv([(*row, "03/04/2015") for row in ROWS], ("text", "label", "date")), "1.csv")
    save(home, as_csv([("no label yet", "", "13/04/2015")], ("text", "label", "date")), "2.csv")
    save(home, as_csv(ROWS[:2]), "3.csv")
    dataset = read(home)
    assert dataset.rows["time"].to_pylist() == [utc(2015, 4, 3)] * len(ROWS) + [None] * 2
    assert dataset.choices["date order"] == "day-first"


@pytest.mark.parametrize("cells", [["03/04/2015"], ["03/04/2015", "13/04/2015", "04/13/2015"], ["03-04-15"]])
def test_an_unsettled_order_names_the_option(cells):
    with pytest.raises(MoodlineError, match=r"could be day-first or month-first.*--date-order"):
        times(cells)
    assert times(cells, date_order="month-first")[0] == utc(2015, 3, 4)
    found = read(frame(cells, "date"))
    assert "time" not in found.rows.column_names
    assert "--date-order" in found.choices["time column"]


def test_two_digit_years_may_come_first():
    with pytest.raises(MoodlineError, match="day-first or year-first"):
        times(["15-02-24"])
    assert times(["15-02-24"], date_order="year-first") == [DAY]


def test_the_time_zone_applies_only_to_times_without_one():
    cells = ["2015-02-24 14:35:52", "2015-07-01 12:00", "2015-02-24T19:35:52Z", "1424806552", "42059.5"]
    expected = [WHEN, utc(2015, 7, 1, 16), WHEN, WHEN, utc(2015, 2, 24, 17)]
    assert times(cells, time_zone="America/New_York") == expected
    assert times(["2015-02-25 01:05:52"], time_zone="+05:30") == [WHEN]


def test_an_hour_that_the_clocks_skipped_or_repeated_is_not_guessed():
    cells = ["2015-03-08 02:30", "2015-11-01 01:30", "2015-11-01 01:30 EDT"]
    assert times(cells, time_zone="America/New_York") == [None, None, utc(2015, 11, 1, 5, 30)]


def test_the_time_zone_says_what_its_abbreviations_mean():
    assert times(["2015-02-25 01:05:52 IST"], time_zone="Asia/Kolkata") == [WHEN]
    assert times(["2015-02-25 03:35:52 CST"], time_zone="Asia/Shanghai") == [WHEN]


def test_the_zone_that_was_assumed_is_reported():
    assert read(frame(["2015-02-24"], "date")).choices["time zone"].startswith("UTC for times that name none")
    assert read(frame(["2015-02-24T19:35Z"], "date")).choices["time zone"] == "as each time gives it"


@pytest.mark.parametrize("given", [{"time_zone": "Paris"}, {"time_zone": "../x"}, {"date_order": "dmy"}])
def test_a_wrong_option_is_refused_before_reading(given):
    with pytest.raises(MoodlineError, match="There is no"):
        Settings(**given)


@pytest.mark.parametrize(
    "name", ["created_at", "createdAt", "Date", "tweet_created", "TweetAt", "timestamp_ms", "publish_date"]
)
def test_a_plain_name_is_found(name):
    table = frame(["2015-02-24"] * 30, name).assign(user_created="2009-01-01", time="19:35")
    dataset = read(table)
    assert (dataset.choices["time column"], dataset.rows["time"][0].as_py()) == (name, DAY)


@pytest.mark.parametrize(
    "columns",
    [
        {"time": "morning"},
        {"time": [1, 2] * 15},
        {"date": None},
        {"date": [[2015, 2]] * 30},
        {"updated_at": "2015-02-24"},
        {"date": "2015-02-24", "timestamp": 1424806552},
    ],
)
def test_a_column_that_is_not_plainly_the_time_is_left_alone(columns):
    dataset = read(pd.DataFrame(ROWS, columns=["text", "label"]).assign(**columns))
    assert (pairs(dataset), "time" in dataset.rows.column_names) == (ROWS, False)


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), max_size=5))
def test_nothing_in_a_column_that_was_only_found_stops_the_reading(junk):
    cells = ["2015-02-24"] * 24 + junk + ["0001-01-01 00:00", "9999-12-31 23:59"]
    assert read(frame(cells, "date"), time_zone="Asia/Tokyo").counts["kept"] == len(cells)


def test_a_named_column_without_times_is_refused():
    with pytest.raises(MoodlineError, match=r"no time that can be read, such as 'morning'.*--time"):
        times(["morning"])


@pytest.mark.parametrize(
    ("chosen", "other"),
    [("unix_timestamp", "timestamp"), ("created_utc", "created_at"), ("created_at", "status.created_at")],
)
def test_of_two_names_for_the_time_the_surer_is_taken(chosen, other):
    assert (
        read(frame([1424806552] * 30, chosen).assign(**{other: "2015-02-24"})).choices["time column"]
        == chosen
    )


def test_a_workbooks_dates_are_read(tmp_path):
    book = openpyxl.Workbook()
    for row in [("text", "label", "Posted"), *((*row, WHEN.replace(tzinfo=None)) for row in ROWS[:5])]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx").rows["time"].to_pylist() == [WHEN] * 5


def test_a_test_file_needs_no_times():
    options, first = ReadOptions(time="when"), read(frame(["2015-02-24"] * 30), time="when")
    assert pairs(read_test_file(frame(["soon"] * 30), options, first)) == ROWS


def test_a_split_keeps_the_earliest_time_of_a_repeated_text():
    split = split_by_key(read(frame(["2015-02-25"] * 30 + ["2015-02-24"] * 30, "date")), "all", 0.2, 0)
    assert {*split.train.times.to_pylist(), *split.test.times.to_pylist()} == {DAY}
    assert split_by_key(read(frame([""] * 30)), "all", 0.2, 0).train.times is None


@pytest.mark.corpus
@pytest.mark.parametrize(
    ("name", "column"),
    [("airline.csv", "tweet_created"), ("sanders.csv", "TweetDate")],
)
def test_real_times_equal_those_that_pandas_reads(real_data, name, column):
    dataset, written = read(real_data / name), pd.read_csv(real_data / name)[column]
    assert dataset.rows["time"].to_pylist() == pd.to_datetime(written, utc=True, format="mixed").tolist()


def test_a_zone_in_brackets_is_read_or_else_the_time_is_unreadable():
    known = [
        "11:35:52 (PST)",
        "21:35:52 (UTC+2)",
        "2:35:52 PM (GMT-05:00)",
        "(Tue) 19:35:52",
        "19:35:52Z (x)",
    ]
    unknown = ["19:35 (IST)", "19:35 (Pacific Time)", "(GMT-05:00)"]
    assert times([f"2015-02-24 {rest}" for rest in known + unknown]) == [WHEN] * 5 + [None] * 3


@pytest.mark.parametrize("separator", "/.-")
def test_two_digit_years_are_placed_only_where_the_column_shows_how(separator):
    def column(dates, **options):
        return times(dates.replace("/", separator).split(), **options)

    for unsettled in ("15/02/24 15/02/23 15/03/01", "24/02/15", "24/02/15 23/02/15"):
        with pytest.raises(MoodlineError, match="day-first or year-first"):
            column(unsettled)
    assert column("15/02/24 15/02/23", date_order="year-first")[0] == DAY
    for settled in ("24/02/15 23/02/15 22/02/15", "24/02/15 31/01/12", "24/02/15 31/04/15", "2/24/15"):
        assert column(settled)[0] == DAY


@pytest.mark.parametrize("zone", [None, "America/New_York", "Asia/Tokyo"])
def test_placeholder_dates_are_unreadable(zone):
    cells = ["9999-12-31 23:59:59", "0001-01-01 00:00:00 +0100", "0001-01-01", "1970-01-01T00:00:00Z"]
    cells += ["1899-12-30", "31/12/9999", "1/1/70", "Dec 31, 1969 7:00 PM", "19000101"]
    assert times(["2015-02-24T19:35:52Z", *cells], time_zone=zone) == [WHEN] + [None] * len(cells)
    assert times([WHEN, utc(1970, 1, 1)], time_zone=zone) == [WHEN, None]
