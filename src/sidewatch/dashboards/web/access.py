"""Who is asking: by a session's cookie, a personal token or the shared token."""

import hmac
import secrets
from datetime import datetime
from typing import get_args

from msgspec import Struct
from sqlalchemy import Connection
from starlette.requests import Request

from sidewatch.dashboards.web.origins import is_loopback
from sidewatch.desk import signing_in
from sidewatch.errors import SidewatchError
from sidewatch.settings import Settings
from sidewatch.storage.accounts.accounts import Role, any_account, find_account
from sidewatch.storage.accounts.credentials import digest, holder_of
from sidewatch.storage.db.store import Store

NAME_COOKIE = "sidewatch_analyst"
"""The name that someone with the shared token last typed."""
_ROLES = get_args(Role)
_SHORTEST_TOKEN = 16
_MAKE_TOKEN = "python -c 'import secrets; print(secrets.token_urlsafe())'"


class Visitor(Struct, frozen=True):
    """Whoever has the shared token is an admin without an `account`."""

    role: Role
    account: str | None = None
    among_accounts: bool = False

    def may(self, role: Role) -> bool:
        return _ROLES.index(self.role) >= _ROLES.index(role)

    def signature(self, typed: str) -> str:
        """The name for a trail. One that was only typed cannot pass for an account's."""
        if self.account:
            return self.account
        return f"{typed.strip()} (shared token)" if self.among_accounts and typed.strip() else typed


class Access:
    """The shared token is SIDEWATCH_WEB_TOKEN or, until there is an account, one made at start."""

    def __init__(self, settings: Settings, host: str) -> None:
        self._configured = (settings.web_token or "").strip()
        if settings.web_token and len(self._configured) < _SHORTEST_TOKEN:
            raise SidewatchError(
                f"SIDEWATCH_WEB_TOKEN needs at least {_SHORTEST_TOKEN} characters. "
                f"Make one with: {_MAKE_TOKEN}"
            )
        self._on_loopback = is_loopback(host)
        self.token = self._configured or secrets.token_urlsafe()
        self._single_use: set[str] = set()
        self._unstored: dict[str, datetime] = {}  # Sessions on a store that cannot be written.
        # Sessions outlast a restart, and end when SIDEWATCH_WEB_TOKEN changes.
        self._holder = f"shared token {digest(self._configured)}"
        if not self._on_loopback and not self._configured and not _has_accounts(settings):
            raise SidewatchError(
                f"Serving on {host or 'every address'} would show health posts to the network. "
                "Make an account with `sidewatch account add NAME --role admin`, or set "
                f"SIDEWATCH_WEB_TOKEN, for instance to the output of: {_MAKE_TOKEN}"
            )

    def takes_shared_token(self, connection: Connection) -> bool:
        return bool(self._configured) or self.made_token(connection)

    def made_token(self, connection: Connection) -> bool:
        """Whether the only way in is the token that was made at start."""
        return self._on_loopback and not self._configured and not any_account(connection)

    def single_use_token(self) -> str:
        """For a browser's command line, which other accounts on the machine can read."""
        token = secrets.token_urlsafe()
        self._single_use.add(digest(token))
        return token

    def visitor(self, store: Store, request: Request, now: datetime) -> Visitor | None:
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        with store.read() as connection:
            if scheme.lower() != "bearer":
                session = request.cookies.get(cookie_name(request), "")
                holder = holder_of(connection, "session", session, now)
                if now < self._unstored.get(digest(session), now):
                    holder = self._holder
            elif self._is_token(offered):
                holder = self._holder
            else:
                holder = holder_of(connection, "token", offered.strip(), now)
            if holder == self._holder and self.takes_shared_token(connection):
                return Visitor("admin", among_accounts=any_account(connection))
            account = find_account(connection, holder) if holder else None
        return Visitor(account.role, account.name) if account else None

    def sign_in(self, store: Store, token: str, address: str, now: datetime) -> str:
        """The secret of a new session for whoever has the shared token."""
        with store.read() as connection:
            taken = self.takes_shared_token(connection)

        def is_right() -> bool:
            unused = digest(token) in self._single_use
            self._single_use.discard(digest(token))
            return taken and (unused or self._is_token(token))

        # A token that was made here cannot be guessed, so stale links need not lock anyone out.
        limited = self._configured and not store.read_only
        if not (signing_in.attempt(store, "", address, now, is_right) if limited else is_right()):
            raise signing_in.SignInError("That is not the token.")
        if not store.read_only:
            return signing_in.open_session(store, self._holder, now)
        session = secrets.token_urlsafe()
        self._unstored[digest(session)] = now + signing_in.SESSION
        return session

    def sign_out(self, store: Store, session: str) -> None:
        if not self._unstored.pop(digest(session), None):
            signing_in.sign_out(store, session)

    def _is_token(self, offered: str) -> bool:
        return hmac.compare_digest(digest(offered.strip()), digest(self.token))


def cookie_name(request: Request) -> str:
    """Browsers share cookies between ports, so two servers on one machine need two names."""
    return f"sidewatch_session_{request.scope['server'][1]}"


def _has_accounts(settings: Settings) -> bool:
    with Store(settings.db) as store, store.read() as connection:
        return any_account(connection)
