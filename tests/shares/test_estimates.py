from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from moodline.data.keys import keys_of
from moodline.data.training_rows import TrainingRows
from moodline.errors import MoodlineError
from moodline.shares import corrector
from moodline.shares.leakage import absorbed, word_vectors
from moodline.text import Steps, tokenise
from tests.shares.simulation import CLASSES, against_truth, analyse, simulate


def sample(frame, rows=400, seed=0):
    return frame.sample(rows, random_state=seed)


def width(record, label="negative"):
    return record["shares"][label]["high"] - record["shares"][label]["low"]


@pytest.mark.parametrize("classes", [2, 3])
def test_intervals_hold_the_truth_where_counting_labels_misses_it(classes):
    frames = [simulate(6000, 30, seed=seed, classes=classes) for seed in range(3)]
    found = pd.concat(against_truth(frame, analyse(frame, sample(frame, 600))) for frame in frames)
    counted = pd.concat(against_truth(frame, analyse(frame, None)) for frame in frames)
    assert found["covered"].mean() > 0.9
    assert (found["high"] - found["low"]).mean() < 0.22  # Twenty labels alone would give 0.4.
    assert (found["estimate"] - found["truth"]).abs().mean() < (
        counted["estimate"] - counted["truth"]
    ).abs().mean() / 2
    np.testing.assert_allclose(found["estimate"].to_numpy().reshape(-1, classes).sum(axis=1), 1, atol=1e-4)


def test_a_group_where_the_model_is_badly_wrong_is_not_pulled_towards_the_others():
    frame = simulate(6000, error=0)
    is_odd = frame["brand"] == "b3"
    frame.loc[is_odd, list(CLASSES)] = [0.02, 0.03, 0.95]
    found = against_truth(frame, analyse(frame, sample(frame, 600)))
    assert found.query("brand == 'b3'")["covered"].all()
    assert (found["high"] - found["low"])[found["brand"] != "b3"].max() < 0.2


def test_a_group_without_labels_gets_a_wider_interval_and_a_note():
    frame = simulate(6000, brands=5)
    shares = analyse(frame, sample(frame[frame["brand"] != "b0"], 800))
    assert width(shares.groups[0]) > 1.5 * max(map(width, shares.groups[1:]))
    assert "1 of the 5 groups" in shares.notes[0]


def test_labelling_everything_gives_the_exact_shares():
    frame = simulate(200, brands=2)
    found = against_truth(frame, analyse(frame, frame))
    for figure in ("estimate", "low", "high"):
        np.testing.assert_allclose(found[figure], found["truth"])


def test_the_interval_of_a_single_tweet_spans_both_outcomes():
    frame = simulate(1000, brands=2)
    frame.loc[0, ["brand", *CLASSES]] = ["alone", 0.5, 0.25, 0.25]
    share = analyse(frame, sample(frame[1:])).groups[0]["shares"]["negative"]
    assert (share["low"], share["high"]) == (0, 1)


def test_retweets_count_in_the_shares_but_not_as_evidence():
    frame = simulate(1500, brands=1)
    labelled = sample(frame, 200)
    once, often = (analyse(pd.concat([frame] * times), labelled).totals[0] for times in (1, 20))
    assert (often["rows"], often["labelled"]) == (20 * once["rows"], once["labelled"])
    assert width(often) == pytest.approx(width(once), rel=0.2)

    viral = labelled[labelled["label"] == "positive"].iloc[[0] * 1500]
    share = analyse(pd.concat([frame, viral]), labelled).totals[0]["shares"]["positive"]
    assert share["estimate"] == pytest.approx(0.5 + once["shares"]["positive"]["estimate"] / 2, abs=0.01)


def trained_on(frame, labelled):
    """Return the frame as a model that memorised the labels would score it, and that model's record."""
    labels = labelled["label"].map(CLASSES.index).to_numpy(np.int8)
    keys, memorised = keys_of(labelled["text"]), frame.copy()
    memorised.loc[labelled.index, list(CLASSES)] = np.eye(3)[labels]
    return memorised, TrainingRows(
        keys, labels, labels, keys[:0], out_of_fold=labelled[list(CLASSES)].to_numpy()
    )


def test_labels_that_the_model_trained_on_are_judged_out_of_fold():
    frame = simulate(brands=1)
    memorised, training = trained_on(frame, labelled := sample(frame))
    fair, found = analyse(frame, labelled), analyse(memorised, labelled, training)
    assert found.totals == fair.totals

    old = analyse(memorised, labelled, replace(training, out_of_fold=np.zeros((0, 0))))
    assert not old.corrected
    assert "trained on 400" in old.notes[0]


def test_out_of_fold_scores_reach_a_tweet_that_was_labelled_and_trained_on_in_another_form():
    frame = simulate(brands=1)
    memorised, training = trained_on(frame, labelled := sample(frame))
    tagged = memorised.assign(text=memorised["text"] + " #tag")
    assert analyse(tagged, labelled, training).totals[0]["shares"]["negative"] == pytest.approx(
        analyse(frame, labelled).totals[0]["shares"]["negative"], abs=0.005
    )


def test_a_model_absorbs_the_labels_of_groups_that_words_give_away():
    random, levels = np.random.default_rng(0), np.arange(400) % 4
    plain = [" ".join(f"word{n}" for n in random.integers(300, size=10)) for _ in levels]
    marked = [f"{text} topic{level}" for text, level in zip(plain, levels, strict=True)]

    def of(texts, is_trained):
        return absorbed(word_vectors(tokenise(texts, Steps()), np.full(400, is_trained)), levels).mean()

    assert of(plain, True) < 0.05
    assert of(marked, True) > 0.5
    assert of(marked, False) == 0


@pytest.mark.parametrize(
    ("choose", "cause"),
    [
        (lambda frame: frame.head(400), "come earlier in the file"),
        (
            lambda frame: frame[frame["label"] == "negative"].sample(300, random_state=0),
            "more often negative",
        ),
        (
            lambda frame: frame.loc[frame[list(CLASSES)].max(axis=1).nsmallest(300).index],
            "harder for the model",
        ),
        (lambda frame: frame.sample(19, random_state=0), "needs 20 labelled tweets"),
    ],
)
def test_labels_that_are_no_random_sample_give_no_intervals(choose, cause):
    shares = analyse(frame := simulate(), choose(frame))
    assert (shares.corrected, shares.changes) == (False, [])
    assert shares.groups[0]["shares"]["negative"]["low"] is None
    assert cause in " ".join(shares.notes)


def test_too_many_groups_are_refused_only_with_labels(monkeypatch):
    monkeypatch.setattr(corrector, "MAX_GROUPS", 5)
    frame = simulate(300)
    assert len(analyse(frame, None).groups) == 10
    with pytest.raises(MoodlineError, match="over 5 groups"):
        analyse(frame, sample(frame, 50))


def test_a_label_reaches_the_near_duplicates_that_sample_never_draws():
    frame = simulate(1500, brands=1)
    labelled = sample(frame, 200)
    wrong = labelled[labelled["label"] == "negative"].nsmallest(1, "negative")
    spam = wrong.iloc[[0] * 700].assign(text=[f"{wrong['text'].item()}! #tag{n}" for n in range(700)])
    both = pd.concat([frame, spam]).sample(frac=1, random_state=1)
    assert against_truth(both, analyse(both, labelled))["covered"].all()


def test_texts_that_were_sure_to_be_drawn_say_nothing_of_the_rarer_ones():
    frame = simulate(3000, brands=1)
    frame[list(CLASSES)] = 1 / 3
    copies = np.where((frame["label"] == "negative") & (frame.index % 4 == 0), 30, 1)
    frame = frame.loc[frame.index.repeat(copies)].sample(frac=1, random_state=0)
    assert against_truth(frame, analyse(frame, sample(frame, 1500).drop_duplicates("text")))["covered"].all()


@pytest.mark.parametrize(
    ("sizes", "cause"), [((12, 12, 12), "equal numbers"), ((30, 0, 0), "only one class")]
)
def test_a_small_file_that_was_picked_by_its_labels_is_not_used_even_beside_a_random_one(sizes, cause):
    frame = simulate(brands=1)
    frame[list(CLASSES)] = 1 / 3
    parts = (
        frame[frame["label"] == label].sample(size, random_state=0)
        for label, size in zip(CLASSES, sizes, strict=True)
    )
    picked = pd.concat(parts).assign(file="picked.csv")
    alone = analyse(frame, picked)
    assert not alone.corrected
    assert cause in alone.notes[0]
    both = analyse(
        frame, pd.concat([picked, sample(frame.drop(picked.index), 200).assign(file="random.csv")])
    )
    assert both.corrected
    assert "picked.csv" in both.notes[0]
