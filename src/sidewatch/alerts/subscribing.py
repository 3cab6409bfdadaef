"""Add, list, test and remove subscriptions. Each is named by its id or by its name."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from difflib import get_close_matches
from pathlib import Path
from uuid import uuid4

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection

from sidewatch.alerts import messages
from sidewatch.alerts.secrecy import DeliveryError
from sidewatch.errors import SidewatchError
from sidewatch.models.bundle import open_bundle
from sidewatch.records import Driver, Subject
from sidewatch.settings import Settings
from sidewatch.storage.alerts import outbox, subscriptions
from sidewatch.storage.alerts.outbox import Notification
from sidewatch.storage.alerts.subscriptions import Health, Interest, Subscription, find_subscription
from sidewatch.storage.db.datasets import all_datasets
from sidewatch.storage.db.store import Store
from sidewatch.storage.posts.mentions import count_by_country
from sidewatch.text.countries import find_country
from sidewatch.text.names import Role, UnknownNameError, load_names

_LONGEST_NAME = 100
# What `watch` will make, so that one can subscribe before its first run.
_USUAL_DATASETS = ("live", "x")


def add_subscription(
    store: Store,
    settings: Settings,
    destination: str,
    now: datetime,
    *,
    name: str | None = None,
    drugs: Iterable[str] = (),
    symptoms: Iterable[str] = (),
    diseases: Iterable[str] = (),
    classes: Iterable[str] = (),
    groups: Iterable[str] = (),
    syndromes: Iterable[str] = (),
    situations: Iterable[str] = (),
    pairs: Iterable[tuple[str, str]] = (),
    labels: Iterable[str] = (),
    cases: Iterable[str] = (),
    countries: Iterable[str] = (),
    conversations: bool = False,
    driver: Driver | None = None,
    serious: bool = False,
    dataset: str | None = None,
    closed: bool = False,
    digest_hour: int | None = None,
    health: Health = "also",
    secret: str | None = None,
) -> Subscription:
    """Subscribe to the signals of any of these subjects or, with none, to every signal.

    A subject brings the pairs that it is in, and a class or group brings its members. A label is
    `classifier:label`. With `countries`, only rises among their posts are sent.
    `cases` adds each new case that is "serious", or tells of one of the "situations" or of the
    one named.
    A webhook that is given no `secret` gets a new one, which `signing_secret` returns.
    """
    from sidewatch.alerts.destinations import recognise

    _check_choices(name, digest_hour)
    target, to = recognise(destination.strip(), secret)
    named = {
        "drug": drugs,
        "symptom": symptoms,
        "disease": diseases,
        "class": classes,
        "group": groups,
        "syndrome": syndromes,
        "situation": situations,
    }
    subjects = {one.concept: one.name for one in _subjects(settings, named, pairs)}
    codes = sorted(set(map(find_country, _each(countries))))
    with store.write() as connection:
        subjects |= _labels(connection, settings, _each(labels))
        interest = _interest(
            subjects=subjects,
            cases=sorted(set(_each(cases))),
            countries=codes,
            conversations=conversations,
            driver=driver,
            serious=serious,
            dataset=dataset,
            closed=closed,
            health=health,
        )
        subscription = Subscription(
            id=secrets.token_hex(4),
            name=name or None,
            to=to,
            signed=target.secret is not None,
            interest=interest,
            digest_hour=digest_hour,
            created_at=now.replace(microsecond=0),
        )
        _check_dataset(connection, dataset)
        _check_new(connection, subscription, target.url)
        subscriptions.save_subscription(connection, subscription, target)
        for concept in subjects if codes else ():
            count_by_country(connection, concept)
    return subscription


def list_subscriptions(store: Store) -> list[Subscription]:
    with store.read() as connection:
        found = subscriptions.all_subscriptions(connection)
        backlogs = [outbox.backlog(connection, subscription.id) for subscription in found]
    return [
        replace(subscription, pending=backlog.pending, failed=backlog.failed)
        for subscription, backlog in zip(found, backlogs, strict=True)
    ]


def remove_subscription(store: Store, id: str) -> None:
    """Its destination and its undelivered messages go with it."""
    with store.write() as connection:
        subscriptions.delete_subscription(connection, find_subscription(connection, id).id)
        outbox.discard_orphans(connection)


def send_test(store: Store, settings: Settings, id: str, now: datetime) -> None:
    """Send a test message at once, past the outbox. Raises with the cause if it fails."""
    from sidewatch.alerts.destinations import send

    with store.read() as connection:
        subscription = find_subscription(connection, id)
        destination = subscriptions.read_destination(connection, subscription.id)
    try:
        send(destination, str(uuid4()), messages.about_test(subscription, settings, now))
    except DeliveryError as error:
        raise DeliveryError(f"{subscription.to} failed: {error}.") from None


def signing_secret(store: Store, id: str) -> str:
    with store.read() as connection:
        destination = subscriptions.read_destination(
            connection, find_subscription(connection, id).id
        )
    if destination.secret is None:
        raise SidewatchError("Only a webhook has a signing secret.")
    return destination.secret


def list_notifications(
    store: Store, subscription_id: str | None = None, limit: int = 50
) -> list[Notification]:
    """The newest first, whether sent, pending or given up on."""
    with store.read() as connection:
        only = find_subscription(connection, subscription_id).id if subscription_id else None
        return outbox.recent_notifications(connection, only, limit)


def retry_failed(store: Store, id: str, now: datetime) -> int:
    """Have the next tick try every unsent message again, and return their number."""
    with store.write() as connection:
        return outbox.requeue(connection, find_subscription(connection, id).id, now)


def _each(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _subjects(
    settings: Settings, named: Mapping[str, Iterable[str]], pairs: Iterable[tuple[str, str]]
) -> Iterator[Subject]:
    for kind, given in named.items():
        for name in _each(given):
            yield _subject(settings, kind, name)
    for drug, effect in pairs:
        yield load_names(settings).pair(drug, effect)


def _subject(settings: Settings, kind: str, name: str) -> Subject:
    """`--drug` also takes a class, and `--symptom` a group. The narrower options are strict."""
    names = load_names(settings)
    role: Role = "drug" if kind in ("drug", "class") else "condition"
    likeliest = names.find(name, role)
    if kind in ("drug", "symptom", "disease"):
        return likeliest
    for subject in names.meanings(name, role):
        if subject.kind == kind:
            return subject
    raise UnknownNameError(f"{likeliest.name} is a {likeliest.kind}, and not a {kind}.")


def _labels(connection: Connection, settings: Settings, wanted: list[str]) -> dict[str, str]:
    if not wanted:
        return {}
    known = subscriptions.counted_labels(connection)
    for classifier in filter(None, map(str.strip, settings.classifiers.split(","))):
        name = Path(classifier).name
        for label in open_bundle(classifier).manifest.config.get("labels", ()):
            known[f"{name}:{label}"] = f"{name}: {label}"
    spellings = {spelling.casefold(): c for c, name in known.items() for spelling in (name, c)}
    for label in wanted:
        if label.casefold() not in spellings:
            near = ", ".join(get_close_matches(label, known, cutoff=0.4))
            hint = f"Did you mean {near}?" if near else "Set SIDEWATCH_CLASSIFIERS as for `watch`."
            raise SidewatchError(f"No classifier label is called {label!r}. {hint}")
    return {c: known[c] for c in (spellings[label.casefold()] for label in wanted)}


def _interest(**given: object) -> Interest:
    try:
        interest = msgspec.convert(given, Interest)
    except msgspec.ValidationError as error:
        raise SidewatchError(f"Bad subscription: {error}".replace("`$.", "`")) from None
    if interest.health == "only" and interest != Interest(health="only", dataset=interest.dataset):
        raise SidewatchError("A subscription to health alone takes no filter on signals.")
    if interest.conversations and interest.countries:
        raise SidewatchError("A conversation has no country. Subscribe to the two apart.")
    return interest


def _check_choices(name: str | None, digest_hour: int | None) -> None:
    if name and (len(name) > _LONGEST_NAME or not name.isprintable()):
        raise SidewatchError(
            f"A subscription's name is one line of {_LONGEST_NAME} characters at most."
        )
    if digest_hour is not None and digest_hour not in range(24):
        raise SidewatchError("The digest's hour is from 0 to 23, in UTC.")


def _check_dataset(connection: Connection, name: str | None) -> None:
    live = {
        *_USUAL_DATASETS,
        *(dataset.name for dataset in all_datasets(connection) if dataset.live),
    }
    if name is not None and name not in live:
        raise SidewatchError(
            f"No live dataset is named {name!r}, and a replay alerts nobody. "
            f"Choose from: {', '.join(sorted(live))}"
        )


def _check_new(connection: Connection, new: Subscription, url: str) -> None:
    for old in subscriptions.all_subscriptions(connection):
        if new.name and new.name in (old.name, old.id):
            raise SidewatchError(f"Subscription {old.id} has that name already.")
        alike = (old.interest, old.digest_hour) == (new.interest, new.digest_hour)
        if alike and subscriptions.read_destination(connection, old.id).url == url:
            raise SidewatchError(f"Subscription {old.id} already sends the same alerts there.")
