"""Whether a challenger replaces the champion. A pure function: the registry acts on its answer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from moodline.data.parts import Part
from moodline.evaluation.behaviour import check_cases, compare_behaviour
from moodline.evaluation.decision import Check, Decision
from moodline.evaluation.paired import Answers
from moodline.evaluation.rules import beats_guessing, better_or_fresher, nowhere_worse
from moodline.evaluation.slices import text_slices, topic_slices
from moodline.evaluation.tally import Floats
from moodline.models import Model
from moodline.settings import Metric

_VARIED_TEXTS = 200


@dataclass(frozen=True)
class Contender:
    model: Model
    training_keys: NDArray[np.uint64]
    version: int | str | None = None


def decide(
    challenger: Contender,
    champion: Contender | None,
    test: Part,
    classes: Sequence[str],
    metric: Metric,
    cases: Sequence[tuple[str, str]] = (),
    seed: int = 0,
    extra_checks: Sequence[Check] = (),
) -> Decision:
    """Promote only if no check fails.

    `test.labels` are positions in `classes`. `cases` are the user's pairs of text and label, and
    `extra_checks` are made by the caller, such as whether the model loads in a fresh process.
    """
    if champion is None:
        rows = _unseen(test, challenger)
        predicted = _probabilities(challenger.model, rows, classes).argmax(axis=1)
        merit = [beats_guessing(rows.labels, predicted, len(classes), metric, seed)]
    elif set(champion.model.classes) != set(classes):
        merit = [_other_classes(champion, classes)]
    else:
        merit = _against_champion(challenger, champion, test, classes, metric, seed)
    checks = (*merit, check_cases(challenger.model, cases), *extra_checks)
    objections = [check.detail for check in checks if check.passed is False]
    return Decision(not objections, " ".join(objections) or merit[0].detail, checks)


def _against_champion(
    challenger: Contender, champion: Contender, test: Part, classes: Sequence[str], metric: Metric, seed: int
) -> list[Check]:
    rows = _unseen(test, challenger, champion)
    if not len(rows):
        detail = (
            "Too few rows to tell: one of the two models trained on every test row. Add newly labelled rows."
        )
        return [Check("Better or fresher", False, detail)]
    ours, theirs = (_probabilities(contender.model, rows, classes) for contender in (challenger, champion))
    new_share = float(np.isin(challenger.training_keys, champion.training_keys, invert=True).mean())
    if np.array_equal(ours, theirs):
        detail = f"It answers all {len(rows):,} test rows exactly as the champion does, so it is no better."
        return [Check("Better or fresher", False, detail)]
    answers = Answers(rows.labels, ours.argmax(axis=1), theirs.argmax(axis=1), len(classes))
    return [
        better_or_fresher(answers, new_share, metric, seed),
        *nowhere_worse(answers, classes, text_slices(rows) | topic_slices(rows), metric, seed),
        *compare_behaviour(challenger.model, champion.model, rows.texts[:_VARIED_TEXTS].to_pylist()),
    ]


def _other_classes(champion: Contender, classes: Sequence[str]) -> Check:
    return Check(
        "Same classes",
        False,
        f"Its classes ({', '.join(classes)}) are not those of the champion, version {champion.version}"
        f" ({', '.join(champion.model.classes)}), so the two cannot be compared."
        " Rename the classes to match with --labels, or train a separate model with --name.",
    )


def _unseen(test: Part, *contenders: Contender) -> Part:
    seen = np.concatenate([contender.training_keys for contender in contenders])
    return test.take(np.flatnonzero(np.isin(test.keys, seen, invert=True)))


def _probabilities(model: Model, rows: Part, classes: Sequence[str]) -> Floats:
    return model.predict_proba(rows.texts, rows.topics)[:, [model.classes.index(label) for label in classes]]
