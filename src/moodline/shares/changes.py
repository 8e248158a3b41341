"""Tests whether shares differ between periods and between groups, allowing for the number of tests."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from moodline.shares.estimates import Estimates, central_range
from moodline.shares.groups import Group, Grouping
from moodline.shares.tally import Doubles, design_effect

CHANGED, STEADY, TOO_FEW_TWEETS = "changed", "steady", "cannot tell: too few tweets"
STEADY_WITHIN = 0.05
_FALSE_ALARMS = 0.05
"""The most that the chance of any false change in a whole report may be."""
_MIN_ROWS = 20
_MIN_MORE_LABELS = 100
"""Fewer are not worth another round of labelling."""
_POWER, _MIN_POWER = 0.8, 0.5
"""The chance of a verdict that more labels should give, and the least for which they are asked for."""
_MAX_GROUPS_IN_PAIRS = 8
_FRACTIONS_TO_LABEL = np.geomspace(1e-4, 1, 60)
_REST = "the rest"


class Comparison(NamedTuple):
    """Two positions among the groups and their totals. For "the rest", `before` is the total of all."""

    kind: str
    before: int
    after: int
    is_with_rest: bool = False


def comparisons(groups: Sequence[Group]) -> list[Comparison]:
    """Compare each period with the one before, and groups in pairs or, if they are many, with the rest.

    Rows without a time look like their total, which comes later in `groups` and so takes their place.
    """
    series, totals = defaultdict(list), {}
    for position, group in sorted(enumerate(groups), key=lambda each: each[1].sort_key):
        if group.period:
            series[group.values].append(position)
        else:
            totals[group.values] = position
    found = [Comparison("period", *pair) for each in series.values() for pair in pairwise(each)]
    everything = totals.pop(())
    if len(totals) <= _MAX_GROUPS_IN_PAIRS:
        return found + [Comparison("group", *pair) for pair in combinations(totals.values(), 2)]
    return found + [Comparison("group", everything, position, True) for position in totals.values()]


def find_changes(
    grouping: Grouping, groups: Sequence[Group], estimates: Estimates, classes: Sequence[str]
) -> list[dict[str, Any]]:
    """Return a record with a verdict for each comparison and class."""
    if not (compared := comparisons(groups)):
        return []
    _, before, after, with_rest = map(np.array, zip(*compared, strict=True))
    sides = _side(estimates, before, after, with_rest), _side(estimates, after, after, with_rest & False)
    differences = sides[1].shares - sides[0].shares
    low, high = central_range(sides[1].draws - sides[0].draws)
    # From the central range, since the rare draws in which a group is an outlier would swamp a variance.
    from_model = np.square((high - low) / (2 * ndtri(0.975)))
    from_chance = sides[0].sampling_variance + sides[1].sampling_variance
    is_tested = np.minimum(sides[0].rows, sides[1].rows) >= _MIN_ROWS
    families = [(each.kind, each.kind == "period" and bool(groups[each.after].values)) for each in compared]
    critical = _critical_values(families, is_tested, 1 if len(classes) == 2 else len(classes))[:, None]
    margins = critical * np.sqrt(from_model + from_chance)
    from_labels = sides[0].labelling_variance + sides[1].labelling_variance
    fractions = np.full(differences.shape, np.nan)
    fractions[is_tested] = _fraction_to_label(
        *(each[is_tested] for each in (differences, critical, from_model, from_chance, from_labels))
    )
    unlabelled = estimates.unlabelled.max()
    records = []
    for at, each in enumerate(compared):
        first, second = groups[each.before], groups[each.after]
        if each.kind == "period":
            where = {"by": grouping.describe(second)["by"], "from": first.period, "to": second.period}
        else:
            where = {"by": {}, "from": _REST if each.is_with_rest else first.name, "to": second.name}
        figures = zip(
            classes, differences[at].tolist(), margins[at].tolist(), fractions[at].tolist(), strict=True
        )
        for label, difference, margin, fraction in figures:
            interval = {
                "difference": difference,
                "low": max(difference - margin, -1),
                "high": min(difference + margin, 1),
            }
            verdict = _verdict(
                difference, margin if is_tested[at] else np.inf, fraction * unlabelled, unlabelled
            )
            records.append({"kind": each.kind, **where, "class": label, **interval, **verdict})
    return records


class _Side(NamedTuple):
    rows: Doubles
    shares: Doubles
    draws: NDArray[np.float32]
    sampling_variance: Doubles
    """From the chance of which tweets were posted. No labelling removes it."""
    labelling_variance: Doubles
    """That of an estimate from a fraction f of the unlabelled rows is this, divided by f."""


def _side(estimates: Estimates, groups: NDArray, less: NDArray, where: NDArray[np.bool_]) -> _Side:
    """Describe one side of each comparison: a group, without the group `less` where that is asked for."""

    def pick(array: NDArray) -> NDArray:
        picked = array[groups]
        picked[where] -= array[less[where]]
        return picked

    own = Estimates(*map(pick, vars(estimates).values()))
    rows, shares = own.rows[:, None], own.shares
    independent = rows / design_effect(own.sketches.sum(axis=1), own.rows)[:, None]
    # Agresti and Coull's adjustment, so that a share of 0 or 1 in a small group does not look certain.
    adjusted = (shares * independent + 2) / (independent + 4)
    draws: NDArray = own.expected / rows[..., None].astype(np.float32)
    return _Side(own.rows, shares, draws, adjusted * (1 - adjusted) / independent, own.chance / rows**2)


def _critical_values(families: Sequence[object], is_tested: NDArray[np.bool_], classes: int) -> Doubles:
    """Apply Bonferroni's correction. Each family of comparisons gets an equal part of the false alarms."""
    sizes = Counter(family for family, tested in zip(families, is_tested, strict=True) if tested)
    tests = np.array([max(sizes[family] * len(sizes), 1) * classes for family in families])
    return ndtri(1 - _FALSE_ALARMS / 2 / tests)


def _fraction_to_label(
    differences: Doubles, critical: Doubles, from_model: Doubles, from_chance: Doubles, from_labels: Doubles
) -> Doubles:
    """Return the fraction of unlabelled rows to label for a likely verdict; NaN if all will hardly do."""
    now, from_labels = from_model.clip(min=1e-12), from_labels.clip(min=1e-12)

    def power(fraction: float) -> Doubles:
        # Precisions add up, and the rows that were labelled are then known.
        then = (1 - fraction) ** 2 / (1 / now + fraction / from_labels)
        margins = critical * np.sqrt(then + from_chance)
        # The new labels also move the estimate: by the variance that they remove, and by their own chance.
        spread = np.sqrt(now - then + fraction * from_labels)

        def within(limits: Doubles) -> Doubles:
            return ndtr((limits - differences) / spread) - ndtr((-limits - differences) / spread)

        return within((STEADY_WITHIN - margins).clip(0, margins)) + 1 - within(margins)

    fractions = np.where(power(1) >= _MIN_POWER, 1, np.nan)
    for fraction in _FRACTIONS_TO_LABEL[::-1]:
        fractions[power(fraction) >= _POWER] = fraction
    return fractions


def _verdict(difference: float, margin: float, needed: float, unlabelled: float) -> dict[str, Any]:
    if abs(difference) > margin:
        return {"verdict": CHANGED, "more_labels": None}
    if abs(difference) + margin <= STEADY_WITHIN:
        return {"verdict": STEADY, "more_labels": None}
    if not needed > 0:
        return {"verdict": TOO_FEW_TWEETS, "more_labels": None}
    more = int(min(max(float(f"{needed:.2g}"), _MIN_MORE_LABELS), unlabelled))
    return {"verdict": f"cannot tell: label about {more} more", "more_labels": more}
