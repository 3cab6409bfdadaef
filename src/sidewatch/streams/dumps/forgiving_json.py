"""JSON as scrapers write it: with NaN, raw control characters, half an emoji or no line ends."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from sidewatch.files.grids import UNDECODABLE

DECODER = json.JSONDecoder(strict=False)
_BETWEEN_VALUES = re.compile(r"[\s,\0\ufeff]*")


def loads(data: bytes) -> Any:
    """The value or, if it was not strictly one, a list of them. Errors quote none of the data."""
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode(data)
    try:
        values = list(_values_in(data.decode(errors="surrogatepass")))
    except UnicodeDecodeError:
        raise ValueError("it is cut off or not in UTF-8; for the latter, give --encoding") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"it is cut off or not JSON (at character {error.pos + 1})") from None
    return json.loads(UNDECODABLE.sub("\ufffd", json.dumps(values, ensure_ascii=False)))


def _values_in(text: str) -> Iterator[Any]:
    at = 0
    while (gap := _BETWEEN_VALUES.match(text, at)) and gap.end() < len(text):
        value, at = DECODER.raw_decode(text, gap.end())
        yield value
