"""Open and end sessions, and slow down anyone who guesses."""

from collections.abc import Callable
from datetime import datetime, timedelta

from sidewatch.desk.accounts import account_name
from sidewatch.desk.passwords import is_password
from sidewatch.errors import SidewatchError
from sidewatch.storage.accounts import attempts, credentials
from sidewatch.storage.accounts.accounts import read_password_hash
from sidewatch.storage.db.store import Store

SESSION = timedelta(hours=12)
WAIT_MINUTES = 15
# The tightest limit is on one name from one address, so a stranger cannot easily lock anyone out.
MOST_FOR_BOTH, MOST_FROM_AN_ADDRESS, MOST_FOR_A_NAME = 5, 30, 50


class SignInError(SidewatchError):
    """The name and password, or the token, are wrong."""


class TooManyAttemptsError(SidewatchError):
    """Nothing was checked."""


def sign_in(store: Store, name: str, password: str, address: str, now: datetime) -> str:
    """The secret of a new session for the account."""
    name = account_name(name).replace("\0", "")
    with store.read() as connection:
        stored = read_password_hash(connection, name)
    if not attempt(store, name, address, now, lambda: is_password(password, stored)):
        raise SignInError("That name and password do not match.")
    return open_session(store, name, now)


def attempt(
    store: Store, name: str, address: str, now: datetime, succeeds: Callable[[], bool]
) -> bool:
    """Make a check, unless too many have failed lately."""
    with store.write() as connection:
        attempts.expire_attempts(connection, now - timedelta(minutes=WAIT_MINUTES))
        if (
            attempts.count_attempts(connection, name=name, address=address) >= MOST_FOR_BOTH
            or attempts.count_attempts(connection, address=address) >= MOST_FROM_AN_ADDRESS
            or attempts.count_attempts(connection, name=name) >= MOST_FOR_A_NAME
        ):
            raise TooManyAttemptsError(f"Too many attempts. Try again in {WAIT_MINUTES} minutes.")
        # Noted before the slow check, so that guesses sent all at once are counted too.
        attempts.note_attempt(connection, name, address, now)
    if not succeeds():
        return False
    with store.write() as connection:
        attempts.forget_attempts(connection, name=name, address=address)
    return True


def open_session(store: Store, holder: str, now: datetime) -> str:
    with store.write() as connection:
        return credentials.issue(connection, "session", holder, now, expires_at=now + SESSION)


def sign_out(store: Store, secret: str) -> None:
    with store.write() as connection:
        credentials.revoke(connection, kind="session", digest=credentials.digest(secret))
