"""Checks the settings before any work is done."""

from contextlib import nullcontext
from datetime import datetime

from prefect.runtime import deployment, flow_run

from moodline.configuration import anchored
from moodline.data.sources import default_name
from moodline.errors import MoodlineError
from moodline.job import Job, plan_job
from moodline.servers.cluster import connected
from moodline.settings import Settings
from moodline.tasks.stage import stage


@stage("plan")
def plan(settings: Settings) -> Job:
    if deployment.id is not None:
        if not settings.source:
            raise MoodlineError("A scheduled run needs a source: set it in moodline.toml, and deploy again.")
        # A worker's own folder is a passing one.
        settings = anchored(settings)
    with connected(settings.dask) if settings.dask else nullcontext():
        return plan_job(settings)


def run_name() -> str:
    settings = flow_run.parameters["settings"]
    return f"train {settings.name or default_name(settings.source)} {datetime.now():%Y-%m-%d %H:%M}"
