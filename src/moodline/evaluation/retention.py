"""The gate's checks that a challenger keeps what earlier champions could do.

The newest file cannot show that: a model of another subject wins on its own rows. In `Answers`, the
challenger is first and the champion second.
"""

from dataclasses import replace
from math import hypot, sqrt
from operator import attrgetter

import numpy as np

from moodline.evaluation.decision import Check
from moodline.evaluation.evidence import Evidence
from moodline.evaluation.held_out import HeldOut
from moodline.evaluation.metrics import METRIC_NAMES, Z_95, score
from moodline.evaluation.paired import Answers
from moodline.evaluation.rules import WORSE_LEVEL, Z_90, describe
from moodline.settings import Metric

_NAME = "No loss on earlier rows"
_ADVICE = (
    "Check the new rows' labels. If they are about another subject, train them under another --name,"
    " or train on both files."
)
# A model of newer tweets is always a little behind on older ones. These allow for that.
_TOLERATED_LOSS, _TOLERATED_DECAY, _RULED_OUT_LOSS = 0.01, 0.02, 0.03
_DECAY_ROWS = (300, 1000, 3000)
_Z_80 = 1.281552
_OTHER_SUBJECT_FALL = 0.1


def no_loss_on_known_rows(known: Answers, new: Answers, metric: Metric, seed: int) -> Check:
    """Fail on a clear loss, or on a possible one if the new rows are too different to speak for these."""
    on_known, on_new = (each.compare(attrgetter(metric), WORSE_LEVEL, seed) for each in (known, new))
    figures = describe(on_known, metric, len(known), with_p=False)
    gap = on_new.lead - on_known.lead
    are_unlike = len(new) and gap > Z_90 * hypot(on_known.standard_error, on_new.standard_error)
    if on_known.lead < -max(_TOLERATED_LOSS, Z_90 * on_known.standard_error):
        problem = f"It is worse on the champion's own rows: {figures}."
        return Check(_NAME, False, f"{problem} {_ADVICE}" if are_unlike else problem)
    if are_unlike and on_known.lead - _Z_80 * on_known.standard_error < -_RULED_OUT_LOSS:
        problem = f"It gains only on the new rows, and may be worse on the champion's own: {figures}."
        return Check(_NAME, False, f"{problem} {_ADVICE}")
    return Check(_NAME, True, f"It shows no real loss on the champion's own rows: {figures}.")


def keeps_its_score(evidence: Evidence, usual: float | None, rows: int, kept: int, metric: Metric) -> Check:
    """For a champion with no held-out rows, compare with the `usual` score that it was registered with.

    Of the champion's training `rows`, the challenger trained on `kept`. If that is most of them, it must
    reach that score there. If not, the champion must reach it on the new rows, or they are another subject.
    """
    has_most = 2 * kept >= rows
    answers = evidence.on_trained if has_most else evidence.new.swapped()
    if usual is None or not len(answers):
        return Check(_NAME, None, "Did not apply: the champion has no held-out rows to test on.")
    now = score(metric, answers.truth, answers.first, answers.n_classes)
    # The two scores are of different rows, and a test part is about a quarter of a training part.
    noise = Z_95 * sqrt(usual * (1 - usual) * (1 / len(answers) + 4 / rows))
    figures = (
        f"{METRIC_NAMES[metric]} {now:.2%} on {len(answers):,} rows,"
        f" against the {usual:.2%} that the champion was registered with"
    )
    if usual - now <= (noise + _TOLERATED_DECAY if has_most else max(noise, _OTHER_SUBJECT_FALL)):
        return Check(_NAME, True, f"The champion has no held-out rows, but nothing shows a loss: {figures}.")
    problem = (
        "It is worse on the champion's own rows" if has_most else "The champion does badly on the new rows"
    )
    return Check(_NAME, False, f"{problem}: {figures}. {_ADVICE}")


def no_decay(answers: Answers, held_out: HeldOut, metric: Metric, seed: int) -> Check:
    """Small losses add up, so compare with the champions that first held each row out.

    The oldest rows are also tested alone, since gains on newer ones would hide their loss.
    """
    name, against_first = "No slow decay", replace(answers, second=held_out.first_answers)
    if np.array_equal(held_out.first_answers, answers.second):
        return Check(name, None, "Did not apply: no rows were carried forward from earlier champions.")
    ages, results = np.sort(held_out.ages)[::-1], []
    oldest = ages[[rows - 1 for rows in _DECAY_ROWS if rows <= len(ages)]]
    for age in sorted({ages[-1], *oldest}):
        some = against_first.take(held_out.ages >= age)
        results.append((some.compare(attrgetter(metric), WORSE_LEVEL, seed), len(some)))
    worst, rows = min(results, key=lambda each: each[0].lead + max(_TOLERATED_DECAY, each[0].margin))
    figures = describe(worst, metric, rows, with_p=False)
    if worst.lead < -max(_TOLERATED_DECAY, worst.margin):
        return Check(
            name, False, f"It has fallen behind earlier champions on their rows: {figures}. {_ADVICE}"
        )
    return Check(name, True, f"It keeps up with earlier champions on their rows: {figures}.")
