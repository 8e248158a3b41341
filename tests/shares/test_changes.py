import pandas as pd

from moodline.shares.headline import headline
from tests.shares.simulation import CLASSES, analyse, simulate


def changes(frame, labels, **options):
    return analyse(frame, frame.sample(frac=1, random_state=0)[:labels], **{"every": "day"} | options).changes


def test_a_real_change_is_found_on_its_day_alone():
    frame = simulate(9000, brands=2, days=3, lean=1.5, error=0)
    shares = analyse(frame, frame.sample(900, random_state=0), every="day")
    real = [change for change in shares.changes if change["verdict"] == "changed"]
    assert {(change["kind"], change["to"]) for change in real} == {("period", "2024-03-03T00:00:00+00:00")}
    [overall] = [change for change in real if not change["by"] and change["class"] == "negative"]
    truth = (frame["label"] == "negative").groupby(frame["created_at"]).mean().diff().iloc[-1]
    assert 0 < overall["low"] < truth < overall["high"]
    assert "The negative share rose by" in headline(shares, CLASSES, "day")


def test_chance_is_no_change_even_if_every_label_is_known():
    frames = [simulate(2000, brands=6, days=6, seed=seed) for seed in range(20)]
    claims = [any(change["verdict"] == "changed" for change in changes(frame, 2000)) for frame in frames]
    assert sum(claims) <= 2


def test_a_shift_in_the_models_errors_is_no_change():
    frame = simulate(8000, brands=1, days=2, classes=2)
    later = frame["created_at"] > "2024-03-02"
    frame.loc[later, "negative"] **= 0.3
    frame["neutral"] = 1 - frame["negative"]
    counted = [group["shares"]["negative"]["estimate"] for group in analyse(frame, None, every="day").groups]
    assert counted[1] - counted[0] > 0.2
    assert "changed" not in {change["verdict"] for change in changes(frame, 600)}


def test_a_burst_of_retweets_is_no_change():
    frame = simulate(1000, brands=1, days=2)
    burst = frame[frame["label"] == "positive"].iloc[[0] * 300]
    found = changes(pd.concat([frame, burst]), 1300)
    assert max(abs(change["difference"]) for change in found) > 0.2
    assert {change["verdict"] for change in found} == {"cannot tell: too few tweets"}


def test_the_labels_that_are_asked_for_narrow_the_interval_as_promised():
    frame = simulate(30_000, brands=1, days=2, classes=2, error=0)
    before = changes(frame, 100)[0]
    assert before["verdict"] == f"cannot tell: label about {before['more_labels']} more"
    after = changes(frame, 100 + before["more_labels"])[0]
    promised = max(abs(before["difference"]), 0.05 - abs(before["difference"]))
    assert 0.6 < (after["high"] - after["difference"]) / promised < 1.2
    assert changes(frame, 30_000)[0]["verdict"] == "steady"


def test_the_headline_never_rounds_a_share_to_none():
    frame = simulate(1000, brands=1).assign(label=["negative"] * 3 + ["neutral"] * 997)
    assert headline(analyse(frame, frame), CLASSES, None).startswith("<1% of the 1,000 tweets are negative")


def test_few_groups_are_compared_in_pairs_and_many_with_the_rest():
    few, many = (simulate(1000, brands) for brands in (3, 12))
    assert {(each["from"], each["to"]) for each in changes(few, 1000, every="all")} == {
        ("b0", "b1"),
        ("b0", "b2"),
        ("b1", "b2"),
    }
    first = changes(many, 1000, every="all")[0]
    truth = (many["label"] == "negative").groupby(many["brand"] == "b0").mean()
    assert (first["from"], first["to"]) == ("the rest", "b0")
    assert round(first["difference"] - (truth[True] - truth[False]), 6) == 0
