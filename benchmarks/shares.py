"""How often the intervals and verdicts of `moodline trends` are right, over random draws of labels.

uv run --with ppi-python python benchmarks/shares.py DATA_FOLDER --base exported/semeval

The folder holds airline.csv, sanders.csv and semeval2017/topics-five-point.tsv. The base is the export of
`moodline train semeval2017/train.tsv`. ppi-python is in no group: it installs a package named `tests`.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory
from measuring import print_table
from scipy.special import softmax
from shares_trial import MIN_ROWS, Trial

from moodline.data.keys import keys_of
from moodline.data.near_duplicates import find_near_duplicates
from moodline.models.batch import Batch
from moodline.models.training_data import TrainingData
from moodline.registry.bases import load_base
from moodline.settings import Settings
from moodline.shares.changes import CHANGED
from moodline.training.selection import select_model
from moodline.training.variants import variants_for


def read_corpora(folder: Path) -> dict[str, pd.DataFrame]:
    airline, sanders = pd.read_csv(folder / "airline.csv"), pd.read_csv(folder / "sanders.csv")
    semeval = pd.read_csv(folder / "semeval2017/topics-five-point.tsv", sep="\t", header=None, quoting=3)
    days = pd.to_datetime(airline["tweet_created"], utc=True).dt.strftime("%Y-%m-%d")
    polarity = np.sign(semeval[2]).map({-1: "negative", 0: "neutral", 1: "positive"})
    columns = {
        "airline": (airline["text"], airline["airline_sentiment"], airline["airline"], days),
        "sanders": (sanders["TweetText"], sanders["Sentiment"], sanders["Topic"], ""),
        "semeval": (semeval[3], polarity, semeval[1], ""),
    }
    return {
        name: pd.DataFrame(dict(zip(("text", "label", "group", "day"), own, strict=True))).assign(
            row=lambda frame: frame.index.astype(str)
        )
        for name, own in columns.items()
    }


def probabilities_of(texts: list[str], labels: list[str], rows: np.ndarray, base: str | None) -> np.ndarray:
    """Train `adapted`, or `nbsvm` without a base. Texts that it trained on get out-of-fold probabilities."""
    classes, keys = tuple(sorted(set(labels))), keys_of(texts)
    rows = rows[np.sort(np.unique(keys[rows], return_index=True)[1])]
    batch, loaded = Batch(texts), base and load_base(base)
    own = batch.take(rows)
    codes = np.searchsorted(classes, np.array(labels)[rows]).astype(np.int32)
    data = TrainingData(own, codes, classes, find_near_duplicates(own.texts, keys[rows]).groups)
    settings = Settings(variants=("adapted" if base else "nbsvm",), base=loaded)
    selection = select_model(replace(data, base=loaded and loaded.model), variants_for(settings, len(rows)))
    probabilities, validation = selection.refit().predict_proba(batch), selection.winner.validation
    position = pd.Index(keys[rows[validation.rows]]).get_indexer(keys)
    return np.where(position[:, None] >= 0, softmax(validation.log_odds, axis=1)[position], probabilities)


class Cases:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.corpora, self._base = read_corpora(arguments.folder), arguments.base
        self._train = Memory(arguments.cache, verbose=0).cache(probabilities_of)
        self.draws = range(arguments.seed, arguments.seed + arguments.draws)
        self._as_it_is = load_base(self._base).model

    def trained(self, corpus: str, labels: int, draw: int) -> Trial:
        tweets = self.corpora[corpus]
        rows = np.random.default_rng(draw).permutation(len(tweets))[:labels]
        # The base trained on SemEval's topics, so there the labels alone train the model.
        base = None if corpus == "semeval" else self._base
        return Trial(tweets, self._train(tweets["text"].tolist(), tweets["label"].tolist(), rows, base), rows)

    def other_subject(self, labels: int, draw: int) -> Trial:
        tweets = self.corpora["airline"]
        rows = np.random.default_rng(draw).permutation(len(tweets))[:labels]
        return Trial(
            tweets, softmax(Batch(tweets["text"]).scores(self._as_it_is.scorer), axis=1), rows, False
        )

    def outcomes(self, draw: int) -> Iterator[tuple[str, list[dict]]]:
        trial, random = self.trained("airline", 1300, draw), np.random.default_rng([1, draw])
        yield "airline, 1,300 labels", list(trial.outcomes(peers=True))
        yield "airline, 300", list(self.trained("airline", 300, draw).outcomes())
        yield "Sanders, 300", list(self.trained("sanders", 300, draw).outcomes())
        yield "SemEval, 600", list(self.trained("semeval", 600, draw).outcomes())
        elsewhere = self.other_subject(1300, draw)
        yield "airline, a SemEval model", list(elsewhere.outcomes())

        few = self.other_subject(300, draw)
        yield (
            "airline as six totals, a SemEval model, 300",
            list(replace(few, tweets=few.tweets.assign(day="")).outcomes()),
        )

        sizes = trial.tweets.groupby(["group", "day"]).size()
        name, day = random.choice(sizes.index[sizes >= MIN_ROWS])
        is_airline, is_day = (
            (trial.tweets["group"] == name).to_numpy(),
            (trial.tweets["day"] == day).to_numpy(),
        )
        # The model's training must lack those labels too, so this is the SemEval model.
        fewer = replace(elsewhere, labelled=elsewhere.labelled[~(is_airline | is_day)[elsewhere.labelled]])
        yield (
            "airline, an airline and a day without labels: those",
            [each for each in fewer.outcomes() if name == each["group"] or day == each["day"]],
        )
        for what, is_wrong in (("one airline", is_airline), ("one airline's day", is_airline & is_day)):
            swapped = np.where(is_wrong[:, None], trial.probabilities[:, ::-1], trial.probabilities)
            wrong = set(trial.tweets[is_wrong].groupby(["group", "day"]).indices)
            found = list(replace(trial, probabilities=swapped).outcomes())
            yield f"airline, scores reversed for {what}: all", found
            yield (
                f"airline, scores reversed for {what}: there",
                [each for each in found if (each["group"], each["day"]) in wrong],
            )

    def claims_a_change(self, draw: int) -> bool:
        """Shuffle the groups and days among the tweets, so that nothing differs but by chance."""
        trial = self.trained("airline", 1300, draw)
        order = np.random.default_rng([2, draw]).permutation(len(trial.tweets))
        shuffled = trial.tweets.assign(
            **{name: trial.tweets[name].to_numpy()[order] for name in ("group", "day")}
        )
        return any(
            change["verdict"] == CHANGED for change in replace(trial, tweets=shuffled).shares().changes
        )

    def decided_after(self, draw: int) -> list[bool]:
        """Take one open comparison, add half, all and twice the labels that it asks for, and look again."""
        first = self.other_subject(300, draw)
        changes = first.shares().changes
        open_ones = [at for at, change in enumerate(changes) if 0 < (change["more_labels"] or 0) <= 5000]
        if not open_ones:
            return []
        at = np.random.default_rng([3, draw]).choice(open_ones)
        sizes = (300 + round(times * changes[at]["more_labels"]) for times in (0.5, 1, 2))
        return [
            not self.other_subject(size, draw).shares().changes[at]["verdict"].startswith("cannot")
            for size in sizes
        ]


def summary(outcomes: pd.DataFrame) -> list[str]:
    used = outcomes[outcomes["corrected"]].astype({"low": float, "high": float})
    used = used.assign(
        covered=used["truth"].between(used["low"] - 1e-9, used["high"] + 1e-9),
        error=(used["estimate"] - used["truth"]).abs(),
        half_width=(used["high"] - used["low"]) / 2,
    )
    parts = used, used[used["class"] == "negative"]
    figures = (100 * part[name].mean() for part in parts for name in ("covered", "error", "half_width"))
    return [*(f"{figure:.1f}" for figure in figures), f"{1 - outcomes['corrected'].mean():.0%}"]


def main(arguments: argparse.Namespace) -> None:
    cases = Cases(arguments)
    if "intervals" in arguments.parts:
        records = [
            each | {"case": case}
            for draw in cases.draws
            for case, found in cases.outcomes(draw)
            for each in found
        ]
        rows = [
            [*key, *summary(own)]
            for key, own in pd.DataFrame(records).groupby(["case", "method"], sort=False)
        ]
        figures = ["Covered", "Error", "Half-width"]
        print_table(
            [
                "Case",
                "Method",
                *figures,
                *(f"Negative: {each.lower()}" for each in figures),
                "Sample refused",
            ],
            rows,
        )
    if "changes" in arguments.parts:
        claims = np.mean(list(map(cases.claims_a_change, cases.draws)))
        print(f"Reports that claim a change where there is none: {claims:.0%}")
    if "labels" in arguments.parts:
        asked = list(filter(None, map(cases.decided_after, cases.draws)))
        decided = np.mean(asked, axis=0)
        print(
            f"Decided after half, all and twice the labels asked for, in {len(asked)} draws: "
            + ", ".join(f"{each:.0%}" for each in decided)
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--base", required=True)
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument(
        "--seed", type=int, default=1000, help="The first draw. Those below 1000 chose the priors."
    )
    parser.add_argument("--parts", nargs="+", default=["intervals", "changes", "labels"])
    parser.add_argument("--cache", help="A folder in which to keep the trained models' probabilities.")
    main(parser.parse_args())
