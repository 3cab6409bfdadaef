"""Where a request may come from: checks of the Host header and of the asking site."""

import ipaddress
import re
import socket
from urllib.parse import urlsplit

from starlette.requests import Request

from sidewatch.settings import Settings

# Browsers read "//" and "/\" as the start of another server's address.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


class Origins:
    def __init__(self, settings: Settings, host: str) -> None:
        self._public = urlsplit(settings.public_url or "")
        self._names = {host.lower(), socket.gethostname().lower(), self._public.hostname} - {""}

    def refusal(self, request: Request) -> str | None:
        """Why nobody is answered who asks like this, signed in or not."""
        host = _host_name(request.headers.get("host", ""))
        # Another site can point its own name at this server, but not a bare address.
        if not (is_loopback(host) or _address(host) or host in self._names):
            return "This server does not go by that name. Set SIDEWATCH_PUBLIC_URL to it."
        return "Requests from other sites are refused." if self._is_cross_site(request) else None

    def _is_cross_site(self, request: Request) -> bool:
        headers = request.headers
        if site := headers.get("sec-fetch-site"):
            # A link in an alert must open, and a followed link changes nothing.
            followed_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
            return site not in ("same-origin", "none") and not followed_link
        # Browsers send that header only to localhost and over HTTPS. Programs send neither.
        origin = headers.get("origin")
        ours = {headers.get("host"), self._public.netloc} - {""}
        return origin is not None and origin.partition("://")[2] not in ours


def own_path(path: str, otherwise: str = "/") -> str:
    """For a redirect, which must never lead off this server."""
    return path if _OWN_PATH.fullmatch(path) else otherwise


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def _host_name(header: str) -> str:
    try:
        return urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return ""


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
