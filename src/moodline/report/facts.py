"""What a run found as plain values: what `--json` prints and `summary.json` holds."""

from dataclasses import asdict
from typing import Any

from moodline.data.dataset import Dataset
from moodline.diagnosis.findings import Diagnosis
from moodline.diagnosis.review import REVIEW_FILE
from moodline.evaluation.decision import Decision
from moodline.evaluation.metrics import Evaluation
from moodline.evaluation.outcome import Entry, Outcome
from moodline.evaluation.topics import TopicResult

Facts = dict[str, Any]


def training_facts(outcome: Outcome, dataset: Dataset, decision: Decision, version: int) -> Facts:
    split, topics = outcome.split, outcome.topics
    variants = {entry.name: _entry(entry) for entry in outcome.leaderboard}
    variants[outcome.winner.name] |= figures(outcome.final) | {"refitted": True}
    return {
        "source": dataset.source,
        "rows": dataset.counts | {"train": len(split.train), "test": len(split.test)},
        "merged": asdict(split.merged),
        "labels": dataset.label_counts,
        "metric": outcome.settings.metric,
        "variants": variants,
        "failures": outcome.failures,
        "winner": outcome.winner.name,
        "decision": asdict(decision) | {"version": version},
        "topics": topics
        and {
            "overall": _topic(topics.overall),
            "each": {name: _topic(own) for name, own in topics.each.items()},
        },
    }


def diagnosis_facts(diagnosis: Diagnosis) -> Facts:
    """The file of suspects lies beside the report."""
    mending, suspects, curve, shortcut = (
        diagnosis.mending,
        diagnosis.suspects,
        diagnosis.curve,
        diagnosis.shortcut,
    )
    return {
        "corrections": {
            "read": len(mending.corrections),
            "changed_rows": mending.changed_rows,
            "unmatched": mending.unmatched,
        },
        "suspects": None if suspects is None else {"rows": len(suspects), "file": REVIEW_FILE},
        "learning_curve": curve
        and {
            "points": [{"rows": rows, "score": score} for rows, score in curve.scores.items()],
            "more_labels_help": curve.more_labels_help,
            "verdict": curve.verdict,
        },
        "shortcut": shortcut and asdict(shortcut) | {"warning": shortcut.warning},
    }


def figures(evaluation: Evaluation) -> Facts:
    estimates = {name: getattr(evaluation, name) for name in evaluation.headline}
    intervals = {name: [estimate.low, estimate.high] for name, estimate in estimates.items()}
    return evaluation.headline | {"intervals": intervals, "calibration_error": evaluation.calibration_error}


def _topic(result: TopicResult) -> Facts:
    general = result.general.headline
    return {
        "rows": result.routed.rows,
        "own_model": result.has_own_model,
        **result.routed.headline,
        "general": general,
    }


def _entry(entry: Entry) -> Facts:
    costs = ("validation_score", "fit_seconds", "texts_per_second", "model_bytes")
    return figures(entry.test) | {name: getattr(entry, name) for name in costs} | {"refitted": False}
