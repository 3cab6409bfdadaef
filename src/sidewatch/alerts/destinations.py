"""Recognise a destination's URL, and send a message there."""

import re
from typing import Any
from urllib.parse import urlsplit

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType, OverflowMode
from apprise.plugins.email import NotifyEmail

from sidewatch.alerts import webhooks
from sidewatch.alerts.secrecy import DeliveryError, hushed
from sidewatch.errors import SidewatchError
from sidewatch.storage.alerts.outbox import Message
from sidewatch.storage.alerts.subscriptions import Destination

_LONGEST_URL = 4_000
_URGENCY = {
    "signal.raised": NotifyType.WARNING,
    "signal.escalated": NotifyType.FAILURE,
    "collector.silent": NotifyType.FAILURE,
    "collector.resumed": NotifyType.SUCCESS,
    "judging.stopped": NotifyType.WARNING,
    "judging.resumed": NotifyType.SUCCESS,
}
_DISCORD = re.compile(
    r"https://(?:ptb\.|canary\.)?discord(?:app)?\.com/api(?:/v\d+)?/webhooks/(.+)", re.IGNORECASE
)
_UNUSABLE = (
    "That is not a destination. Give an https:// webhook, or an Apprise URL such as "
    "mailtos://user:password@smtp.example.org?to=you@example.org or slack://TOKEN/channel."
)


def recognise(url: str, secret: str | None) -> tuple[Destination, str]:
    """The destination, and words for it that are safe to show. Nothing is contacted."""
    if len(url) > _LONGEST_URL or not url.isprintable():
        raise SidewatchError(_UNUSABLE)
    if service := _service(url):
        _check_service(service, secret)
        return Destination(url), _describe(service)
    try:
        parts = urlsplit(url)
        port = f":{parts.port}" if parts.port else ""
    except ValueError:
        raise SidewatchError(_UNUSABLE) from None
    if parts.scheme not in ("http", "https") or not parts.hostname or " " in url:
        raise SidewatchError(_UNUSABLE)
    secret = secret or webhooks.new_secret()
    webhooks.check_secret(secret)
    return Destination(url, secret), f"Webhook at {parts.hostname}{port}"


def send(destination: Destination, notification_id: str, message: Message) -> None:
    """Return once the receiver has accepted the message, or raise `DeliveryError`."""
    # 0.1.0 took some of Discord's addresses for plain webhooks, and gave them a secret.
    if destination.secret and not _DISCORD.match(destination.url):
        webhooks.post(destination.url, destination.secret, notification_id, message)
        return
    service = _service(destination.url)
    if not service:
        raise DeliveryError("the installed Apprise no longer accepts its URL")
    service.optional = False  # An optional service reports its failures as successes.
    service.overflow_mode = OverflowMode.SPLIT
    if isinstance(service, NotifyEmail):
        service.headers["X-Sidewatch-Id"] = notification_id
    with hushed() as causes:
        accepted = Apprise(service).notify(
            f"{message.text}\n\nSidewatch notification {notification_id}",
            title=message.title,
            notify_type=_URGENCY.get(message.type, NotifyType.INFO),
            body_format=NotifyFormat.TEXT,
        )
    if not accepted:
        raise DeliveryError(causes[0] if causes else "it did not accept the message")


def _service(url: str) -> Any:
    # With no time limit of its own, Apprise sends on the caller's thread. Its shared pool is
    # small, and a few dead receivers would fill it.
    asset = AppriseAsset(
        app_id="Sidewatch",
        app_desc="Sidewatch",
        async_mode=False,
        service_timeout=0,
        image_url_mask="",
        image_url_logo="",
    )
    with hushed():
        try:
            return Apprise.instantiate(_as_apprise_knows_it(url), asset)
        except ValueError:
            return None


def _as_apprise_knows_it(url: str) -> str:
    """Discord's test clients give other hosts, and Apprise calls its `thread_id` `thread`."""
    if found := _DISCORD.match(url):
        rest = re.sub(r"(?<=[?&])thread_id=", "thread=", found[1])
        return f"https://discord.com/api/webhooks/{rest}"
    return url


def _check_service(service: Any, secret: str | None) -> None:
    if secret:
        raise SidewatchError(f"Only webhooks are signed, and that is {service.service_name}.")
    if getattr(service, "template", None):
        # It would read any file on this machine and send it off.
        raise SidewatchError("Sidewatch writes its own messages. Leave out `template`.")
    mail = isinstance(service, NotifyEmail)
    if mail and not service.targets:
        raise SidewatchError("That e-mail URL names no recipient. Add ?to=you@example.org")
    if len(service) > 1 or (mail and (service.cc or service.bcc)):
        raise SidewatchError(
            "Add a subscription for each recipient, or use a mailing list. Otherwise one bad "
            "address would have the others get a copy on every retry."
        )


def _describe(service: Any) -> str:
    if isinstance(service, NotifyEmail):
        [(_, address)] = service.targets
        return f"E-mail to {address}"
    return str(service.service_name)
