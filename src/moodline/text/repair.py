"""Repairs exported texts: decodes Python and R escapes, fixes mojibake and strips HTML."""

import re

import numpy as np
from numpy.typing import NDArray

from moodline.kernels.parallel import kernel
from moodline.text.inputs import Points, code_points
from moodline.text.markup import has_html, strip_html

_MAX_NESTED_LITERALS = 3
_LITERAL = re.compile(r"""\s*[bu](['"])((?:(?!\1)[^\\]|\\.)*+)\1\s*""", re.DOTALL)
_PYTHON_ESCAPE = re.compile(r"""(?:\\x[0-9a-f]{2})+|\\u([0-9a-fA-F]{4})|\\U([0-9a-fA-F]{8})|\\([\\'"nrt])""")
# Before a small letter, `\n` may be a backslash between words, as in `day\night`.
_BARE_PYTHON_ESCAPE = re.compile(
    r"\\x[c-f][0-9a-f]\\x[89ab][0-9a-f]|\\U000[0-9a-fA-F]{5}|\\n(?:http|(?![a-z]))"
)
# Matches R's escapes: UTF-8 bytes (`<c3><a9>`, or `<c3><U+00A9>` on Windows), a lone byte, or `<U+00E9>`.
_R_ESCAPE = re.compile(
    r"""(?P<bytes>(?:<[c-f][0-9a-f]> (?:<[89ab][0-9a-f]>|<U\+00[89AB][0-9A-F]>)+)+
    | <(?:[89][0-9a-f]|[a-f]\d)>)
    | <U\+(?P<point>[0-9A-Fa-f]{4,8})>""",
    re.VERBOSE,
)

# Mojibake is UTF-8 that was decoded with one of these. Each has a bit in the tables below.
_CODECS = ("latin-1", "cp1252", "mac-roman", "cp1251")
_LAST_POINT, _REPLACEMENT = 0xFFFF, 0xFFFD
_B, _N, _U, _X, _CAPITAL_U, _QUOTE, _DOUBLE_QUOTE, _BACKSLASH, _LESS, _GREATER = map(ord, "bnuxU'\"\\<>")
_ESCAPED, _MOJIBAKE = 1, 2


def _decoded(first: int, last: int) -> NDArray[np.uint8]:
    """Return a table from code point to a bitmask of the codecs that decode a byte in first..last to it."""
    table = np.zeros(_LAST_POINT + 1, np.uint8)
    for bit, codec in enumerate(_CODECS):
        table[list(map(ord, bytes(range(first, last + 1)).decode(codec, "ignore")))] |= 1 << bit
    return table


_STARTS_TWO_BYTES, _STARTS_MORE_BYTES, _CONTINUES = (
    _decoded(0xC2, 0xDF),
    _decoded(0xE0, 0xF4),
    _decoded(0x80, 0xBF),
)
_CONTINUES[_REPLACEMENT] = 0xFF  # The byte had no character in that codec.


def repair(points: Points) -> Points:
    """Return the repaired texts. A kernel finds those that may be damaged, so clean ones cost little."""
    damage = np.zeros(len(points.bounds) - 1, np.uint8)
    if not _find_damage(points.values, points.bounds, damage):
        return points
    rows, bounds, lengths = np.flatnonzero(damage), points.bounds.tolist(), np.diff(points.bounds)
    pieces, end = [], 0
    for row in rows.tolist():
        text = points.values[bounds[row] : bounds[row + 1]].tobytes().decode("utf-32-le")
        text = _repair_text(text, bool(damage[row] & _MOJIBAKE))
        pieces += [
            points.values[end : bounds[row]],
            np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32),
        ]
        lengths[row], end = len(text), bounds[row + 1]
    return Points(np.concatenate([*pieces, points.values[end:]]), np.append(0, lengths.cumsum()))


def _repair_text(text: str, may_be_mojibake: bool) -> str:
    unescaped = _undo_r_escapes(_undo_python_escapes(text))
    if may_be_mojibake or (unescaped != text and _may_be_mojibake(unescaped)):
        import ftfy

        unescaped = ftfy.fix_encoding(unescaped)
    return strip_html(unescaped) if has_html(unescaped) else unescaped


def _may_be_mojibake(text: str) -> bool:
    return not text.isascii() and _has_mojibake(code_points([text]).values)


def _undo_python_escapes(text: str) -> str:
    """Decode `b'...'` and `u'...'`, and their escapes where someone has removed the quotes."""
    for _ in range(_MAX_NESTED_LITERALS):
        literal = _LITERAL.fullmatch(text)
        if not (literal or _BARE_PYTHON_ESCAPE.search(text)):
            break
        text = whole_characters(_PYTHON_ESCAPE.sub(_python_character, literal[2] if literal else text))
    return text


def _python_character(escape: re.Match[str]) -> str:
    if escape[3]:
        return {"n": "\n", "r": "\r", "t": "\t"}.get(escape[3], escape[3])
    digits = escape[1] or escape[2]
    return _character(digits) if digits else _decode(bytes.fromhex(escape[0].replace("\\x", "")))


def _undo_r_escapes(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        if escape["point"]:
            return _character(escape["point"])
        return _decode(bytes.fromhex("".join(re.findall("(..)>", escape["bytes"]))))

    return whole_characters(_R_ESCAPE.sub(character, text)) if "<" in text else text


def _character(digits: str) -> str:
    return chr(point if (point := int(digits, 16)) <= 0x10FFFF else _REPLACEMENT)


def _decode(content: bytes) -> str:
    """Decode UTF-8, allowing the surrogate pairs that R writes for emoji. Read a lone bad byte as cp1252."""
    try:
        return content.decode("utf-8", "surrogatepass")
    except UnicodeDecodeError:
        return content.decode("cp1252" if len(content) == 1 else "utf-8", "replace")


def whole_characters(text: str) -> str:
    """Join pairs of surrogates, and replace lone ones."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@kernel
def _find_damage(values: NDArray[np.uint32], bounds: NDArray[np.int64], damage: NDArray[np.uint8]) -> bool:
    found = False
    for row in range(len(damage)):
        text = values[bounds[row] : bounds[row + 1]]
        # No branches, so that the compiler can vectorise this loop.
        bits = signs = np.uint32(0)
        for at in range(len(text)):
            bits = np.uint32(bits | text[at])
            signs = np.uint32(signs | (text[at] == _BACKSLASH) | (text[at] == _LESS))
        is_literal = len(text) > 2 and text[0] in (_B, _U) and text[1] in (_QUOTE, _DOUBLE_QUOTE)
        if is_literal or (signs and _has_escape_or_tag(text)):
            damage[row] = _ESCAPED
        if bits > 127 and _has_mojibake(text):
            damage[row] = _MOJIBAKE
        found |= damage[row] != 0
    return found


@kernel
def _has_escape_or_tag(text: NDArray[np.uint32]) -> bool:
    is_open = False
    for at in range(len(text) - 1):
        is_open |= text[at] == _LESS
        if (is_open and text[at + 1] == _GREATER) or (
            text[at] == _BACKSLASH and text[at + 1] in (_N, _X, _CAPITAL_U)
        ):
            return True
    return False


@kernel
def _has_mojibake(text: NDArray[np.uint32]) -> bool:
    """Return whether the text may hold UTF-8 misread with one of `_CODECS`, or has a C1 control character."""
    needs_one = needs_two = 0
    for point in text:
        point = min(point, _LAST_POINT)
        if needs_one & _CONTINUES[point] or 0x80 <= point < 0xA0:
            return True
        needs_one, needs_two = (
            _STARTS_TWO_BYTES[point] | needs_two & _CONTINUES[point],
            _STARTS_MORE_BYTES[point],
        )
    return False
