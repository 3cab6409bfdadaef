"""Install everything in a running Grafana. Fixed ids make a second push an update."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote, urlsplit

from sqlalchemy import text

from sidewatch.dashboards.grafana import alerting
from sidewatch.dashboards.grafana.boards import dashboards, page_url
from sidewatch.dashboards.grafana.datasource import datasource
from sidewatch.dashboards.grafana.panels import Json
from sidewatch.errors import SidewatchError, needs_extra
from sidewatch.settings import Settings
from sidewatch.storage.db.roles import grant_reader
from sidewatch.storage.db.store import Store
from sidewatch.storage.db.timescale import hypertables

with needs_extra("grafana"):
    from grafana_client.api import GrafanaApi
    from grafana_client.client import GrafanaException

_FOLDER_UID = "sidewatch"
_TIMEOUT_SECONDS = 30


def push(
    settings: Settings,
    *,
    db_host: str | None = None,
    email: str | None = None,
    contact_point: str | None = None,
) -> dict[str, str]:
    """Set up the reader's role, then Grafana, and return each dashboard's address by its title.

    `db_host` is the store as Grafana sees it. Alerts go to `email`, or to a `contact_point` that
    exists, or else wherever they went before: at first, Grafana's default.
    """
    grafana, address = _connect(settings)
    if email and contact_point:
        raise SidewatchError("Give either --email or --contact-point.")
    if "://" not in settings.db or settings.db.startswith("sqlite"):
        raise SidewatchError(
            "Grafana needs a postgresql:// store. For SQLite, use `sidewatch serve`."
        )
    if not settings.reader_password:
        raise SidewatchError("Set SIDEWATCH_READER_PASSWORD, the password for Grafana's own role.")
    provisioning, page = grafana.alertingprovisioning, page_url(settings)

    with _explaining("list the contact points", address):
        contacts = _contact_points(provisioning, address)
    if not isinstance(contacts, list):
        raise SidewatchError(f"What answers at {address} is not Grafana's API.")
    known = {contact["name"] for contact in contacts}
    if contact_point and contact_point not in known:
        raise SidewatchError(f"Grafana's contact points are: {', '.join(sorted(known))}")
    source = _admit_reader(settings, settings.reader_password, db_host)
    with _explaining("save the data source", address):
        _put_datasource(grafana, source)
    # Before the rules, which would raise the alarm about a store that they cannot reach.
    with _explaining(f"reach the store at {source['url']} (see --db-host)", address):
        grafana.datasource.health(source["uid"])
    boards = dashboards(page).values()
    with _explaining("save the dashboards", address):
        if not _exists(grafana.folder.get_folder, _FOLDER_UID):
            grafana.folder.create_folder(alerting.FOLDER, _FOLDER_UID)
        for board in boards:
            saving = {"dashboard": board, "folderUid": _FOLDER_UID, "overwrite": True}
            grafana.dashboard.update_dashboard(saving)
    with _explaining("save the contact point and policy", address):
        if email:
            contact_point = _put_contact(provisioning, email)
        _put_route(provisioning, contact_point)
    with _explaining("save the alert rules", address):
        _put_rules(provisioning, alerting.rules(page))
    return {board["title"]: f"{address}d/{board['uid']}" for board in boards}


def _connect(settings: Settings) -> tuple[Any, str]:
    """A client, and Grafana's address without any login."""
    try:
        url = urlsplit(settings.grafana_url or "")
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise SidewatchError("Give Grafana's address, such as --url https://grafana.example.org")
    login = (
        (unquote(url.username), unquote(url.password)) if url.username and url.password else None
    )
    token = (settings.grafana_token or "").strip()
    if not (login or (token and token.isascii() and token.isprintable())):
        raise SidewatchError(
            "Set SIDEWATCH_GRAFANA_TOKEN to the token of an Admin service account."
        )
    address = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path.rstrip('/')}/"
    return GrafanaApi.from_url(address, login or token, timeout=_TIMEOUT_SECONDS), address


def _contact_points(provisioning: Any, address: str) -> Any:
    try:
        return provisioning.get_contactpoints()
    except GrafanaException as error:
        if error.status_code not in (404, 410):
            raise
        raise SidewatchError(
            f"{address} has no /api/v1/provisioning, which `push` needs and Grafana 14 removes. "
            "Check the address, or install the files that `sidewatch grafana export` writes."
        ) from None


def _admit_reader(settings: Settings, password: str, db_host: str | None) -> Json:
    with Store(settings.db) as store, store.write() as connection:
        grant_reader(connection, password)
        url, timescale = store.engine.url, bool(hypertables(connection))
        ours = "SELECT current_database(), ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
        database, encrypted = connection.execute(text(ours)).one()
    # Grafana has no "prefer", so it is held to whatever this connection got.
    asked = str(url.query.get("sslmode", ""))
    tls = asked if asked.startswith("verify") else "require" if encrypted else "disable"
    host = db_host or f"{url.host or 'localhost'}:{url.port or 5432}"
    return datasource(host, database, password, tls=tls, timescale=timescale)


def _put_datasource(grafana: Any, source: Json) -> None:
    if _exists(grafana.datasource.get_datasource_by_uid, source["uid"]):
        grafana.datasource.update_datasource_by_uid(source["uid"], source)
    else:
        grafana.datasource.create_datasource(source)


def _put_contact(provisioning: Any, email: str) -> str:
    contact = alerting.email_contact(email) | {"name": alerting.CONTACT_POINT}
    if any(known.get("uid") == contact["uid"] for known in provisioning.get_contactpoints()):
        provisioning.update_contactpoint(contact["uid"], contact)
    else:
        provisioning.create_contactpoint(contact)
    return alerting.CONTACT_POINT


def _put_route(provisioning: Any, contact_point: str | None) -> None:
    """Grafana saves its policy only as a whole, so every other route is written back as it was."""
    tree = provisioning.get_notification_policy_tree()
    others = []
    for route in tree.get("routes") or []:
        if route.get("object_matchers") == alerting.MATCHERS:
            contact_point = contact_point or route.get("receiver")
        else:
            others.append(route)
    # First, or a catch-all would take our alerts. A tree that people edit by hand stays editable.
    routes = [alerting.route(contact_point), *others]
    provisioning.set_notification_policy_tree(
        tree | {"routes": routes}, disable_provenance=not tree.get("provenance")
    )


def _put_rules(provisioning: Any, rules: list[Json]) -> None:
    rules = [rule | {"folderUID": _FOLDER_UID, "ruleGroup": alerting.GROUP} for rule in rules]
    for rule in rules:
        if not _exists(provisioning.get_alertrule, rule["uid"]):
            provisioning.create_alertrule(rule)
    group = {
        "title": alerting.GROUP,
        "folderUid": _FOLDER_UID,
        "interval": alerting.INTERVAL_SECONDS,
        "rules": rules,
    }
    provisioning.update_rule_group(_FOLDER_UID, alerting.GROUP, group)


def _exists(get: Callable[[str], object], uid: str) -> bool:
    try:
        get(uid)
    except GrafanaException as error:
        if error.status_code != 404:
            raise
        return False
    return True


@contextmanager
def _explaining(task: str, address: str) -> Iterator[None]:
    try:
        yield
    except GrafanaException as error:
        denied = error.status_code in (401, 403)
        cause = "it needs the token of an Admin service account" if denied else error.message
        raise SidewatchError(f"Grafana could not {task}: {' '.join(cause.split())[:300]}") from None
    except OSError as error:
        raise SidewatchError(
            f"Cannot reach Grafana at {address} ({type(error).__name__})."
        ) from None
