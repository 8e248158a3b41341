"""Where moodline keeps its files, and what it tells its dependencies through the environment."""

import os
from pathlib import Path

_QUIET_DEPENDENCIES = {
    "DO_NOT_TRACK": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}


def home() -> Path:
    """The folder that holds `mlruns/` and every other output."""
    return Path(os.environ.get("MOODLINE_HOME") or ".").expanduser().resolve()


def state_folder() -> Path:
    """Where the home keeps what users need not look at: locks, ledgers and Prefect's database."""
    folder = home() / ".moodline"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def switch_off_telemetry() -> None:
    """Call before importing Prefect, MLflow or Great Expectations. The user's own values win."""
    for name, value in _QUIET_DEPENDENCIES.items():
        os.environ.setdefault(name, value)
