"""Checks the training rows: doubtful labels, shortcuts, the learning curve and the backtest."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from moodline.data.corrections import Corrections
from moodline.data.parts import Split
from moodline.data.writing import write_table
from moodline.kernels.parallel import in_threads
from moodline.settings import Settings
from moodline.training.diagnosis.backtest import Backtest, backtest
from moodline.training.diagnosis.curve import LearningCurve, learning_curve
from moodline.training.diagnosis.shortcuts import Shortcut, find_shortcut
from moodline.training.diagnosis.suspects import Suspects, find_suspects
from moodline.training.selection import Selection
from moodline.training.variants import ADAPTED, FAST

Result = TypeVar("Result")


@dataclass(frozen=True)
class Diagnosis:
    """The checks' results. Each is None if it failed, or if there is no shortcut or no times to backtest."""

    suspects: Suspects | None = None
    curve: LearningCurve | None = None
    shortcut: Shortcut | None = None
    backtest: Backtest | None = None
    failures: tuple[str, ...] = ()

    @property
    def warnings(self) -> list[str]:
        return [*([self.shortcut.warning] if self.shortcut else []), *self.failures]


def diagnose(
    selection: Selection, split: Split, corrections: Corrections, settings: Settings, suspects_file: Path
) -> Diagnosis:
    """Run each check, and list the doubtful labels in a file. A check that fails gives only a warning."""
    data, times, failures = selection.data, split.train.times, []
    fast = FAST.configured(settings, len(data))
    # On few rows, a base knows much that `fast` cannot.
    adapted = [ADAPTED.configured(settings, len(data))] if data.base and split.is_cross_validated else []
    # The backtest fits many times over, so it takes the best variant that is not expensive.
    best = next((each.variant for each, _ in selection.ranking if not each.variant.is_expensive), fast)

    def attempt(name: str, check: Callable[[], Result]) -> Result | None:
        try:
            return check()
        except Exception as error:
            failures.append(f"The {name} failed, which does not affect the model: {error!r}")
            return None

    def list_suspects() -> Suspects:
        reviewed = corrections.reviewed(split.train.rows, split.train.keys)
        suspects = find_suspects(data, fast, reviewed, adapted)
        write_table(suspects.review_table(split, corrections.entries), suspects_file)
        return suspects

    checks: dict[str, Callable[[], Any]] = {
        "list of doubtful labels": list_suspects,
        "learning curve": lambda: learning_curve(data, adapted[0] if adapted else fast),
        "search for shortcuts": lambda: find_shortcut(data, fast),
        "backtest": lambda: None if times is None else backtest(data, best, times, settings.time_zone),
    }
    fast.prepare(data)  # Else each thread would count the same n-grams.
    suspects, curve, shortcut, forecast = in_threads(lambda name: attempt(name, checks[name]), list(checks))
    return Diagnosis(suspects, curve, shortcut, forecast, tuple(sorted(failures)))
