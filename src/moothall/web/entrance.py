"""The pages for those who are not, or not yet, let in."""

import re

from starlette.requests import Request
from starlette.responses import Response

from moothall.rules.refusal import Fault, Refusal
from moothall.web.fence import HEADERS
from moothall.web.pages import page
from moothall.web.replies import headers_of, status_of
from moothall.web.site import Site

_OWN_PATH = re.compile(r"/(?!/)[!-\[\]-~]{0,1000}")  # browsers read a backslash as a slash, and skip tabs
_STATUS = {"bad_state": 400, "github_refused": 403, "not_listed": 403, "github_failed": 502}


def onward(written: str) -> str:
    """Where to go after signing in, which is never another site."""
    return written if _OWN_PATH.fullmatch(written) else "/"


async def front_page(
    request: Request, site: Site, going: str = "/", refusal: Refusal | None = None, joined: bool = False
) -> Response:
    status = _STATUS.get(refusal.code, status_of(refusal)) if refusal else 200
    ways = {"github": bool(site.github_client_id), "admission": site.admission}
    reply = await page(request, "front", status, **ways, going=onward(going), refusal=refusal, joined=joined)
    reply.headers.update(HEADERS | (headers_of(refusal) if refusal else {}))
    if site.github_client_id:
        # Browsers hold a form's redirects to the policy too, and GitHub may pass one on to a company's own sign-in.
        policy = HEADERS["content-security-policy"]
        wider = f"form-action 'self' {site.github_url} https:"
        reply.headers["content-security-policy"] = policy.replace("form-action 'self'", wider)
    return reply


async def turned_away(request: Request, site: Site, refusal: Refusal) -> Response:
    """What a browser gets in place of the page that it asked for."""
    if refusal.code in ("waiting", "suspended"):
        reply = await page(request, "standing", status_of(refusal))
        reply.headers.update(HEADERS)
        return reply
    path, query = (request.scope[part].decode("latin-1") for part in ("raw_path", "query_string"))
    going = f"{path}?{query}" if query else path
    if isinstance(refusal, Fault):
        return await front_page(request, site, going, refusal)
    if path == "/" and request.method in ("GET", "HEAD"):
        return await front_page(request, site)
    problem = "That page is for this hall's users." if refusal.code == "no_key" else "You have been signed out."
    return await front_page(request, site, going, Refusal(refusal.code, problem, "Sign in to go on."))
