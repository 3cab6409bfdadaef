"""Read each post as its language allows: English with the model, four others by name."""

from collections.abc import Sequence

from msgspec.structs import replace

from sidewatch.models.bundle import open_bundle
from sidewatch.models.loading import load_model
from sidewatch.pipeline.intake.context import context_of
from sidewatch.pipeline.intake.stand_in_tagger import WithTagger
from sidewatch.records import Analysis, Context, Post
from sidewatch.settings import Settings
from sidewatch.text.about import AboutDrug
from sidewatch.text.languages import identify_language
from sidewatch.text.places import country_in_text
from sidewatch.text.translations import Translations
from sidewatch.text.vocabulary import load_vocabulary


class PostReader:
    """Its analyses have their `language` and `country`, which no model gives."""

    def __init__(self, settings: Settings) -> None:
        self._model = load_model(settings)
        if settings.tagger:
            self._model = WithTagger(self._model, settings.tagger, settings)
        # A research model answers its own question, of whatever text it is given.
        self._reads_everything = open_bundle(settings.model).manifest.kind.startswith("research.")
        vocabulary = load_vocabulary(settings)
        self._about = AboutDrug(vocabulary)
        self._translations = Translations(vocabulary)
        self.version = self._model.version

    def analyze(self, posts: Sequence[Post | str]) -> list[Analysis]:
        """Posts, or bare texts, whose context is still to be worked out."""
        texts = [post if isinstance(post, str) else post.text for post in posts]
        return self.read(texts, [self._context(post) for post in posts])

    def read(self, texts: Sequence[str], contexts: Sequence[Context]) -> list[Analysis]:
        # A post that was stored without its language is identified now.
        languages = [
            c.language or identify_language(t) for t, c in zip(texts, contexts, strict=True)
        ]
        english = [
            at for at, code in enumerate(languages) if code == "en" or self._reads_everything
        ]
        found = self._model.analyze(
            [texts[at] for at in english], [contexts[at].about for at in english]
        )
        analyses = dict(zip(english, found, strict=True))
        return [
            replace(
                analyses.get(at) or self._by_name(texts[at], language),
                language=language,
                country=contexts[at].country,
            )
            for at, language in enumerate(languages)
        ]

    def _context(self, post: Post | str) -> Context:
        if isinstance(post, Post):
            return context_of(post, self._about)
        language = identify_language(post)
        return Context(language=language, country=country_in_text(post, language))

    def _by_name(self, text: str, language: str) -> Analysis:
        """Never personal, so it counts in `posts` and makes no report and no pair."""
        entities = tuple(self._translations.entities_in(text, language))
        return Analysis(text, False, 0.0, "general", False, entities)
