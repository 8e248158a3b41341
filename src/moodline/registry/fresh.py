"""The gate's check that a registered version works away from the process that trained it."""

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
import json, pathlib, sys
from moodline.models import Model
model = Model.load(pathlib.Path.cwd())
json.dump([model.classes, model.predict_proba(json.load(sys.stdin)).tolist()], sys.stdout)
"""


def check_fresh_process(version: Version, evaluated: Model, texts: Sequence[str]) -> Check:
    """Compare the registry's files, loaded anew, with the model that was evaluated. A few hundred texts do.

    It mostly waits for the other process, so run it in a thread beside other work.
    """
    with version_files(version, PREDICTOR) as folder:
        try:
            child = subprocess.run(
                [sys.executable, "-c", _PROGRAM],
                input=json.dumps(list(texts)).encode(),
                cwd=folder,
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
    classes, probabilities = json.loads(child.stdout)
    expected = evaluated.predict_proba(list(texts))
    if classes != list(evaluated.classes) or not np.allclose(probabilities, expected, 0, _TOLERANCE):
        return Check(
            FRESH_PROCESS, False, "Loaded from the registry, it does not predict as it did at evaluation."
        )
    return Check(
        FRESH_PROCESS, True, f"Loaded from the registry, it gives the same answers on {len(texts):,} texts."
    )
