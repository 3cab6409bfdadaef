"""The values that pass between packages. Times are aware and in UTC; ids are strings."""

from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct

Voice = Literal["personal", "general", "figurative"]
Span = Literal["hour", "day"]
SeriesKind = Literal[
    "drug",
    "symptom",
    "disease",
    "pair",
    "label",
    "class",
    "group",
    "syndrome",
    "situation",
    "stopping",
]
GroupingKind = Literal["class", "group", "syndrome"]
GROUPING_PREFIXES = ("class:", "group:", "syndrome:")
"""The id of a class, a group or a syndrome begins with its kind."""
Criterion = Literal[
    "death", "life_threatening", "hospital", "disability", "birth_defect", "medically_important"
]
"""Why a reaction is serious, the gravest first."""
SituationType = Literal[
    "withdrawal",
    "lack_of_effect",
    "pregnancy",
    "misuse",
    "overdose",
    "medication_error",
    "product_quality",
]
CountrySource = Literal["text", "platform", "author"]
Measure = Literal["reports", "posts"]
Driver = Literal["reports", "news"]
JudgingCause = Literal["starting", "restarted", "outage", "behind"]
"""Why a dataset is not being judged: its baseline is too short, as it is new or as something has
changed; its sources are down; or judging has not kept up with the clock."""
TriageStatus = Literal["new", "under review", "validated", "dismissed"]
UNKNOWN_PLATFORM = "unknown"


class Post(Struct, frozen=True, gc=False):
    """An original post, a reply or a quote. With `edited_at`, a later version of that post."""

    id: str
    text: str
    created_at: datetime
    author: str | None = None
    platform: str = UNKNOWN_PLATFORM
    edited_at: datetime | None = None
    language: str | None = None
    link: str | None = None
    thread: str | None = None
    """The id of the post that opened its conversation, which may be its own."""
    about: str | None = None
    """A drug's name, or a title that may hold one: what the review or the thread is about."""
    community: str | None = None
    country: str | None = None
    """Where the platform says it was written, as a code or a name."""
    location: str | None = None
    """Where its author says they live. Only the country in it is kept."""
    links: tuple[tuple[int, int], ...] = ()
    """The spans of the text that the platform marks as links, though they lack a scheme."""
    chat: str | None = None
    """Telegram numbers each chat's messages from 1, so `id` and `thread` hold only within it."""


class Repost(Struct, frozen=True, gc=False):
    """Someone else's post passed on. It has its own id and time, and the original's text."""

    id: str
    text: str
    created_at: datetime
    platform: str = UNKNOWN_PLATFORM


class Deletion(Struct, frozen=True, gc=False):
    id: str
    platform: str = UNKNOWN_PLATFORM


class AccountRemoval(Struct, frozen=True, gc=False):
    """An account is gone for good, and its posts go with it."""

    author: str
    platform: str = UNKNOWN_PLATFORM


class Notice(Struct, frozen=True, gc=False):
    """A well-formed record with no bearing on counts, such as a like or a rate-limit line."""


class Rejection(Struct, frozen=True, gc=False):
    """A record that was set aside. The cause never quotes a post's text."""

    source: str
    line: int
    cause: str


class Observation(Struct, frozen=True, gc=False):
    """A live source's word that it saw everything it asked for from `start` until `end`."""

    source: str
    start: datetime
    end: datetime


Event = Post | Repost | Deletion | AccountRemoval | Notice | Rejection | Observation


class Tally(Struct, frozen=True):
    """What became of some records. Of the posts, `relevant` passed the gate."""

    posts: int = 0
    reposts: int = 0
    notices: int = 0
    rejected: int = 0
    relevant: int = 0
    other_language: int = 0

    @property
    def records(self) -> int:
        return self.posts + self.reposts + self.notices + self.rejected

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(getattr(self, f) + getattr(other, f) for f in self.__struct_fields__))


class Entity(Struct, frozen=True, gc=False):
    """`text` is `post.text[start:end]`. An unlinked entity has no `concept` and no `name`.

    The shipped model's types are drug, symptom, disease, test and treatment. A linked entity
    takes its concept's type, so that one concept is one series.
    """

    start: int
    end: int
    text: str
    type: str
    concept: str | None = None
    name: str | None = None
    negated: bool = False
    score: float = 1.0
    from_context: bool = False
    """It is the drug that the post is about, and not in the text, so its span is empty."""


class Relation(Struct, frozen=True, gc=False):
    """`drug` and `condition` index the analysis's entities."""

    type: str
    drug: int
    condition: int
    score: float = 1.0
    serious: Criterion | None = None
    on_stopping: bool = False
    """The effect came of stopping the drug, and not of taking it."""


class Situation(Struct, frozen=True, gc=False):
    """`drug` indexes the analysis's entities, where the drug is known."""

    type: SituationType
    drug: int | None = None
    score: float = 1.0


class Label(Struct, frozen=True, gc=False):
    label: str
    score: float


class Analysis(Struct, frozen=True):
    """What a model made of one text. A model leaves alone the fields it does not predict."""

    text: str
    adr: bool | None = None
    adr_score: float | None = None
    voice: Voice | None = None
    serious: bool | None = None
    entities: tuple[Entity, ...] = ()
    relations: tuple[Relation, ...] = ()
    labels: tuple[Label, ...] = ()
    """A classifier's answers, best first; none where it abstains."""
    note: str | None = None
    """A caveat that must travel with the result, such as that it is not a diagnosis."""
    situations: tuple[Situation, ...] = ()
    language: str | None = None
    country: str | None = None
    """ISO 3166-1 alpha-2."""


class Context(Struct, frozen=True, gc=False, omit_defaults=True):
    """What is known of a post besides its words. None of it names a person or a post."""

    platform: str | None = None
    language: str | None = None
    community: str | None = None
    thread: int | None = None
    """Hashed as a post's id is, so an opening post's thread is its own key."""
    country: str | None = None
    country_source: CountrySource | None = None
    about: str | None = None
    """The id of the drug that its review, thread or community is about."""
    about_from_community: bool = False
    """Only its community says so, and what its thread is about comes first."""
    thread_about: str | None = None
    """What its thread's opening post is about, where that overrules `about`. Ingest fills it."""


class Candidate(Struct, frozen=True, gc=False):
    """A post on its way to the model: ids hashed, handles and links masked."""

    key: int
    author: int
    wording: int
    """Shared by copies of one long text, and by nothing else."""
    revision: bytes
    """Of two versions of a post, the one with the greater revision stands."""
    created_at: datetime
    text: str
    link: str | None = None
    context: Context = Context()
    numbered: bool = False
    """Its id may be only a row number, which another file gives to another post."""


class Subject(Struct, frozen=True, order=True, gc=False):
    """What a series counts. A pair also names its two sides, `drug` and `effect`.

    A pair's drug may be a class, and its effect a group or a situation. An effect of stopping a
    drug has two sides too, but is of the kind `stopping`, so that nothing takes it for a pair.
    """

    kind: SeriesKind
    concept: str
    name: str
    drug: str | None = None
    effect: str | None = None
    country: str = ""
    """A slice counts only the posts of one country. It is empty for everywhere."""

    @classmethod
    def pair(cls, drug: "Subject", effect: "Subject") -> "Subject":
        concept, name = f"{drug.concept}|{effect.concept}", f"{drug.name} → {effect.name}"
        return cls("pair", concept, name, drug.concept, effect.concept)

    @classmethod
    def on_stopping(cls, drug: "Subject", effect: "Subject") -> "Subject":
        pair = cls.pair(drug, effect)
        concept, name = f"{pair.concept}|stopping", f"{pair.name} (on stopping)"
        return cls("stopping", concept, name, pair.drug, pair.effect)

    @property
    def is_grouped(self) -> bool:
        """Whether it is or involves a class, group or syndrome, and so repeats other series."""
        return (self.effect or "").startswith(GROUPING_PREFIXES) or self.concept.startswith(
            GROUPING_PREFIXES
        )


class Mention(Struct, frozen=True, gc=False):
    """A post's part in one series. A `report` is personal and, for a pair, an adverse reaction."""

    subject: Subject
    report: bool
    serious: bool
    reaction: bool = False
    """The post blames this drug for an effect, or this condition on a drug, linked or not.

    A series' `reactions` are the authors of the mentions that are a `report` and a `reaction`.
    """


class AnalysedPost(Struct, frozen=True):
    candidate: Candidate
    analysis: Analysis
    mentions: tuple[Mention, ...]


class Batch(Struct, frozen=True, kw_only=True):
    """Screened events: the unit of ingestion, and the body of a Kafka message.

    Ingesting a batch twice, or batches in any order, gives the same counts.
    """

    dataset: str
    key_id: str
    """Names the secret behind the hashes, so that a changed one is refused."""
    gate: str = ""
    """The version of the vocabulary that chose the candidates."""
    live: bool = False
    keep_text: bool = True
    candidates: tuple[Candidate, ...] = ()
    deleted_posts: tuple[int, ...] = ()
    removed_authors: tuple[int, ...] = ()
    seen: dict[int, tuple[int, ...]] = {}
    """The smallest keys of all posts, relevant or not, by hour since 1970: the volume sample."""
    observations: tuple[Observation, ...] = ()
    rejections: tuple[Rejection, ...] = ()
    tally: Tally = Tally()


class Milestone(Struct, frozen=True, gc=False):
    """A turn in a signal's life, with the figures as they stood."""

    what: Literal["raised", "escalated", "closed"]
    at: datetime
    driver: Driver
    observed: int
    expected: float
    limit: float


class Signal(Struct, frozen=True, kw_only=True):
    """One episode of one series above its expected level.

    The figures are of its peak window since it was raised or last escalated, except that
    `serious` counts the distinct authors of the whole episode.
    """

    id: str
    kind: SeriesKind
    concept: str
    name: str
    drug: str | None = None
    effect: str | None = None
    country: str | None = None
    """The country whose posts rose, or None for all posts."""
    event: str
    """Shared by signals that the same posts raised: the id of the first of them."""
    start: datetime
    end: datetime
    """The end of the last period that was elevated. It moves on until `closed_at` is set."""
    raised_at: datetime
    escalated_at: datetime | None = None
    closed_at: datetime | None = None
    driver: Driver
    measure: Measure
    """What `observed`, `expected` and `limit` count."""
    window_start: datetime
    window_end: datetime
    observed: int
    expected: float
    limit: float
    posts: int
    authors: int
    reports: int
    serious: int
    conversations: int = 0
    not_english: int = 0
    """How many of the posts are in another language, and so are never personal reports."""
    breadth: int = 1
    """How many single concepts or pairs the series stands for: more, for a class or a group."""
    known: bool | None = None
    """Whether the user's list of known effects has the pair; None if it cannot say."""
    detector: str = "default"
    history: tuple[Milestone, ...] = ()
    triage: TriageStatus = "new"
    withdrawn: bool = False
    """Today's counts no longer raise it. It is kept because someone had triaged it."""

    @property
    def window(self) -> str:
        """The period that the figures are of, in words."""
        hours = round((self.window_end - self.window_start).total_seconds() / 3600)
        length = f"{hours} hours" if hours <= 24 else f"{hours // 24} days"
        if self.window_end.hour or hours < 24:
            return f"the {length} to {self.window_end:%H:%M} UTC on {self.window_end:%Y-%m-%d}"
        return f"the {length} to the end of {self.window_end - timedelta(days=1):%Y-%m-%d}"

    @property
    def reason(self) -> str:
        cause = {"reports": "Personal reports drive", "news": "News or discussion drives"}
        personal = self.reports / max(self.authors, 1)
        harm = f"{self.serious:,} {'tells' if self.serious == 1 else 'tell'}"
        expected = f"{self.expected:,.1f}" if self.expected >= 0.1 else "under 0.1"
        known = {True: " The effect is known.", False: " The effect is not known.", None: ""}
        return (
            f"{self.observed:,} {self.measure} in {self.window}, against {expected} "
            f"expected and a limit of {self.limit:,.0f}. {cause[self.driver]} it: "
            f"{self.reports:,} of {self.authors:,} authors ({personal:.0%}), in "
            f"{self.conversations:,} conversation{'s' * (self.conversations != 1)}, tell of their "
            f"own experience. Over the whole episode, {harm} of serious harm.{known[self.known]}"
        ) + (
            f" {self.not_english:,} of the posts are not in English, the only language in which "
            "personal reports are recognised."
            if 3 * self.not_english >= self.posts > 0
            else ""
        )

    @property
    def priority(self) -> int:
        """Lists put the highest first. An event has that of its highest signal.

        Open signals that await a decision come first, and dismissed ones last. Among equals,
        serious harm counts most, then personal reports, then an effect that is not known.
        """
        if self.triage == "dismissed" or self.withdrawn:
            stage = 0
        else:
            stage = 1 if self.closed_at else 2 if self.triage == "validated" else 3
        not_known = self.kind == "pair" and not self.known
        return 8 * stage + 4 * (self.serious > 0) + 2 * (self.driver == "reports") + not_known

    @property
    def prominence(self) -> float:
        """The highest leads its event: the most specific series that holds much of the rise."""
        weight = (3 if self.kind == "pair" else 1) * (1.25 if self.country else 1)
        # A class must hold much more of the rise than its member, and a wider class a little more.
        narrowness = 1 if self.breadth == 1 else 0.7 * self.breadth**-0.05
        return round(self.authors * weight * narrowness, 2)


def prominence(signal: Signal) -> tuple[float, str, str]:
    """Sorts an event's signals, with the one that leads it first."""
    return -signal.prominence, signal.concept, signal.id


class BusyConversation(Struct, frozen=True, kw_only=True):
    """One thread that lifted some series above their limits. It is no signal.

    `kind`, `concept`, `name` and the figures are of the series that tells it best.
    """

    id: str
    kind: SeriesKind
    concept: str
    name: str
    concepts: tuple[str, ...]
    """Every concept that it lifted, with the drugs and effects of the pairs."""
    started_at: datetime
    ended_at: datetime
    noticed_at: datetime
    posts: int
    authors: int
    reports: int
    serious: int

    @property
    def reason(self) -> str:
        return (
            f"{self.posts:,} posts by {self.authors:,} authors in one conversation, which is not "
            f"independent evidence. {self.reports:,} tell of their own experience, "
            f"{self.serious:,} of serious harm."
        )


class SignalChange(Struct, frozen=True):
    """`signal` is as it stood just afterwards. Its id, `what` and `at` identify the change."""

    what: Literal["raised", "escalated", "updated", "closed"]
    at: datetime
    signal: Signal
