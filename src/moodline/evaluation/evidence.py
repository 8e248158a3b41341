"""Gathers the rows on which a challenger and the champion can be compared fairly.

Neither is ever judged by its answer to a row that it trained on, or to a near-duplicate of one. For such a
row its answer from validation stands in, which gives small data five times the rows of its test part.
"""

from dataclasses import dataclass

import numpy as np

from moodline.data.corrections import Mending
from moodline.data.near_duplicates import is_in
from moodline.data.parts import Part, Split, concatenate
from moodline.data.training_rows import UNKNOWN, look_up
from moodline.evaluation.contender import Contender
from moodline.evaluation.held_out import HeldOut
from moodline.evaluation.labels import LabelChanges, label_changes
from moodline.evaluation.paired import Answers
from moodline.evaluation.tally import Labels

_ENOUGH_ROWS = 20_000


@dataclass(frozen=True)
class Evidence:
    """In each `Answers` the challenger is first, and the champion second."""

    known: Answers
    """The champion's held-out rows and those that both were validated on, with the labels that it knew."""
    new: Answers
    """The source's other rows, less those that the champion trained on."""
    unseen: Part
    """The held-out rows, and then the test rows, that neither trained on."""
    on_unseen: Answers
    held_out: HeldOut
    """The champion's, corrected, and less those that the challenger trained on."""
    changes: LabelChanges
    on_trained: Answers
    """The source's rows that the champion trained on. Only the challenger's answers to them are fair."""
    unknown: list[tuple[Part, Labels]]
    """The rows for which the champion has no label stored, with its answers: new ones, and then the rest."""

    @property
    def on_held_out(self) -> Answers:
        return self.on_unseen.take(slice(len(self.held_out)))


def gather(challenger: Contender, champion: Contender, split: Split, mending: Mending) -> Evidence:
    classes, test = split.classes, split.test
    validated = np.flatnonzero(challenger.training.answers != UNKNOWN)[: max(_ENOUGH_ROWS - len(test), 0)]
    source = concatenate([test, split.train.take(validated)], ("file", "line"))
    held = champion.held_out_in(classes).corrected(mending, classes)

    def known_labels(part: Part) -> Labels:
        """What the champion had as each row's label. A correction overrules it."""
        keys = np.concatenate([champion.training.keys, held.part.keys])
        labels = np.concatenate([champion.translated(champion.training.labels, classes), held.part.labels])
        return np.where(mending.reviewed(part.rows, part.keys), part.labels, look_up(part.keys, keys, labels))

    answers, was_seen = champion.answers(source, classes), champion.training.has_seen(source)
    from_validation = look_up(source.keys, champion.training.keys, champion.training.answers)
    theirs = np.where(was_seen, champion.translated(from_validation, classes), answers)
    ours = np.concatenate([challenger.answers(test, classes), challenger.training.answers[validated]])

    of_test, of_train = known_labels(test), known_labels(split.train)
    before = np.concatenate([of_test, of_train[validated]])
    everywhere = np.concatenate([of_test, of_train]), np.concatenate([test.labels, split.train.labels])
    changes = label_changes(*everywhere, Answers(theirs, source.labels, before, len(classes)))
    labels = source.labels if changes.are_corrections else np.where(before == UNKNOWN, source.labels, before)
    newest = look_up(held.part.keys, source.keys, labels)
    held = held.with_labels(np.where(newest == UNKNOWN, held.part.labels, newest))
    held = held.unseen_by(challenger.training)

    on_source = Answers(labels, ours, theirs, len(classes))
    first, second = (each.answers(held.part, classes) for each in (challenger, champion))
    on_held = Answers(held.part.labels, first, second, len(classes))
    is_new = ~was_seen & ~is_in(source.keys, held.part.keys)
    new_in_test = np.flatnonzero(is_new[: len(test)])
    unknown = [np.flatnonzero((before == UNKNOWN) & rows) for rows in (~was_seen, was_seen)]
    return Evidence(
        known=on_held + on_source.take(was_seen & (theirs != UNKNOWN)),
        new=on_source.take(is_new),
        unseen=concatenate([held.part, source.take(new_in_test)]),
        on_unseen=on_held + on_source.take(new_in_test),
        held_out=held,
        changes=changes,
        on_trained=on_source.take(was_seen),
        unknown=[(source.take(rows), answers[rows]) for rows in unknown if len(rows)],
    )
