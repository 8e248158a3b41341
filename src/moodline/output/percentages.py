"""Writes a share as a percentage."""


def whole_percent(share: float) -> str:
    """Round to a whole percentage, but never to none or all of the tweets unless it is so."""
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"
