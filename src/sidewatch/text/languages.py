"""Which language a post is in: as its platform says, or else as its words suggest."""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

COUNTED_BY_NAME = ("es", "fr", "de", "pt")
"""The languages whose diseases and symptoms are counted. The model reads only English."""

_SPELT_OUT = {
    name: code
    for code, names in {
        "en": "eng english",
        "es": "spa spanish español espanol",
        "fr": "fra fre french français francais",
        "de": "deu ger german deutsch",
        "pt": "por portuguese português portugues",
    }.items()
    for name in names.split()
}
# Twitter's codes for undetermined and for posts of only hashtags or links, and empty cells.
_NO_LANGUAGE = frozenset(
    {"", "und", "zxx", "qam", "qct", "qht", "qme", "qst", "unknown", "na", "nan"}
)
# Rarer languages are left out, as they would take short posts from their large neighbours.
_IDENTIFIED = """
    ar bg bn ca cs da de el en es et fa fi fr he hi hr hu id it ja ko lt lv nl no pl pt ro ru sk sl
    sv sw ta th tl tr uk ur vi zh
""".split()  # noqa: SIM905
_ENGLISH_WORDS = frozenset(
    """
    the and my with this that have you it for but been from are they not just when what of it's i'm
    about after because had how if she would your can feel got like now than there were who why
    """.split()  # noqa: SIM905
)
# English has these too often to be without, but so have other languages.
_SHARED_WORDS = frozenset(
    {"a", "an", "as", "at", "by", "i", "in", "is", "me", "on", "or", "so", "to"}
)
# Spanish and Portuguese are close, so a word that only one of them has tips the balance.
_TELLING_WORDS = {
    "es": frozenset("el los las una del con muy tengo estoy tiene hay brote y mi".split()),  # noqa: SIM905
    "pt": frozenset("um uma os em na com estou tenho tô não nao meu minha surto".split()),  # noqa: SIM905
}
_WEIGHT_OF_A_TELLING_WORD = 8
_FOREIGN_WORDS = frozenset(
    """
    la un al que por para casos es de en da dos
    le les des du une et est je j'ai suis pas avec pour dans sur au mon ma mal cas il
    der die das und ich ist nicht habe hab mit ein eine auf bei von zu im mein meine wieder
    di che non ho sono per ik het een niet van yang saya dan aku ang ako ng bir ve jag och nie się
    """.split()  # noqa: SIM905
).union(*_TELLING_WORDS.values())
_NOT_PROSE = re.compile(r"(?:https?://|www\.|@)\S+")
_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?")
_CHARACTERS_READ = 600
# At least one word in this many is among _ENGLISH_WORDS in most English, and in no other language.
_WORDS_FOR_EACH_ENGLISH = 7
_WORDS_THAT_CAN_DECIDE_ALONE = 8
# How far another language's log-likelihood must exceed that of English. Drug names and slang look
# foreign, so a post with neither an accent nor a foreign word needs much more.
_MARGIN_WITH_A_SIGN = 6
_MARGIN_WITHOUT = 60


def stated_language(tag: str | None) -> str | None:
    """The code in a platform's tag or a table's cell, such as "pt-BR" or "English"."""
    if tag == "en":
        return tag
    code = (tag or "").strip().lower().replace("_", "-").partition("-")[0]
    return None if code in _NO_LANGUAGE else _SPELT_OUT.get(code, code)


def identify_language(text: str) -> str:
    """An ISO 639-1 code. In doubt it is English, so that short English posts are not lost."""
    prose = _NOT_PROSE.sub(" ", text[:_CHARACTERS_READ]).replace("’", "'")
    written = _WORD.findall(prose)
    words = [word.lower() for word in written]
    english = sum(word in _ENGLISH_WORDS for word in words)
    if english * _WORDS_FOR_EACH_ENGLISH >= len(words):
        return "en"
    # English keeps the accents of names, as in Guillain-Barré.
    accented = sum(not word.isascii() and not word[0].isupper() for word in written)
    has_sign = accented + sum(word in _FOREIGN_WORDS for word in words) > english
    # The library takes 60 MB, and most English needs none of it.
    if not has_sign and (
        english or len(words) < _WORDS_THAT_CAN_DECIDE_ALONE or _SHARED_WORDS.intersection(words)
    ):
        return "en"
    scores: dict[str, float] = dict(_identifier().rank(" ".join(words)))
    best = next(iter(scores))
    if best in _TELLING_WORDS:
        told = {code: len(telling.intersection(words)) for code, telling in _TELLING_WORDS.items()}
        best = max(told, key=lambda code: scores[code] + _WEIGHT_OF_A_TELLING_WORD * told[code])
    margin = _MARGIN_WITH_A_SIGN if has_sign else _MARGIN_WITHOUT
    return best if max(scores.values()) - scores["en"] > margin else "en"


@cache
def _identifier() -> "LanguageIdentifier":
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    full = LanguageIdentifier.from_model_file(MODEL_FILE)
    full.set_languages(_IDENTIFIED)
    # A copy lets go of the other languages' weights.
    weights = full.nb_ptc, full.nb_pc, full.nb_classes
    return LanguageIdentifier(*weights, full.tk_nextmove, full.tk_output, tk_row=full.tk_row)
