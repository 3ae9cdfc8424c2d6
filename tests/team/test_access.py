"""Every route, tool, resource and call of the API, as each kind of caller. Each must have a rule here.

The owner's room, guide and note all hold SECRET. The invitee has a seat in that room. For whatever names a private
thing, the stranger must get just what they get for a thing that does not exist.
"""

import base64
import json
import re
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

import anyio
import pytest
from mcp.shared.exceptions import MCPError

from moothall.hall.seam import CALLS
from moothall.hall.service import open_hall
from moothall.hall.values import THE_HALL
from moothall.mcp import groups, resources
from moothall.web.app import Doors
from moothall.web.callers import Callers
from moothall.web.dashboard import page_routes
from tests.support.home import Home
from tests.support.team import User, team_hall

SECRET, ELSEWHERE = "xylophone", "marimba"  # the second is in the owner's project, and not in the invitee's room
OUTSIDERS = {"nobody": 401, "waiting": 403, "suspended": 403}

# Who gets what is asked for. Any admitted user gets an answer to an OWN one, which holds only what is theirs.
ANYONE, OWN, ROOM, PROJECT, OPERATOR = "anyone", "own", "room", "project", "operator"
LET_IN = {OWN: {"stranger", "invitee", "owner"}, ROOM: {"invitee", "owner"}, PROJECT: {"owner"}, OPERATOR: set()}

ROUTES = {
    "GET /healthz": (ANYONE, "/healthz"),
    "GET /readyz": (ANYONE, "/readyz"),
    "GET /static/{name}": (ANYONE, "/static/base.css"),
    "GET /public/{public_id}": (ANYONE, "/public/{public}"),
    "GET /public/{public_id}.md": (ANYONE, "/public/{public}.md"),
    "GET /sign-in": (ANYONE, "/sign-in"),
    "POST /sign-in/key": (ANYONE, "/sign-in/key", {"key": "mh_0"}),
    "POST /sign-in/github": (ANYONE, "/sign-in/github", {}),
    "GET /sign-in/github/callback": (ANYONE, "/sign-in/github/callback"),
    "POST /sign-out": (ANYONE, "/sign-out", {}),
    "POST /waitlist": (ANYONE, "/waitlist", {"email": "new@example.com"}),
    "GET /account": (OWN, "/account"),
    "POST /account": (OWN, "/account?project=shop", {"do": "share", "email": "chum@example.com"}),
    "GET /admin": (OPERATOR, "/admin"),
    "POST /admin": (OPERATOR, "/admin", {"do": "suspend", "email": "new@example.com"}),
    "GET /": (OWN, "/"),
    "GET /rooms": (OWN, "/rooms"),
    "GET /search": (OWN, "/search?q=keys"),
    "GET /guides": (OWN, "/guides"),
    "GET /members": (OWN, "/members"),
    "GET /rooms/{room}": (ROOM, "/rooms/{room}"),
    "POST /rooms/{room}": (PROJECT, "/rooms/{room}", {"do": "sit", "seat": "ada"}),
    "GET /guides/{slug}": (PROJECT, "/guides/{slug}?project={project}"),
    "POST /guides/{slug}": (PROJECT, "/guides/{slug}?project={project}", {"value": "off"}),
    "GET /events": (ROOM, "/events?after={room}:0.0"),
    # The tables below say what is behind these.
    "* /mcp": (OWN, "/mcp", '{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}'),
    "GET /sse": (OWN, "/sse"),
    "POST /messages": (PROJECT, "/messages?session_id={session}", '{"jsonrpc": "2.0", "id": 1, "method": "ping"}'),
    "POST /api/{call}": (OWN, "/api/projects.who", "{}"),
}
ANSWERS_TO_ANYONE = {"POST /sign-in/key": 401, "POST /sign-out": 303, "POST /waitlist": 303}
ANSWERS_TO_ANYONE |= dict.fromkeys(("POST /sign-in/github", "GET /sign-in/github/callback"), 404)  # with no GitHub app

TOKEN = {"token": "{token}", "wait": 0}
TOOLS = {
    "room_create": [(OWN, {"topic": "Mine", "seats": ["a", "b"], "seat": "a", "guide": "{slug}"})],
    "room_join": [
        (PROJECT, {"room": "{room}", "seat": "c"}),
        (PROJECT, {"room": "{room}", "seat": "a", "retake": True}),
    ],
    "room_post": [(PROJECT, {**TOKEN, "body": "More."})],
    "room_read": [(ROOM, {"room": "{room}", "wait": 0}), (PROJECT, TOKEN)],
    "room_judge": [(PROJECT, {"token": "{judge}", "winner": "reject", "reason": "It never rotates them."})],
    "room_manage": [
        *((PROJECT, {"room": "{room}", "action": action}) for action in ("invite", "cancel")),
        (PROJECT, {"room": "{council}", "action": "mark", "value": "yes"}),
    ],
    "guide_propose": [(PROJECT, {**TOKEN, "text": "Another."})],
    "guide_vote": [(PROJECT, {"token": "{judge}", "revision": "{draft}", "vote": "abstain", "reason": "Unsure."})],
    "guide_get": [
        (OWN, {}),
        (PROJECT, {"slug": "{slug}"}),
        (PROJECT, {"revision": "{agreed}", "view": "history"}),
        (ROOM, {"revision": "{draft}"}),
    ],
    "council_ask": [(OWN, {"question": "Which keys?", "wait": 0})],
    "council_review": [(OWN, {"code": "keys = 1", "wait": 0})],
    "memory_recall": [(OWN, {"query": "keys", "project": "{project}"}), (PROJECT, {"query": "{note}"})],
    "memory_remember": [(OWN, {"decision": "Mine."}), (PROJECT, {"decision": "Not so.", "supersedes": "{note}"})],
    "hall": [(OWN, {"action": action}) for action in ("rooms", "members", "dashboard", "report", "lock", "unlock")],
    "register-participant": [(OWN, {"name": "Plato", "prompt": "Keys", "initial_response": "Mine."})],
    "submit-response": [(PROJECT, {"sessionId": "{token}", "response": "More."})],
    "get-responses": [(PROJECT, {"sessionId": "{token}"})],
    "get-session-status": [(OWN, {"prompt": "Keys"})],
    "multiagentdebate": [(OWN, {"agentId": "pro", "round": 1, "action": "register", "needsMoreRounds": True})],
}

RESOURCES = {
    "moothall://guides/{slug}/latest": (PROJECT, "moothall://guides/{slug}/latest"),
    "moothall://guides/{slug}/v/{n}": (PROJECT, "moothall://guides/{slug}/v/1"),
    "moothall://rooms/{id}/transcript": (ROOM, "moothall://rooms/{room}/transcript"),
}

THE_ROOM, DRIVEN, THE_GUIDE = {"room_id": "{room}"}, {"room_id": "{driven}"}, {"name": "{slug}"}
MEMBER, SPENT = {"token": "{member}"}, {"call": 1, "seconds": 1}
OPENED = {"topic": "Mine", "context": "", "settings": {}, "budget": {}, "places": [{"name": "a"}, {"name": "b"}]}
OPENED |= {"sealed": False, "guide": "{slug}", "guide_kind": "other"}
EMPTY_EXPORT = base64.b64encode(b'{"type":"moothall-export","version":1}\n{"type":"end","lines":0}\n').decode()
API = {
    "hall.join": (PROJECT, {"joining": {"room": "{room}", "seat": "c"}}),
    "hall.vote_in_person": (
        PROJECT,
        {**THE_ROOM, "ballot": {"seat": "c", "post": "Hello.", "vote": None, "reason": "", "revision": ""}},
    ),
    "hall.act": (PROJECT, {"token": "{token}", "act": {"kind": "post", "body": "More."}}),
    "hall.read": (PROJECT, {"token": "{token}"}),
    "hall.shared": (OWN, {}),
    "hall.open": (OWN, {"plan": {"opened": OPENED, "recall": "keys"}}),
    "hall.steer": (PROJECT, {**THE_ROOM, "action": "cancel"}),
    **dict.fromkeys(("hall.observe", "hall.transcript", "hall.recap", "hall.summary"), (ROOM, THE_ROOM)),
    "hall.rooms": (OWN, {}),
    "hall.newer": (ROOM, {**THE_ROOM, "head": 0}),
    "accounts.create_key": (OPERATOR, {"email": "new@example.com"}),
    "accounts.keys": (PROJECT, {"email": "{owner}"}),
    "accounts.revoke": (PROJECT, {"key": "{key}"}),
    "accounts.allowances": (OWN, {}),
    "accounts.users": (OPERATOR, {}),
    "accounts.change": (OPERATOR, {"email": "{owner}", "operator": True}),
    **dict.fromkeys(("projects.who", "projects.listing"), (OWN, {})),
    "projects.rename": (OWN, {"old_name": "{project}"}),
    "projects.share": (OWN, {"email": "friend@example.com"}),
    "projects.accept": (PROJECT, {"project": "{offered}"}),
    "projects.leave": (PROJECT, {"project": "{offered}"}),
    "projects.remove": (PROJECT, {"email": "{friend}"}),
    "guides.get": (PROJECT, {"query": {"slug": "{slug}"}}),
    "guides.listing": (OWN, {}),
    "guides.standing": (OWN, {"unfiled": True}),
    **dict.fromkeys(("guides.find", "guides.retire", "guides.publish", "guides.record"), (PROJECT, THE_GUIDE)),
    "memory.recall": (OWN, {"query": "keys", "project": "{project}"}),
    "memory.remember": (PROJECT, {"decision": "Not so.", "supersedes": "{note}"}),
    **dict.fromkeys(("memory.get", "memory.forget"), (PROJECT, {"source": "{note}"})),
    "archive.download": (OWN, {"form": "jsonl"}),
    "archive.traces_stay": (OWN, {}),
    "archive.upload": (OWN, {"export": EMPTY_EXPORT}),
    "archive.delete_room": (PROJECT, THE_ROOM),
    **dict.fromkeys(("archive.holding", "archive.delete_guide"), (PROJECT, THE_GUIDE)),
    "batches.results": (OWN, {"keys": ["batch of keys"]}),
    "reviews.enforced": (OWN, {}),
    "reviews.report": (PROJECT, DRIVEN),
    "tracks.mark": (PROJECT, {"room_id": "{council}", "answer": "yes"}),
    "tracks.standings": (OWN, {}),
    "windows.note": (OWN, {"text": "Working."}),
    "windows.rooms": (OWN, {"most": 5}),
    "windows.lock": (OWN, {"reason": "Busy.", "minutes": 1}),
    **dict.fromkeys(("windows.reset", "windows.unlock", "windows.lock_on"), (OWN, {})),
    "floor.minutes": (PROJECT, {"token": "{token}"}),
    "floor.roundtable": (OWN, {"topic": "Keys"}),
    "floor.take": (OWN, {"name": "pro", "round": 1, "act": None}),
    "driving.claim": (OWN, {**DRIVEN, "held": {}}),
    "driving.renew": (OWN, {"room_ids": ["{driven}"]}),
    "driving.release": (OWN, DRIVEN),
    "driving.end_call": (OWN, {**DRIVEN, "spent": SPENT}),
    **dict.fromkeys(("driving.brief", "driving.begin_call"), (PROJECT, MEMBER)),
    "driving.take_turn": (PROJECT, {**MEMBER, "turn": {"acts": [{"kind": "reported", "seat": "m"}]}}),
    "driving.report": (PROJECT, {**DRIVEN, "failures": {}, "halt": "no reason"}),
}


@dataclass
class World:
    users: dict
    windows: dict = field(default_factory=dict)
    https: dict = field(default_factory=dict)
    names: dict = field(default_factory=dict)
    made: list = field(default_factory=list)

    @property
    def missing(self):
        """As many names, of things that do not exist."""
        return {key: re.sub("[a-z](?=[^_]*$)", "e", name) for key, name in self.names.items()}

    async def api(self, who, call, arguments, project="shop"):
        caller = {"project": project, "person": True, "process": "one"}
        return await self.https[who].post(f"/api/{call}", json={"caller": caller, **arguments})

    async def must(self, who, call, arguments, project="shop"):
        reply = await self.api(who, call, arguments, project)
        assert reply.is_success, reply.text
        return reply.json()

    async def furnish(self):
        """A new guide, note and rooms of the owner's. The others work in projects of the same name."""
        ada, slug = self.windows["owner"], f"keys-{len(self.made)}x"
        self.made.append(slug)
        first = await ada.create(topic=f"Keys {ELSEWHERE}", draft=ELSEWHERE, guide=slug, min_turns_before_agree=0)
        agreed = first.joined.revision
        await (await ada.join(first.room, "b")).agree(f"Keys, {ELSEWHERE}.")
        a = await ada.create(topic=f"Keys {SECRET}", seats=["a", "b", "c", "judge"], draft=SECRET)
        judge = await ada.join(a.room, "judge")
        invite = re.search(r"inv_\w+", await a.manage("invite", "b"))[0]
        await self.windows["invitee"].join(a.room, "b", invite=invite)
        note = await ada.call("memory_remember", decision=f"Keys {ELSEWHERE} {slug}")
        self.names |= {"slug": slug, "agreed": agreed, "room": a.room, "draft": a.joined.revision}
        self.names |= {"token": a.token, "judge": judge.token, "note": note.split()[0]}

    async def furnish_for_the_api(self):
        owner = self.users["owner"].email
        seat = {"name": "m", "holder": {"member": "m", "user": owner}}
        opened = OPENED | {"topic": ELSEWHERE, "settings": {"format": "review"}, "places": [seat], "sealed": True}
        plan = {"opened": opened | {"guide": ""}, "submitted": {"material": {"files": [], "skipped": []}, "guides": []}}
        driven = (await self.must("owner", "hall.open", {"plan": plan}))["room"]["id"]
        claim = await self.must("owner", "driving.claim", {"room_id": driven, "held": {}})
        key = await self.must("owner", "accounts.create_key", {"email": owner})
        offered = await self.must("friend", "projects.share", {"email": owner}, project="offered")
        await self.must("owner", "projects.share", {"email": "pal@example.com"})
        self.names |= {"driven": driven, "member": claim["tokens"]["m"], "key": key["key"]["id"]}
        council = opened | {"settings": {"format": "council"}, "guide": ""}
        self.names["council"] = (await self.must("owner", "hall.open", {"plan": {"opened": council}}))["room"]["id"]
        await self.must("owner", "hall.steer", {"room_id": self.names["council"], "action": "cancel"})
        self.names |= {"offered": offered, "friend": "pal@example.com"}


@pytest.fixture(scope="module")
async def world(tmp_path_factory):
    every_group = ",".join(groups.MODULES)
    with team_hall(Home(tmp_path_factory.mktemp("access")), "--tools", every_group) as team:
        users = {name: team.user(name) for name in ("waiting", "suspended", "stranger", "invitee", "owner", "friend")}
        world = World(users | {"nobody": User(team, "", "")})
        async with open_hall(team.home.database) as hall, AsyncExitStack() as stack:
            for standing in ("waiting", "suspended"):
                await hall.accounts.change(THE_HALL, users[standing].email, standing)
            world.https = {who: await stack.enter_async_context(user.http()) for who, user in world.users.items()}
            for who in LET_IN[OWN]:
                world.windows[who] = await stack.enter_async_context(users[who].window(project="shop", window="one"))
            owner = users["owner"].email
            world.names = {"owner": owner, "project": f"{owner}:shop"}
            await world.furnish()
            world.names["public"] = (await world.must("owner", "guides.publish", {"name": world.made[0]}))["public_id"]
            yield world


def filled(value, names):
    return json.loads(re.sub(r"\{(\w+)\}", lambda found: names[found[1]], json.dumps(value)))


async def check(world, rule, ask):
    """`ask(who, names)` gives whether it was done, and the reply. The owner goes last, since that may change things."""
    for who in ("stranger", "invitee", "owner"):
        done, reply = await ask(who, world.names)
        if rule != OWN or who == "owner":
            assert done == (who in LET_IN[rule]) or (rule == OWN and "shares no members" in reply), f"{who}: {reply}"
        assert who == "owner" or ELSEWHERE not in reply, f"{who}: {reply}"
        assert who != "stranger" or SECRET not in reply, reply
        if who == "stranger" and rule != OWN:
            _, for_nothing = await ask(who, world.missing)
            for key, name in world.names.items():
                reply, for_nothing = reply.replace(name, key), for_nothing.replace(world.missing[key], key)
            assert reply == for_nothing


async def test_everything_has_a_rule(home):
    async with open_hall(home.database) as hall:
        callers = Callers(hall, THE_HALL, loopback=True, auth=True)
        routes = [*Doors(callers, ()).routes, *page_routes(callers, streams=object())]
    served = {f"{method} {route.path}" for route in routes for method in (route.methods or {"*"}) - {"HEAD"}}
    assert served == set(ROUTES)
    assert set(groups.tools_of(list(groups.MODULES))) == set(TOOLS)
    assert {template for template, _, _ in resources.TEMPLATES} == set(RESOURCES)
    assert set(CALLS) == set(API)


async def first_event(reply):
    with anyio.fail_after(30):
        return await anext(line async for line in reply.aiter_lines() if line.startswith("data:"))


@pytest.mark.parametrize("route", ROUTES)
async def test_a_route(world, route):
    rule, address, *body = ROUTES[route]

    async def fetch(who, names):
        headers = {"origin": world.users[who].team.address, "accept": "application/json, text/event-stream"}
        sent = {"data": body[0]} if body and isinstance(body[0], dict) else {"content": body[0]} if body else {}
        headers |= {"content-type": "application/json"} if "content" in sent else {}
        method = "POST" if body else "GET"
        async with world.https[who].stream(method, filled(address, names), headers=headers, **sent) as reply:
            streamed = "event-stream" in reply.headers.get("content-type", "")
            return reply.status_code, await first_event(reply) if streamed else (await reply.aread()).decode()

    async def ask(who, names):
        status, text = await fetch(who, names)
        assert status < 500, text
        return status < 400 and '"gone"' not in text, f"{status} {text}"

    if rule == ANYONE:  # tests/signin says what the ways in do
        replies = [await fetch(who, world.names) for who in world.users]
        assert {status for status, _ in replies} == {ANSWERS_TO_ANYONE.get(route, 200)}
        assert not any(SECRET in text for _, text in replies)
        return
    await world.furnish()
    async with world.https["owner"].stream("GET", "/sse") as stream:
        lines = stream.aiter_lines()
        world.names["session"] = await anext(line.rpartition("=")[2] async for line in lines if "session_id" in line)
        for who, status in OUTSIDERS.items():
            got, text = await fetch(who, world.names)
            assert got == status and SECRET not in text
        await check(world, rule, ask)


@pytest.mark.parametrize(("tool", "rule", "arguments"), [(tool, *case) for tool in TOOLS for case in TOOLS[tool]])
async def test_a_tool(world, tool, rule, arguments):
    async def ask(who, names):
        result = await world.windows[who].attempt(tool, **filled(arguments, names))
        return not result.refused, result

    if rule != OWN:
        await world.furnish()
    if "{council}" in arguments.values():
        await world.furnish_for_the_api()
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    call["params"] = {"name": tool, "arguments": filled(arguments, world.names)}
    for who, status in OUTSIDERS.items():
        assert (await world.https[who].post("/mcp", json=call)).status_code == status
    await check(world, rule, ask)
    if arguments.get("action") == "lock":
        await world.must("owner", "windows.unlock", {})  # the test that unlocks may run in another worker


@pytest.mark.parametrize("template", RESOURCES)
async def test_a_resource(world, template):
    rule, uri = RESOURCES[template]

    async def ask(who, names):
        client = world.windows[who].client
        try:
            return True, (await client.read_resource(filled(uri, names))).contents[0].text
        except MCPError as error:
            return False, f"{error} {await client.list_resources()}"

    await world.furnish()
    read = {"jsonrpc": "2.0", "id": 1, "method": "resources/read", "params": {"uri": filled(uri, world.names)}}
    for who, status in OUTSIDERS.items():
        assert (await world.https[who].post("/mcp", json=read)).status_code == status
    await check(world, rule, ask)


@pytest.mark.parametrize("call", API)
async def test_a_call_of_the_api(world, call):
    rule, arguments = API[call]

    async def ask(who, names):
        reply = await world.api(who, call, filled(arguments, names))
        assert reply.status_code < 500 and "bad_call" not in reply.text, reply.text
        return reply.is_success, reply.text

    if rule != OWN:
        await world.furnish()
    if re.search(r"\{(driven|council|member|key|offered|friend)\}", json.dumps(arguments)):
        await world.furnish_for_the_api()
    for who, status in OUTSIDERS.items():
        assert (await world.api(who, call, filled(arguments, world.names))).status_code == status
    await check(world, rule, ask)
    if call == "windows.lock":
        await world.must("owner", "windows.unlock", {})
