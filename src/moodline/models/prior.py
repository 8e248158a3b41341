"""What emoji and emoticons mean to a model whose training rows had few or none of them."""

import numpy as np
from numpy.typing import NDArray

from moodline.features.lexicon import Lexicon
from moodline.features.valence import afinn, pictures
from moodline.models.predictor import per_output
from moodline.text import Flag, Tokens

_CLEAR_VALENCE = 2
_ENOUGH_ROWS = 50_000
# A picture outweighs a word of like valence: people add one to say how the words are meant.
_STRENGTH = 2.0
_HALVED_AFTER = 5


def picture_prior(tokens: Tokens, labels: NDArray[np.int32], classes: int) -> Lexicon:
    """A picture pushes towards the classes that words of its polarity go with, whatever those are called.

    The push fades as the picture occurs in training, where the model learns its meaning for itself.
    """
    some = np.arange(0, len(tokens), 1 + len(tokens) // _ENOUGH_ROWS)
    valence = (afinn() + pictures()).sums(tokens[some])[:, 0]
    shares = (np.bincount(labels[some], minlength=classes) + 1) / (len(some) + classes)

    def lean(rows: NDArray[np.bool_]) -> NDArray[np.float64]:
        # Ten imaginary rows with the usual shares keep a handful of real ones from deciding.
        seen = np.bincount(labels[some[rows]], minlength=classes) + 10 * shares
        return per_output(np.log(seen / seen.sum() / shares))

    known = pictures()
    met = known.words.find(tokens.hashes[tokens.has(Flag.EMOJI | Flag.EMOTICON)])
    trust = _HALVED_AFTER / (_HALVED_AFTER + np.bincount(met, minlength=len(known.values))[1:, None])
    scores = known.values[1:, 0]
    push = np.where(scores > 0, lean(valence >= _CLEAR_VALENCE), lean(valence <= -_CLEAR_VALENCE))
    push *= _STRENGTH * np.abs(scores) * trust
    return Lexicon.of(known.words.hashes, push, push)
