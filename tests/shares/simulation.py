"""Made-up tweets whose true shares are known, and a model whose errors are."""

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import softmax

from moodline.data.keys import keys_of
from moodline.data.scoring import Scored
from moodline.data.training_rows import NO_TRAINING_ROWS
from moodline.data.unlabelled import read_unlabelled
from moodline.settings.trends import TrendsSettings
from moodline.shares.corrector import Corrector
from moodline.shares.counting import ShareCounter
from moodline.shares.groups import Grouping
from moodline.shares.labelled import LabelledSample
from moodline.shares.results import work_out_shares
from moodline.text import Steps

CLASSES = ("negative", "neutral", "positive")


def simulate(rows=3000, brands=10, days=1, seed=0, classes=3, lean=0.0, error=0.4):
    """The model leans towards the first class, and errs by another amount for each brand."""
    random = np.random.default_rng(seed)
    brand, day = random.integers(brands, size=rows), random.integers(days, size=rows)
    log_odds = random.normal(0, 1.5, (rows, classes))
    log_odds[:, 0] += lean * (day == days - 1)
    labels = (log_odds + random.gumbel(size=log_odds.shape)).argmax(axis=1)
    log_odds[:, 0] += 0.7 + random.normal(0, error, brands)[brand]
    frame = pd.DataFrame({"brand": [f"b{each}" for each in brand], "label": np.array(CLASSES)[labels]})
    frame["text"] = [f"this is tweet {number:05}" for number in range(rows)]
    frame["created_at"] = [f"2024-03-{each + 1:02} 12:00:00" for each in day]
    frame[list(CLASSES[:classes])] = softmax(log_odds, axis=1)
    return frame


def analyse(frame, labelled, training=NO_TRAINING_ROWS, **options):
    """Work out the shares, with the frame's own probabilities as the model's."""
    classes = tuple(label for label in CLASSES if label in frame)
    by_text = frame.drop_duplicates("text").set_index("text")[list(classes)]

    def classify(texts, _topics):
        own = by_text.loc[texts.to_pylist()]
        return pa.record_batch({"predicted_label": own.idxmax(axis=1).tolist()} | own.to_dict("list"))

    corrector = None
    if labelled is not None:
        keys, first = np.unique(keys_of(labelled["text"]), return_index=True)
        own = labelled.assign(file=labelled.get("file", "labelled.csv")).iloc[first]
        labels = own["label"].map(classes.index).to_numpy(np.int32)
        sample = LabelledSample(
            classes,
            keys,
            labels,
            pa.array(own["text"].tolist()),
            own["file"].to_numpy(),
            np.zeros(len(own), bool),
            [],
        )
        corrector = Corrector(sample, training, Steps())
    settings = TrendsSettings(**{"source": frame, "text": "text", "by": "brand", "every": "all"} | options)
    with read_unlabelled(settings.source, settings, settings.by, timed=settings.every != "all") as source:
        counter = ShareCounter(classify, classes, Grouping(source, settings), corrector)
        for rows in source.without_tables():
            Scored().label(rows, counter)
    return work_out_shares(counter)


def against_truth(frame, shares):
    """Return each brand's and class's share and `truth`, and whether any interval has it `covered`."""
    truth = pd.crosstab(frame["brand"], frame["label"], normalize="index")
    table = pd.DataFrame(
        {
            "brand": group["by"]["brand"],
            "label": label,
            "truth": truth.loc[group["by"]["brand"], label],
            **share,
        }
        for group in shares.groups
        for label, share in group["shares"].items()
    )
    if not shares.corrected:
        return table
    return table.assign(covered=table["truth"].between(table["low"] - 1e-9, table["high"] + 1e-9))
