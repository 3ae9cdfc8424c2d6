"""The hall's calls on memory."""

from dataclasses import replace
from functools import cached_property
from itertools import islice

from sqlalchemy import Connection

from moothall.hall import access, hit_text, recalling, remembering, shelf
from moothall.hall.ids import new_id
from moothall.hall.journal import Transaction
from moothall.hall.recalling import Hit
from moothall.hall.remembering import Note
from moothall.hall.seam import Service, call
from moothall.hall.semantic import Semantic
from moothall.hall.values import Caller
from moothall.rules import limits
from moothall.rules.entries import Recollection
from moothall.rules.refusal import Refusal
from moothall.rules.terms import query_terms
from moothall.rules.text import counted, quoted
from moothall.store import guides, memory, memory_index
from moothall.store.memory import Decision
from moothall.store.projects import Projects

HITS = 10
RECOLLECTIONS = 3
_MATCHES_A_HIT = 10  # fetched, since scores are blended and hits merged


class Memory(Service):
    """A caller sees its own project's decisions and those of no project. One with no project sees all its own."""

    @cached_property
    def semantic(self) -> Semantic:
        return Semantic(self._ledger.database)

    @call(repeatable=True)
    async def recall(self, caller: Caller, query: str = "", project: str = "", most: int = HITS) -> list[Hit]:
        """The best matches, or with no query the latest decisions. `project` stands in for the caller's own."""
        limits.check_text("query", query, limits.TOPIC)
        limits.check_range("The number of decisions", most, 1, 1_000)
        matches = most * _MATCHES_A_HIT

        def latest(connection: Connection) -> list[Hit]:
            projects = _visible(connection, caller, project)
            found = memory.latest(connection, projects, matches)
            return list(islice(recalling.hits(connection, found, projects), most))

        def search(connection: Connection) -> tuple[Projects, dict[int, float]]:
            projects = _visible(connection, caller, project)
            return projects, memory_index.search(connection, query_terms(query), projects, matches)

        def best(connection: Connection) -> list[Hit]:
            return list(islice(recalling.hits(connection, recalling.ranked(connection, scores), projects), most))

        if not query.strip():
            return await self._ledger.read(latest)
        projects, by_words = await self._ledger.read(search)
        scores = await self.semantic.fuse(query, projects, by_words, matches)
        return await self._ledger.read(best)

    @call(repeatable=True)
    async def get(self, caller: Caller, source: str, project: str = "") -> Hit:
        """One decision, by the id of its note or room, or by its guide's slug."""
        return await self._ledger.read(lambda connection: _hit(connection, caller, source, project))

    @call(repeatable=True)
    async def remember(self, caller: Caller, decision: str, topic: str = "", supersedes: str = "") -> Hit:
        """Record a decision. Sending the project's latest note again adds nothing."""
        limits.check_text("decision", decision, limits.BODY)
        limits.check_text("topic", topic, limits.TOPIC)
        if not decision.strip():
            raise Refusal("no_decision", "The decision is empty.", "Say what was decided, and why.")
        client = "" if caller.holder.person else caller.holder.client
        author = f"{caller.user} via {client}" if client else caller.user

        def work(transaction: Transaction) -> Hit:
            connection = transaction.connection
            note = Note(new_id("note"), caller.home, author, transaction.now, topic.strip(), decision.strip())
            if supersedes.strip():
                old = _hit(connection, caller, supersedes).decision
                at = max(note.at, old.at)  # only a later note supersedes, and the clock may have gone back
                note = replace(note, project=caller.project or old.project, supersedes=old.source, at=at)
            for last in memory.latest(connection, [note.project], 1):
                if remembering.as_decision(replace(note, id=last.source, at=last.at)) == last:
                    return Hit(last)
            remembering.add_note(transaction, note)
            return Hit(remembering.as_decision(note))

        hit = await self._ledger.write(caller, work)
        await self.semantic.catch_up()
        return hit

    @call()
    async def forget(self, caller: Caller, source: str) -> Decision:
        """Erase a decision from memory, and from the rooms that recalled it. A room's log, or a guide, itself stays."""

        def work(transaction: Transaction) -> Decision:
            connection = transaction.connection
            decision = _named(connection, caller, source, _visible(connection, caller))
            if decision.kind == "guide" and (guide := guides.find(connection, decision.project, decision.source)):
                if guide.superseded_by and guide.retired_at is None:  # or it would be in force again, once unlinked
                    guides.retire(connection, guide.id, transaction.now)
                remembering.forget_guide(connection, guide)
            else:
                remembering.forget(connection, [_without_stale_link(connection, caller, decision)])
            return decision

        forgotten = await self._ledger.write(caller, work)
        await self._ledger.traces.clear(caller)
        return forgotten

    async def bearing_on(self, caller: Caller, topic: str, guide: str) -> tuple[Recollection, ...]:
        """The few past decisions to put before a new room. `guide` is the slug that it revises, and has anyway."""

        def work(connection: Connection) -> tuple[Recollection, ...]:
            revised = shelf.visible_guide(connection, caller, guide) if guide else None
            # The room will be its guide's project's, and what it recalls is read by all of that project's people.
            found = recalling.bearing_on(connection, topic, {revised.project if revised else caller.home})
            others = (decision for decision in found if decision.source != guide)
            return tuple(map(hit_text.recollection, islice(others, RECOLLECTIONS)))

        return await self._ledger.read(work)


def _visible(connection: Connection, caller: Caller, project: str = "") -> Projects:
    limits.check_text("project", project, limits.NOTE)
    chosen = access.resolve(connection, caller, project.strip()) or caller.project
    return access.scope(connection, replace(caller, project=chosen))


def _named(connection: Connection, caller: Caller, source: str, projects: Projects) -> Decision:
    limits.check_text("The id", source, limits.NOTE)
    found = sorted(memory.named(connection, source.strip(), projects), key=lambda each: each.project == caller.unfiled)
    if not found:
        raise _unknown(source)
    if len(found) > 1 and (projects is None or len(projects) > 2):
        problem = f"{counted(len(found), 'project')} have a guide {found[0].source}."
        raise Refusal(
            "ambiguous_guide", problem, "Work in that project's folder, or add ?project= to the hall's address."
        )
    return found[0]


def _without_stale_link(connection: Connection, caller: Caller, note: Decision) -> Decision:
    """A forgotten note's successor takes over what it superseded, but not what has been decided anew since."""
    named = memory.named(connection, note.supersedes, [note.project, caller.unfiled]) if note.supersedes else []
    return replace(note, supersedes="") if named and all(old.at > note.at for old in named) else note


def _hit(connection: Connection, caller: Caller, source: str, project: str = "") -> Hit:
    projects = _visible(connection, caller, project)
    for hit in recalling.lineage(connection, _named(connection, caller, source, projects), projects):
        return hit
    raise _unknown(source)


def _unknown(source: str) -> Refusal:
    fix = "Give a note's or room's id or a guide's slug, as memory_recall and `moothall recall` show them."
    return Refusal("unknown_decision", f"This project remembers no {quoted(source)}.", fix)
