"""Packs a record's content as MessagePack, the one form in which it waits and is scanned.

One call into C a record replaces a Python loop over its fields, and numbers stay exact.
"""

import unicodedata
from collections.abc import Sequence
from typing import cast

import msgspec
import regex

from driftrecall.models.features.calendar import expand_timestamps
from driftrecall.models.messages import ContextFields, Record, Text

_encode = msgspec.msgpack.Encoder().encode
_NOTHING: dict[str, str] = {}
_NO_BYTES = msgspec.Raw(b"")
_PAIR = msgspec.Raw(_encode((None, None))[:-2])
_ONE_TEXT = msgspec.Raw(_encode({"text": None})[:-1])

_UNSPACED = r"\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_TOKEN = regex.compile(
    rf"(?V1)(?P<unspaced>[\w&&[{_UNSPACED}]]+)"
    r"|\p{Extended_Pictographic}|\p{Regional_Indicator}{2}"
    rf"|[\w--[{_UNSPACED}]]+"
)
# Accents, and the invisible marks that choose how a letter or an emoji is drawn.
_DECORATION = regex.compile(r"[\u0300-\u036f\ufe00-\ufe0f\u00ad\u200c\u200d]")
# Normalising sorts each run of marks in quadratic time, and no language has one this long.
_MARK = r"[\p{M}\uff9e\uff9f\u00ad\u200c\u200d]"
_PILE_OF_MARKS = regex.compile(rf"({_MARK}{{32}}){_MARK}+")


def pack_record(record: Record) -> bytes:
    text = record.text
    if type(text) is str and text.isascii():
        return _encode((record.features or _NOTHING, {"text": text}))
    return _encode((record.features or _NOTHING, _texts(text) if text is not None else _NOTHING))


def pack_together(records: Sequence[Record]) -> bytes:
    """What `pack_record` gives for each, end to end."""
    count, texts = len(records), [each.text for each in records]
    # Pieces that are packed already spare each record a call, a tuple and a dict.
    pieces: list[object] = [_PAIR, None, _NO_BYTES, _NOTHING] * count
    pieces[1::4] = [each.features or _NOTHING for each in records]
    if set(map(type, texts)) == {str} and all(map(str.isascii, cast("list[str]", texts))):
        pieces[2::4], pieces[3::4] = [_ONE_TEXT] * count, texts
    elif texts.count(None) < count:
        pieces[3::4] = map(_texts, texts)
    list_header = 1 if len(pieces) < 2**4 else 3 if len(pieces) < 2**16 else 5
    return _encode(pieces)[list_header:]


def pack_context(context: ContextFields) -> bytes:
    """Equal contexts give equal bytes, whatever the order of their fields."""
    return _encode((dict(sorted(expand_timestamps(context).items())), _NOTHING))


def _texts(text: Text | None) -> dict[str, str]:
    if isinstance(text, str):
        return {"text": text if text.isascii() else spaced_words(text)}
    return {name: spaced_words(body) for name, body in text.items() if body} if text else _NOTHING


def spaced_words(text: str) -> str:
    """Text that the scanner, which knows only ASCII, splits into the right words.

    Case and accents are folded, an emoji is a word, and a script that is written without spaces
    gives its overlapping pairs of characters.
    """
    if text.isascii():
        return text
    text = _PILE_OF_MARKS.sub(r"\1", text)
    plain = _DECORATION.sub("", unicodedata.normalize("NFKD", text).casefold())
    words: list[str] = []
    for token in _TOKEN.finditer(unicodedata.normalize("NFC", plain)):
        run = token[0]
        if token["unspaced"] and len(run) > 1:
            words += (run[at : at + 2] for at in range(len(run) - 1))
        else:
            words.append(run)
    return " ".join(words)
