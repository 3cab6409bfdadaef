"""How long after starting a drug its effect began."""

import re
from collections.abc import Iterator
from itertools import islice

from more_itertools import first_true

from sidewatch.desk.details.amounts import DURATION, SEVERAL, duration_in_words
from sidewatch.desk.details.outcome import ENDING, STOPPING
from sidewatch.desk.details.passage import (
    DRUG,
    EFFECT,
    OTHER_CONDITION,
    OTHER_DRUG,
    Passage,
    is_stated,
)

_ABOUT = (
    r"(?:(?:about|around|approx\w*\.?|roughly|only|just|like|almost|the first|less than) |~ ?)*"
)
_TAKING = (
    rf"(?:{DRUG}|tak[ei]|took|start|began|begin|receiv|getting|got|using|use\b|being on|going on"
    r"|inject|shot|jab|vacc|vax|dose|dosage|pill|administ|insert|treatment|upping|increas)"
)
_OF_THE_DRUG = re.compile(rf" (?:[\w']+ ){{0,3}}?{_TAKING}| (?:of|on) (?:it|this|them)\b")
_LEADS_TO_ITS_START = " after", "following", "post", "into", " of"
_FROM = re.compile(r" (?:of|on|after)\b")
_UNNAMED_START = re.compile(r"[,.]|\W*$| (?:and|i(?! (?:took|got|received|started|began)))\b")
_OF_STOPPING = re.compile(rf" (?:[\w']+ ){{0,2}}?(?:{STOPPING}|off\b|without|(?:my |the )?last)")
# "within 2 hours", "the first few days", "after taking it for a month", "3 weeks later"
_TIMED = (
    re.compile(rf"\b(?P<lead>with ?in|after) {_ABOUT}{DURATION}"),
    re.compile(rf"(?<!after )(?P<lead>^first|\b(?:the|my) first) (?={SEVERAL}){DURATION}"),
    re.compile(
        rf"\b(?P<lead>after) (?:taking|using|being on) "
        rf"(?:(?!{OTHER_DRUG})\w+ ){{1,4}}for {_ABOUT}{DURATION}"
    ),
    re.compile(
        rf"{DURATION}(?: or so)? "
        r"(?P<lead>after(?:wards?)?|following|later|post|into|in(?=,| i\b| and))\b"
    ),
)
# "For 2 days after" is a length, and "within 2 days after" has been matched already.
_LENGTH_OR_LIMIT = re.compile(rf"\b(?:for|with ?in) {_ABOUT}$")
_NAMED_TIMES = {
    "immediately": r"immediate(?:ly)?(?! before| release| relief| stop| quit)"
    r"|instantly|right away|straight away|right after|as soon as i took",
    "same day": r"(?<!in the )same (?:day|night|evening)|that (?:night|evening|afternoon)"
    r"|(?:the|my) (?:very )?first (?:day|night)|the (?:night|evening|day) (?:of|i got|i received)"
    r"|the (?:night|evening) after",
    "1 day": r"(?:next|following) (?:day|morning)|the (?:day|morning) after",
}
_NAMED = re.compile("|".join(rf"\b({words})\b" for words in _NAMED_TIMES.values()))
# "On day 3", but not "I'm on day 3"
_NUMBERED = re.compile(
    r"(?<!m )(?<!currently )(?<!now )\bon (?P<unit>day|week) (?P<number>\d{1,2})\b(?! ?[-/&:]| and)"
)
# "It started ...", in the sentence after the effect
_BEGAN = re.compile(
    r"\W*(?:(?:this|it|they|these|that|all|the|my|symptoms?|side effects?|reactions?) )*"
    r"(?:started|began|occurred|happened|came on|appeared|set in|was|were|onset)\b"
)
_AGAIN = re.compile(r"\b(?:still|continu\w+|again|came back|returned|remain\w*|worse\w*)\b")
_ANY_CONDITION = re.compile(f"[{EFFECT}{OTHER_CONDITION}]")
_NEW_CLAUSE = re.compile(r"\b(?:but|then|until|however|though|now)\b|;")
_BENEFIT = re.compile(r"\b(?:reduc|help|relie|mend|cure|improv|less\b|no more|no longer)")
_FARTHEST = 160


def onset_in(passage: Passage, *, on_stopping: bool) -> str | None:
    """Such as "3 days", "within 2 hours", "a few weeks", "day 3", "same day" or "immediately"."""
    if not passage.has_drug:
        return None
    # The effect may first be named in a title, and only then be timed.
    named_in = list(islice(passage.effect_sentences(), 2))
    in_a_title = named_in[:1] == [0] and passage.sentence(0).endswith("\n")
    onsets = (_onset_near(passage, n, on_stopping) for n in named_in[: 1 + in_a_title])
    return first_true(onsets)


def _onset_near(passage: Passage, number: int, on_stopping: bool) -> str | None:
    sentence, following = passage.sentence(number), passage.sentence(number + 1)
    earlier = "".join(map(passage.sentence, range(max(number - 3, 0), number)))
    # "Two days later" counts from whatever was told last, so only the first event can be timed so.
    first_event = not _ANY_CONDITION.search(earlier)
    after_stopping = bool(re.search(STOPPING, passage.sentence(number - 1)))
    times = [
        (abs(found.start() - sentence.index(EFFECT)), words)
        for found, words in _times_in(sentence)
        if _times_the_effect(sentence, found)
        and _counts_from_the_drug(sentence, found, first_event, after_stopping, on_stopping)
    ]
    if times:
        return min(times)[1]
    if _BEGAN.match(following) and not _ANY_CONDITION.search(following):
        for found, words in _times_in(following):
            told = following[: found.start()]
            begins = len(told) < 50 and not re.search(f"{ENDING}|lasted", told)
            if begins and _counts_from_the_drug(following, found, True, False, on_stopping):
                return words
    return None


def _times_in(sentence: str) -> Iterator[tuple[re.Match[str], str]]:
    for pattern in _TIMED:
        for found in pattern.finditer(sentence):
            before = sentence[: found.start()]
            if not _LENGTH_OR_LIMIT.search(before) or found["lead"].endswith("first"):
                is_a_limit = found["lead"].startswith("with") or found["lead"].endswith("first")
                yield found, "within " * is_a_limit + duration_in_words(found)
    for found in _NUMBERED.finditer(sentence):
        yield found, f"{found['unit']} {found['number']}"
    for found in _NAMED.finditer(sentence):
        yield found, list(_NAMED_TIMES)[(found.lastindex or 1) - 1]


def _times_the_effect(sentence: str, found: re.Match[str]) -> bool:
    """And not its end, a benefit, or what came after it."""
    effect = sentence.index(EFFECT)
    start, end = sorted((found.start(), effect))
    between = sentence[start:end]
    if found.start() < effect and _BENEFIT.search(between):
        return False
    clause = _NEW_CLAUSE.split(sentence[: found.start()])[-1]
    if effect < found.start():
        # In "nausea, and the next day a rash", the time is the rash's.
        rest = sentence[found.end() :]
        if _ANY_CONDITION.search(rest[:60]) and re.search(r"(?:,|\band) (?:\w+ ){0,2}$", between):
            return False
        if re.search(rf"{ENDING}|\blast(?:ed|ing)\b|{STOPPING}", between):
            return False
    else:
        rest = sentence[effect:].lstrip(EFFECT)
        if re.match(rf" (?:\w+ ){{0,2}}(?:{ENDING})", rest) or re.search(ENDING, clause[-30:]):
            return False
        if _NAMED.search(sentence, found.end(), effect) and _ANY_CONDITION.search(between):
            return False
    return (
        len(between) < _FARTHEST
        and not _NEW_CLAUSE.search(between)
        and not _AGAIN.search(sentence, max(start - 12, 0), end)
        and is_stated(sentence[:end])
    )


def _counts_from_the_drug(
    sentence: str, found: re.Match[str], first_event: bool, after_stopping: bool, on_stopping: bool
) -> bool:
    before, after = sentence[: found.start()], sentence[found.end() :]
    from_stopping = _OF_STOPPING.match(after) or re.search(STOPPING, before + after[:50])
    if on_stopping or from_stopping:
        return on_stopping and bool(from_stopping or after_stopping)
    if OTHER_DRUG in after[:30].partition(DRUG)[0] or OTHER_DRUG in before.rpartition(DRUG)[2]:
        return False
    names_its_start = found[0].endswith(_LEADS_TO_ITS_START) or _FROM.match(after)
    if names_its_start and not _UNNAMED_START.match(after):
        return bool(_OF_THE_DRUG.match(after))
    follows_another = EFFECT not in before and OTHER_CONDITION in before
    return first_event and not (after_stopping or follows_another)
