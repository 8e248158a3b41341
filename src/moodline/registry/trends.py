"""Logs a trend report to its MLflow run."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import datetime
from itertools import chain
from typing import Any

from moodline.config.credentials import without_credentials
from moodline.registry.runs import Run, log
from moodline.settings.trends import TrendsSettings

EXPERIMENT = "trend reports"
"""Stands where a model's name would, so that reports are not counted or pruned among its training runs."""


def log_trends(run: Run, settings: TrendsSettings, summary: Mapping[str, Any]) -> None:
    """Log the settings, the counts, and the shares of all the tweets and of the latest period."""
    metrics = {key: summary[key] for key in ("rows", "labelled", "corrected", "comparisons")}
    metrics["changes"] = sum(
        (change["kind"], change["verdict"]) == ("period", "changed") for change in summary["changes"]
    )
    totals = {each["period"]: each for each in chain(summary["groups"], summary["totals"]) if not each["by"]}
    metrics |= _share_metrics("share", totals.pop(None))
    if totals:
        metrics |= _share_metrics("latest_share", totals[max(totals, key=datetime.fromisoformat)])
    labelled = ", ".join(map(without_credentials, settings.labelled))
    params = asdict(settings) | {"labelled": labelled, "every": summary["every"]}
    log(run.id, metrics=metrics, params=params, tags={"moodline.headline": summary["headline"]})


def _share_metrics(prefix: str, record: Mapping[str, Any]) -> dict[str, float]:
    return {
        f"{prefix}_{label}_{key}".removesuffix("_estimate"): value
        for label, share in record["shares"].items()
        for key, value in share.items()
        if value is not None
    }
