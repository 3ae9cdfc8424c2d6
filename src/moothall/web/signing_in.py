"""Signing in and out, and the waitlist. Anyone may ask for these, and no replica remembers an attempt."""

import secrets
from collections.abc import Awaitable, Callable
from urllib.parse import quote, unquote

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from moothall.hall.accounts import SESSION_SECONDS, Issued
from moothall.hall.values import THE_HALL
from moothall.rules.frozen import frozen
from moothall.rules.refusal import Refusal
from moothall.web import github
from moothall.web.callers import Callers, visitor_of
from moothall.web.cookies import ATTEMPT, SESSION, Cookies
from moothall.web.entrance import front_page, onward
from moothall.web.fields import read_fields

ATTEMPT_SECONDS = 600  # as long as GitHub's code lasts
Handler = Callable[[Request], Awaitable[Response]]


@frozen
class Attempt:
    """A sign-in under way at GitHub. The browser that began it keeps it, so no other can be made to finish it."""

    state: str
    verifier: str
    going: str

    def __str__(self) -> str:
        return f"{self.state}.{self.verifier}.{quote(self.going, safe='')}"

    @classmethod
    def parse(cls, cookie: str) -> "Attempt":
        state, verifier, going, *_ = *cookie.split(".", 2), "", ""
        return cls(state, verifier, onward(unquote(going)))


def where_users_sign_in(callers: Callers, handler: Handler, offered: bool = True) -> Handler:
    async def answer(request: Request) -> Response:
        if not (offered and callers.needs_key(request.headers)):
            return PlainTextResponse("This hall is not set up for that.", 404)
        return await handler(request)

    return answer


class SigningIn:
    def __init__(self, callers: Callers) -> None:
        self._callers, self._accounts, self._site = callers, callers.hall.accounts, callers.site

    @property
    def routes(self) -> list[Route]:
        with_github = bool(self._site.github_client_id)
        return [
            self._route("GET", "/sign-in", self.front),
            self._route("POST", "/sign-in/key", self.with_key),
            self._route("POST", "/sign-in/github", self.to_github, with_github),
            self._route("GET", github.CALLBACK, self.from_github, with_github),
            self._route("POST", "/sign-out", self.sign_out),
            self._route("POST", "/waitlist", self.waitlist, self._site.admission != "open"),
        ]

    async def front(self, request: Request) -> Response:
        return await front_page(request, self._site, _going(request), joined="joined" in request.query_params)

    async def with_key(self, request: Request) -> Response:
        session = await self._accounts.sign_in_with_key((await read_fields(request))["key"])
        return await self._let_in(request, session, _going(request))

    async def to_github(self, request: Request) -> Response:
        attempt = Attempt(secrets.token_urlsafe(32), secrets.token_urlsafe(48), _going(request))
        reply = RedirectResponse(await github.authorize_address(self._site, attempt.state, attempt.verifier), 303)
        Cookies(request, self._callers).set(reply, ATTEMPT, str(attempt), ATTEMPT_SECONDS)
        return reply

    async def from_github(self, request: Request) -> Response:
        cookies, told = Cookies(request, self._callers), request.query_params
        attempt = Attempt.parse(cookies.get(ATTEMPT))
        if not (attempt.state and secrets.compare_digest(attempt.state.encode(), told.get("state", "").encode())):
            problem = "That sign-in did not begin in this browser, or took too long."
            raise Refusal("bad_state", problem, f"Begin again at {self._site.public_url}.")
        try:
            reply = await self._finish(request, attempt)
        except Refusal as refusal:
            reply = await front_page(request, self._site, attempt.going, refusal)
        cookies.clear(reply, ATTEMPT)
        return reply

    async def sign_out(self, request: Request) -> Response:
        await self._end_session(request)
        reply = RedirectResponse("/", 303)
        Cookies(request, self._callers).clear(reply, SESSION)
        return reply

    async def waitlist(self, request: Request) -> Response:
        await self._accounts.join_waitlist((await read_fields(request))["email"])
        return RedirectResponse("/sign-in?joined", 303)

    async def _finish(self, request: Request, attempt: Attempt) -> Response:
        if "error" in request.query_params:
            raise github.refusal_of(request.query_params["error"])
        identity = await github.identify(self._site, request.query_params.get("code", ""), attempt.verifier)
        session = await self._accounts.sign_in(identity, self._site.way_in)
        needs_a_key = attempt.going == "/" and not await self._accounts.keys(THE_HALL, session.key.email)
        return await self._let_in(request, session, "/account" if needs_a_key else attempt.going)

    async def _let_in(self, request: Request, session: Issued, going: str) -> Response:
        await self._end_session(request)
        reply = RedirectResponse(going, 303)
        Cookies(request, self._callers).set(reply, SESSION, session.secret, SESSION_SECONDS)
        return reply

    async def _end_session(self, request: Request) -> None:
        if (visitor := visitor_of(request)) and visitor.key.expires_at is not None:  # a bearer's key stays
            await self._accounts.sign_out(visitor.key)

    def _route(self, method: str, path: str, handler: Handler, offered: bool = True) -> Route:
        async def answer(request: Request) -> Response:
            try:
                return await handler(request)
            except Refusal as refusal:
                return await front_page(request, self._site, _going(request), refusal)

        return Route(path, where_users_sign_in(self._callers, answer, offered), methods=[method])


def _going(request: Request) -> str:
    return onward(request.query_params.get("next", ""))
