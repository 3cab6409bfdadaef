"""Post a message as JSON, signed as the Standard Webhooks specification says."""

import base64
import secrets
from datetime import UTC, datetime

import msgspec
import requests
from standardwebhooks import Webhook

from sidewatch.alerts.secrecy import DeliveryError, cause_of, hushed
from sidewatch.errors import SidewatchError
from sidewatch.storage.alerts.outbox import Message

_PREFIX = "whsec_"
_FEWEST_SECRET_BYTES = 24
_TIMEOUT_SECONDS = 15


def new_secret() -> str:
    return _PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def check_secret(secret: str) -> None:
    try:
        key = base64.b64decode(secret.removeprefix(_PREFIX), validate=True)
    except ValueError:
        key = b""
    if len(key) < _FEWEST_SECRET_BYTES:
        raise SidewatchError(
            f"A signing secret is {_PREFIX} and then at least {_FEWEST_SECRET_BYTES} random bytes "
            "in base64. Leave it out, and one is made."
        )


def post(url: str, secret: str, notification_id: str, message: Message) -> None:
    body = msgspec.json.encode({"id": notification_id, **msgspec.structs.asdict(message)})
    # The real time, whatever clock drives the pipeline: receivers check it against theirs.
    signed_at = datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "user-agent": "Sidewatch",
        "webhook-id": notification_id,
        "webhook-timestamp": str(int(signed_at.timestamp())),
        "webhook-signature": Webhook(secret).sign(notification_id, signed_at, body),
    }
    try:
        # A redirect would turn the post into an empty GET; a reply's body could be endless.
        with (
            hushed(),
            requests.post(
                url,
                body,
                headers=headers,
                timeout=_TIMEOUT_SECONDS,
                allow_redirects=False,
                stream=True,
            ) as response,
        ):
            status = response.status_code
    except (OSError, ValueError) as error:
        raise DeliveryError(cause_of(error)) from None
    if not 200 <= status < 300:
        raise DeliveryError(f"it answered HTTP {status}")
