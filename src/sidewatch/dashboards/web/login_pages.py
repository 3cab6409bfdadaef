"""Signing in and out."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from sidewatch.dashboards.web.access import NAME_COOKIE, cookie_name
from sidewatch.dashboards.web.origins import own_path
from sidewatch.dashboards.web.responses import address, page
from sidewatch.dashboards.web.site import Site, TheSite
from sidewatch.dashboards.web.statuses import status_of
from sidewatch.desk import signing_in
from sidewatch.errors import SidewatchError
from sidewatch.storage.accounts.accounts import any_account

router = APIRouter(include_in_schema=False)

Field = Annotated[str, Form(max_length=2_000)]


@router.get("/login")
def login(request: Request, site: TheSite, next: str = "/") -> Response:
    if site.access.visitor(site.store, request, site.clock()):
        return RedirectResponse(own_path(next), 303)
    return _login_page(request, site, next)


@router.post("/login")
def sign_in(
    request: Request,
    site: TheSite,
    name: Field = "",
    password: Field = "",
    token: Field = "",
    next: str = "/",
) -> Response:
    try:
        if name:
            session = signing_in.sign_in(site.store, name, password, _peer(request), site.clock())
        else:
            session = site.access.sign_in(site.store, token, _peer(request), site.clock())
    except SidewatchError as error:
        return _login_page(request, site, next, name, error)
    return _signed_in(request, session, next)


@router.post("/logout")
def sign_out(request: Request, site: TheSite) -> Response:
    if session := request.cookies.get(cookie_name(request)):
        site.access.sign_out(site.store, session)
    response = RedirectResponse("/login", 303)
    response.delete_cookie(cookie_name(request))
    response.delete_cookie(NAME_COOKIE)
    return response


def follow_printed_link(request: Request, site: Site) -> Response:
    """Trade the token in a page's address for a session, and take it out of the address."""
    rest = dict(request.query_params)
    token, target = rest.pop("token"), own_path(address(request.url.path, **rest))
    if request.state.visitor:
        return RedirectResponse(target, 303)
    try:
        session = site.access.sign_in(site.store, token, _peer(request), site.clock())
    except SidewatchError as error:
        return _login_page(request, site, target, error=error)
    return _signed_in(request, session, target)


def _signed_in(request: Request, session: str, target: str) -> Response:
    response = RedirectResponse(own_path(target), 303)
    # Behind a proxy, the browser's own word for where it is tells of TLS most surely.
    tls = request.headers.get("origin", request.url.scheme).startswith("https")
    seconds = int(signing_in.SESSION.total_seconds())
    response.set_cookie(cookie_name(request), session, seconds, httponly=True, secure=tls)
    return response


def _login_page(
    request: Request, site: Site, target: str, name: str = "", error: SidewatchError | None = None
) -> Response:
    with site.store.read() as connection:
        return page(
            request,
            "login.html",
            status=status_of(error) if error else 200,
            action=address("/login", next=own_path(target)),
            accounts=any_account(connection),
            shared_token=site.access.takes_shared_token(connection),
            made_token=site.access.made_token(connection),
            name=name,
            error=error,
        )


def _peer(request: Request) -> str:
    return request.client.host if request.client else ""
