"""Runs `moodline trends` and its peers on one draw of labels, for shares.py."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.stats import binomtest

from moodline.data.keys import keys_of
from moodline.data.scoring import Scored
from moodline.data.training_rows import NO_TRAINING_ROWS, TrainingRows
from moodline.data.unlabelled import read_unlabelled
from moodline.settings.trends import TrendsSettings
from moodline.shares.corrector import Corrector
from moodline.shares.counting import ShareCounter
from moodline.shares.groups import Grouping
from moodline.shares.labelled import LabelledSample
from moodline.shares.results import Shares, work_out_shares
from moodline.text.steps import DEFAULT_STEPS

MIN_ROWS = 50


@dataclass(frozen=True)
class Trial:
    """A corpus with the columns text, label, group and day; a model's probabilities; the labelled rows."""

    tweets: pd.DataFrame
    probabilities: np.ndarray
    labelled: np.ndarray
    is_trained: bool = True
    """Whether the model trained on those rows."""

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted(self.tweets["label"].unique()))

    def shares(self) -> Shares:
        """Run what `trends` runs, with these probabilities in the model's place."""
        classes, own = self.classes, self.tweets.iloc[self.labelled]
        keys, first = np.unique(keys_of(own["text"]), return_index=True)
        labels = np.searchsorted(classes, own["label"].to_numpy(str)[first]).astype(np.int32)
        texts = pa.array(own["text"].iloc[first].tolist())
        sample = LabelledSample(classes, keys, labels, texts, np.full(len(keys), "sample"), keys > 0, [])

        out_of_fold = self.probabilities[self.labelled[first]]
        training = TrainingRows(keys, labels, out_of_fold.argmax(axis=1), keys[:0], out_of_fold=out_of_fold)
        training = training if self.is_trained else NO_TRAINING_ROWS

        def classify(texts: pa.Array, numbers: pa.Array) -> pa.RecordBatch:
            own = self.probabilities[numbers.cast(pa.int64()).to_numpy()]
            columns = dict(zip(classes, own.T, strict=True))
            return pa.record_batch({"predicted_label": np.array(classes)[own.argmax(axis=1)], **columns})

        timed = "day" if self.tweets["day"].any() else None
        settings = TrendsSettings(source=self.tweets, by="group", text="text", topic="row", time=timed)
        with read_unlabelled(settings.source, settings, settings.by, timed=bool(timed)) as source:
            corrector = Corrector(sample, training, DEFAULT_STEPS)
            counter = ShareCounter(classify, classes, Grouping(source, settings), corrector)
            for rows in source.without_tables():
                Scored().label(rows, counter)
        return work_out_shares(counter)

    def outcomes(self, peers: bool = False) -> Iterator[dict]:
        """Yield each large group's estimate and truth, for each class."""
        shares, by_group = self.shares(), self.tweets.groupby(["group", "day"]).indices
        truth = self.tweets["label"].to_numpy(str)
        for group in shares.groups:
            name, day = group["by"]["group"], (group["period"] or "")[:10]
            rows = by_group[name, day]
            for position, (label, share) in enumerate(
                group["shares"].items() if len(rows) >= MIN_ROWS else ()
            ):
                record = {"group": name, "day": day, "class": label, "truth": np.mean(truth[rows] == label)}
                yield record | share | {"method": "moodline", "corrected": shares.corrected}
                if peers:
                    is_known = np.isin(rows, self.labelled)
                    others = other_methods(truth[rows] == label, self.probabilities[rows], position, is_known)
                    for method, (estimate, low, high) in others.items():
                        yield record | {
                            "method": method,
                            "estimate": estimate,
                            "low": low,
                            "high": high,
                            "corrected": True,
                        }


def other_methods(truth: np.ndarray, probabilities: np.ndarray, label: int, is_known: np.ndarray) -> dict:
    from ppi_py import ppi_mean_ci

    def wilson(outcomes: np.ndarray) -> tuple[float, ...]:
        return outcomes.mean(), *binomtest(int(outcomes.sum()), len(outcomes)).proportion_ci(method="wilson")

    methods = {"predicted labels, counted": wilson(probabilities.argmax(axis=1) == label)}
    if is_known.sum() >= 2:
        known, scores = truth[is_known].astype(float), probabilities[:, label]
        low, high = (
            float(each[0]) for each in ppi_mean_ci(known, scores[is_known], scores[~is_known], alpha=0.05)
        )
        methods["ppi-python, each group"] = (low + high) / 2, max(low, 0), min(high, 1)
        methods["the group's labels alone"] = wilson(known)
    return methods
