"""Six simulated weeks of model-written posts, with four rises and two decoys planted in them."""

import tomllib
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from itertools import count
from random import Random

from sidewatch.buckets import DAY
from sidewatch.records import Post
from sidewatch.training.posts.sources import written

START = datetime(2025, 1, 6, tzinfo=UTC)
DAYS = 42
OUTAGE, CLASS_REPORTS, CAMPAIGN, NEWS, OUTBREAK, REPORTS = (
    START + day * DAY for day in (17, 23, 27, 33, 37, 40)
)

_HEALTH_POSTS_A_DAY = 110
_SEASONAL_POSTS_A_DAY = 35
_CHATTER_A_DAY = 500
_CAMPAIGN_ACCOUNTS = 60
_AUTHORS = 20_000
_LANGUAGES = {"ES": "es", "MX": "es", "FR": "fr", "DE": "de", "BR": "pt", "PT": "pt"}

_Placed = tuple[str, str | None]
"""A text, and the country that its platform gives."""


def simulated_posts() -> Iterator[Post]:
    """The same posts every time, in time order."""
    random, ids = Random(1), count(1)
    for day, texts in _texts_by_day(random):
        random.shuffle(texts)
        seconds = sorted(random.randrange(86_400) for _ in texts)
        for (text, country), second in zip(texts, seconds, strict=True):
            author = f"simulated-{random.randrange(_AUTHORS)}"
            time = day + timedelta(seconds=second)
            yield Post(str(next(ids)), text, time, author, country=country)


def _texts_by_day(random: Random) -> Iterable[tuple[datetime, list[_Placed]]]:
    stories = tomllib.loads(files(__package__).joinpath("stories.toml").read_text("utf-8"))
    health = [post.text for post in written()]
    countries = [code for code, parts in stories["countries"].items() for _ in range(parts)]
    countries += [None] * (100 - len(countries))

    def anywhere(texts: Iterable[str]) -> list[_Placed]:
        return [(text, random.choice(countries)) for text in texts]

    days = {}
    for day in (START + number * DAY for number in range(DAYS)):
        pace = random.uniform(0.9, 1.1) * (0.8 if day.weekday() >= 5 else 1)
        days[day] = anywhere(random.sample(health, round(_HEALTH_POSTS_A_DAY * pace)))
        days[day] += anywhere(random.choices(stories["chatter"], k=round(_CHATTER_A_DAY * pace)))
        days[day] += [
            (random.choice(stories["seasonal"][_LANGUAGES.get(country, "en")]), country)
            for country in random.choices(countries, k=round(_SEASONAL_POSTS_A_DAY * pace))
        ]
    del days[OUTAGE]
    days[CLASS_REPORTS] += anywhere(stories["class_reports"])
    days[CAMPAIGN] += anywhere([stories["campaign"]] * _CAMPAIGN_ACCOUNTS)
    days[NEWS] += [(headline, None) for headline in stories["headlines"]]
    days[OUTBREAK] += [(text, "PT") for text in stories["outbreak"]]
    days[REPORTS] += anywhere(stories["reports"][:14])
    days[REPORTS + DAY] += anywhere(stories["reports"][14:])
    return days.items()
