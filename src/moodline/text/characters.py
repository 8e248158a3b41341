"""Folds each character to one spelling and tags it with its kind, so that later steps need no Unicode."""

import unicodedata
from functools import partial

import numpy as np
from numpy.typing import NDArray

from moodline.kernels.parallel import kernel
from moodline.text.inputs import Points, code_points
from moodline.text.plain import plain_end, shift_bounds

# A tagged character is its folded code point with these bits above it.
POINT = (1 << 21) - 1
SPACE, LETTER, DIGIT, MARK, IDEOGRAPH, EMOJI, JOINER, SYMBOL, CAPITAL = (1 << bit for bit in range(21, 30))
WORD_CHARACTER = LETTER | DIGIT | MARK

_MAX_FOLD_LENGTH = 3
_LOOK_ALIKES = dict.fromkeys("‘’‛`´ʼ′", "'") | dict.fromkeys("“”„«»", '"') | dict.fromkeys("、،", ",")
_LOOK_ALIKES |= {"。": ".", "।": ".", "؟": "?", "؛": ";", "–": "—", "\u200b": " "}
# Fixed ranges, not Python's tables, so that an emoji newer than the interpreter is still an emoji.
_EMOJI_RANGES = [(0x231A, 0x231B), (0x23E9, 0x23FA), (0x2600, 0x27BF), (0x2B05, 0x2B55), (0x1F000, 0x1FAFF)]
_UNSPACED_SCRIPTS = [(0xE00, 0xEFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3040, 0x30FF), (0x3400, 0x9FFF)]
_UNSPACED_SCRIPTS += [(0x20000, 0x3FFFF)]
_HANGUL_PARTS = [(0x1160, 0x11FF)]
# The Arabic stretching stroke, the keycap, variation selectors and skin tones.
_DECORATIONS = [(0x640, 0x640), (0x20E3, 0x20E3), (0xFE00, 0xFE0F), (0x1F3FB, 0x1F3FF), (0xE0100, 0xE01EF)]

# Filled as characters are met: describing all of Unicode would slow every start.
_folds = np.zeros((0x110000, _MAX_FOLD_LENGTH + 1), np.uint32)
_IS_DESCRIBED = _MAX_FOLD_LENGTH  # The last column.


def fold(points: Points, is_composed: bool = False) -> Points:
    """Fold and tag each text's characters, the same way whether it came in NFC or NFD."""
    tagged, bounds = np.empty(len(points.values) * _MAX_FOLD_LENGTH, np.uint32), points.bounds.copy()
    size, are_described, has_marks = _fold(points.values, bounds, _folds, tagged)
    if not are_described:
        _describe(points.values)
        return fold(points, is_composed)
    if has_marks and not is_composed:
        return fold(code_points(list(map(partial(unicodedata.normalize, "NFC"), points.strings()))), True)
    return Points(tagged[:size], bounds)


def tag(character: str) -> list[int]:
    """Return what one character folds to: nothing, or up to three tagged characters."""
    if len(composed := unicodedata.normalize("NFC", character)) == 1:
        character = composed
    if character in _LOOK_ALIKES:
        folded = _LOOK_ALIKES[character]
    elif _within(character, _DECORATIONS):
        folded = ""
    elif _kind(character) == EMOJI or character in "™®©":
        folded = character
    elif unicodedata.category(character) == "Cf" and _kind(character) != JOINER:
        folded = ""
    else:
        folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", character).casefold())
        if len(folded) > _MAX_FOLD_LENGTH:
            folded = character
    capital = CAPITAL if character.isupper() else 0
    return [ord(part) | _kind(part) | capital for part in folded]


def _kind(character: str) -> int:
    category = unicodedata.category(character)
    if character == "\u200d":
        return JOINER
    if _within(character, _EMOJI_RANGES):
        return EMOJI
    if category[0] == "Z" or category == "Cc":
        return SPACE
    if category[0] == "M" or _within(character, _HANGUL_PARTS):
        return MARK
    if category[0] == "N":
        return DIGIT
    if category[0] == "L" or category == "Cn" or character == "_":
        return IDEOGRAPH if _within(character, _UNSPACED_SCRIPTS) else LETTER
    return SYMBOL


def _within(character: str, ranges: list[tuple[int, int]]) -> bool:
    return any(first <= ord(character) <= last for first, last in ranges)


def _describe(values: NDArray[np.uint32]) -> None:
    for point in set(values[_folds[values, _IS_DESCRIBED] == 0].tolist()):
        tagged = tag(chr(point))
        _folds[point, : len(tagged)] = tagged
        _folds[point, _IS_DESCRIBED] = True


@kernel
def _fold(
    values: NDArray[np.uint32],
    bounds: NDArray[np.int64],
    folds: NDArray[np.uint32],
    tagged: NDArray[np.uint32],
) -> tuple[int, bool, bool]:
    """Fill `tagged`, and move `bounds`. Return its size, if all was described, and if there were marks."""
    at, written, row, are_described, has_marks = 0, 0, 0, True, False
    while True:
        end = plain_end(values, at, len(_ASCII))
        row = shift_bounds(bounds, row, end, written - at)
        for step in range(end - at):
            tagged[np.uint64(written + step)] = _ASCII[values[np.uint64(at + step)]]
        written += end - at
        if row == len(bounds):
            return written, are_described, has_marks
        at = bounds[row]  # The rest of this text is likely to have more that is not ASCII.
        for point in values[end:at]:
            are_described &= folds[point, _IS_DESCRIBED] != 0
            has_marks |= folds[point, 0] & MARK != 0
            for part in range(_MAX_FOLD_LENGTH):
                if folds[point, part]:
                    tagged[np.uint64(written)] = folds[point, part]
                    written += 1


_describe(np.arange(128, dtype=np.uint32))
_ASCII = _folds[:128, 0].copy()
