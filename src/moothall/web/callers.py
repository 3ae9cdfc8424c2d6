"""Who is calling over HTTP."""

import getpass
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import anyio
from starlette.datastructures import Headers, QueryParams
from starlette.requests import Request

from moothall.hall.accounts import Visitor
from moothall.hall.project import local_caller
from moothall.hall.service import Hall
from moothall.hall.values import Caller
from moothall.mcp.call import Context
from moothall.members.families import client_family
from moothall.rules import limits
from moothall.rules.entries import Holder
from moothall.rules.names import plain_name
from moothall.rules.refusal import Refusal
from moothall.rules.text import digest
from moothall.web.guard import is_forwarded
from moothall.web.site import Site


def visitor_of(request: Request) -> Visitor | None:
    """Whoever the gate found a key or a session of."""
    visitor: Visitor | None = request.scope.get("visitor")
    return visitor


@lru_cache(64)
def _named(query: bytes, user_agent: str | None, session: str | None) -> tuple[str, Holder]:
    """The project and the client that a request names, as each of that client's requests does."""
    given = QueryParams(query)
    # An older client names itself only when it connects, which a stateless server does not remember.
    agent, window = plain_name((user_agent or "").partition("/")[0]), given.get("window") or session
    holder = Holder(client=agent if client_family(agent) else "", window=digest(window) if window else "")
    return given.get("project", "").strip(), holder


class Callers:
    """`?project=` is a project's name or, from this machine, its folder."""

    def __init__(self, hall: Hall, own: Caller, loopback: bool, auth: bool | None, site: Site | None = None) -> None:
        self.hall, self.own, self.loopback, self.site = hall, own, loopback, site or Site.model_construct()
        self.signs_in = (not loopback or bool(self.site.public_url)) if auth is None else auth
        self._lets_anyone_in = auth is False
        self._folders: dict[str, Caller] = {}

    def is_local(self, headers: Headers) -> bool:
        return self.loopback and not self.signs_in and not is_forwarded(headers)

    def needs_key(self, headers: Headers) -> bool:
        return not (self._lets_anyone_in or self.is_local(headers))

    def address(self, request: Request) -> str:
        scheme = "https" if request.headers.get("x-forwarded-proto") == "https" else "http"
        return self.site.public_url or f"{scheme}://{request.url.netloc}"

    async def identify(self, context: Context) -> Caller:
        assert isinstance(context.request, Request)
        return await self.hall.projects.receive(await self.agent(context.request))

    async def agent(self, request: Request) -> Caller:
        """As the request has it, before the hall has received it."""
        headers = request.headers
        project, holder = _named(
            request.scope["query_string"], headers.get("user-agent"), headers.get("mcp-session-id")
        )
        if not self.is_local(headers):
            return self.from_afar(request, project, holder)
        limits.check_text("?project=", project, limits.NOTE)
        if project and Path(project).is_absolute():
            return replace(await self._in_folder(project), holder=holder)
        return Caller(self.own.user, project, self.own.folder if project in ("", self.own.project) else "", holder)

    async def person(self, request: Request, project: str = "") -> Caller:
        """Whoever is at a page. With no project, they see all that are theirs."""
        if self.is_local(request.headers):
            return Caller(getpass.getuser(), project, holder=Holder(person=True))
        return await self.hall.projects.receive(self.from_afar(request, project, Holder(person=True)))

    def from_afar(self, request: Request, project: str, holder: Holder) -> Caller:
        """One who may reach none of this machine's files or members."""
        limits.check_text("The project's name", project, limits.NOTE)
        caller = Caller(self.own.user, project, "", holder, local=False, address=self.address(request))
        if not self.needs_key(request.headers):
            return caller
        visitor = visitor_of(request)
        if visitor is None or visitor.user.standing != "admitted":
            raise AssertionError("the gate lets only admitted users this far")
        email, operator = visitor.user.email, visitor.user.operator
        return replace(caller, user=email, holder=replace(holder, user=email), signed_in=True, operator=operator)

    async def _in_folder(self, folder: str) -> Caller:
        if folder not in self._folders:
            if not await anyio.Path(folder).is_dir():
                raise Refusal(
                    "no_folder", "The folder in ?project= does not exist.", "Mend the hall's address in your client."
                )
            self._folders[folder] = await anyio.to_thread.run_sync(local_caller, Path(folder))
        return self._folders[folder]
