"""Sends each text to its topic's own model, where the topic has one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodline.errors import MoodlineError
from moodline.models.predictor import Predictor
from moodline.text import Steps, tokenise
from moodline.text.inputs import Texts, as_texts

Rows = NDArray[np.int64]


@dataclass(frozen=True)
class TopicModel:
    """A topic's log odds are the general model's times `trust`, plus those of its own predictor."""

    trust: float
    predictor: Predictor


def topic_key(topic: Any) -> str:
    """`Virgin America` and `virgin america ` are one topic."""
    return "" if topic is None else " ".join(str(topic).split()).casefold()


def rows_by_topic(topics: Texts) -> dict[str, Rows]:
    if isinstance(topics, Sequence):
        names = list(dict.fromkeys(topics))
        codes = np.fromiter(map({name: code for code, name in enumerate(names)}.get, topics), np.int64)
    else:
        import pyarrow as pa

        encoded = (
            pa.chunked_array(topics).cast(pa.string()).fill_null("").combine_chunks().dictionary_encode()
        )
        names, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    keys, merged = np.unique(np.array(list(map(topic_key, names)), object), return_inverse=True)
    order = np.argsort(merged[codes], kind="stable")
    return dict(zip(keys, np.split(order, np.bincount(merged[codes]).cumsum()[:-1]), strict=False))


def routes(models: Mapping[str, TopicModel], topics: Any, texts: int) -> list[tuple[TopicModel, Rows]]:
    """A single topic stands for all the texts."""
    topics = [topics] * texts if isinstance(topics, str) else as_texts(topics)
    if len(topics) != texts:
        raise MoodlineError(
            f"Got {texts} texts but {len(topics)} topics: give one topic, or one for each text."
        )
    return (
        [(models[key], rows) for key, rows in rows_by_topic(topics).items() if key in models]
        if models
        else []
    )


def adjust(
    scores: NDArray[np.float32], texts: Texts, steps: Steps, routed: list[tuple[TopicModel, Rows]]
) -> None:
    """Turns the general model's scores into each topic's, in place."""
    for model, rows in routed:
        own = list(map(texts.__getitem__, rows.tolist())) if isinstance(texts, Sequence) else texts.take(rows)
        scores[rows] = model.trust * scores[rows] + model.predictor.scores(tokenise(own, steps))
