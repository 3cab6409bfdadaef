"""Sort events into those that bear on the counts and those that are only tallied."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from sidewatch.records import (
    AccountRemoval,
    Deletion,
    Event,
    Observation,
    Post,
    Rejection,
    Repost,
    Tally,
)
from sidewatch.text.about import AboutDrug
from sidewatch.text.gate import Gate
from sidewatch.text.languages import identify_language, stated_language
from sidewatch.text.translations import Translations
from sidewatch.text.vocabulary import Vocabulary


class Sifted(Struct, frozen=True):
    posts: list[Post]
    """All of them, medical or not."""
    kept: list[Post]
    """The relevant ones, each with its language, and without their text the edits that are not."""
    removals: list[Deletion | AccountRemoval]
    observations: list[Observation]
    rejections: list[Rejection]
    tally: Tally


class Sifter:
    """Whether a post is relevant depends on that post alone, so their order does not matter."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.about = AboutDrug(vocabulary)
        self._translations = Translations(vocabulary)
        self.gate = Gate(self._translations.added_to(vocabulary))

    def __call__(self, events: Iterable[Event]) -> Sifted:
        posts: list[Post] = []
        others: list[Event] = []
        for event in events:
            if type(event) is Post:
                posts.append(event)
            else:
                others.append(event)

        kept = []
        relevant = other_language = 0
        for post, passes in zip(posts, self.gate.passing([p.text for p in posts]), strict=True):
            # "It was awful" names nothing medical, but under a drug's name it may be a report.
            if not passes and (post.about or post.community):
                passes = self._is_about_a_drug(post)
            language = stated_language(post.language)
            if passes and not language:
                language = identify_language(post.text)
            if language and language != "en":
                other_language += 1
                passes = passes and bool(self._translations.entities_in(post.text, language))
            if passes:
                relevant += 1
                kept.append(replace(post, language=language))
            elif post.edited_at:
                # It says nothing medical now, but it must still displace the version that did.
                kept.append(replace(post, text=""))

        removals = [event for event in others if isinstance(event, Deletion | AccountRemoval)]
        observations = [event for event in others if isinstance(event, Observation)]
        rejections = [event for event in others if isinstance(event, Rejection)]
        reposts = sum(isinstance(event, Repost) for event in others)
        notices = len(others) - reposts - len(rejections) - len(observations)
        tally = Tally(len(posts), reposts, notices, len(rejections), relevant, other_language)
        return Sifted(posts, kept, removals, observations, rejections, tally)

    def _is_about_a_drug(self, post: Post) -> bool:
        drug = self.about.of_title(post.about) or self.about.of_community(post.community)
        return bool(drug and post.text.strip())
