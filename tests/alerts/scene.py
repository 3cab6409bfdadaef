"""A live dataset with a clock that is moved by hand. Only the model is left out."""

from datetime import UTC, datetime, timedelta
from itertools import count

from msgspec.structs import replace

from sidewatch.alerts.subscribing import add_subscription, list_notifications, list_subscriptions
from sidewatch.buckets import DAY, HOUR
from sidewatch.pipeline.intake.ingest import ingest
from sidewatch.pipeline.intake.screening import Screen
from sidewatch.pipeline.judging.tick import tick
from sidewatch.records import Observation, Post
from sidewatch.settings import Settings
from sidewatch.storage.db.store import Store
from tests.alerts.receivers import SECRET, WebhookReceiver
from tests.signals.forum import Spotter

START = datetime(2026, 3, 2, tzinfo=UTC)
MINUTE = timedelta(minutes=1)


class Scene:
    def __init__(self, url, **settings):
        self.settings = Settings.load(db=url, **settings)
        self.store = Store(url)
        self.now = START
        self._numbers = count()

    def subscribe(self, receiver, **interest):
        secret = SECRET if isinstance(receiver, WebhookReceiver) else None
        return add_subscription(
            self.store, self.settings, receiver.url, self.now, secret=secret, **interest
        )

    def subscription(self):
        [only] = list_subscriptions(self.store)
        return only

    def leads_sent_to(self, subscription):
        sent = (one for one in list_notifications(self.store, subscription) if one.state == "sent")
        return sorted(one.message.data["signal"]["name"] for one in sent)

    def posts(self, text, authors, at=None, *, copies=False):
        return [
            Post(str(n), text if copies else f"{text} {n}", at or self.now, f"author {n}")
            for n, _ in zip(self._numbers, range(authors), strict=False)
        ]

    def ingest(self, events, dataset="live", *, live=True):
        batch = _screen(self.settings, dataset, live)(events)
        ingest(self.store, Spotter("spotter"), batch, self.settings, self.now)

    def pass_time(self, span, *, observed=True, live=True):
        """Ordinary talk: every six hours, one author on each drug and ten on other things."""
        start, self.now = self.now, self.now + span
        if not observed:
            return
        events = [Observation("bluesky", start, self.now)] if live else []
        for hour in range(-((START - start) // HOUR), -((START - self.now) // HOUR)):
            at = START + hour * HOUR
            events += self.posts("lovely weather", 10, at)
            if hour % 6 == 3:
                for drug in ("semaglutide", "sertraline", "metformin"):
                    events += self.posts(f"I take {drug}", 1, at)
        self.ingest(events, live=live)

    def settle(self):
        """Enough quiet history for the detector to judge, up to midday."""
        self.pass_time(10 * DAY + 12 * HOUR)
        self.tick()

    def surge(self, text="I get nausea from semaglutide", authors=30, **how):
        self.ingest(self.posts(text, authors, **how))
        self.pass_time(10 * MINUTE)

    def tick(self, **how):
        return tick(self.store, self.settings, self.now, **how)

    def wait(self, span):
        """Let time pass with the collector at work, and tick at the end of it."""
        self.pass_time(span)
        return self.tick()

    def restart(self, **settings):
        self.store.close()
        self.settings = replace(self.settings, **settings)
        self.store = Store(self.settings.db)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.store.close()


_screens = {}


def _screen(settings, dataset, live):
    if (dataset, live) not in _screens:
        _screens[dataset, live] = Screen(settings, dataset, live=live)
    return _screens[dataset, live]
