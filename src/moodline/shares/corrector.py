"""Matches labelled tweets with a stream of scored ones, and keeps what the correction of shares needs."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.special import bdtr, ndtr

from moodline.data.keys import keys_of
from moodline.data.near_duplicates import copy_ids
from moodline.data.parts import Subset
from moodline.data.reservoir import Reservoir
from moodline.data.training_rows import UNKNOWN, TrainingRows, look_up
from moodline.errors import MoodlineError
from moodline.shares.estimates import Evidence
from moodline.shares.labelled import LabelledSample
from moodline.shares.leakage import word_vectors
from moodline.shares.randomness import find_bias, find_quota, likeness_to_the_rest, traits
from moodline.shares.tally import ScoreTally, probits, with_rows
from moodline.text import Steps, tokenise

MAX_GROUPS = 50_000
"""With labels. Each group takes about 50 kB."""
_ROWS_TO_COMPARE = 20_000
_MAX_UNMENTIONED_SHARE = 0.1
_MIN_PRECISION = 1 / 3


class Corrector:
    """Finds the labelled tweets and their copies in the stream, and tallies the scores of all the others."""

    def __init__(self, sample: LabelledSample, training: TrainingRows, steps: Steps) -> None:
        self.sample, self._training, self._steps = sample, training, steps
        self.classes = classes = sample.classes
        self.tally = ScoreTally(len(classes))
        self.known = np.zeros((0, len(classes)), np.int64)
        """For each group and class, the rows that have a labelled text."""
        self._copy_ids = copy_ids(sample.texts, sample.keys) if len(sample) else sample.keys
        # A spreadsheet may have changed the text that the model trained on, but not the sample's key.
        own = training.probabilities_of(sample.keys)
        changed = training.probabilities_of(keys_of(sample.texts)) if len(sample) else own
        self._out_of_fold = np.where(np.isnan(own), changed, own)
        self._copies = np.zeros(len(sample), np.int64)
        self._seen = 0
        self._others = Reservoir(_ROWS_TO_COMPARE)
        self._found = np.zeros((len(sample.keys), 1 + len(classes) + 3))
        """For each labelled text, the group and the `traits` of one of its rows, chosen at random."""
        self._priorities, self._random = np.full(len(sample.keys), np.inf), np.random.default_rng(0)

    def add(self, texts: pa.Array, groups: NDArray[np.intp], probabilities: NDArray) -> NDArray[np.intp]:
        """Add rows, and return the known label of each, or `UNKNOWN`."""
        if groups.max() >= MAX_GROUPS:
            raise MoodlineError(
                f"There are over {MAX_GROUPS:,} groups and periods: use fewer --by, or a longer --every."
            )
        keys = keys_of(texts)
        copies, each = copy_ids(texts, keys), np.arange(len(self.sample))
        matches = look_up(keys, self.sample.keys, each)
        matches = np.where(matches == UNKNOWN, look_up(copies, self._copy_ids, each), matches)
        labels, is_labelled = np.append(self.sample.labels, UNKNOWN)[matches], matches != UNKNOWN
        out_of_fold = self._training.probabilities_of(keys)
        out_of_fold[is_labelled] = self._out_of_fold[matches[is_labelled]]
        scores = np.zeros((len(keys), len(self.classes)))  # The model has no score for dropped labels.
        scores[:, : probabilities.shape[1]] = probits(
            np.where(np.isnan(out_of_fold), probabilities, out_of_fold)
        )
        self.tally.add(groups, scores, copies, is_labelled)
        np.add.at(self._copies, matches[is_labelled], 1)
        self.known = with_rows(self.known, groups.max() + 1)
        np.add.at(self.known, (groups[is_labelled], labels[is_labelled]), 1)

        positions = self._seen + np.arange(len(keys))
        values = np.column_stack([groups, traits(scores, pc.binary_length(texts).to_numpy(), positions)])
        self._keep_one_row_each(matches[is_labelled], values[is_labelled])
        lists = pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
        self._others.add(pa.table({"key": keys, "copy": copies, "values": lists}).filter(~is_labelled))
        self._seen += len(keys)
        return labels

    @property
    def is_found(self) -> NDArray[np.bool_]:
        """Whether each labelled tweet was in the stream."""
        return np.isfinite(self._priorities)

    @property
    def groups(self) -> NDArray[np.intp]:
        """The group of each labelled tweet that was found."""
        return self._found[self.is_found, 0].astype(np.intp)

    def mistaken_classes(self, classes: int) -> list[int]:
        """Return those of the model's classes in which its precision is plainly under `_MIN_PRECISION`."""
        predicted = self._found[self.is_found, 1 : 1 + classes].argmax(axis=1)
        right = predicted[predicted == self.sample.labels[self.is_found]]
        hits, guesses = (np.bincount(each, minlength=classes) for each in (right, predicted))
        return np.flatnonzero(bdtr(hits, guesses, _MIN_PRECISION) < 0.05).tolist()

    def evidence(self) -> tuple[Evidence, list[str]]:
        """Return the labelled tweets that can show how the model errs, and notes on those that cannot."""
        sample, notes = self.sample, []
        rows = Subset(pa.table({"text": sample.texts}), sample.labels, sample.keys, sample.keys)
        seen = self._training.has_seen(rows)
        is_used = self.is_found & ~(seen & np.isnan(self._out_of_fold[:, 0]))
        if (unfair := (self.is_found & ~is_used).sum()) > _MAX_UNMENTIONED_SHARE * self.is_found.sum():
            notes.append(
                f"The model trained on {unfair:,} labelled tweets, or on their near-duplicates, and has no"
                " out-of-fold scores for them. They cannot show how it errs."
            )
        is_used &= self._random.random(len(sample)) < likeness_to_the_rest(self._copies, self._seen)
        others = self._unlabelled_texts()
        files = {f"The tweets of {name}": sample.files == name for name in dict.fromkeys(sample.files)}
        if len(files) > 1:  # Files that are too small to show a bias may show one together.
            files["The labelled tweets"] = self.is_found
        for who, is_theirs in files.items():
            if bias := self._find_bias(is_theirs, is_used & is_theirs, others):
                notes.append(f"{who} are no random sample, so they cannot correct the others: they {bias}.")
                is_used &= ~is_theirs
        own, vectors = (
            self._found[is_used],
            word_vectors(tokenise(sample.texts.filter(is_used), self._steps), seen[is_used]),
        )
        scores, groups = own[:, 1 : 1 + len(self.classes)], own[:, 0].astype(np.intp)
        return Evidence(scores, sample.labels[is_used], groups, vectors), notes

    def _find_bias(
        self, is_theirs: NDArray[np.bool_], is_used: NDArray[np.bool_], others: NDArray
    ) -> str | None:
        if not (len(others) and is_used.any()):
            return None
        both, unlabelled_share = np.vstack([self._found[is_used], others]), 1 - self.known.sum() / self._seen
        is_own = np.arange(len(both)) < is_used.sum()
        bias = find_bias(both[:, 1:], both[:, 0].astype(np.intp), is_own, unlabelled_share, self.classes)
        predicted = ndtr(others[:, 1 : 1 + len(self.classes)]).mean(axis=0)
        return bias or find_quota(self.sample.labels[is_theirs & ~self.sample.was_drawn], predicted)

    def _keep_one_row_each(self, matches: NDArray[np.intp], values: NDArray) -> None:
        priorities = self._random.random(len(matches))
        np.minimum.at(self._priorities, matches, priorities)
        is_lowest = priorities == self._priorities[matches]
        self._found[matches[is_lowest]] = values[is_lowest]

    def _unlabelled_texts(self) -> NDArray:
        """Return the values of some distinct unlabelled texts, with scores as fair as the evidence's."""
        rows = self._others.rows
        first = np.unique(rows["copy"], return_index=True)[1]
        keys, values = rows["key"].to_numpy()[first], pc.list_flatten(rows["values"]).to_numpy()
        is_fair = ~self._training.has_keys(keys) | ~np.isnan(self._training.probabilities_of(keys)[:, 0])
        return values.reshape(-1, self._found.shape[1])[first[is_fair]]
