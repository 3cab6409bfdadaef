"""Gate and pseudonymise events. Nothing that names a person or a post goes further than this."""

import struct
from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from sidewatch.buckets import hour_number
from sidewatch.pipeline.intake.context import context_of
from sidewatch.pipeline.intake.filtering import Sifter
from sidewatch.pipeline.intake.pseudonyms import Pseudonyms, load_secret
from sidewatch.records import AccountRemoval, Batch, Candidate, Deletion, Event, Post
from sidewatch.settings import Settings
from sidewatch.storage.counts import sampling
from sidewatch.text.masking import bare_words, mask
from sidewatch.text.vocabulary import load_vocabulary

# Two people may well write the same few words; nobody writes the same ten by chance.
_WORDS_IN_A_LONG_TEXT = 10
_DIGITS_IN_A_ROW_NUMBER = 7


class Screen:
    """Turns one dataset's events into batches. It needs the secret, but no model and no store."""

    def __init__(self, settings: Settings, dataset: str, *, live: bool) -> None:
        self._dataset = dataset
        self._live = live
        self._keep_links = settings.keep_links
        self._vocabulary = load_vocabulary(settings)
        self._sift = Sifter(self._vocabulary)
        self._pseudonyms = Pseudonyms(load_secret(settings), dataset)

    def __call__(self, events: Iterable[Event], *, keep_text: bool = True) -> Batch:
        sifted, hashes = self._sift(events), self._pseudonyms
        seen: defaultdict[int, list[int]] = defaultdict(list)
        for post in sifted.posts:
            seen[hour_number(post.created_at)].append(
                hashes.post(post.platform, post.id, post.chat)
            )
        return Batch(
            dataset=self._dataset,
            key_id=hashes.key_id,
            gate=self._vocabulary.version,
            live=self._live,
            keep_text=keep_text,
            candidates=tuple(map(self._candidate, sifted.kept)),
            deleted_posts=tuple(
                hashes.post(e.platform, e.id) for e in sifted.removals if isinstance(e, Deletion)
            ),
            removed_authors=tuple(
                hashes.author(e.platform, e.author)
                for e in sifted.removals
                if isinstance(e, AccountRemoval)
            ),
            seen={hour: sampling.smallest(keys) for hour, keys in seen.items()},
            observations=tuple(sifted.observations),
            rejections=tuple(sifted.rejections),
            tally=sifted.tally,
        )

    def _candidate(self, post: Post) -> Candidate:
        hashes, text = self._pseudonyms, mask(post.text, post.links)
        key = hashes.post(post.platform, post.id, post.chat)
        words = bare_words(text)
        return Candidate(
            key=key,
            author=hashes.author(post.platform, post.author) if post.author else key,
            wording=hashes.text(" ".join(words)) if len(words) >= _WORDS_IN_A_LONG_TEXT else key,
            revision=self._revision(post),
            created_at=post.created_at,
            text=text,
            link=post.link if self._keep_links and text else None,
            context=replace(
                context_of(post, self._sift.about),
                thread=hashes.post(post.platform, post.thread, post.chat) if post.thread else None,
            ),
            numbered=not self._live and _may_be_numbered(post),
        )

    def _revision(self, post: Post) -> bytes:
        """The newest edit ranks first, then the fullest copy; a hash settles the rest."""
        edited = round(post.edited_at.timestamp() * 1e6) if post.edited_at else 0
        rest = self._pseudonyms.text(f"{post.created_at.timestamp()}\0{post.author}\0{post.text}")
        return struct.pack(">QI?Q", max(edited, 0), len(post.text), bool(post.author), rest)


def _may_be_numbered(post: Post) -> bool:
    """An edit is meant to meet the post whose id it has, and a chat's numbers are true ids."""
    is_small = post.id.isdigit() and len(post.id) <= _DIGITS_IN_A_ROW_NUMBER
    return is_small and not post.edited_at and not post.chat
