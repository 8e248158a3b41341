"""Everything that the diagnoses found, as the report and `--json` read it."""

from dataclasses import dataclass, field

from moodline.data.corrections import Mending
from moodline.diagnosis.curve import LearningCurve
from moodline.diagnosis.shortcuts import Shortcut
from moodline.diagnosis.suspects import Suspects


@dataclass(frozen=True)
class Diagnosis:
    """A part is None where it failed; the shortcut also where there is none."""

    mending: Mending = field(default_factory=Mending)
    suspects: Suspects | None = None
    curve: LearningCurve | None = None
    shortcut: Shortcut | None = None
    failures: tuple[str, ...] = ()

    @property
    def warnings(self) -> list[str]:
        return [*self.mending.warnings, *([self.shortcut.warning] if self.shortcut else []), *self.failures]
