"""`account`: who may sign in to the web page."""

import sys
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import click

from sidewatch.cli import options
from sidewatch.cli.opening import open_store
from sidewatch.cli.output import print_rows, say

if TYPE_CHECKING:
    from sidewatch.storage.db.store import Store

_ROLES = click.Choice(["viewer", "reviewer", "admin"])
_label = click.option("--label", default="default", show_default=True, help="Tells tokens apart.")


@click.group()
def account() -> None:
    """Manage who may sign in to `serve`, and their tokens for its API.

    A viewer reads. A reviewer also decides on cases and signals. An admin also manages
    subscriptions.
    """


@account.command()
@click.argument("name")
@click.option("--role", type=_ROLES, default="viewer", show_default=True)
@options.db
def add(name: str, role: Any, db: str | None) -> None:
    """Make an account. The password is asked for, or read from standard input."""
    from sidewatch.desk.accounts import add_account

    password = _new_password()
    added = add_account(_store(db, create=True), name, role, password, datetime.now(UTC))
    say(f"Added {added.name}, with the role {added.role}.")


@account.command("list")
@options.db
@options.output_format
def list_accounts(db: str | None, output_format: str) -> None:
    """Show each account, its role and the labels of its tokens."""
    from msgspec.structs import asdict

    from sidewatch.storage.accounts.accounts import all_accounts
    from sidewatch.storage.accounts.credentials import all_tokens

    with _store(db).read() as connection:
        people, tokens = all_accounts(connection), all_tokens(connection)
    rows = [
        asdict(one) | {"tokens": " ".join(t.label for t in tokens if t.account == one.name)}
        for one in people
    ]
    print_rows(rows, output_format, ("name", "role", "created_at", "tokens"))
    if not rows:
        say("There are no accounts. Make one with `sidewatch account add NAME --role admin`.")


@account.command()
@click.argument("name")
@options.db
def password(name: str, db: str | None) -> None:
    """Set a new password, and sign the account out everywhere."""
    from sidewatch.desk.accounts import set_password

    set_password(_store(db), name, _new_password())
    say("The password is changed.")


@account.command()
@click.argument("name")
@click.argument("role", type=_ROLES)
@options.db
def role(name: str, role: Any, db: str | None) -> None:
    """Change an account's role. It applies at once."""
    from sidewatch.desk.accounts import set_role

    set_role(_store(db), name, role)
    say(f"{name} has the role {role}.")


@account.command()
@click.argument("name")
@options.db
def remove(name: str, db: str | None) -> None:
    """Remove an account, with its sessions and tokens. Its decisions stay on the trails."""
    from sidewatch.desk.accounts import remove_account

    remove_account(_store(db), name)
    say(f"Removed {name}.")


@account.command()
@click.argument("name")
@_label
@options.db
def token(name: str, label: str, db: str | None) -> None:
    """Print a new personal token for the API. It cannot be shown again."""
    from sidewatch.desk.accounts import add_token

    click.echo(add_token(_store(db), name, label, datetime.now(UTC)))


@account.command()
@click.argument("name")
@_label
@options.db
def revoke(name: str, label: str, db: str | None) -> None:
    """End one of an account's tokens."""
    from sidewatch.desk.accounts import revoke_token

    revoke_token(_store(db), name, label)
    say("The token is revoked.")


def _store(db: str | None, *, create: bool = False) -> "Store":
    return open_store(db=db, create=create)[0]


def _new_password() -> str:
    """Never an option, which other accounts on the machine could read in the list of processes."""
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))


COMMANDS = [account]
