"""The hall's calls that mark a council, and that use and show track records."""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from sqlalchemy import Connection

from moothall.hall import access, learning, marking
from moothall.hall.seam import Service, call
from moothall.hall.values import Caller, Marking, Plan
from moothall.rules import council, limits, panels
from moothall.rules.standings import Standings, standings_of
from moothall.rules.track import Track
from moothall.store import tracks

COUNTED = 5_000  # a project's latest councils, that its standings cover


class Tracks(Service):
    @call(repeatable=True)
    async def mark(self, caller: Caller, room_id: str, answer: str) -> Marking:
        """Say what the right answer was, in place of any earlier mark. An empty one withdraws the mark."""
        return await self._ledger.write(caller, lambda t: marking.mark(t.room(room_id), answer))

    @call(repeatable=True)
    async def standings(self, caller: Caller) -> list[Standings]:
        """For each project in the caller's scope where a council has ended."""

        def work(connection: Connection) -> list[Standings]:
            projects = tracks.projects_among(connection, access.scope(connection, caller))
            return [self._standings(project, tracks.latest(connection, project, COUNTED)) for project in projects]

        return await self._ledger.read(work)

    def _standings(self, project: str, lessons: Sequence[str]) -> Standings:
        """They are counted again only when a lesson has changed, whichever process changed it."""
        version, known = hash(tuple(lessons)), self._counted.get(project)
        if known is None or known[0] != version:
            known = self._counted[project] = version, standings_of(project, tracks.decoded(lessons))
        return known[1]

    @cached_property
    def _counted(self) -> dict[str, tuple[int, Standings]]:
        return {}

    async def weigh(self, caller: Caller, plan: Plan) -> Plan:
        """Whom a council asks first, and with what weights. The hall decides that, whatever the plan says."""
        opened = replace(plan.opened, weights=None)
        if opened.settings.format != "council":
            return replace(plan, opened=replace(opened, checkable=False))
        limits.check_count("members", len(opened.places), limits.SEATS)
        options, track = council.check_options(opened.options), Track()
        if opened.checkable or options:
            track = await self._ledger.read(lambda connection: learning.track_of(connection, caller.home))
        panel = panels.set_out(
            track, opened.places, named=plan.named, options=options, checkable=opened.checkable, draw=random.random()
        )
        opened = replace(opened, places=panel.places, options=options, checkable=panel.checkable, weights=panel.weights)
        return replace(plan, opened=opened)
