"""The whole gate on real models, trained on real tweets."""

import numpy as np
import pandas as pd
import pytest

import moodline
from moodline.evaluation.gate import Contender, decide
from tests.evaluation.rows import part_of

CLASSES = ("negative", "positive")


@pytest.fixture(scope="module")
def tweets(real_data):
    table = pd.read_csv(real_data / "sentiment140/six-columns-20k.csv.gz", header=None, encoding="latin-1")
    rows = part_of(table[5].tolist(), table[0] // 4)
    return rows.take(np.random.default_rng(0).permutation(len(rows)))


def trained(tweets, rows, shuffle_labels=False):
    part = tweets.take(np.arange(rows))
    labels = np.random.default_rng(0).permutation(part.labels) if shuffle_labels else part.labels
    return Contender(
        moodline.classifier("fast").fit(part.texts, np.take(CLASSES, labels)).model_, part.keys, 1
    )


def test_more_data_is_promoted_and_less_data_noise_or_a_rerun_is_not(tweets):
    def gate(challenger, champion):
        return decide(challenger, champion, tweets.take(np.arange(16_000, 20_000)), CLASSES, "macro_f1")

    small, large = trained(tweets, 4000), trained(tweets, 16_000)
    assert gate(small, None).promoted
    assert gate(large, small).promoted
    assert not gate(small, large).promoted
    assert not gate(trained(tweets, 16_000), large).promoted
    assert not gate(trained(tweets, 4000, shuffle_labels=True), None).promoted
