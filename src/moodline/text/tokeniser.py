"""The one tokeniser. Training, scoring, splitting and explaining all come through here."""

from typing import Any

from moodline.parallel import in_batches
from moodline.text.characters import fold
from moodline.text.escapes import unescape
from moodline.text.inputs import Texts, as_texts, code_points
from moodline.text.scanner import scan
from moodline.text.spelling import spell
from moodline.text.steps import DEFAULT_STEPS, Steps
from moodline.text.tokens import Tokens


def tokenise(texts: Any, steps: Steps = DEFAULT_STEPS) -> Tokens:
    """Tokenise any number of texts, on all cores."""
    texts = as_texts(texts)
    return Tokens.concatenate(in_batches(lambda rows: tokenise_batch(texts[rows], steps), len(texts)))


def tokenise_batch(texts: Texts, steps: Steps) -> Tokens:
    points = code_points(texts)
    tagged = fold(unescape(points) if steps.entities else points)
    return spell(tagged, scan(tagged, steps), shorten=steps.elongation)
