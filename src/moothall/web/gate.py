"""Where sign-in is on, every request but a few shows a key or a session here, and ends when that does."""

import logging

import anyio
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from moothall.hall.accounts import Visitor, bad_key
from moothall.rules.refusal import Fault, Refusal
from moothall.web.callers import Callers
from moothall.web.cookies import SESSION, Cookies
from moothall.web.entrance import turned_away
from moothall.web.replies import API, refusal_reply

logger = logging.getLogger(__name__)

OPEN = ("/healthz", "/readyz", "/static/", "/public/", "/.well-known/")  # the last holds nothing, and says so
WAYS_IN = ("/sign-in", "/sign-in/key", "/sign-in/github", "/sign-in/github/callback", "/sign-out", "/waitlist")
KEYS_ONLY = ("/mcp", "/sse", "/messages", API)  # a browser's session opens only pages
CHECK_SECONDS = 0.5


class Gate:
    def __init__(self, app: ASGIApp, callers: Callers) -> None:
        self.app, self.callers = app, callers
        self._inside: dict[anyio.CancelScope, str] = {}  # each request under way, and its key's id
        self._entered = anyio.Event()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, for_anyone = Request(scope), scope["path"].startswith(OPEN)
        self.callers.hall.keep_faults_private(for_anyone or not self.callers.is_local(request.headers))
        if for_anyone or not self.callers.needs_key(request.headers):
            return await self.app(scope, receive, send)
        try:
            scope["visitor"] = visitor = await self._visitor(request)
            _check_standing(visitor)
        except Refusal as refusal:
            if scope["path"] not in WAYS_IN or isinstance(refusal, Fault):
                return await (await self._refuse(request, refusal))(scope, receive, send)
        if scope["path"] in WAYS_IN:  # for anyone; and some end the very session that they came with
            return await self.app(scope, receive, send)
        return await self._attend(visitor, scope, receive, send)

    async def watch(self) -> None:
        """For ever, end the requests whose keys have been revoked, on any replica, or whose users suspended."""
        while True:
            if not self._inside:
                self._entered = anyio.Event()
                await self._entered.wait()
            await anyio.sleep(CHECK_SECONDS)
            inside = dict(self._inside)
            try:
                in_force = await self.callers.hall.accounts.in_force(set(inside.values())) if inside else set()
            except Fault as fault:
                logger.debug("%s", fault)
                continue
            for request, key_id in inside.items():
                if key_id not in in_force:
                    request.cancel()

    async def _refuse(self, request: Request, refusal: Refusal) -> Response:
        path = request.scope["path"]
        if "text/html" in request.headers.get("accept", "") and not path.startswith(KEYS_ONLY):
            return await turned_away(request, self.callers.site, refusal)
        return refusal_reply(path, refusal)

    async def _visitor(self, request: Request) -> Visitor:
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        bearer = key.strip() if scheme.lower() == "bearer" else ""
        session = "" if request.scope["path"].startswith(KEYS_ONLY) else Cookies(request, self.callers).get(SESSION)
        if not (bearer or session):
            fix = "Send one as `Authorization: Bearer mh_…`; for the command line, set MOOTHALL_API_KEY."
            raise Refusal("no_key", "This hall asks for a key.", fix)
        visitor = await self.callers.hall.accounts.visitor(bearer or session)
        if visitor is None or bool(bearer) != (visitor.key.expires_at is None):
            raise bad_key()
        return visitor

    async def _attend(self, visitor: Visitor, scope: Scope, receive: Receive, send: Send) -> None:
        begun = finished = False

        async def send_noted(message: Message) -> None:
            nonlocal begun, finished
            await send(message)
            begun, finished = True, message["type"] == "http.response.body" and not message.get("more_body")

        with anyio.CancelScope() as request:
            self._inside[request] = visitor.key.id
            self._entered.set()
            try:
                await self.app(scope, receive, send_noted)
            finally:
                del self._inside[request]
        if request.cancelled_caught and not begun:
            await refusal_reply(scope["path"], bad_key())(scope, receive, send)
        elif request.cancelled_caught and not finished:
            await send({"type": "http.response.body", "body": b""})


def _check_standing(visitor: Visitor) -> None:
    if visitor.user.standing == "waiting":
        raise Refusal("waiting", f"{visitor.user.email} is waiting to be admitted.", "Ask an operator to approve it.")
    if visitor.user.standing == "suspended":
        raise Refusal("suspended", f"{visitor.user.email} is suspended.", "Ask an operator of this hall.")
