"""Picks the winner on validation rows, refits it, and only then looks at the test part."""

from concurrent.futures import ThreadPoolExecutor

from moodline.data.parts import Split
from moodline.evaluation.leaderboard import entry_for, measure, ranked
from moodline.evaluation.outcome import Outcome
from moodline.models.training import Trainer
from moodline.settings import Settings
from moodline.tasks.stage import stage
from moodline.tasks.train import Field
from moodline.text import Tokens


@stage("evaluate")
def evaluate(
    field: Field, trainer: Trainer, split: Split, test_tokens: Tokens, settings: Settings
) -> Outcome:
    ranking = ranked(field.trained)
    with ThreadPoolExecutor(1) as beside:
        refitted = beside.submit(trainer.refit, ranking[0])
        leaderboard = tuple(entry_for(trained, split.test, test_tokens) for trained in ranking)
    model = refitted.result()
    return Outcome(
        settings, split, leaderboard, field.failures, model, measure(model, split.test, test_tokens)
    )
