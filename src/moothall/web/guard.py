"""What every HTTP request passes first."""

from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from moothall.rules import limits
from moothall.rules.refusal import Refusal
from moothall.web.replies import API, refusal_reply

FORWARDING = (b"forwarded", b"x-forwarded", b"x-real-ip", b"via", b"cf-connecting-ip", b"true-client-ip")


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def is_forwarded(headers: Headers) -> bool:
    return any(name.startswith(FORWARDING) for name, _ in headers.raw)


class Guard:
    """Refuses other sites' pages, names rebound to this machine, and requests that declare too large a body."""

    def __init__(self, app: ASGIApp, loopback_only: bool) -> None:
        self.app, self.loopback_only = app, loopback_only

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._check(scope)
        await (refusal_reply(scope["path"], refusal) if refusal else self.app)(scope, receive, send)

    def _check(self, scope: Scope) -> Refusal | None:
        path, headers = scope["path"], Headers(scope=scope)
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if self.loopback_only and not _names_loopback(host):
            fix = "Use 127.0.0.1 or localhost; behind a proxy, serve it with --auth."
            return Refusal("bad_host", "This hall answers only to its loopback address.", fix)
        if self.loopback_only and scope["http_version"] == "1.0":  # all that marks a bare `proxy_pass` of most nginx
            return Refusal("bad_host", "That came by HTTP/1.0, as from a proxy.", "Behind one, serve it with --auth.")
        if origin is not None and origin.lower().partition("://")[2] != host:
            return Refusal("bad_origin", "Another site's page may not call this hall.", "Use an MCP client.")
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length) > limits.REQUEST_BYTES and not path.startswith(API):  # it has its own
            return limits.request_too_large()
        return None


@lru_cache(8)
def _names_loopback(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False
