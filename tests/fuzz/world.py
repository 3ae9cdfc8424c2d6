"""A hall with a room of every format, served with sign-in and without, and put back as it was after each case."""

import io
import json
import re
import sqlite3
from contextlib import contextmanager
from functools import partial
from urllib.parse import quote

from mcp_types import PARSE_ERROR

from moothall.hall.values import Caller
from tests.support.clients import Result
from tests.support.home import eventually

OPERATOR = Caller("operator")
PRESENCE = {"project": "shop", "person": True, "process": "one"}
DRAFT = "# Retries\n\nRetry three times.\n"
LINES = ["def pay(order):", "    charge(order.card)", "    print(order.card)"]
FILE = {"path": "pay.py", "hunks": [{"old_start": 1, "new_start": 1, "lines": [f"+{line}" for line in LINES]}]}
SUBMITTED = {"material": {"files": [FILE], "skipped": [{"path": ".env", "reason": "secret"}]}, "guides": []}
ANSWER = {"kind": "answer", "body": "It is safe.", "position": "yes", "sign": ["yes"]}
FINDING = {"file": "pay.py", "line": 3, "quote": "print(order.card)", "severity": "high", "category": "security"}
FINDING |= {"problem": "The card is printed.", "fix": "Print the id.", "guide": "retries:1: Retry."}
CITATION = {"guide": "retries", "version": 1, "line": 1, "quote": "Retry.", "found": True}
CHECKED = {"finding": FINDING, "place": {"last_line": 3, "removed": False, "at": 3}, "citation": CITATION}
REPORT = {"kind": "reported", "seat": "m", "findings": [CHECKED]}
SPENT = {"call": 3, "seconds": 1.5, "input_tokens": 10, "output_tokens": 5, "cost": 0.5}
_ROOM = re.compile(r"room_\w+")


class Crash(Exception):
    """An error in a server's log."""

    def __init__(self, logged):
        error = logged["errors"][0]
        ours = [frame for frame in error["stack"] if frame.startswith("moothall.")]
        super().__init__(f"{error['type']} at {ours[-5:]}")
        self.place = error["type"], *ours[-2:]


class Database:
    def __init__(self, path):
        self.connection = sqlite3.connect(path, timeout=30)
        self.connection.execute("PRAGMA synchronous=OFF")

    def dump(self):
        tables = self.connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {name: set(self.connection.execute(f'SELECT * FROM "{name}"')) for (name,) in tables}

    def saved(self):
        self.connection.backup(copy := sqlite3.connect(":memory:"))
        return copy

    def restore(self, saved):
        saved.backup(self.connection)


class World:
    """`member` and `local` are HTTP clients. `hall` is over the served database, and `spare` over another."""

    def __init__(self, email, member, local, log, portal, hall, spare):
        self.email, self.member, self.local, self.log, self.portal = email, member, local, log, portal
        self.hall, self.spare, self.names = hall, spare, {"email": email}
        member.event_hooks = local.event_hooks = {"response": [self._check_status]}
        self.run(spare.rooms, OPERATOR)
        self.database, self.spare_database = Database(hall.views.database_path), Database(spare.views.database_path)
        self.empty = self.spare_database.saved()
        self._furnish_for_agents()
        self._furnish_for_members()
        self.furnished, self.holds = self.database.saved(), None

    def close(self):
        for connection in self.database.connection, self.spare_database.connection, self.empty, self.furnished:
            connection.close()

    def run(self, method, *arguments):
        return self.portal.call(partial(method, *arguments))

    def filled(self, value):
        """As JSON, with `{room}` and the like filled in."""
        return re.sub(r"\{(\w+)\}", lambda found: self.names.get(found[1], found[0]), json.dumps(value))

    def api(self, call, arguments):
        return self.member.post(f"/api/{call}", content=self.filled(arguments))

    def tool(self, name, arguments, local=False):
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        headers = {"accept": "application/json, text/event-stream", "content-type": "application/json"}
        client, address = (self.local, "/mcp") if local else (self.member, "/mcp?project=shop")
        reply = client.post(address, content=self.filled(call), headers=headers).json()
        self.check_log()
        if "error" in reply:  # the SDK takes no JSON with a lone surrogate, or a number too large for it
            assert reply["error"]["code"] == PARSE_ERROR, reply
            reply["result"] = {"content": [{"text": reply["error"]["message"]}], "isError": True}
        result = Result(reply["result"]["content"][0]["text"])
        result.refused = reply["result"]["isError"]
        return result

    def exported(self, whole):
        """The lines that open an export, and each guide, room, note or table with its own."""
        export = self.hall.archive.export_whole if whole else partial(_export_project, self.hall)
        self.run(export, OPERATOR, (text := io.StringIO()).write)
        found = [[]]
        for line in map(json.loads, text.getvalue().split("\n")[:-2]):
            if line["type"] in ("guide", "room", "note", "rows"):
                found.append([])
            found[-1].append(line)
        return found[0], found[1:]

    @staticmethod
    def export_of(opening, records):
        lines = [*opening, *(line for each in records for line in each)]
        lines.append({"type": "end", "lines": len(lines) - 1})
        text = "".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines)
        return io.BytesIO(text.encode(errors="surrogatepass"))

    def check_log(self):
        if errors := self._errors():
            raise Crash(errors[0])

    def _errors(self):
        return [json.loads(line) for line in self.log.readlines() if '"errors"' in line]

    def _check_status(self, reply):
        if reply.status_code == 500:  # which is logged after it is sent
            raise Crash(eventually(self._errors)[0])
        assert reply.status_code < 500

    @contextmanager
    def trial(self, start=None):
        """The body does one thing, and appends to the list if that was refused."""
        start = start or self.furnished
        if self.holds is not start:
            self.database.restore(start)
        self.holds, before, refusals = None, self.database.dump(), []
        try:
            yield refusals
            after = self.database.dump()
            changed = {table: rows ^ before[table] for table, rows in after.items() if rows != before[table]}
            if "unseen_revision" in str(refusals):  # which comes with the revision, and records that
                changed.pop("seats", None)
            assert not (refusals and changed), f"{refusals} changed {changed}"
            if changed:
                self._check_sound(changed)
            else:
                self.holds = start
        finally:
            self.check_log()

    def _check_sound(self, changed):
        count, faults = self.run(self.hall.audit)
        assert not faults
        listed = {each.room.id for each in self.run(self.hall.rooms, OPERATOR, 100)}
        assert len(listed) == count
        pages, rooms = ["/"], listed & set(_ROOM.findall(str([changed.get("rooms"), changed.get("calls")])))
        for room in rooms:
            read = self.tool("room_read", {"room": room, "wait": 0}, local=True)
            assert not read.refused and len(read.encode()) <= 24_000, read
            pages.append(f"/rooms/{room}")
        if "memories" in changed:
            pages.append("/search")
        if changed.keys() & {"guides", "versions"}:
            guides = self.run(self.hall.guides.listing, OPERATOR)
            pages += ["/guides", *(f"/guides/{quote(each.slug)}?project={quote(each.project)}" for each in guides)]
        for page in pages:
            assert self.local.get(page).status_code == 200, page
        if changed.keys() - {"seats", "writes"}:
            self.spare_database.restore(self.empty)
            opening, records = self.exported(whole=True)
            others = listed - rooms  # which are left out, to save time
            wanted = [each for each in records if each[0].get("id") not in others]
            for line in (each[0] for each in wanted if "rows" in each[0]):
                line["rows"] = [row for row in line["rows"] if row.get("room") not in others]
            self.run(self.spare.archive.take_in, OPERATOR, self.export_of(opening, wanted))

    def _must(self, call, **arguments):
        reply = self.api(call, {"caller": PRESENCE, **arguments})
        assert reply.is_success, reply.text
        return reply.json()

    def _call(self, tool, /, **arguments):
        result = self.tool(tool, arguments)
        assert not result.refused, result
        return result

    def _create(self, name, seats, **settings):
        made = self._call("room_create", topic=f"Retries {name}", seats=seats, seat="*", **settings)
        self.names |= {name: made.room} | {f"{name}_{seat}": token for seat, token in made.tokens.items()}
        return made

    def _furnish_for_agents(self):
        agreed = self._create("agreed", ["a", "b"], draft="Retry.", guide="retries", min_turns_before_agree=0)
        self._call("guide_vote", token="{agreed_b}", revision=agreed.revision, vote="agree", reason="It is short.")
        self._must("guides.publish", name="retries")
        room = self._create("room", ["a", "b", "judge"], draft=DRAFT, guide="retries", min_turns_before_agree=0)
        self._call("room_post", token="{room_a}", body="See here.", evidence=["pay.py:2: charge"])
        self._call("room_manage", room="{room}", action="seat", value="c")
        self._must("hall.join", joining={"room": "{room}", "seat": "c"})
        self._create("debate", ["a", "b", "judge"], format="debate", recall=False)
        self._call("room_post", token="{debate_a}", body="Retries hide faults.")
        self._create("table", ["a", "b"], format="roundtable", join_window=3_600, recall=False)
        self._call("room_post", token="{table_a}", body="This is sealed.")
        note = self._call("memory_remember", decision="Retries are bounded.").split()[0]
        self._must("projects.share", email="pal@example.com")
        self._must("windows.note", text="Reading.")
        self.names |= {"revision": room.revision, "version": agreed.revision, "note": note}

    def _furnish_for_members(self):
        rooms = {"council": ("council", "mn"), "marked": ("council", "m")}
        for name, (format, seats) in (rooms | dict.fromkeys(("review", "reviewed"), ("review", "m"))).items():
            self.names[name] = self._must("hall.open", plan=plan(format, seats))["room"]["id"]
            self.names[f"{name}_m"] = self._must("driving.claim", room_id=self.names[name], held={})["tokens"]["m"]
        for name, act in ("marked", ANSWER), ("reviewed", REPORT):
            call = self._must("driving.begin_call", token=f"{{{name}_m}}")
            self._must(
                "driving.take_turn", token=f"{{{name}_m}}", turn={"acts": [act], "spent": SPENT | {"call": call}}
            )
        self._must("tracks.mark", room_id="{marked}", answer="yes")
        self._must("driving.begin_call", token="{council_m}")


def plan(format, seats):
    places = [{"name": name, "holder": {"member": name, "user": "{email}"}} for name in seats]
    opened = {"topic": "Retry?", "context": "", "settings": {"format": format, "rule": "majority"}, "budget": {}}
    opened |= {"places": places, "sealed": True, "guide": "", "guide_kind": "other"}
    opened |= {"options": ["yes", "no"], "checkable": True} if format == "council" else {}
    return {"opened": opened, "submitted": SUBMITTED if format == "review" else None}


async def _export_project(hall, caller, write):
    await hall.archive.export(caller, "jsonl", write)
