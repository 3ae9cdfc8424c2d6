"""The parts of pages that are kept current. A page and its stream are drawn by the same code."""

from collections import defaultdict
from typing import TYPE_CHECKING

import anyio

from moothall.hall.service import Hall
from moothall.hall.values import Caller
from moothall.hall.views import Card, Line, Scene
from moothall.rules.frozen import frozen
from moothall.rules.users import WindowNote
from moothall.web.story import Story, Told, tell
from moothall.web.templating import macro

if TYPE_CHECKING:
    from moothall.web.findings import Findings

ROOM_PANELS = ("status", "picture", "seats", "notes", "grid", "thinking", "table", "votes", "facts")
FORM_PANELS = ("turn", "steer")


@frozen
class Stage:
    """A room as its page has it."""

    scene: Scene
    lines: tuple[Line, ...]  # all of them
    story: Story
    notes: list[WindowNote]
    viewer: str  # who is signed in, if anyone

    @property
    def card(self) -> Card:
        return self.scene.card

    def hue(self, seat: str) -> int:
        """Which of the style sheet's colours a seat has."""
        return next((number for number, chair in enumerate(self.card.seats) if chair.name == seat), 0) % 6

    @property
    def findings(self) -> "Findings | None":
        from moothall.web.findings import findings

        return findings(self.story, self.card.ended_entry)


async def set_stage(hall: Hall, person: Caller, room_id: str, before: Stage | None = None) -> Stage:
    """With `before`, only what is new or was sealed is read."""
    kept = before.lines[: before.scene.settled] if before else ()
    scene = await hall.views.scene(person, room_id, after=len(kept))
    lines = kept + scene.lines
    return Stage(scene, lines, tell(lines), await hall.windows.notes(person, scene.card.window), person.holder.user)


def entry(stage: Stage, told: Told) -> str:
    return macro("entries", "entry", stage, told)


def room_panels(stage: Stage, typed: dict[str, str] | None = None) -> dict[str, str]:
    """`typed` fills in a form that was refused."""
    forms = {name: macro("forms", name, stage, typed or {}) for name in FORM_PANELS}
    return {**{name: macro("panels", name, stage) for name in ROOM_PANELS}, **forms}


async def lobby_panels(hall: Hall, person: Caller) -> dict[str, str]:
    lobby = await hall.views.lobby(person)
    projects: dict[str, dict[str, list[Card]]] = defaultdict(lambda: defaultdict(list))
    for card in sorted(lobby.live, key=lambda card: card.state not in ("open", "paused")):
        projects[card.project][card.window].append(card)
    notes = {
        window: await hall.windows.notes(person, window, most=1) for window in {card.window for card in lobby.live}
    }
    return {"lobby": await anyio.to_thread.run_sync(macro, "cards", "lobby", lobby, projects, notes)}
