"""What people would use instead, each from raw strings in memory to labels."""

import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

_PUNCTUATION = re.compile(r"([.!?,'/()])")

FASTTEXT_TUNED = {"wordNgrams": 3, "dim": 10, "epoch": 2, "lr": 0.2, "bucket": 10_000_000}


class FastText:
    """With the preparation of fastText's own tutorial: lower case, and spaces round punctuation."""

    def __init__(self, **settings: Any) -> None:
        self.settings = settings

    def fit(self, texts: Sequence[str], labels: Sequence[int]) -> Self:
        """Autotuning keeps the last fifth of the rows to choose on, then trains again on them all."""
        import fasttext

        lines = [f"__label__{label} {prepared(text)}\n" for text, label in zip(texts, labels, strict=True)]
        with TemporaryDirectory() as folder:

            def written(name: str, part: list[str]) -> str:
                Path(folder, name).write_text("".join(part), encoding="utf-8")
                return str(Path(folder, name))

            settings, cut = self.settings, len(lines) * 4 // 5
            if "autotuneDuration" in settings:
                files = {
                    "input": written("fit", lines[:cut]),
                    "autotuneValidationFile": written("held", lines[cut:]),
                }
                best = fasttext.train_supervised(**files, **settings, verbose=0).f.getArgs()
                names = ("lr", "dim", "epoch", "wordNgrams", "minn", "maxn", "bucket")
                settings = {name: getattr(best, name) for name in names} | {"thread": settings["thread"]}
            self.model = fasttext.train_supervised(written("all", lines), **settings, verbose=0)
        return self

    def predict(self, texts: Sequence[str]) -> list[int]:
        return [int(labels[0][9:]) for labels in self.model.predict(list(map(prepared, texts)))[0]]


def prepared(text: str) -> str:
    return _PUNCTUATION.sub(r" \1 ", text.lower().replace("\n", " "))


def svm_ngram() -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    return make_pipeline(TfidfVectorizer(ngram_range=(1, 3)), LinearSVC())


def words_and_characters() -> Any:
    """A strong plain model for small, unbalanced data."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline, make_union

    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2)
    return make_pipeline(
        make_union(words, characters), LogisticRegression(C=2, class_weight="balanced", max_iter=500)
    )
