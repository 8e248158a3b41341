"""What a class's name says about its sentiment."""

_DEGREES = {"extremely", "highly", "mildly", "slightly", "somewhat", "strongly", "very"}
_POLARITIES = {"positive": 1, "pos": 1, "neutral": 0, "neu": 0, "negative": -1, "neg": -1}


def polarity_of(label: str) -> int | None:
    """1, 0 or -1, or None where the name does not say. A number never does: corpora differ on 2."""
    words = label.casefold().replace("_", " ").replace("-", " ").split()
    return _POLARITIES.get(" ".join(word for word in words if word not in _DEGREES))
