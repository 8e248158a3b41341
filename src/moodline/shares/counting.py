"""Labels a stream of tweets, and gathers what their shares are worked out from."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from moodline.data.keywords import PREDICTED_LABEL
from moodline.data.reservoir import Reservoir
from moodline.data.scoring import Classifier
from moodline.data.training_rows import UNKNOWN
from moodline.data.unlabelled import UnlabelledBatch
from moodline.models.model import UNSURE
from moodline.shares.corrector import Corrector
from moodline.shares.groups import Grouping
from moodline.shares.tally import with_rows
from moodline.shares.themes import SAMPLE_ROWS


class ShareCounter:
    """Called with each batch, it returns the classifier's columns and counts the labels of each group."""

    def __init__(
        self, classify: Classifier, classes: tuple[str, ...], grouping: Grouping, corrector: Corrector | None
    ) -> None:
        self.classes, self.grouping, self.corrector, self._classify = classes, grouping, corrector, classify
        self.answers = (*classes, UNSURE)
        self.tweets = Reservoir(SAMPLE_ROWS)
        """A sample of the texts, with each one's group, predicted label, and known label or `UNKNOWN`."""
        self._counts = np.zeros((0, len(self.answers)), np.int64)

    def __call__(self, rows: UnlabelledBatch) -> pa.RecordBatch:
        added = self._classify(rows.texts, rows.topics)
        if not len(added):
            return added
        groups = self.grouping.number(rows)
        labels = pc.index_in(added[PREDICTED_LABEL], pa.array(self.answers)).fill_null(-1).to_numpy()
        self._counts = with_rows(self._counts, len(self.grouping))
        np.add.at(self._counts.reshape(-1), groups * len(self.answers) + labels, labels >= 0)
        known: NDArray = np.full(len(labels), UNKNOWN)
        if self.corrector:
            probabilities = np.column_stack(added.columns[-len(self.classes) :])
            known = self.corrector.add(
                rows.texts, groups, np.nan_to_num(probabilities, nan=1 / len(self.classes))
            )
        texts = rows.texts.cast(pa.string())
        self.tweets.add(pa.table({"text": texts, "predicted": labels, "known": known, "group": groups}))
        return added

    @property
    def counts(self) -> NDArray[np.int64]:
        """For each group, how many rows got each of `answers`."""
        return self._counts[: len(self.grouping)]
