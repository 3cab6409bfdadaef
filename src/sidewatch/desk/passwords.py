"""Hash and check passwords with the standard library's scrypt."""

import hashlib
import hmac
import secrets
import unicodedata

from sidewatch.errors import SidewatchError

SHORTEST, LONGEST = 12, 1_000
# scrypt's N, r and p: 16 MB, and a few tenths of a second for each guess.
_COST = (2**14, 8, 5)


def hash_password(password: str) -> str:
    """The hash holds its own cost and salt, so the cost can be raised later."""
    if not SHORTEST <= len(password) <= LONGEST:
        raise SidewatchError(f"A password has from {SHORTEST} to {LONGEST:,} characters.")
    return _hashed(password, *_COST, salt=secrets.token_hex(16))


def is_password(password: str, stored: str | None) -> bool:
    """With no hash it takes as long, so that the time does not tell which accounts exist."""
    _, *cost, salt, _ = (stored or _spelt(*_COST, "no salt", "no hash")).split("$")
    return hmac.compare_digest(_hashed(password, *map(int, cost), salt=salt), stored or "")


def _hashed(password: str, *cost: int, salt: str) -> str:
    n, r, p = cost
    # One keyboard sends an accented letter as one character, and another as two.
    typed = unicodedata.normalize("NFKC", password).encode(errors="replace")
    return _spelt(*cost, salt, hashlib.scrypt(typed, salt=salt.encode(), n=n, r=r, p=p).hex())


def _spelt(*parts: object) -> str:
    return "$".join(map(str, ("scrypt", *parts)))
