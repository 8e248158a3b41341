"""Works out the shares and their changes from what was counted, as the records that `--json` prints."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodline.shares.changes import find_changes
from moodline.shares.corrector import Corrector
from moodline.shares.counting import ShareCounter
from moodline.shares.estimates import Evidence, estimate
from moodline.shares.groups import Group
from moodline.shares.randomness import MIN_LABELS
from moodline.shares.tally import with_sums

Record = dict[str, Any]

UNCORRECTED = (
    "These shares are uncorrected counts of predicted labels. They can be several points off, and can show"
    " changes that are not there."
)


@dataclass(frozen=True)
class Shares:
    corrected: bool
    labelled: int
    groups: list[Record]
    totals: list[Record]
    """The same records for all tweets, and for each period or group that is divided further."""
    notes: list[str]
    changes: list[Record] = field(default_factory=list)


def work_out_shares(counter: ShareCounter) -> Shares:
    """Correct the shares with the labelled tweets, or else count predicted labels and say why."""
    grouping, corrector = counter.grouping, counter.corrector
    cells = grouping.groups
    sums = _totals(cells, bool(grouping.by), bool(grouping.every))
    groups = [*cells, *sums]
    counts = with_sums(counter.counts, sums.values())
    rows = counts.sum(axis=1)
    labelled_groups = corrector.groups if corrector else np.zeros(0, int)
    labelled = with_sums(np.bincount(labelled_groups, minlength=len(cells)), sums.values())
    evidence, notes = _usable_evidence(corrector, rows[: len(cells)].sum()) if corrector else (None, [])
    if grouping.every and (undated := sum(rows[at] for at, group in enumerate(cells) if not group.period)):
        notes.append(f"Rows with no readable time count in the totals, but in no period: {undated:,}.")
    if corrector and evidence:
        # The seed is fixed, so that the same tweets and labels always give the same report.
        random = np.random.default_rng(0)
        estimates = estimate(cells, corrector.tally, corrector.known[: len(cells)], evidence, random)
        estimates = estimates.with_sums(list(sums.values()))
        classes, figures = corrector.classes, np.dstack([estimates.shares, *estimates.intervals(random)])
        changes = find_changes(grouping, groups, estimates, classes)
        if without := np.count_nonzero(labelled[: len(cells)] == 0):
            what = " and ".join(["groups"] * bool(grouping.by) + ["periods"] * bool(grouping.every))
            notes.append(
                f"There are no labels in {without:,} of the {len(cells):,} {what}. The shares there assume"
                " that the model errs much as it does elsewhere."
            )
    else:
        classes, changes = counter.answers if counts[:, -1].any() else counter.classes, []
        shares = (counts / rows.clip(min=1)[:, None])[:, : len(classes)]
        figures = np.dstack([shares, np.full((*shares.shape, 2), None)])
        notes.append(UNCORRECTED)
    records = [
        grouping.describe(group) | {"rows": size, "labelled": known, "shares": _by_class(classes, own)}
        for group, size, known, own in zip(
            groups, rows.tolist(), labelled.tolist(), figures.tolist(), strict=True
        )
    ]
    in_order = [records[at] for at in sorted(range(len(cells)), key=lambda at: cells[at].sort_key)]
    return Shares(bool(evidence), int(labelled[len(cells)]), in_order, records[len(cells) :], notes, changes)


def _by_class(classes: Sequence[str], figures: list[list[float | None]]) -> Record:
    return {
        label: {"estimate": share, "low": low, "high": high}
        for label, (share, low, high) in zip(classes, figures, strict=True)
    }


def _totals(cells: Sequence[Group], has_values: bool, has_periods: bool) -> dict[Group, NDArray[np.intp]]:
    """Return the parts of each total: all tweets first and, if there are both, each period and each group."""
    parts = defaultdict(list, {Group((), None): list(range(len(cells)))})
    for position, cell in enumerate(cells if has_values and has_periods else ()):
        parts[Group(cell.values, None)].append(position)
        if cell.period:
            parts[Group((), cell.period)].append(position)
    return {group: np.array(parts[group]) for group in sorted(parts, key=lambda group: group.sort_key)}


def _usable_evidence(corrector: Corrector, rows: int) -> tuple[Evidence | None, list[str]]:
    """Return the labelled tweets if they can correct the shares, and notes on any that cannot."""
    notes, found = list(corrector.sample.notes), int(corrector.is_found.sum())
    if missing := len(corrector.is_found) - found:
        notes.append(f"Labelled tweets that are not among these tweets were left out: {missing:,}.")
    evidence, unusable = corrector.evidence()
    if corrector.known.sum() == rows:
        return evidence, notes
    if len(evidence.labels) >= MIN_LABELS:
        return evidence, notes + unusable
    reason = f"A correction needs {MIN_LABELS} labelled tweets, and {len(evidence.labels)} can be used."
    return None, [*notes, *unusable, reason]
