"""The tokeniser that training, scoring, splitting and explaining all use."""

from typing import Any

from numpy.typing import NDArray

from moodline.kernels.parallel import allocating_kernel, joined
from moodline.text.characters import fold
from moodline.text.escapes import unescape
from moodline.text.hashtags import split_hashtags
from moodline.text.inputs import Texts, as_texts, code_points
from moodline.text.repair import repair
from moodline.text.scanner import SWITCHES, scan
from moodline.text.spelling import spell
from moodline.text.steps import DEFAULT_STEPS, Steps
from moodline.text.tokens import TokenArrays, Tokens


def tokenise(texts: Any, steps: Steps = DEFAULT_STEPS) -> Tokens:
    """Tokenise any number of texts, on all cores."""
    texts = as_texts(texts)

    def arrays_of(rows: slice) -> list[NDArray]:
        batch = tokenise_batch(texts[rows], steps)
        return [batch.lengths, batch.hashes, batch.flags, batch.sizes, batch.letters]

    return Tokens.end_to_end(*joined(arrays_of, len(texts)))


def tokenise_batch(texts: Texts, steps: Steps) -> Tokens:
    points = repair(code_points(texts)) if steps.repair else code_points(texts)
    tagged = fold(unescape(points) if steps.entities else points)
    return Tokens(*_tokens(*tagged, SWITCHES(steps), steps.elongation))


@allocating_kernel
def _tokens(tagged: NDArray, text_bounds: NDArray, switches: tuple[bool, ...], shorten: bool) -> TokenArrays:
    bounds, spans = scan(tagged, text_bounds, switches)
    return spell(tagged, bounds, spans, shorten)


def clean_texts(texts: Texts, steps: Steps) -> list[str]:
    """Prepare texts for a model with its own tokeniser. Entities are decoded whatever the steps."""
    cleaned = unescape(repair(code_points(texts)) if steps.repair else code_points(texts)).strings()
    return list(map(split_hashtags, cleaned)) if steps.hashtag_words else cleaned
