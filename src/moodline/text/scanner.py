"""Finds where each token starts and ends in tagged characters, and what kind it is."""

from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodline.kernels.parallel import allocating_kernel, kernel
from moodline.text.characters import (
    DIGIT,
    EMOJI,
    IDEOGRAPH,
    JOINER,
    LETTER,
    MARK,
    POINT,
    SPACE,
    SYMBOL,
    WORD_CHARACTER,
)
from moodline.text.hashtags import add_hashtag_words, drop_lone_hashtags
from moodline.text.tokens import Flag

EMOTICONS = {
    # The usual spellings, and the others.
    "EMO_SMILE": (":) :-) =)", "(: (-: :] =] :') ^_^"),
    "EMO_LAUGH": (":d", ":-d xd x-d =d"),
    "EMO_KISS": ("<3", ":* :-*"),
    "EMO_WINK": (";) ;-)", ";d ;-d (; (-;"),
    "EMO_FROWN": (":( :-(", "): )-: =( :[ =[ ;( -_-"),
    "EMO_CRY": (":'( :((", ":,( :\"( :-(( :'-( </3"),
    "EMO_TONGUE": (":p :-p", "=p ;p"),
    "EMO_DOUBT": (":/ :-/", "=/ :\\ :|"),
}
URL_STARTS = ("http://", "https://", "www.", "pic.twitter.com/")
KIND_BITS = 16
"""A span's kind is its flag; above these bits, an emoticon also has its place in `EMOTICONS`."""

SWITCHES = attrgetter("urls", "emoticons", "handles", "hashtags", "emoji", "punctuation", "hashtag_words")
"""Picks the steps that `scan` needs, in its order."""

Text = NDArray[np.uint32]


def _padded(patterns: list[str] | tuple[str, ...]) -> NDArray[np.int64]:
    width = max(map(len, patterns)) + 1
    return np.array([list(pattern.ljust(width, "\0").encode()) for pattern in patterns], np.int64)


def _ascii_table(characters: str) -> NDArray[np.bool_]:
    return np.isin(np.arange(128), list(characters.encode()))


_KINDS = {
    face: int(Flag.EMOTICON | respelt) | number << KIND_BITS
    for number, spellings in enumerate(EMOTICONS.values())
    for faces, respelt in zip(spellings, (0, Flag.RESPELT), strict=True)
    for face in faces.split()
}
_LONGEST_FIRST = sorted(_KINDS, key=len, reverse=True)
_EMOTICONS, _EMOTICON_KINDS = _padded(_LONGEST_FIRST), np.array([_KINDS[face] for face in _LONGEST_FIRST])
_URL_STARTS = _padded(URL_STARTS)
_STARTS_EMOTICON = _ascii_table("".join(face[0] for face in _KINDS))
_BRACKETS, _ENDS_URL, _TRAILS_URL = _ascii_table("()"), _ascii_table('"<>'), _ascii_table(".,;:!?()'-*")
_INSIDE_NUMBERS, _BEFORE_URL_TAIL = _ascii_table(".,:"), _ascii_table(":.")
_AT, _HASH, _APOSTROPHE, _CLOSING = map(ord, "@#')")
_WORD, _HASHTAG, _HANDLE, _URL = map(int, (Flag.WORD, Flag.HASHTAG, Flag.HANDLE, Flag.URL))
_EMOJI_TOKEN, _PUNCTUATION = map(int, (Flag.EMOJI, Flag.PUNCTUATION))


@allocating_kernel
def scan(
    tagged: Text, text_bounds: NDArray[np.int64], switches: tuple[bool, ...]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the bounds of each text's tokens, and a row for each token: start, end, kind."""
    bounds, table = np.zeros(len(text_bounds), np.int64), np.empty((len(tagged), 3), np.int64)
    _scan(tagged, text_bounds, bounds, table, switches)
    return bounds, table[: bounds[-1]]


@kernel
def _scan(
    values: Text,
    text_bounds: NDArray[np.int64],
    bounds: NDArray[np.int64],
    table: NDArray[np.int64],
    switches: tuple[bool, ...],
) -> None:
    urls, emoticons, handles, hashtags, emoji, punctuation, hashtag_words = switches
    found = 0
    for row in range(1, len(bounds)):
        offset = text_bounds[row - 1]
        text = values[offset : text_bounds[row]]
        at, has_hashtag = 0, False
        while at < len(text):
            first = _at(text, at)
            if first & (SPACE | JOINER):
                at += 1
                continue
            end = kind = 0
            if emoticons and _is(first, _STARTS_EMOTICON):
                end, kind = _emoticon(text, at)
            if end:
                pass
            elif first & WORD_CHARACTER:
                end, kind = _word_end(text, at, punctuation), _WORD
                if urls and _is(_at(text, end), _BEFORE_URL_TAIL):
                    end, kind = _url_or_word(text, at, end)
            elif first & IDEOGRAPH:
                end, kind = _run_end(text, at + 1, MARK), _WORD
            elif first & EMOJI:
                end, kind = _emoji_end(text, at), _EMOJI_TOKEN if emoji else 0
            elif handles and first & POINT == _AT and _starts_name(text, at):
                end, kind = _run_end(text, at + 1, WORD_CHARACTER), _HANDLE
            elif hashtags and first & POINT == _HASH and _at(text, at + 1) & WORD_CHARACTER:
                end, kind = _run_end(text, at + 1, WORD_CHARACTER), _HASHTAG
            else:
                end, kind = _repeats_end(text, at), _PUNCTUATION if punctuation else 0
            if kind and (punctuation or kind != _WORD or end - at > 1 or first & IDEOGRAPH):
                table[found, 0], table[found, 1], table[found, 2] = offset + at, offset + end, kind
                found += 1
            if kind == _HASHTAG and hashtag_words:
                found = add_hashtag_words(values, offset + at + 1, offset + end, table, found)
                has_hashtag = True
            at = end
        if has_hashtag:
            found = drop_lone_hashtags(table, bounds[row - 1], found)
        bounds[row] = found


@kernel
def _at(text: Text, position: int) -> Any:
    """Return the tagged character at a position; beyond either end of the text, a space."""
    return np.int64(text[np.uint64(position)]) if np.uint64(position) < np.uint64(len(text)) else SPACE


@kernel
def _is(character: int, among: NDArray[np.bool_]) -> bool:
    return among[np.uint64(min(character & POINT, 127))]


@kernel
def _run_end(text: Text, at: int, kinds: int) -> int:
    while _at(text, at) & kinds:
        at += 1
    return at


@kernel
def _repeats_end(text: Text, at: int) -> int:
    end = at + 1
    while _at(text, end) & POINT == _at(text, at) & POINT:
        end += 1
    return end


@kernel
def _match_end(text: Text, at: int, pattern: NDArray[np.int64]) -> int:
    """Return where the pattern ends if it starts at `at`, else 0."""
    size = 0
    while pattern[size]:
        if _at(text, at + size) & POINT != pattern[size]:
            return 0
        size += 1
    return at + size


@kernel
def _word_end(text: Text, at: int, punctuation: bool) -> int:
    """Find a word's end. It includes the apostrophe of `don't`, and the colon of `18:30`."""
    while True:
        at = _run_end(text, at, WORD_CHARACTER)
        between = _at(text, at)
        if not (between & SYMBOL and punctuation):
            return at
        both_sides = _at(text, at - 1) & _at(text, at + 1)
        in_word = both_sides & LETTER and between & POINT == _APOSTROPHE
        if not (in_word or (both_sides & DIGIT and _is(between, _INSIDE_NUMBERS))):
            return at
        at += 1


@kernel
def _starts_name(text: Text, at: int) -> bool:
    """Return whether this `@` starts a handle, and is not in an e-mail address."""
    return _at(text, at + 1) & WORD_CHARACTER != 0 and _at(text, at - 1) & WORD_CHARACTER == 0


@kernel
def _url_or_word(text: Text, at: int, word_end: int) -> tuple[int, int]:
    for start in range(len(_URL_STARTS)):
        end = _match_end(text, at, _URL_STARTS[start])
        if end and _at(text, end) & WORD_CHARACTER:
            while _at(text, end) & (WORD_CHARACTER | SYMBOL) and not _is(_at(text, end), _ENDS_URL):
                end += 1
            while _is(_at(text, end - 1), _TRAILS_URL):
                end -= 1
            return end, _URL
    # A word may be glued to the URL after it, as in `lookhttp://...`.
    for start, scheme_size in enumerate((4, 5)):
        if word_end - scheme_size > at and _match_end(text, word_end - scheme_size, _URL_STARTS[start]):
            return word_end - scheme_size, _WORD
    return word_end, _WORD


@kernel
def _emoticon(text: Text, at: int) -> tuple[int, int]:
    """Return the end and kind of the emoticon at `at`, with any repeats of its mouth; else zeros."""
    for face in range(len(_EMOTICONS)):
        end = _match_end(text, at, _EMOTICONS[face])
        if end:
            end = _repeats_end(text, end - 1)
            before, last, after = _at(text, at - 1), _at(text, end - 1), _at(text, end)
            if _is(_at(text, at), _BRACKETS):
                # Written backwards, it looks like ordinary punctuation unless it stands alone.
                is_emoticon = (
                    before & SPACE != 0 and after & WORD_CHARACTER == 0 and not _is(after, _BRACKETS)
                )
            else:
                glued = after & WORD_CHARACTER and (last | before) & WORD_CHARACTER
                is_emoticon = not glued or last & POINT == _CLOSING
            return (end, _EMOTICON_KINDS[face]) if is_emoticon else (0, 0)
    return 0, 0


@kernel
def _emoji_end(text: Text, at: int) -> int:
    """Find an emoji's end. A flag is two regional letters, and joiners hold several emoji together."""
    if _is_regional(_at(text, at)):
        return at + 1 + _is_regional(_at(text, at + 1))
    end = at + 1
    while (
        _at(text, end) & JOINER
        and _at(text, end + 1) & (EMOJI | SYMBOL)
        and _at(text, end + 1) & POINT > 0x2000
    ):
        end += 2
    return end


@kernel
def _is_regional(character: int) -> bool:
    return 0x1F1E6 <= character & POINT <= 0x1F1FF
