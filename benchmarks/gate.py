"""How often the gate lets a worse challenger through, and how often it stops a better one.

python benchmarks/gate.py DATA [--rounds N] [--seed N]

DATA holds airline.csv, semeval2017/train.tsv and sentiment140/six-columns-20k.csv.gz. A third of each corpus
is never shown to moodline, and says how good each model really is.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import starmap
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from measuring import print_table

from moodline.data.labelled import read_labelled
from moodline.data.parts import Dataset, Split, Subset
from moodline.data.split import as_subset, deduplicate, split_by_key
from moodline.evaluation.candidate import Candidate
from moodline.evaluation.gate import decide
from moodline.evaluation.metrics import score
from moodline.settings import ReadOptions, Settings
from moodline.training.result import score_on_test_rows
from moodline.training.selection import select_model, training_data
from moodline.training.variants import variants_for

CORPORA = {
    "airline": "airline.csv",
    "SemEval": "semeval2017/train.tsv",
    "Sentiment140": "sentiment140/six-columns-20k.csv.gz",
}
SIZES = (200, 500, 1000, 2000, 3000, 4000, 6000)


@dataclass(frozen=True)
class Corpus:
    classes: tuple[str, ...]
    pool: Subset
    judges: Subset


@dataclass(frozen=True)
class Recipe:
    rows: Subset
    variant: str = "fast"


@dataclass(frozen=True)
class Retraining:
    corpus: str
    kind: str
    rows: int
    gain: float
    """In points of macro F1, on the rows that moodline never saw."""
    challenger: Candidate
    champion: Candidate
    split: Split


def load(path: Path, random: np.random.Generator) -> Corpus:
    dataset = read_labelled(path, ReadOptions(labels="0=negative,4=positive"))
    classes = tuple(dataset.label_counts)
    whole, distinct, _ = deduplicate(as_subset(dataset, classes))
    rows = random.permutation(distinct[np.unique(whole.groups[distinct], return_index=True)[1]])
    return Corpus(classes, whole.take(rows[len(rows) // 3 :]), whole.take(rows[: len(rows) // 3]))


def train(recipe: Recipe, classes: tuple[str, ...]) -> tuple[Candidate, Split]:
    """The steps of `moodline train`, without its servers."""
    table = recipe.rows.rows.drop_columns("label")
    table = table.append_column("label", pa.DictionaryArray.from_arrays(recipe.rows.labels, classes))
    split = split_by_key(Dataset("rows", table, pa.table({}), {}), "all", 0.2, 0)
    settings = Settings(variants=(recipe.variant,))
    selection = select_model(training_data(split, settings), variants_for(settings, len(split.train)))
    return score_on_test_rows(selection, split, settings).as_challenger(), split


def recipes(
    corpus: Corpus, other: Corpus, random: np.random.Generator
) -> Iterator[tuple[str, Recipe, Recipe]]:
    """A champion and a challenger for each kind of retraining."""
    pool, classes = corpus.pool.take(random.permutation(len(corpus.pool))), len(corpus.classes)

    def rows(start: int, count: int) -> Subset:
        return pool.take(np.arange(start, min(start + count, len(pool))))

    def spoilt(part: Subset, wrong: np.ndarray, label: Callable[[np.ndarray], np.ndarray]) -> Subset:
        return replace(part, labels=np.where(wrong, label(part.labels), part.labels).astype(np.int32))

    def noisy(part: Subset) -> Subset:
        wrong = random.random(len(part)) < random.uniform(0.05, 0.4)
        return spoilt(part, wrong, lambda labels: (labels + random.integers(1, classes, len(part))) % classes)

    def sizes() -> list[int]:
        return sorted(random.choice(SIZES, 2, replace=False))

    small, large = sizes()
    yield "More rows", Recipe(rows(0, small)), Recipe(rows(0, large))
    small, large = sizes()
    yield "Fewer rows", Recipe(rows(0, large)), Recipe(rows(0, small))
    for _ in range(2):
        old, new = random.choice(SIZES[:-1], 2)
        yield "Other rows", Recipe(rows(0, old)), Recipe(rows(old, new))
    size = random.choice(SIZES[2:-1])
    same, others, both = rows(0, size), rows(size, size), rows(0, 2 * size)
    yield "Labels spoilt", Recipe(same), Recipe(noisy(same))
    yield "Labels cleaned", Recipe(noisy(same)), Recipe(same)
    weak, _ = train(Recipe(rows(size, random.choice(SIZES[:4]))), corpus.classes)
    answers = weak.predict(same, corpus.classes)[0].astype(np.int32)
    yield "Labelled by a model", Recipe(same), Recipe(replace(same, labels=answers))
    yield "Other rows, noisy", Recipe(same), Recipe(noisy(others))
    yield "Other rows, cleaner", Recipe(noisy(same)), Recipe(others)
    added = (np.arange(len(both)) >= size) & (random.random(len(both)) < random.uniform(0.2, 1))
    yield "Swapped rows added", Recipe(same), Recipe(spoilt(both, added, lambda labels: classes - 1 - labels))
    for _ in range(2):
        old, new = random.choice(["afinn", "nb", "logreg", "svm_ngram", "fast", "nbsvm"], 2, replace=False)
        yield "Another variant", Recipe(same, old), Recipe(same, new)

    foreign = other.pool.take(random.permutation(len(other.pool)))
    labels = np.array(
        [corpus.classes.index(name) if name in corpus.classes else -1 for name in other.classes]
    )
    foreign = replace(foreign, labels=labels[foreign.labels].astype(np.int32))
    foreign = foreign.take(np.flatnonzero(foreign.labels >= 0)[:size])
    own = rows(size, int(size * random.uniform(0, 0.8)))
    yield "Another subject mixed in", Recipe(same), Recipe(joined(own, foreign))
    yield "Another subject added", Recipe(same), Recipe(joined(same, foreign))


def joined(one: Subset, other: Subset) -> Subset:
    arrays = (np.append(getattr(one, name), getattr(other, name)) for name in ("labels", "keys", "groups"))
    return Subset(pa.concat_tables([one.rows, other.rows], promote_options="default"), *arrays)


def true_score(contender: Candidate, corpus: Corpus) -> float:
    answers = contender.predict(corpus.judges, corpus.classes)[0]
    return 100 * score("macro_f1", corpus.judges.labels, answers, len(corpus.classes))


def retrainings(data: Path, rounds: int, seed: int) -> Iterator[Retraining]:
    random = np.random.default_rng(seed)
    corpora = {name: load(data / path, random) for name, path in CORPORA.items()}
    for _ in range(rounds):
        for name, corpus in corpora.items():
            other, classes = corpora["airline" if name == "SemEval" else "SemEval"], corpus.classes
            for kind, old, new in recipes(corpus, other, random):
                (champion, _), (challenger, split) = train(old, classes), train(new, classes)
                gain = true_score(challenger, corpus) - true_score(champion, corpus)
                yield Retraining(name, kind, len(new.rows), gain, challenger, champion, split)


def in_turn(sources: list[Subset], classes: tuple[str, ...]) -> Iterator[tuple[Candidate, str]]:
    """Retrain on each source, and give the champion afterwards with the first check that failed."""
    champion = None
    for source in sources:
        challenger, split = train(Recipe(source), classes)
        decision, held_out = decide(challenger, champion, split, "macro_f1")
        if decision.promoted or champion is None:
            champion = replace(challenger, held_out=held_out)
        yield champion, next((check.name for check in decision.checks if check.passed is False), "Promoted")


def day_by_day(path: Path) -> None:
    dataset, table = read_labelled(path, ReadOptions()), pd.read_csv(path)
    assert dataset.rows.num_rows == len(table)
    classes, days = tuple(dataset.label_counts), table["tweet_created"].str[:10].to_numpy()
    whole, dates = as_subset(dataset, classes), sorted(set(days))[1:]  # The first day has four tweets.

    def row(title: str, width: int) -> list[str]:
        windows = (dates[max(last - width, 0) : last] for last in range(1, len(dates) + 1))
        sources = [whole.take(np.flatnonzero(np.isin(days, window))) for window in windows]
        return [title, *(result for _, result in in_turn(sources, classes))]

    feeds = {"Growing": len(dates), "Last four days": 4, "Last three days": 3, "Last two days": 2}
    print_table(["airline.csv", *dates], starmap(row, feeds.items()))


def slow_decay(data: Path, rounds: int, seed: int) -> None:
    """Airline tweets give way to SemEval's, a tenth of the file at a time."""
    random, losses = np.random.default_rng(seed), []
    for _ in range(rounds):
        own, other = (load(data / CORPORA[name], random) for name in ("airline", "SemEval"))
        sources = [
            joined(own.pool.take(np.arange(4000 - count)), other.pool.take(np.arange(count)))
            for count in range(0, 4001, 400)
        ]
        champions = [champion for champion, _ in in_turn(sources, own.classes)]
        losses.append(true_score(champions[-1], own) - true_score(champions[0], own))
    print(
        f"After ten steps the champion had changed by {np.mean(losses):+.1f}, at worst {np.min(losses):+.1f}."
    )


def summary(results: list[tuple[str, str, int, float, bool]]) -> None:
    bands: dict[str, Callable[[int, float], bool]] = {
        "3 points or more worse": lambda _, gain: gain <= -3,
        "1 to 3 worse": lambda _, gain: -3 < gain <= -1,
        "Within a point": lambda _, gain: abs(gain) < 1,
        "2 or more better, on 2,000 rows or more": lambda rows, gain: gain >= 2 and rows >= 2000,
    }

    def row(title: str) -> list[str]:
        own = [each[2:] for each in results if title in ("All", *each[:2])]
        live = [[promoted for rows, gain, promoted in own if band(rows, gain)] for band in bands.values()]
        return [title, str(len(own)), *(f"{sum(each)} of {len(each)}" for each in live)]

    titles = ["All", *CORPORA, *dict.fromkeys(each[1] for each in results)]
    print_table(["Promoted", "Retrainings", *bands], map(row, titles))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=20, help="of 42 retrainings each")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    summary(
        [
            (
                *(each.corpus, each.kind, each.rows, each.gain),
                decide(each.challenger, each.champion, each.split, "macro_f1")[0].promoted,
            )
            for each in retrainings(arguments.data, arguments.rounds, arguments.seed)
        ]
    )
    day_by_day(arguments.data / CORPORA["airline"])
    slow_decay(arguments.data, arguments.rounds, arguments.seed)
