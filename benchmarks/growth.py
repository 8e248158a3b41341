"""How each format, and each command of an analyst, grows in time and memory with ten times the rows.

python benchmarks/growth.py sentiment140/train.csv.gz [--rows 100000]

The tweets get made-up ids, times and brands: 100 brands over 20 days make 2,000 groups.
"""

import argparse
import json
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from measuring import MOODLINE, print_table, run

LABELS = 3_000
Tweet = dict[str, Any]


def as_json(record: Callable[[Tweet], Any], between: str = "\n", around: str = "%s\n") -> Callable:
    def write(tweets: pd.DataFrame, path: Path) -> None:
        records = (json.dumps(record(tweet)) for tweet in tweets.to_dict("records"))
        path.write_text(around % between.join(records))

    return write


def in_archive(tweet: Tweet) -> Any:
    return {"tweet": {"id_str": tweet["id"], "full_text": tweet["text"], "created_at": tweet["created_at"]}}


def in_stream(tweet: Tweet) -> Any:
    own = {name: tweet[name] for name in ("id", "text", "created_at")}
    users = [{"id": "1", "username": tweet["brand"]}]
    return {"data": own | {"author_id": "1", "edit_history_tweet_ids": []}, "includes": {"users": users}}


def in_outbox(tweet: Tweet) -> Any:
    note = {"id": tweet["id"], "type": "Note", "published": tweet["created_at"]}
    return {"type": "Create", "object": note | {"content": f"<p>{tweet['text']}</p>"}}


def in_label_studio(tweet: Tweet) -> Any:
    result = {"from_name": "sentiment", "type": "choices", "value": {"choices": [tweet["label"]]}}
    return {"id": tweet["id"], "data": {"text": tweet["text"]}, "annotations": [{"result": [result]}]}


def to_sqlite(tweets: pd.DataFrame, path: Path) -> None:
    with closing(sqlite3.connect(path)) as connection:
        tweets.to_sql("tweets", connection, index=False)


FORMATS: dict[str, tuple[str, Callable]] = {
    "CSV": ("in.csv", lambda tweets, path: tweets.to_csv(path, index=False)),
    "Parquet": ("in.parquet", pd.DataFrame.to_parquet),
    "SQLite": ("in.db", to_sqlite),
    "xlsx": ("in.xlsx", lambda tweets, path: tweets.to_excel(path, index=False)),
    "JSON lines": ("in.jsonl", as_json(dict)),
    "X's archive": ("tweets.js", as_json(in_archive, ",", "window.YTD.tweets.part0 = [%s]")),
    "X's stream": ("stream.jsonl", as_json(in_stream)),
    "Mastodon's outbox": (
        "outbox.json",
        as_json(in_outbox, ",", '{"type": "OrderedCollection", "orderedItems": [%s]}'),
    ),
    "Label Studio": ("tasks.json", as_json(in_label_studio, ",", "[%s]")),
}


def made_up(corpus: pd.DataFrame, rows: int) -> pd.DataFrame:
    random, tweets = np.random.default_rng(0), corpus.sample(rows, random_state=0)
    times = np.datetime64("2024-01-01") + random.integers(20 * 86_400, size=rows).astype("timedelta64[s]")
    return tweets.assign(
        id=(10**18 + np.arange(rows)).astype(str),
        created_at=np.char.add(times.astype(str), "Z"),
        brand=np.char.add("brand", random.integers(100, size=rows).astype(str)),
    )


def commands(tweets: pd.DataFrame, folder: Path) -> Iterator[tuple[str, list]]:
    for name, (file, write) in FORMATS.items():
        write(tweets, folder / file)
        yield f"`score` from {name}", ["score", folder / file, "-o", folder / "out.csv"]
    source, labelled = folder / "in.csv", folder / "labelled.csv"
    for name, file in {"Parquet": "out.parquet", "JSON lines": "out.jsonl", "xlsx": "out.xlsx"}.items():
        yield f"`score` to {name}", ["score", source, "-o", folder / file]
    yield "`evaluate`", ["evaluate", source]
    yield "`sample`", ["sample", source, "-n", LABELS, "--by", "brand", "-o", folder / "sample.xlsx"]
    tweets.sample(LABELS, random_state=1).to_csv(labelled, index=False)
    yield "`trends`", ["trends", source, "--by", "brand", "--labelled", labelled]


def main(source: str, rows: int) -> None:
    corpus = pd.read_csv(source, names=["label", "text"], encoding="latin-1", keep_default_na=False)
    corpus["label"] = corpus["label"].map({0: "negative", 4: "positive"})
    training, sizes = corpus.sample(400_000, random_state=1), (rows, 10 * rows)
    found: dict[str, list[str]] = {}
    with TemporaryDirectory() as home:
        os.environ["MOODLINE_HOME"] = home
        training.to_csv(Path(home, "training.csv"), index=False)
        run([*MOODLINE, "train", Path(home, "training.csv"), "--variants", "nbsvm"])
        for size in sizes:
            with TemporaryDirectory() as folder:
                for name, command in commands(made_up(corpus.drop(training.index), size), Path(folder)):
                    process = run([*MOODLINE, *command])
                    found.setdefault(name, []).append(f"{process.seconds:.1f} s, {process.gigabytes:.2f} GB")
    print_table(
        ["Command", *(f"{size:,} rows" for size in sizes)], ([name, *each] for name, each in found.items())
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("--rows", type=int, default=100_000)
    arguments = parser.parse_args()
    main(arguments.source, arguments.rows)
