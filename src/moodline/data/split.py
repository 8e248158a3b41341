"""Merges repeats, samples, and splits so that a text is on the same side in every run."""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from moodline.data.dataset import Dataset
from moodline.data.keys import keys_of, scramble
from moodline.data.parts import Merged, Part, Split
from moodline.errors import MoodlineError
from moodline.models.routing import topic_key
from moodline.text.spelling import hash_words

Positions = NDArray[np.int64]


def split_by_key(dataset: Dataset, sample: int | Literal["all"], test_share: float, seed: int) -> Split:
    """The key alone puts a text in the training or the test pool. The seed only picks from the pools."""
    classes = tuple(dataset.label_counts)
    whole = as_part(dataset, classes)
    distinct, merged = merge_repeats(whole)
    in_test = whole.keys[distinct] < np.uint64(test_share * 2**64)
    train_rows, test_rows = None, None
    if sample != "all" and len(distinct) > sample:
        test_rows = round(sample * test_share)
        train_rows = sample - test_rows
    train = _draw(whole, distinct[~in_test], train_rows, seed)
    test = _draw(whole, distinct[in_test], test_rows, seed)
    return Split(classes, train, test, merged, 0, dataset.choices.get("topic column"))


def split_with_test(dataset: Dataset, test: Dataset, sample: int | Literal["all"], seed: int) -> Split:
    """The test file is used whole, and training rows that repeat it are left out."""
    classes = tuple(dataset.label_counts)
    whole, test_part = as_part(dataset, classes), as_part(test, classes)
    distinct, merged = merge_repeats(whole)
    leaks = np.isin(whole.keys[distinct], test_part.keys)
    train = _draw(whole, distinct[~leaks], None if sample == "all" else sample, seed)
    return Split(classes, train, test_part, merged, int(leaks.sum()), dataset.choices.get("topic column"))


def as_part(dataset: Dataset, classes: tuple[str, ...]) -> Part:
    """Every kept row, with its key and its place among `classes`."""
    if unknown := sorted(dataset.label_counts.keys() - classes):
        raise MoodlineError(
            f"{dataset.source} has the labels {', '.join(unknown)}, but the model's classes are "
            f"{', '.join(classes)}: rename them with --labels, or leave them out with --drop-labels."
        )
    labels = pc.index_in(dataset.rows["label"], pa.array(classes, pa.string())).to_numpy()
    return Part(dataset.rows, labels, keys_of(dataset.rows["text"]))


def merge_repeats(part: Part) -> tuple[Positions, Merged]:
    """One row for each key and topic, with the majority's label. Ties are set aside."""
    identities = _identities(part)
    order = np.argsort(identities)
    same_as_next = np.diff(identities[order]) == 0
    repeated = np.append(same_as_next, False) | np.append(False, same_as_next)
    single, rows = order[~repeated[: len(order)]], order[repeated[: len(order)]]
    if not len(rows):
        return single, Merged(0, 0, 0)

    # Sorting by text makes the row that stands for the others independent of the file's order.
    rows = rows[pc.sort_indices(part.texts.take(rows)).to_numpy()]
    _, groups = np.unique(identities[rows], return_inverse=True)
    classes = int(part.labels.max()) + 1
    ballots, first, votes = np.unique(
        groups * classes + part.labels[rows], return_index=True, return_counts=True
    )
    ballot_groups = ballots // classes
    most = np.maximum.reduceat(votes, np.flatnonzero(np.diff(ballot_groups, prepend=-1)))
    leading = votes == most[ballot_groups]
    tied = np.bincount(ballot_groups[leading]) > 1
    winners = rows[first[leading & ~tied[ballot_groups]]]
    tied_rows = int(tied[groups].sum())
    conflicts = int((np.bincount(ballot_groups) > 1).sum())
    return np.concatenate([single, winners]), Merged(
        len(rows) - len(winners) - tied_rows, conflicts, tied_rows
    )


def _identities(part: Part) -> NDArray[np.uint64]:
    if part.topics is None:
        return part.keys
    topics = part.topics.cast(pa.string()).fill_null("").combine_chunks().dictionary_encode()
    return (
        part.keys ^ hash_words(list(map(topic_key, topics.dictionary.to_pylist())))[topics.indices.to_numpy()]
    )


def _draw(whole: Part, pool: Positions, rows: int | None, seed: int) -> Part:
    """The rows with the lowest seeded hashes: a file that grows or is reordered keeps most of its sample."""
    salt = np.random.default_rng(seed).integers(2**64, dtype=np.uint64)
    ranks = scramble.py_func(_identities(whole)[pool] ^ salt)
    return whole.take(pool[np.argsort(ranks)[:rows]])
