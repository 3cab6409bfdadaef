"""How a reaction ended, and whether stopping the drug helped."""

import re
from collections.abc import Iterator
from typing import Literal

from sidewatch.desk.details.amounts import DURATION
from sidewatch.desk.details.passage import (
    DRUG,
    EFFECT,
    OTHER_CONDITION,
    OTHER_DRUG,
    Passage,
    is_stated,
)

Outcome = Literal["recovered", "recovering", "not_recovered", "fatal"]

_THE_DRUG = rf"(?:the |my |this |that )?(?:{DRUG}|it\b|them\b|pills?\b|med|drug|product|supplement)"
STOPPING = (
    rf"\b(?:(?:stop(?:ped|ping)?|quit(?:ting)?|discontinu\w+|ceas\w+) "
    rf"(?:taking|using|use|{_THE_DRUG})"
    r"|(?:i|after|since|upon|once) (?:stop(?:ped|ping)|quit(?:ting)?|discontinu\w+)\b"
    r"|(?:came|come|coming|went|going|got|getting|been|being"
    r"|taken me|took me|wean\w+|taper\w+) off\b"
    r"|(?:had|got|having|getting) it (?:removed|taken out)|cold turkey)"
)
# "It stopped after a week", but not "it stopped my cravings".
_NO_OBJECT = (
    r"(?=\s*(?:$|[^\w\s]|\d)| (?:a|after|and|but|by|when|once|within|in|on|at|as|with|so|then|since"
    r"|over|around|about|now|today|the (?:next|following)|\w+ly)\b)"
)
_GONE = (
    r"\b(?:(?:went|gone|gotten) away|(?:is|are|was|were|'s|all|now|completely|been) gone|resolved"
    r"|subsided|disappeared|vanished|cleared(?: up)?|wor[en] off|dissipated|abated|faded"
    r"|(?:back|returned) to normal|(?<!after i )recovered|ceased)"
    rf"|(?:{EFFECT}|\bit|they|that|which|effects|symptoms) (?:ha[sdve]+ )?(?:\w+ly |all )?"
    rf"(?:stopped|passed|ended|broken?)\b{_NO_OBJECT}"
)
_EASING = (
    r"(?:getting|gotten|got|is|are|was|much) (?:much |a lot |a bit |a little |slowly )?"
    r"better(?! with| than)"
    rf"|(?:improv|eas|lessen)(?:ed|ing)\b{_NO_OBJECT}"
    r"|eased up|subsiding|going away|wearing off|fading"
    r"|(?:calmed|died|settled) down|diminish(?:ed|ing)|resolving|recovering"
)
ENDING = rf"(?:{_GONE}|\b(?:{_EASING}))\b"

_CUES = re.compile(
    rf"(?P<gone>(?:{_GONE})\b)|\b(?P<easing>{_EASING})\b"
    rf"|\b(?P<lasted>lasted (?:[\w~]+ ){{0,3}}?(?:{DURATION}|until|through))"
    r"|\b(?P<staying>(?:won'?t|will not|never|doesn'?t) (?:go away|stop\b(?! \w))"
    r"|persists|persisting|ongoing|to this day|(?:until|till|through) (?:today|now)"
    r"|continues? to (?:have|be))"
)
# "I still get the tremors", "the rash remains"
_STILL = re.compile(
    rf"(?<!was )(?<!were )\bstill "
    r"(?:(?!had|was|were|felt|got|made|gave|took|tak|on\b|lo[sv]|work|worth)[\w']+ ){0,4}"
    rf"(?:{OTHER_CONDITION}+,? (?:and )?)*{EFFECT}"
    rf"|{EFFECT} (?:is|are) still\b|{EFFECT} (?:still )?(?:remains|continues)\b"
    r"|\bstill (?:have|having|experiencing) (?:the |these |some )?(?:symptoms|side effects)"
)
_LIST = rf"(?:[{EFFECT}{OTHER_CONDITION}, ]|and\b)"
# "I had a headache for two days" is over, unlike "I have had".
_HAD_IT_FOR = re.compile(
    rf"(?<!have )(?<!'ve )(?<!has )(?<!ive )\b(?:had|was|felt|experienced) "
    rf"(?:\w+ ){{0,3}}?{_LIST}*?{EFFECT}"
    rf"{_LIST}*+for (?:about |around |the first |the next )?{DURATION}(?! now| before| so far)"
)
_WELL_AGAIN = re.compile(
    r"\bi(?:'m| am| was| feel| felt| started feeling)(?: feeling)?(?: (?:so|much|a lot|\w+ly))* "
    r"(?:(?P<better>better)|back to normal|fine|normal again)\b"
)
_TIME_PASSED = re.compile(r"\W*(?:by |(?:the )?(?:next|following) |today)")
_ALL_OF_IT = re.compile(r"(?<!other )\b(?:symptoms|(?<!had )side effects|everything)\b")
_NO_MORE = re.compile(rf"\bno (?:more|longer(?: \w+)?) {EFFECT}++(?! than)")
_NEGATED = re.compile(r"(?:n't|[dso]nt|havent|\bnot|\bnever|\bno|\byet to) (?:\w+ ){0,2}$")
_PARTLY = re.compile(
    r"\b(?:mostly|almost|nearly|somewhat|partly|slightly|most of)\b|\ba (?:bit|little)\b"
)
# What comes before a cue, if that is about the effect without naming it: "these symptoms have"
_ABOUT_IT_ALL = re.compile(
    r"\b(?:it|they|these|this|that|everything|things|issues|symptoms?|effects?"
    r"|problems?|reactions?)\b"
    r"(?:'s| (?:ha[sdve]+|is|are|was|were|all|now|only|just|since|not|never|been|\w+ly|\w+n't))* ?$"
    r"|^\W*(?:all |only |\w+ly )?$"
)
_CAME_BACK = re.compile(
    r"\b(?:came|come|comes|coming) (?:right )?back|\breturned\b(?! to)|\bagain\b"
)
_CONDITIONS = re.compile(f"[{EFFECT}{OTHER_CONDITION}]")
# "The rash, fever and chills are gone", but not "I have a rash, and the fever is gone"
_LIST_BEFORE_CUE = re.compile(
    rf"{EFFECT}(?:[{EFFECT}{OTHER_CONDITION}, /&]|and\b|the\b|my\b)*[^{OTHER_CONDITION}]*$"
)
_ANOTHER_SUBJECT = re.compile(
    r"\b(?:my|the|her|his) (?!side|symptom|effect|first|next|last)\w+ (?:\w+ )?$"
    r"|\bi (?:feel|felt|am|was) $"
)
# Much gets "better" on a drug, so that needs its subject close by.
_JUST_NAMED = re.compile(
    rf"(?:{EFFECT}|\bpain|\bthat|\bit|^\W*(?:all |the |my )?symptoms|^\W*things)(?:'s)? "
    rf"(?:(?:from|on|{DRUG}+|ha[sdve]+|is|are|was|were|not|been|now|very|\w+ly) )*$"
)
_EXCEPT_THE_EFFECT = re.compile(
    rf",? (?:except|apart from|with the exception|other than).*{EFFECT}"
)
_SENTENCES_AFTER = 2


def outcome_in(passage: Passage) -> Outcome | None:
    """As it was last told."""
    outcome = None
    for _, told in _outcomes(passage):
        outcome = told
    return outcome


def stopping_helped(passage: Passage, outcome: Outcome | None) -> bool | None:
    """Only where the post tells of the outcome together with stopping the drug."""
    if outcome in (None, "fatal") or not passage.has_drug:
        return None
    number, _ = list(_outcomes(passage))[-1]
    words = passage.sentence(number - 1) + passage.sentence(number)
    stopped = re.search(STOPPING, words)
    if not stopped or OTHER_DRUG in words or not is_stated(words[: stopped.start()]):
        return None
    if _NEGATED.search(words[: stopped.start()]):
        return None
    return outcome != "not_recovered"


def _outcomes(passage: Passage) -> Iterator[tuple[int, Outcome | None]]:
    """Each with its sentence's number. None where the effect came back, or is told of again."""
    named = list(passage.effect_sentences())
    nearby = {number + step for number in named for step in range(_SENTENCES_AFTER + 1)}
    ended = False
    for number in range(min(named, default=passage.sentence_count), passage.sentence_count):
        sentence = passage.sentence(number)
        stopped = re.search(STOPPING, passage.sentence(number - 1) + sentence)
        if sentence.rstrip().endswith("?") and not sentence.startswith(("i ", "i'")):
            continue
        # Further on, "it" may be anything, and only "the symptoms" still include the effect.
        told = list(_told_in(sentence)) if number in nearby or _ALL_OF_IT.search(sentence) else []
        if stopped or _TIME_PASSED.match(sentence):
            told += _well_again(sentence)
        told.sort(key=lambda cue: cue[0])
        for _, outcome in told:
            ended = outcome != "not_recovered"
            yield number, outcome
        back = _CAME_BACK.search(sentence, told[-1][0] if told else 0) and number in nearby
        if ended and (back or (number in named and not told)):
            yield number, None


def _told_in(sentence: str) -> Iterator[tuple[int, Outcome]]:
    for found in _STILL.finditer(sentence):
        if is_stated(sentence[: found.start()]) and not re.search(r"\bno|n't", found[0]):
            yield found.start(), "not_recovered"
    for found in (*_NO_MORE.finditer(sentence), *_HAD_IT_FOR.finditer(sentence)):
        if is_stated(sentence[: found.start()]):
            yield found.start(), "recovered"
    for found in _CUES.finditer(sentence):
        before = sentence[: found.start()]
        if _EXCEPT_THE_EFFECT.match(sentence, found.end()):
            continue
        if not is_stated(before) or not _is_about_the_effect(before, found[0]):
            continue
        if found["easing"] and not _JUST_NAMED.search(before):
            continue
        if found["staying"] or _NEGATED.search(before):
            # That it "wasn't getting better" says nothing of now.
            if not (found["lasted"] or re.search(r"\b(?:was|were|did)(?:n'?t| not) $", before)):
                yield found.start(), "not_recovered"
        elif found["easing"] or _PARTLY.search(
            before[-20:] + sentence[found.start() : found.end() + 10]
        ):
            yield found.start(), "recovering"
        else:
            yield found.start(), "recovered"


def _well_again(sentence: str) -> Iterator[tuple[int, Outcome]]:
    for found in _WELL_AGAIN.finditer(sentence):
        rest = sentence[found.end() :]
        if (
            is_stated(sentence[: found.start()])
            and not _CONDITIONS.search(rest)
            and OTHER_DRUG not in sentence
        ):
            yield found.start(), "recovering" if found["better"] else "recovered"


def _is_about_the_effect(before: str, cue: str) -> bool:
    if cue.startswith(EFFECT):
        return True
    subject = (
        before + cue.partition(" ")[0] if re.match("it|they|that|effects|symptoms", cue) else before
    )
    if _CONDITIONS.search(before):
        listed = _LIST_BEFORE_CUE.search(before)
        return (
            bool(listed)
            and not _ANOTHER_SUBJECT.search(before)
            and len(before.rpartition(EFFECT)[2]) < 100
        )
    return bool(_ABOUT_IT_ALL.search(subject))
