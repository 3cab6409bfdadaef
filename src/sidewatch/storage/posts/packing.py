"""The compact forms in which the store keeps a post's analysis and its mentions."""

import zlib
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from sidewatch.records import Analysis

StoredMention = tuple[int, bool, bool, bool]
"""A series' id, and whether the post is a report, serious and a reaction in it."""

# Deflate refers back to this and to the post's text, in place of spelling them out.
# Stored rows cannot be read without it, so it never changes.
_USUAL = (
    b'"medically_important""hospital""general""figurative""indication""treatment""test"'
    b'"situations":[{"type":"withdrawal","drug":null,"score":0.'
    b'{"text":"","adr":false,"adr_score":0.0,"voice":"personal","serious":false,"entities":[{'
    b'"type":"disease","concept":"disease:","concept":null,"name":null,"negated":true,"score":0.'
    b'"type":"symptom","concept":"symptom:","from_context":false},{"start":1,"end":1,"text":"'
    b'","type":"drug","concept":"drug:","name":"","negated":false,"score":0.9,'
    b'"from_context":false}],"relations":[{"type":"adverse_effect","drug":0,"condition":1,'
    b'"score":0.9,"serious":null,"on_stopping":false}],"labels":[],"note":null,"situations":[],'
    b'"language":"en","country":null}"language":null,"adr":true,'
)
_HEADERLESS = -15
_decode = msgspec.json.Decoder(Analysis).decode
_decode_numbers = msgspec.msgpack.Decoder(list[int]).decode


def pack(analysis: Analysis) -> tuple[str, bytes]:
    """The `text` column, and `analysis`: JSON without the text, deflated to about a fifth."""
    text = analysis.text.replace("\0", "\ufffd")  # PostgreSQL's text holds no NUL.
    return text, deflate(msgspec.json.encode(replace(analysis, text="")), text)


def unpack(text: str, packed: bytes) -> Analysis:
    inflater = zlib.decompressobj(_HEADERLESS, zdict=text.encode() + _USUAL)
    return replace(_decode(inflater.decompress(packed)), text=text)


def deflate(json: bytes, text: str) -> bytes:
    deflater = zlib.compressobj(wbits=_HEADERLESS, memLevel=4, zdict=text.encode() + _USUAL)
    return deflater.compress(json) + deflater.flush()


def pack_mentions(mentions: Iterable[StoredMention], own: int) -> bytes:
    """The first `own` are those that the analyser found, and the rest follow from them."""
    numbers = [
        series_id << 3 | report << 2 | serious << 1 | reaction
        for series_id, report, serious, reaction in mentions
    ]
    return msgspec.msgpack.encode([own, *numbers])


def unpack_mentions(packed: bytes) -> tuple[list[StoredMention], int]:
    own, *numbers = _decode_numbers(packed)
    return [(n >> 3, n & 4 > 0, n & 2 > 0, n & 1 > 0) for n in numbers], own
