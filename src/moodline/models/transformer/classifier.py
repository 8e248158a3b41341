"""Loads a ready sequence classifier, with its own head, class names and tokenizer, as a `Model`."""

import csv
import re
from pickle import UnpicklingError
from typing import Any

import numpy as np

from moodline.data.keywords import canonical
from moodline.data.labels import parse_renames
from moodline.data.sources import EXAMPLE
from moodline.errors import MoodlineError
from moodline.models.model import ADOPTED, Model
from moodline.models.transformer import hub, pretrained
from moodline.models.transformer.extras import require_for_training
from moodline.models.transformer.scorer import TransformerScorer
from moodline.models.transformer.tokenizer import LINK, TweetTokenizer, clean_texts
from moodline.text.steps import NO_STEPS

_STEPS = NO_STEPS.switched(on=("repair", "entities"))
# Cardiff NLP's cards ask for these rewrites. A downloaded copy is known by its folder or its config.json.
_FROM_CARDIFF = re.compile(r"cardiffnlp|tweeteval|twitter-(xlm-)?roberta", re.IGNORECASE)
_CARDIFF_REWRITES = ((r"(?<!\S)@\S+", "@user"), (r"(?<!\S)http\S*", "http"))
# For any other, a link's words must not count, but it should still look like a tweet's: a plain `http` is new
# to a model that trained on raw tweets, and cost one up to two points.
_REWRITES = ((LINK, "http://t.co/"),)


def load_classifier(name_or_folder: str, labels: str | None = None, needs_names: bool = True) -> Model:
    """Load a sequence classifier from the Hugging Face Hub or a folder, and convert it to ONNX.

    Its classes keep their order, in lower case. `labels` renames them by name or number, as in
    `0=negative,1=positive`, or lists them all in order. Classes named `LABEL_0` need it, if
    `needs_names`.
    """
    require_for_training("Converting a Hugging Face classifier")
    from moodline.models.transformer.conversion import to_onnx
    from moodline.models.transformer.network import ReadyNetwork

    with pretrained.quietly_loading(name_or_folder, "classifier") as source:
        config = pretrained.load_config(source)
        _check_head(source, config)
        names = tuple(canonical(str(config.id2label[at])) for at in range(config.num_labels))
        classes = _class_names(source, names, labels) if needs_names else names
        network = ReadyNetwork(_load_weights(source, config))
        own = pretrained.load_tokenizer(source).backend_tokenizer
        is_cardiff = _FROM_CARDIFF.search(source + pretrained.config_file(source).read_text("utf-8"))
    tokenizer = TweetTokenizer.wrapping(own, None, _CARDIFF_REWRITES if is_cardiff else _REWRITES)
    scorer = TransformerScorer(tokenizer, to_onnx(network, tokenizer, _example_texts()), _STEPS)
    return Model(classes, scorer, np.zeros(len(classes)), ADOPTED, _STEPS)


def _example_texts() -> list[str]:
    """Return the bundled example's texts, on which int8 is calibrated and checked."""
    with EXAMPLE.open(encoding="utf-8", newline="") as stream:
        return clean_texts([row["text"] for row in csv.DictReader(stream)], _STEPS)


def _check_head(source: str, config: Any) -> None:
    if not any(name.endswith("ForSequenceClassification") for name in config.architectures or ()):
        raise MoodlineError(
            f"{source} is not a sequence classifier: choose one that is, or fine-tune it on labelled tweets"
            " with `moodline train FILE --variants encoder --encoder MODEL`."
        )
    if config.num_labels < 2 or config.problem_type not in (None, "single_label_classification"):
        raise MoodlineError(
            f"{source} gives each text a number or several labels: choose a classifier that gives one class."
        )
    if any("entail" in str(name).lower() for name in config.id2label.values()):
        raise MoodlineError(
            f"{source} compares pairs of texts, as zero-shot models do: choose a classifier of single texts."
        )


def _load_weights(source: str, config: Any) -> Any:
    from transformers import AutoModelForSequenceClassification as Classifier

    is_pickled = not hub.download_weights(source) and hub.download_weights(source, "pytorch_model.bin")
    try:
        return pretrained.load_weights(Classifier, source, config, safetensors=not is_pickled)
    except (UnpicklingError, EOFError):
        # Torch's own message advises loading the file without restrictions.
        raise ValueError("its pytorch_model.bin is damaged, or holds more than weights") from None


def _class_names(source: str, own: tuple[str, ...], labels: str | None) -> tuple[str, ...]:
    names = list(own)
    if labels and "=" in labels:
        renames = parse_renames(labels)
        places = {str(at): at for at in range(len(own))} | {name: at for at, name in enumerate(names)}
        if unknown := sorted(renames.keys() - places.keys()):
            raise MoodlineError(f"--labels names {unknown[0]!r}, but {source} has {', '.join(names)}.")
        for old, new in renames.items():
            names[places[old]] = new
    elif labels:
        names = [name.strip() for name in labels.split(",")]
    if len(names) != len(own) or len(set(map(canonical, filter(None, names)))) != len(own):
        raise MoodlineError(f"{source} has {len(own)} classes: give each a name of its own with --labels.")
    if unnamed := [name for name in names if re.fullmatch(r"label_\d+", name)]:
        example = "0=negative,1=positive" if len(own) == 2 else "0=negative,1=neutral,2=positive"
        raise MoodlineError(
            f"{source} does not say what {unnamed[0].upper()} means: look in its model card, and name its"
            f" {len(own)} classes with --labels, as in {example}."
        )
    return tuple(names)
