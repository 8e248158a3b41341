import numpy as np

from moodline.models.corpus import build_corpus
from moodline.models.training import Trainer
from moodline.models.variants import VARIANTS
from moodline.text import tokenise

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def trainer_for(texts, labels, metric="macro_f1"):
    classes, numbers = np.unique(labels, return_inverse=True)
    variants = [VARIANTS[name].suited_to(len(texts)) for name in ("encoder", "blend")]
    return Trainer(
        build_corpus(tokenise(texts), numbers, classes.tolist(), variants, texts), metric
    ), variants
