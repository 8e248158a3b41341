"""Registers challengers and changes the champion: by the gate's decision, or by a person's."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow.exceptions import MlflowException

from moodline.data.dataset import Dataset
from moodline.errors import MoodlineError, PassingFault
from moodline.evaluation.decision import Check, Decision
from moodline.evaluation.gate import Contender
from moodline.evaluation.outcome import Outcome
from moodline.registry import database
from moodline.registry.faults import is_taken, plain_faults
from moodline.registry.layout import CHALLENGER, CHAMPION, PROMOTED_AT, PYFUNC, Version
from moodline.registry.ledger import Event, Ledger, open_ledger
from moodline.registry.loading import load_model, model_name
from moodline.registry.packaging import write_artifacts
from moodline.registry.rows import load_training_keys
from moodline.registry.runs import Run, log
from moodline.registry.store import Store

Judge = Callable[[Contender | None], Decision]
"""Decides on the challenger, given the champion if there is one."""

# An event must fit one tag, and a reason can quote any number of classes, topics and cases.
_LONGEST_REASON, _LONGEST_DETAIL = 2000, 500


@plain_faults()
def register(run: Run, outcome: Outcome, dataset: Dataset) -> Version:
    """Store the winner and make it the challenger. Calling it again gives the same version."""
    store = Store()
    client = store.client
    try:
        client.create_registered_model(run.name, {PROMOTED_AT: "0"})
    except MlflowException as error:
        if not is_taken(error):
            raise
    if earlier := client.search_model_versions(f"name = '{run.name}' AND run_id = '{run.id}'", max_results=1):
        number = earlier[0].version
    else:
        with TemporaryDirectory() as folder:
            write_artifacts(outcome, dataset, Path(folder))
            store.artifacts(run.id).log_artifacts(folder)
        source = f"{client.get_run(run.id).info.artifact_uri}/{PYFUNC}"
        figures = {name: f"{value:.4f}" for name, value in outcome.final.headline.items()}
        tags = {"variant": outcome.model.variant, **figures}
        number = client.create_model_version(run.name, source, run.id, tags, await_creation_for=0).version
    client.set_registered_model_alias(run.name, CHALLENGER, str(number))
    return Version(run.name, int(number), run.id)


@plain_faults()
def challenge(version: Version, judge: Judge) -> Decision:
    """Judge a version against whichever is champion once the lock is ours, and act on the decision.

    Calling it again gives the recorded decision.
    """
    with open_ledger(Store(), version.name) as ledger:
        for event in ledger.events:
            if event.version == version.number:
                checks = tuple(Check(**check) for check in event.checks)
                return Decision(event.action == "promoted", event.reason, checks)
        decision = _decide(ledger, version, judge)
        reason = decision.reason[:_LONGEST_REASON]
        evidence = [asdict(check) | {"detail": check.detail[:_LONGEST_DETAIL]} for check in decision.checks]
        if decision.promoted:
            event = Event(version.number, "promoted", reason, version.number, evidence)
        else:
            event = Event(version.number, "refused", reason, ledger.champion, evidence)
        ledger.record(event)
    log(version.run_id, tags={"moodline.decision": event.action, "moodline.reason": reason})
    return decision


@plain_faults()
def history(name: str | None = None) -> list[dict[str, Any]]:
    """Each decision, oldest first, as plain values with the fields of `Event`."""
    if database.is_absent():
        return []
    store, name = Store(), model_name(name)
    # Reading takes no lock, so read again if the champion changed meanwhile.
    while (ledger := Ledger(store, name)).champion != store.aliases(name).get(CHAMPION):
        pass
    return [asdict(event) for event in ledger.events]


def rollback(name: str | None = None) -> Event:
    """Restore the champion before this one, and pin it. Each further call goes one further back."""
    with _by_hand(name) as ledger:
        if len(line := ledger.succession) < 2:
            raise MoodlineError(
                f"{ledger.name} has no earlier champion to go back to: see `moodline promote`."
            )
        reason = f"Rolled back from version {line[-1]}, and pinned until `moodline promote`."
        return _crown(ledger, Event(line[-2], "rolled_back", reason, line[-2]))


def promote(number: int, name: str | None = None) -> Event:
    """Make a version the champion whatever the gate said, and lift the pin."""
    with _by_hand(name) as ledger:
        reason = "Promoted by hand, which lifted the pin." if ledger.pinned else "Promoted by hand."
        return _crown(ledger, Event(number, "promoted", reason, number))


@contextmanager
def _by_hand(name: str | None) -> Iterator[Ledger]:
    if database.is_absent():
        raise MoodlineError(f"Nothing is registered in {database.path().parent}: run `moodline train` first.")
    with plain_faults(), open_ledger(Store(), model_name(name)) as ledger:
        yield ledger


def _crown(ledger: Ledger, event: Event) -> Event:
    if event.version not in ledger.versions:
        raise MoodlineError(f"{ledger.name} has no version {event.version}: see `moodline history`.")
    load_model(ledger.versions[event.version]).predict(["A champion must load and answer."])
    ledger.record(event)
    return event


def _decide(ledger: Ledger, challenger: Version, judge: Judge) -> Decision:
    if ledger.champion is None:
        return judge(None)
    by_hand = f"`moodline promote {challenger.number}`"
    version = ledger.versions[ledger.champion]
    try:
        champion = Contender(load_model(version), load_training_keys(version), version.number)
    except PassingFault:
        raise
    except MoodlineError as error:
        detail = f"It cannot be compared with the champion. {error} To replace it anyway, run {by_hand}."
        return Decision(False, detail, (Check("The champion loads", False, detail),))
    decision = judge(champion)
    if ledger.pinned:
        detail = f"Version {version.number} is pinned by a rollback, until a command such as {by_hand}."
        return Decision(
            False, f"{detail} {decision.reason}", (*decision.checks, Check("Not pinned", False, detail))
        )
    unpinned = Check("Not pinned", True, "No rollback has pinned the champion.")
    return Decision(decision.promoted, decision.reason, (*decision.checks, unpinned))
