"""Word lists and normalisation for recognising column names and labels."""

import re
import unicodedata

PREDICTED_LABEL = "predicted_label"
CONFIDENCE = "confidence"
SAMPLE_ID = "sample_id"


def _words(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


TEXT_WORDS = _words("text texts tweet tweets content message body review comment sentence post texto texte")
REMARK_WORDS = _words("message comment context statustext")
"""Names that an API's answer uses for a remark on itself, so such a text does not show that it is a post."""
LABEL_WORDS = _words("label labels sentiment sentiments polarity class target sentimiento sentimento")
POSSIBLE_LABEL_WORDS = _words("category emotion rating stars score mood annotation tag y")
NON_LABEL_WORDS = _words(
    "confidence conf probability prob source reason predicted prediction pred suggestion suggestions"
)
"""A column with one of these in its name describes a label but does not hold one."""
EXCERPT_WORDS = _words("selected excerpt snippet preview short truncated span summary quoted")
METADATA_WORDS = _words(
    "id index unnamed date time created day month year user username name author lang language location "
    "topic brand airline query flag split fold count likes retweets retweet replies followers url"
)
POST_FIELD_WORDS = _words(
    "tweettype posttype truncated favorite favorited retweeted isquote isquotestatus isreply replysettings "
    "possiblysensitive verified protected timezone display impressions link"
)
"""What platforms say of a post. Like metadata, it has few values, but it is never guessed to be the label."""
NO_LABEL = _words(r"na n/a <na> nan null \n #n/a #div/0! #ref! #value! #name? #num! #null!") | {""}
"""Spellings of a missing value. `none` is left out, since it is a class in some corpora."""

_DEGREES = {"extremely", "highly", "mildly", "slightly", "somewhat", "strongly", "very"}
_SENTIMENT_NAMES = {
    1: "positive pos good happy bullish positivo positif positiv",
    0: "neutral neu neutro neutre",
    -1: "negative neg bad sad bearish negativo négatif negativ",
    None: "mixed irrelevant objective obj",
}
_POLARITIES = {name: polarity for polarity, names in _SENTIMENT_NAMES.items() for name in names.split()}


def name_words(name: str) -> list[str]:
    """Split a name into lower-case words: `OriginalTweet` and `original_tweet` both give original, tweet."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def name_key(name: str) -> str:
    return "".join(name_words(name))


def is_named(name: str, words: frozenset[str]) -> bool:
    """Return whether the name is one of the words, or ends in one of 4+ letters. Case is ignored."""
    return name_key(name) in words or any(name_key(name).endswith(word) for word in words if len(word) > 3)


def is_number(value: str) -> bool:
    return re.fullmatch(r"[+-]?([0-9]+([.,][0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?", value.strip()) is not None


def canonical(label: str) -> str:
    """Normalise a label's spelling, so that a class keeps its name from one export to the next."""
    label = unicodedata.normalize("NFKC", label).replace("\u2212", "-")
    label = " ".join(re.sub("[\u200b\ufeff]", "", label).lower().split())
    label = re.sub(r"""^(["'])\s*(.*?)\s*\1$""", r"\2", label)
    label = re.sub(r"(?<=[^\W\d])[.,;]$", "", label)
    if is_number(label):
        return f"{float(label.replace(',', '.')) + 0:.15g}"
    return label


def is_sentiment(label: str) -> bool:
    """Return whether a label names a sentiment, as `neg` and `very positive` do."""
    return _without_degree(label) in _POLARITIES


def polarity_of(label: str) -> int | None:
    """Return 1, 0 or -1 for a positive, neutral or negative class name, and None for any other.

    A number gives None, because corpora differ on what 2 means.
    """
    return _POLARITIES.get(_without_degree(label))


def _without_degree(label: str) -> str:
    words = label.casefold().replace("_", " ").replace("-", " ").split()
    return " ".join(word for word in words if word not in _DEGREES)
