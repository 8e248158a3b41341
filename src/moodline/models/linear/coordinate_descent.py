"""Linear SVMs and logistic regression, by coordinate descent on the dual problem.

These are liblinear's objectives. It is written again here because liblinear copies the matrix at 16 bytes
an entry, and shares one random state among threads, which makes concurrent fits unrepeatable.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moodline.kernels.parallel import kernel
from moodline.kernels.prefetch import prefetch
from moodline.models.linear.ngrams import Counts, Floats

Doubles = NDArray[np.float64]

MAX_OUTPUTS = 3
"""Fetching an n-gram costs more than the arithmetic, so this many classes share each pass."""


class Features(NamedTuple):
    """Row `i` is its counts times `scales`, normalised to length 1, followed by `dense[i]`."""

    counts: Counts
    scales: Floats
    dense: Floats
    rows: NDArray[np.int64]
    """The rows to fit on. Other fits share the matrices, so rows are picked and never copied."""


def solve(
    features: Features,
    positive: NDArray[np.bool_],
    costs: Doubles,
    *,
    logistic: bool,
    tolerance: float,
    passes: int,
    seed: int,
) -> tuple[Floats, Doubles]:
    """Return the weights of the raw counts and of the dense columns, for up to `MAX_OUTPUTS` outputs.

    `positive` has a column for each output, and `costs` is C for each row. An output stops after `passes`,
    or once a pass finds its margins off by less than `tolerance` on average.
    """
    outputs = positive.shape[1]
    # A squared scale and its weights share a cache line, since every update needs them all.
    table = np.zeros((len(features.scales), 1 + (MAX_OUTPUTS if outputs > 1 else 1)), np.float32)
    np.square(features.scales, out=table[:, 0])
    dense_weights, duals = np.zeros((features.dense.shape[1], outputs)), np.zeros(positive.shape)
    random, unfinished = np.random.default_rng(seed), np.arange(outputs)
    for _ in range(passes):
        order, steps, moved = (
            random.permutation(features.rows),
            np.zeros(MAX_OUTPUTS, np.float32),
            np.zeros(outputs),
        )
        _pass(
            features, positive, costs, logistic, order, unfinished, table, dense_weights, duals, steps, moved
        )
        if not len(unfinished := np.flatnonzero(moved / len(order) >= tolerance)):
            break
    return table[:, 1 : 1 + outputs], dense_weights


@kernel
def _pass(
    features: Features,
    positive: NDArray[np.bool_],
    costs: Doubles,
    logistic: bool,
    order: NDArray[np.int64],
    outputs: NDArray[np.int64],
    table: Floats,
    dense_weights: Doubles,
    duals: Doubles,
    steps: Floats,
    moved: Doubles,
) -> None:
    """Update each row's dual variables once, in `order`. Add the changes in the margins to `moved`."""
    (bounds, columns, values), dense = features.counts, features.dense
    is_wide = table.shape[1] > 2
    for position, row in enumerate(order):
        # Rows come in random order, so each step starts fetching what the next few will need.
        last = len(order) - 1
        far, near = order[min(position + 6, last)], order[min(position + 3, last)]
        prefetch(bounds, far), prefetch(duals, far), prefetch(costs, far), prefetch(dense, far)
        for at in range(bounds[near], bounds[near + 1] + 15, 16):
            prefetch(columns, at), prefetch(values, at)
        upcoming = order[min(position + 1, last)]
        for at in range(np.uint64(bounds[upcoming]), np.uint64(bounds[upcoming + 1])):
            prefetch(table, columns[at])

        entries = range(np.uint64(bounds[row]), np.uint64(bounds[row + 1]))
        # Separate variables stay in registers, where an array of sums would not.
        squares = first = second = third = np.float32(0)
        for at in entries:
            value, own = np.float32(values[at]), table[columns[at]]
            squares, first = squares + value * value * own[0], first + value * own[1]
            if is_wide:
                second, third = second + value * own[2], third + value * own[3]
        shrink = 1 / np.sqrt(squares) if squares else 0.0

        for output in outputs:
            score, length = (first, second, third)[output] * shrink, 1.0 if squares else 0.0
            for column in range(len(dense_weights)):
                score += dense[row, column] * dense_weights[column, output]
                length += dense[row, column] ** 2
            sign, dual = 1.0 if positive[row, output] else -1.0, duals[row, output]
            state = dual, sign * score, length, costs[row]
            change = (_logistic_dual(*state) if logistic else _hinge_dual(*state)) - dual
            duals[row, output] += change
            moved[output] += abs(change) * (length + 1 / costs[row])
            for column in range(len(dense_weights)):
                dense_weights[column, output] += sign * change * dense[row, column]
            steps[output] = sign * change * shrink

        first, second, third = steps[0], steps[1], steps[2]
        if first or second or third:
            for at in entries:
                value, own = np.float32(values[at]), table[columns[at]]
                scale = own[0]
                own[1] += first * value * scale
                if is_wide:
                    own[2] += second * value * scale
                    own[3] += third * value * scale


@kernel
def _hinge_dual(dual: float, margin: float, length: float, cost: float) -> float:
    """Return one row's best dual value under the squared hinge loss, the others staying as they are."""
    return max(0.0, dual + (1 - margin - dual / (2 * cost)) / (length + 1 / (2 * cost)))


@kernel
def _logistic_dual(dual: float, margin: float, length: float, cost: float) -> float:
    """Return a dual value nearer the best one, `cost * sigmoid(-margin)`, without overshooting it."""
    return dual + (cost / (1 + np.exp(margin)) - dual) / (1 + cost * length / 4)
