import subprocess
import sys
from itertools import pairwise

import pytest

from moodline.report.classes import class_styles
from moodline.report.trends import write_trends_report
from moodline.report.trends_charts import MAX_PERIODS, TimeAxis
from moodline.report.trends_findings import sum_up
from tests.browser import browser, page  # noqa: F401
from tests.report.trend_summaries import FIVE, change, days, summary_of

# ruff: noqa: F811
MARKUP = '"><img src=x></style><script>'
HOSTILE = f"{MARKUP}\u202e\ud800\0{{{{ 7 * 7 }}}}" + "W" * 300
SHAPES = {
    "hostile": {"classes": (HOSTILE, "سلبي"), "groups": (HOSTILE, "الخطوط السعودية", ""), "text": HOSTILE},
    "five classes, 200 days": {"classes": FIVE, "periods": days(200)},
    "hours across a year's end": {
        "periods": ["2014-12-31T23:00:00", *(f"2015-01-01T{hour:02}:00:00" for hour in range(12))],
        "every": "hour",
    },
    "one period": {"periods": days(1), "themes": []},
    "one number": {"groups": (), "periods": [], "notes": [], "next_step": None},
}
BOXES = "all => all.map(each => each.getBoundingClientRect().toJSON()).filter(box => box.width)"


@pytest.fixture
def show(page, tmp_path):
    def open_page(summary):
        write_trends_report(tmp_path / "trends.html", summary)
        page.goto((tmp_path / "trends.html").as_uri())
        return page

    return open_page


def test_users_text_stays_text_and_nothing_is_fetched(page, show):
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    show(summary_of(**SHAPES["hostile"]))
    assert (requests, complaints, page.locator("script, img").count()) == ([page.url], [], 0)
    places = "h1 .headline .tiles .notes pre .legend .multiples #changes .dots .phrase blockquote .steps"
    for place in places.split():
        assert MARKUP in page.inner_text(place)
    assert MARKUP in page.text_content(".choices")
    assert "\u202e" not in page.content()


@pytest.mark.parametrize("shape", SHAPES)
def test_the_page_fits_a_phone_and_no_dates_overlap(page, show, shape):
    show(summary_of(**SHAPES[shape]))
    for width in (390, 800, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        for chart in page.locator(".chart").all():
            boxes = sorted(chart.locator(".tick text").evaluate_all(BOXES), key=lambda box: box["left"])
            assert len(boxes) >= 2
            assert all(one["right"] < other["left"] for one, other in pairwise(boxes))


def test_lines_lie_where_the_axis_says_and_break_at_a_missing_or_nearly_empty_day(show):
    summary = summary_of(groups=(), periods=[days(8)[n] for n in (0, 1, 2, 4, 5, 6, 7)])
    summary["groups"][4]["rows"] = 1
    page = show(summary)
    grid = page.locator(".main .grid").evaluate_all(BOXES)
    fifth = grid[0]["y"] - grid[1]["y"]
    assert page.locator(".main .y").all_text_contents()[:2] == ["0%", "20%"]
    [line] = page.locator(".main .red .line").evaluate_all(BOXES)
    joined = [
        each["shares"]["negative"]["estimate"] for n, each in enumerate(summary["groups"]) if n not in (3, 4)
    ]
    assert 0.2 * (grid[0]["y"] - line["top"]) / fifth == pytest.approx(max(joined), abs=0.005)
    assert page.get_attribute(".main .red .line", "d").count("M") == 2
    assert page.get_attribute(".main .red .whiskers", "d").startswith("M57.14,")
    assert page.get_attribute(".main .red .specks", "d").startswith("M71.43,")
    assert page.locator(".ring").count() == 1


def test_uncorrected_shares_are_marked_everywhere_and_have_no_intervals(show):
    page = show(summary_of(corrected=False))
    assert page.title().startswith("Uncorrected")
    assert page.inner_text("#answer > :first-child").startswith("Uncorrected")
    assert all("uncorrected" in page.inner_text(each) for each in ("#periods h2", "#groups h2", ".tiles"))
    assert page.locator('.range, .band:not([d=""]), #changes').count() == 0
    assert "95%" not in page.inner_text("body")


def test_the_largest_groups_are_shown_and_the_rest_counted(show):
    summary = summary_of(groups=[f"topic {n}" for n in range(100)], periods=days(2))
    summary["totals"].reverse()
    page = show(summary)
    assert page.locator(".multiples figcaption b").all_inner_texts() == [f"topic {n}" for n in range(12)]
    assert "12 largest of 100 groups" in page.inner_text("#periods")
    assert "24 largest of 100 groups" in page.inner_text("#groups")


def test_five_classes_have_five_colours_in_both_themes_and_print_is_dark_on_white(show):
    page = show(summary_of(FIVE))
    assert page.locator(".tiles dt").all_inner_texts() == ["very negative", *FIVE[:3], "very positive"]
    inks = []
    for media, scheme in (("screen", "light"), ("screen", "dark"), ("print", "dark")):
        page.emulate_media(media=media, color_scheme=scheme)
        strokes = page.locator(".main .line").evaluate_all("all => all.map(e => getComputedStyle(e).stroke)")
        assert len(set(strokes)) == 5
        inks.append(page.evaluate("getComputedStyle(document.body).color"))
    assert inks[0] == inks[2] != inks[1]


def test_classes_that_are_no_sentiment_come_last_and_are_never_red():
    styles = class_styles(["1", "2", "pos", "slightly_negative", "neg"])
    assert list(styles) == ["neg", "slightly_negative", "pos", "1", "2"]
    assert [style.colour for style in styles.values()] == ["red", "salmon", "teal", "blue", "gold"]


@pytest.mark.parametrize(
    ("every", "starts", "slots"),
    [
        ("day", ["2015-03-28T00:00+01:00", "2015-03-29T00:00+01:00", "2015-03-30T00:00+02:00"], [0, 1, 2]),
        ("month", ["2015-01-01", "2015-02-01", "2015-03-01", "2015-05-01"], [0, 1, 2, 4]),
        ("week", ["1970-01-05", "2015-02-16", "2015-02-23"], [0, 3, 4]),
    ],
)
def test_periods_are_placed_by_their_time_and_a_stray_date_is_drawn_near(every, starts, slots):
    assert list(TimeAxis(starts, every).slots.values()) == slots


def test_a_long_history_shows_its_latest_periods():
    axis = TimeAxis(days(MAX_PERIODS + 7), "day")
    assert (axis.earlier, axis.starts[0]) == (7, days(8)[-1])


def test_a_sure_change_comes_before_a_larger_but_vaguer_one():
    def moved(group, label, *evidence):
        return change("period", {"airline": group}, label, *days(2), *evidence)

    vague, sure = moved("a", "negative", 0.3, 0.29, "changed"), moved("b", "negative", 0.1, 0.02, "changed")
    mirror = moved("b", "positive", -0.03, 0.025, "changed")
    far, near = (moved("c", "negative", 0, 0.2, f"cannot tell: label about {n} more", n) for n in (900, 50))
    hopeless = moved("d", "negative", 0, 0.5, "cannot tell: too few tweets")
    found = sum_up([vague, mirror, far, hopeless, near, sure], "period")
    assert (found.changed, found.nearest) == ([[sure, mirror], [vague]], [near, far])
    assert found.counts == {"changed": 3, "need labels": 2, "need tweets": 1}


def test_the_page_imports_no_heavy_library():
    program = "import sys, moodline.report.trends; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"matplotlib", "numpy", "pyarrow"}.isdisjoint(imported)
