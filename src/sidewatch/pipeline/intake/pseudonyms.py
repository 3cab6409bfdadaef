"""Keyed hashes in place of post and author ids."""

import hashlib
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs

from sidewatch.errors import SidewatchError
from sidewatch.records import UNKNOWN_PLATFORM
from sidewatch.settings import Settings

# A table of tweets need not say what they are, and must still match their copies in other files.
_ID_SPACES = {UNKNOWN_PLATFORM: "twitter"}


class Pseudonyms:
    """Hashes differ between datasets, so one dataset's authors cannot be found in another."""

    def __init__(self, secret: str, dataset: str) -> None:
        key = hashlib.blake2b(f"{secret}\0{dataset}".encode()).digest()
        self._keyed = hashlib.blake2b(key=key, digest_size=8)
        self.key_id = f"{self._hash('key id'):016x}"

    def post(self, platform: str, post_id: str, chat: str | None = None) -> int:
        within = f"\0{chat}" if chat else ""
        return self._hash(f"post\0{_ID_SPACES.get(platform, platform)}\0{post_id}{within}")

    def author(self, platform: str, author: str) -> int:
        return self._hash(f"author\0{_ID_SPACES.get(platform, platform)}\0{author}")

    def text(self, text: str) -> int:
        return self._hash(f"text\0{text}")

    def _hash(self, value: str) -> int:
        """63 bits, which fit a signed database integer."""
        hasher = self._keyed.copy()
        hasher.update(value.encode(errors="surrogatepass"))
        return int.from_bytes(hasher.digest()) >> 1


def load_secret(settings: Settings) -> str:
    """The `key` setting, or else the key file, which is made on first use."""
    if settings.key:
        return settings.key
    path = Path(settings.key_file or platformdirs.user_config_path("sidewatch") / "key")
    path = path.expanduser()
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        # Linking a finished, private file means that of two racing processes, one wins whole.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            print(secrets.token_hex(32), file=draft, flush=True)
            path.hardlink_to(draft.name)
    try:
        secret = path.read_text("utf-8").strip()
    except UnicodeDecodeError:
        raise SidewatchError(f"The key file {path} must hold text, such as hex digits.") from None
    if secret:
        return secret
    raise SidewatchError(f"The key file {path} is empty. Restore it, or delete it to start anew.")
