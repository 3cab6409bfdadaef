"""Read a user's list of known effects: their own table, SIDER, OnSIDES or openFDA's labels."""

import hashlib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec
import platformdirs

from sidewatch.errors import SidewatchError
from sidewatch.files.saving import saving
from sidewatch.models.bundle import open_bundle
from sidewatch.settings import Settings
from sidewatch.text.groupings import load_groupings
from sidewatch.text.known_effects import KnownEffects

# Linking a published list takes seconds or minutes, so the result is kept on disk.
_BYTES_WORTH_CACHING = 100_000
_RULES_VERSION = 1


def read_known_effects(settings: Settings) -> KnownEffects | None:
    if settings.known_effects is None:
        return None
    return _read(Path(settings.known_effects), settings, known_effects_version(settings))


def known_effects_version(settings: Settings) -> str:
    """Changes when the list does, or a table that it is read by, without reading them."""
    if settings.known_effects is None:
        return ""
    paths = filter(None, (settings.known_effects, settings.vocabulary, settings.groups))
    stamps = [(name, size, time) for path in paths for name, size, time in _stamps(Path(path))]
    return hashlib.sha256(repr((_RULES_VERSION, stamps)).encode()).hexdigest()[:16]


@lru_cache(maxsize=1)
def _read(path: Path, settings: Settings, version: str) -> KnownEffects:
    from sidewatch.pipeline.known_effects.matching import match_list

    groupings = load_groupings(settings)
    if sum(size for _, size, _ in _stamps(path)) < _BYTES_WORTH_CACHING:
        return match_list(path, groupings)

    parts = groupings.vocabulary.version, groupings.version, open_bundle("linker").manifest.digest
    stamp = "-".join((version, *parts))
    name = hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]
    cache = platformdirs.user_cache_path("sidewatch") / f"known-effects-{name}.msgpack"
    # A cache that is missing, damaged or unwritable only costs time.
    with suppress(OSError, msgspec.DecodeError):
        kept_stamp, kept = msgspec.msgpack.decode(cache.read_bytes(), type=tuple[str, KnownEffects])
        if kept_stamp == stamp:
            return kept
    known = match_list(path, groupings)
    with suppress(OSError, SidewatchError):
        cache.parent.mkdir(parents=True, exist_ok=True)
        with saving(cache) as file:
            file.write(msgspec.msgpack.encode((stamp, known)))
    return known


def _stamps(path: Path) -> list[tuple[str, int, int]]:
    try:
        files = sorted(path.rglob("*.*")) if path.is_dir() else [path]
        return [(file.name, (stat := file.stat()).st_size, stat.st_mtime_ns) for file in files]
    except OSError as error:
        raise SidewatchError(f"Cannot read {path}: {error.strerror}") from error
