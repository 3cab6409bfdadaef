"""Make and change the accounts of the web page, and their tokens for its API."""

import re
from datetime import datetime

from sqlalchemy import Connection

from sidewatch.desk.passwords import hash_password
from sidewatch.errors import SidewatchError
from sidewatch.storage.accounts import accounts, credentials
from sidewatch.storage.accounts.accounts import Account, Role
from sidewatch.storage.accounts.attempts import forget_attempts
from sidewatch.storage.db.store import Store

_NAME = re.compile(r"\w[\w.@+-]{0,99}")


def account_name(typed: str) -> str:
    """Names ignore case, so that "Ana" cannot pass for "ana" on a trail."""
    return typed.strip().lower()


def add_account(store: Store, name: str, role: Role, password: str, now: datetime) -> Account:
    account = Account(_checked(name, "An account's name"), role, now.replace(microsecond=0))
    password_hash = hash_password(password)
    with store.write() as connection:
        if accounts.find_account(connection, account.name):
            raise SidewatchError(f"There is already an account named {account.name}.")
        accounts.save_account(connection, account, password_hash)
    return account


def set_password(store: Store, name: str, password: str) -> None:
    """This signs the account out everywhere, and lifts a wait after wrong passwords."""
    password_hash = hash_password(password)
    with store.write() as connection:
        name = _existing(connection, name)
        accounts.update_account(connection, name, password_hash=password_hash)
        credentials.revoke(connection, holder=name, kind="session")
        forget_attempts(connection, name=name)


def set_role(store: Store, name: str, role: Role) -> None:
    with store.write() as connection:
        accounts.update_account(connection, _existing(connection, name), role=role)


def remove_account(store: Store, name: str) -> None:
    """Its sessions and tokens end. Its decisions stay on the trails."""
    with store.write() as connection:
        name = _existing(connection, name)
        credentials.revoke(connection, holder=name)
        accounts.delete_account(connection, name)


def add_token(store: Store, name: str, label: str, now: datetime) -> str:
    """A secret that acts as the account until it is revoked."""
    label = _checked(label, "A token's label")
    with store.write() as connection:
        name = _existing(connection, name)
        if any((t.account, t.label) == (name, label) for t in credentials.all_tokens(connection)):
            raise SidewatchError(f"{name} already has a token labelled {label}. Choose another.")
        return credentials.issue(connection, "token", name, now, label=label)


def revoke_token(store: Store, name: str, label: str) -> None:
    with store.write() as connection:
        name = _existing(connection, name)
        if not credentials.revoke(connection, holder=name, label=account_name(label)):
            raise SidewatchError(f"{name} has no token labelled {label}.")


def _checked(typed: str, what: str) -> str:
    if not _NAME.fullmatch(name := account_name(typed)):
        raise SidewatchError(f"{what} is one word of at most 100 letters, digits and . @ + - _")
    return name


def _existing(connection: Connection, typed: str) -> str:
    if account := accounts.find_account(connection, account_name(typed)):
        return account.name
    raise SidewatchError(f"No account is named {typed}. See `sidewatch account list`.")
