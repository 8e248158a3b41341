"""Before any work: are the settings sound, and has this run been done already?"""

from contextlib import nullcontext
from datetime import datetime

from prefect.runtime import deployment, flow_run

from moodline.configuration import anchored
from moodline.data.sources import default_name
from moodline.environment import home
from moodline.errors import MoodlineError
from moodline.job import Job, plan_job
from moodline.registry.runs import earlier_summary
from moodline.report.facts import Facts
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


@stage("look for changes")
def unchanged(job: Job) -> Facts | None:
    """The earlier run's findings, if it had the same data and settings and none of its variants failed."""
    earlier = None if job.settings.force else earlier_summary(job.name, job.fingerprint)
    if earlier is None or earlier["failures"]:
        return None
    reason = (
        f"The data and settings are those of version {earlier['decision']['version']}, so nothing was"
        " trained. Use --force to train all the same."
    )
    decision = {"promoted": False, "reason": reason, "version": None, "checks": []}
    return earlier | {"skipped": True, "decision": decision, "report": str(home() / earlier["report"])}


def run_name() -> str:
    settings = flow_run.parameters["settings"]
    return f"train {settings.name or default_name(settings.source)} {datetime.now():%Y-%m-%d %H:%M}"
