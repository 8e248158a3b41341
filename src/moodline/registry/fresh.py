"""The gate's check that a registered version loads and predicts in a new process."""

import json
import subprocess
import sys
from collections.abc import Sequence

import numpy as np

from moodline.evaluation.decision import Check
from moodline.models import Model
from moodline.registry.layout import PREDICTOR, Version
from moodline.registry.loading import version_files

FRESH_PROCESS = "Loads in a fresh process"
_TOLERANCE = 1e-6
# Long enough to compile every kernel on a slow machine with no cache.
_TIME_LIMIT_SECONDS = 600
_PROGRAM = """
import json, sys
folder, sys.path[:], texts = json.load(sys.stdin)
from moodline.config.garbage import collect_rarely
collect_rarely()
from moodline.models import load_model
model = load_model(folder)
print("\\n" + json.dumps([model.classes, model.predict_proba(texts).tolist()]))
"""


def check_fresh_process(version: Version, evaluated: Model, texts: Sequence[str]) -> Check:
    """Check that the registry's files, loaded in a new process, predict as the evaluated model does."""
    with version_files(version, PREDICTOR) as folder:
        try:
            child = subprocess.run(
                [sys.executable, "-P", "-c", _PROGRAM],
                input=json.dumps([str(folder), list(map(str, sys.path)), list(texts)]).encode(),
                capture_output=True,
                timeout=_TIME_LIMIT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return Check(
                FRESH_PROCESS, False, f"In a new process it gave no answer in {_TIME_LIMIT_SECONDS} seconds."
            )
    if child.returncode:
        cause = (
            child.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"status {child.returncode}"
        )
        return Check(FRESH_PROCESS, False, f"It does not load from the registry in a new process ({cause}).")
    classes, probabilities = json.loads(child.stdout.splitlines()[-1])  # A user's estimator may print too.
    expected = evaluated.predict_proba(list(texts))
    if classes != list(evaluated.classes) or not np.allclose(probabilities, expected, 0, _TOLERANCE):
        return Check(
            FRESH_PROCESS, False, "Loaded from the registry, it does not predict as it did at evaluation."
        )
    return Check(
        FRESH_PROCESS, True, f"Loaded from the registry, it gives the same answers on {len(texts):,} texts."
    )
