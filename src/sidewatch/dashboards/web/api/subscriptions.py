"""Subscriptions. Anyone may list them, and only an admin may change one."""

from msgspec import Struct
from pydantic import Field

from sidewatch.alerts import subscribing
from sidewatch.dashboards.web.api.routing import Body, Done, Page, Paging, router
from sidewatch.dashboards.web.site import (
    Admin,
    Site,
    TheSite,
)
from sidewatch.dashboards.web.statuses import NotFoundError
from sidewatch.errors import SidewatchError
from sidewatch.records import Driver
from sidewatch.storage.alerts.subscriptions import Health, Subscription, find_subscription


class Subscribed(Struct, frozen=True):
    """Only a webhook has a `signing_secret`, and the API gives it only here."""

    subscription: Subscription
    signing_secret: str | None


class NewSubscription(Body):
    destination: str = Field(description="An Apprise URL, or the http(s) address of a webhook.")
    name: str | None = None
    drugs: tuple[str, ...] = ()
    symptoms: tuple[str, ...] = ()
    diseases: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    syndromes: tuple[str, ...] = ()
    situations: tuple[str, ...] = ()
    pairs: list[tuple[str, str]] = Field([], description="Each is a drug and an effect.")
    labels: tuple[str, ...] = ()
    cases: tuple[str, ...] = Field(
        (),
        description="Also each new case that is `serious`, or has `situations` or the one named.",
    )
    countries: tuple[str, ...] = Field((), description="Only what is from one of them.")
    conversations: bool = Field(False, description="Also tell of busy conversations.")
    driver: Driver | None = None
    serious: bool = False
    dataset: str | None = None
    closed: bool = Field(False, description="Also tell when a signal ends.")
    digest_hour: int | None = Field(None, description="The UTC hour of a daily digest.")
    health: Health = Field(
        "also", description="Whether to tell of silent collectors and unjudged datasets."
    )


@router.answers("GET", "/subscriptions", "Subscriptions")
def subscriptions(site: TheSite, window: Paging) -> Page[Subscription]:
    """Every subscription, with its destination masked."""
    return window.cut(subscribing.list_subscriptions(site.store))


@router.answers("POST", "/subscriptions", "Subscriptions", status=201)
def subscribe(site: TheSite, admin: Admin, body: NewSubscription) -> Subscribed:
    """Subscribe to the signals of any of these subjects or, with none, to every signal."""
    added = subscribing.add_subscription(
        site.store, site.settings, now=site.clock(), **body.model_dump()
    )
    secret = subscribing.signing_secret(site.store, added.id) if added.signed else None
    return Subscribed(added, secret)


@router.answers("POST", "/subscriptions/{id}/test", "Subscriptions")
def send_test(site: TheSite, admin: Admin, id: str) -> Done:
    """Send a test message now. If it fails, `detail` says why."""
    subscribing.send_test(site.store, site.settings, _existing(site, id), site.clock())
    return Done()


@router.answers("POST", "/subscriptions/{id}/retry", "Subscriptions")
def retry(site: TheSite, admin: Admin, id: str) -> Done:
    """Have every unsent message tried again."""
    subscribing.retry_failed(site.store, _existing(site, id), site.clock())
    return Done()


@router.answers("DELETE", "/subscriptions/{id}", "Subscriptions")
def unsubscribe(site: TheSite, admin: Admin, id: str) -> Done:
    """Remove a subscription and its undelivered messages."""
    subscribing.remove_subscription(site.store, _existing(site, id))
    return Done()


def _existing(site: Site, id_or_name: str) -> str:
    with site.store.read() as connection:
        try:
            return find_subscription(connection, id_or_name).id
        except SidewatchError as error:
            raise NotFoundError("No subscription has that id or name.") from error
