"""The dashboard's pages. No GET changes anything."""

from urllib.parse import quote, urlencode

import anyio
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from moothall.hall.values import Caller
from moothall.rules.in_person import for_a_person
from moothall.rules.projects import owner_of
from moothall.rules.refusal import Refusal
from moothall.web import drawing, forms, templating
from moothall.web.callers import Callers, visitor_of
from moothall.web.feeds import Frame
from moothall.web.forms import Form
from moothall.web.replies import headers_of, status_of

LATEST_ENTRIES = 200  # that a room's page opens with
ROOMS_A_PAGE, GUIDES_A_PAGE = 50, 100
_TYPES = {"js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}


class Pages:
    def __init__(self, callers: Callers) -> None:
        self._hall, self._person = callers.hall, callers.person

    @property
    def routes(self) -> list[Route]:
        return [
            Route("/", self.lobby),
            Route("/rooms", self.records),
            Route("/rooms/{room}", self.room),
            Route("/rooms/{room}", self.act, methods=["POST"]),
            Route("/search", self.search),
            Route("/guides", self.guides),
            Route("/guides/{slug}", self.guide),
            Route("/guides/{slug}", self.publish, methods=["POST"]),
            Route("/public/{public_id}.md", self.published_markdown),
            Route("/public/{public_id}", self.published),
            Route("/static/{name}", static),
        ]

    async def lobby(self, request: Request) -> Response:
        panels = await drawing.lobby_panels(self._hall, await self._person(request))
        return await page(request, "lobby", panels=panels)

    async def records(self, request: Request) -> Response:
        skip = _number(request, "skip")
        cards = await self._hall.views.records(await self._person(request), skip, ROOMS_A_PAGE + 1)
        older = skip + ROOMS_A_PAGE if len(cards) > ROOMS_A_PAGE else 0
        return await page(request, "records", cards=cards[:ROOMS_A_PAGE], older=older)

    async def room(self, request: Request) -> Response:
        return await self._room(request, await self._person(request))

    async def _room(
        self, request: Request, person: Caller, form: Form | None = None, refusal: Refusal | None = None
    ) -> Response:
        stage = await drawing.set_stage(self._hall, person, request.path_params["room"])
        head = len(stage.lines)
        first = min(head, _number(request, "from") or max(1, head - LATEST_ENTRIES + 1))
        typed = form.model_dump() if form else {}
        panels = await anyio.to_thread.run_sync(drawing.room_panels, stage, typed)
        shown = {"stage": stage, "panels": panels, "place": Frame(stage=stage).place, "first": first}
        shown["guest"] = await self._is_guest(person, stage.card.project)
        status = status_of(refusal) if refusal else 200
        return await page(
            request, "room", status, **shown, earlier=max(1, first - LATEST_ENTRIES), refusal=refusal, typed=typed
        )

    async def act(self, request: Request) -> Response:
        room_id, form = request.path_params["room"], await forms.read_form(request)
        person = await self._person(request)
        try:
            await forms.submit(self._hall, person, room_id, form)
        except Refusal as refusal:
            return await self._room(request, person, form, for_a_person(refusal))
        return RedirectResponse(f"/rooms/{quote(room_id)}#latest", 303)

    async def search(self, request: Request) -> Response:
        query = request.query_params.get("q", "")
        hits = await self._hall.memory.recall(await self._person(request), query, most=20)
        return await page(request, "search", query=query, hits=hits)

    async def guides(self, request: Request) -> Response:
        skip = _number(request, "skip")
        guides = await self._hall.views.guides(await self._person(request), skip, GUIDES_A_PAGE + 1)
        older = skip + GUIDES_A_PAGE if len(guides) > GUIDES_A_PAGE else 0
        return await page(request, "guides", guides=guides[:GUIDES_A_PAGE], older=older)

    async def guide(self, request: Request) -> Response:
        slug, version = request.path_params["slug"], _number(request, "version")
        volume = await self._hall.views.volume(await self._in_project(request), slug, version)
        return await page(request, "guide", volume=volume, changes=request.query_params.get("view") == "diff")

    async def publish(self, request: Request) -> Response:
        """`value` is a version's number, or "off"."""
        person, value = await self._in_project(request), (await forms.read_form(request)).value
        version = _parsed("value", value, "off")
        guide = await self._hall.guides.publish(person, request.path_params["slug"], version, off=value == "off")
        shown = {"project": guide.project, "version": version or _number(request, "version") or guide.latest}
        return RedirectResponse(f"/guides/{quote(guide.slug)}?{urlencode(shown)}", 303)

    async def published(self, request: Request) -> Response:
        public_id = request.path_params["public_id"]
        if publication := await self._hall.views.publication(public_id):
            return await page(request, "public", publication=publication, public_id=public_id)
        return _unpublished()

    async def published_markdown(self, request: Request) -> Response:
        text = await self._hall.guides.published(request.path_params["public_id"])
        return _unpublished() if text is None else Response(text, media_type="text/markdown")

    async def _is_guest(self, person: Caller, project: str) -> bool:
        if not person.signed_in or owner_of(project) == person.user:
            return False
        return not any(each.id == project and each.joined for each in await self._hall.projects.listing(person))

    async def _in_project(self, request: Request) -> Caller:
        return await self._person(request, request.query_params.get("project", ""))


async def static(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in templating.static_files():
        return PlainTextResponse("There is no such file.", 404)
    kept = {"cache-control": "max-age=31536000, immutable"} if "v" in request.query_params else {}
    return Response(templating.static_files()[name], media_type=_TYPES[name.rpartition(".")[2]], headers=kept)


async def refused(request: Request, refusal: Exception) -> Response:
    assert isinstance(refusal, Refusal)
    reply = await page(request, "refused", status_of(refusal), refusal=for_a_person(refusal))
    reply.headers.update(headers_of(refusal))
    return reply


def _unpublished() -> Response:
    return PlainTextResponse("No guide is published here.", 404)


def _number(request: Request, name: str) -> int:
    return _parsed(name, request.query_params.get(name, ""), "")


def _parsed(name: str, written: str, zero: str) -> int:
    if written == zero:
        return 0
    if not (written.isascii() and written.isdecimal() and len(written) < 10):
        raise Refusal("bad_value", f"{name} is not a number.", "Follow a link from the lobby.")
    return int(written)


async def page(request: Request, template: str, status: int = 200, /, **values: object) -> Response:
    values["user"] = visitor.user if (visitor := visitor_of(request)) else None
    return HTMLResponse(await anyio.to_thread.run_sync(lambda: templating.page(template, **values)), status)
