"""`subscribe`: who is told of signals, and what became of the messages."""

import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sidewatch.cli import options
from sidewatch.cli.opening import open_store
from sidewatch.cli.output import print_rows, say

if TYPE_CHECKING:
    from sidewatch.storage.db.store import Store

_DIGEST_HOUR = 7


@click.group()
def subscribe() -> None:
    """Be told of signals by e-mail, chat or webhook."""


@subscribe.command()
@click.argument("destination", default="-")
@click.option("--drug", "drugs", multiple=True, metavar="NAME", help="Under any of its names.")
@click.option("--symptom", "symptoms", multiple=True, metavar="NAME")
@click.option("--disease", "diseases", multiple=True, metavar="NAME")
@click.option("--class", "classes", multiple=True, metavar="NAME", help="Such as SSRIs.")
@click.option("--group", "groups", multiple=True, metavar="NAME", help="Such as suicidality.")
@click.option("--syndrome", "syndromes", multiple=True, metavar="NAME", help="Such as flu-like.")
@click.option("--situation", "situations", multiple=True, metavar="NAME", help="Such as overdose.")
@click.option("--pair", "pairs", multiple=True, nargs=2, metavar="DRUG EFFECT")
@click.option("--label", "labels", multiple=True, metavar="CLASSIFIER:LABEL")
@click.option(
    "--cases",
    multiple=True,
    type=click.Choice(
        [
            *("serious", "situations", "withdrawal", "lack_of_effect", "pregnancy", "misuse"),
            *("overdose", "medication_error", "product_quality"),
        ]
    ),
    metavar="KIND",
    help="Also each new case that is serious, has a situation such as pregnancy, or has any "
    "(situations).",
)
@click.option("--conversations", is_flag=True, help="Also each busy conversation.")
@click.option("--country", "countries", multiple=True, metavar="CC", help="Only rises there.")
@click.option("--driver", type=click.Choice(["reports", "news"]), help="Only those it drives.")
@click.option("--serious", is_flag=True, help="Only those with a report of serious harm.")
@click.option("--dataset", metavar="NAME", help="Only this live dataset's.")
@click.option("--closed", is_flag=True, help="Also tell when a signal ends.")
@click.option(
    "--health",
    type=click.Choice(["also", "only", "never"]),
    default="also",
    show_default=True,
    help="Whether to tell when a collector falls silent, or a dataset cannot be judged.",
)
@click.option("--digest", is_flag=True, help="One message a day, on days with something to tell.")
@click.option(
    "--digest-hour",
    type=click.IntRange(0, 23),
    metavar="HOUR",
    help=f"A digest at this hour, in UTC.  [default: {_DIGEST_HOUR}]",
)
@click.option("--name", help="A name to use in place of its id.")
@click.option(
    "--secret-file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A webhook's signing secret: read from this file if it exists, or else written to it.",
)
@options.db
@options.vocabulary
@options.output_format
def add(
    destination: str, digest: bool, secret_file: Path | None, output_format: str, **given: Any
) -> None:
    """Send signals to DESTINATION: an https:// webhook, or an Apprise URL.

    Leave DESTINATION out to be asked for it, which keeps its password out of the shell's history.
    Subjects add up, and may be repeated. With none, every signal is sent.
    """
    from sidewatch.alerts import subscribing

    if destination == "-":
        destination = _ask_destination()
    if digest and given["digest_hour"] is None:
        given["digest_hour"] = _DIGEST_HOUR
    chosen = {name: given.pop(name) for name in ("db", "vocabulary", "replace_vocabulary")}
    secret = _read_secret(secret_file) if secret_file and secret_file.exists() else None
    store, settings = open_store(create=True, **chosen)
    added = subscribing.add_subscription(
        store, settings, destination, _now(), secret=secret, **given
    )
    if added.signed and not secret:
        _save_secret(store, added.id, secret_file)
    _print_subscriptions([added], output_format)
    say(f"Try it with: sidewatch subscribe test {added.id}")


@subscribe.command("list")
@options.db
@options.output_format
def list_(db: str | None, output_format: str) -> None:
    """Show the subscriptions, and any trouble in reaching them."""
    from sidewatch.alerts.subscribing import list_subscriptions

    store, _ = open_store(db=db)
    found = list_subscriptions(store)
    _print_subscriptions(found, output_format)
    if not found:
        say("There are no subscriptions. Make one with `sidewatch subscribe add`.")


@subscribe.command()
@click.argument("id")
@options.db
def remove(id: str, db: str | None) -> None:
    """End a subscription, and drop its unsent messages."""
    from sidewatch.alerts.subscribing import remove_subscription

    store, _ = open_store(db=db)
    remove_subscription(store, id)
    say("Removed.")


@subscribe.command()
@click.argument("id")
@options.db
def test(id: str, db: str | None) -> None:
    """Send a test message now."""
    from sidewatch.alerts.subscribing import send_test

    store, settings = open_store(db=db)
    send_test(store, settings, id, _now())
    say("The test message was accepted.")


@subscribe.command()
@click.argument("id", required=False)
@click.option("--limit", type=click.IntRange(1, 1_000_000), default=50, show_default=True)
@options.db
@options.output_format
def outbox(id: str | None, limit: int, db: str | None, output_format: str) -> None:
    """Show the latest notifications: sent, pending or failed, and why."""
    from msgspec.structs import asdict

    from sidewatch.alerts.subscribing import list_notifications

    store, _ = open_store(db=db)
    found = list_notifications(store, id, limit)
    rows = (
        asdict(one) | {"subscription": one.subscription_id, "title": one.message.title}
        for one in found
    )
    columns = ["queued_at", "subscription", "title", "state", "attempts", "error"]
    print_rows(rows, output_format, columns if output_format == "table" else ["id", *columns])


@subscribe.command()
@click.argument("id")
@options.db
def retry(id: str, db: str | None) -> None:
    """Try a subscription's unsent messages again at the next tick, the failed ones too."""
    from sidewatch.alerts.subscribing import retry_failed

    store, _ = open_store(db=db)
    say(f"Messages to be tried again: {retry_failed(store, id, _now()):,}")


def _now() -> datetime:
    return datetime.now(UTC)


def _ask_destination() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Destination URL (hidden)", hide_input=True, err=True))
    return sys.stdin.buffer.read().decode("utf-8-sig", errors="replace")


def _read_secret(path: Path) -> str:
    if secret := path.read_text("utf-8-sig", errors="replace").strip():
        return secret
    raise click.BadParameter(f"{path} is empty.", param_hint="--secret-file")


def _save_secret(store: "Store", id: str, path: Path | None) -> None:
    import platformdirs

    from sidewatch.alerts.subscribing import remove_subscription, signing_secret

    try:
        folder = platformdirs.user_config_path
        path = path or folder("sidewatch", ensure_exists=True) / f"webhook-{id}.secret"
        path.touch(mode=0o600, exist_ok=False)
        path.write_text(signing_secret(store, id) + "\n")
    except OSError:
        remove_subscription(store, id)  # Nobody could check its signatures.
        raise
    say(f"The receiver checks signatures with the secret in {path}")


def _print_subscriptions(found: list[Any], output_format: str) -> None:
    from msgspec.structs import asdict

    rows = (
        asdict(one)
        | {
            "about": str(one.interest),
            "when": "at once" if one.digest_hour is None else f"daily, {one.digest_hour:02}:00 UTC",
        }
        for one in found
    )
    columns = ["id", "name", "to", "about", "when", "last_sent_at", "pending", "failed", "error"]
    print_rows(rows, output_format, columns)


COMMANDS = [subscribe]
