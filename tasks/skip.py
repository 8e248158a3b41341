"""Skips a run that has been done already."""

from moodline.environment import home
from moodline.job import Job
from moodline.registry.runs import earlier_summary
from moodline.report.facts import Facts
from moodline.tasks.stage import stage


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
