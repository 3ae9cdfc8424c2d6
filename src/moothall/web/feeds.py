"""Keeping open pages current. Each watched room is read and drawn once for a user, however many pages watch it."""

import logging
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import field
from typing import NamedTuple

import anyio
from anyio.abc import TaskGroup

from moothall.hall.service import Hall
from moothall.hall.values import Caller
from moothall.hall.views import LOBBY
from moothall.rules.frozen import frozen
from moothall.rules.refusal import Fault, Refusal
from moothall.web import drawing
from moothall.web.drawing import Stage
from moothall.web.story import Told

logger = logging.getLogger(__name__)

TICK = 0.25  # seconds between looks at what moves no room's head
AN_HOUR = 3600


class Place(NamedTuple):
    """How much of a room a page has: every entry up to `head`, with perhaps placeholders past `settled`."""

    head: int = 0
    settled: int = 0

    def __str__(self) -> str:
        return f"{self.head}.{self.settled}"


@frozen
class Frame:
    panels: dict[str, str] = field(default_factory=dict)
    stage: Stage | None = None
    gone: bool = False

    @property
    def place(self) -> Place:
        return Place(len(self.stage.lines), self.stage.scene.settled) if self.stage else Place()

    def news(self, had: Place) -> list[Told]:
        """The entries that a page lacks, after the words for any placeholders that have since been revealed."""
        if self.stage is None:
            return []
        entries = self.stage.story.entries
        opened = entries[had.settled : had.head] if self.place.settled > had.settled else []
        return [told for told in opened if hasattr(told.event, "seat")] + entries[had.head :]


class Feed:
    """The latest frame of a room, or of the lobby. It keeps no queue, so a slow page just skips frames."""

    def __init__(self, hall: Hall, person: Caller, topic: str) -> None:
        self.hall, self.person, self.topic = hall, person, topic
        self.frame: Frame | None = None
        self.changed, self.stale = anyio.Event(), anyio.Event()
        self.mark: Hashable = None
        self.pages = 0
        self.scope = anyio.CancelScope()
        self._drawn: dict[tuple[int, str], str] = {}
        self._drawing = anyio.Lock(fast_acquire=True)

    async def run(self) -> None:
        with self.scope:
            while not (self.frame and self.frame.gone):
                try:
                    await self._follow()
                except* Fault as faults:
                    logger.warning("%s", faults.exceptions[0])
                    await anyio.sleep(1)
                except* Refusal:  # the room has been deleted, or is not this person's to see
                    self._show(Frame(gone=True))
                except* Exception:  # one room's trouble must not take down the server
                    logger.exception("The page of %s is stopped by a bug in moothall.", self.topic)
                    await anyio.sleep_forever()

    async def entries(self, frame: Frame, had: Place) -> list[tuple[int, str]]:
        news = frame.news(had)

        def undrawn() -> list[Told]:
            return [told for told in news if (told.number, told.event.kind) not in self._drawn]

        def draw(stage: Stage) -> None:
            self._drawn |= {(told.number, told.event.kind): drawing.entry(stage, told) for told in undrawn()}

        if frame.stage and undrawn():
            async with self._drawing:
                if undrawn():
                    await anyio.to_thread.run_sync(draw, frame.stage)
        return [(told.number, self._drawn[told.number, told.event.kind]) for told in news]

    async def refresh(self) -> Frame:
        async with self._drawing:
            if self.topic == LOBBY:
                frame = Frame(await drawing.lobby_panels(self.hall, self.person))
            else:
                stage = await drawing.set_stage(
                    self.hall, self.person, self.topic, self.frame.stage if self.frame else None
                )
                frame = Frame(await anyio.to_thread.run_sync(drawing.room_panels, stage), stage)
        if self.frame:
            await self.entries(frame, self.frame.place)
        if self.frame is None or frame.place >= self.frame.place:
            self._show(frame)
        return frame

    async def _follow(self) -> None:
        async with anyio.create_task_group() as tasks:
            if self.topic != LOBBY:
                room = (await self.hall.summary(self.person, self.topic)).room

                async def watch_head() -> None:
                    seen = room
                    while True:
                        seen = await self.hall.next_change(self.person, seen, AN_HOUR)
                        self.stale.set()

                tasks.start_soon(watch_head)
            while True:
                self.stale = anyio.Event()
                await self.refresh()
                await self.stale.wait()

    def _show(self, frame: Frame) -> None:
        self.frame = frame
        self.changed.set()
        self.changed = anyio.Event()


class Feeds:
    """A feed lives for as long as some page watches it."""

    def __init__(self, hall: Hall, tasks: TaskGroup) -> None:
        self._hall, self._tasks = hall, tasks
        self._feeds: dict[tuple[str, str], Feed] = {}  # by user and topic
        self._wanted = anyio.Event()

    @contextmanager
    def watch(self, person: Caller, topic: str) -> Iterator[Feed]:
        if (key := (person.user, topic)) not in self._feeds:
            self._feeds[key] = Feed(self._hall, person, topic)
            self._tasks.start_soon(self._feeds[key].run)
            self._wanted.set()
        feed = self._feeds[key]
        feed.pages += 1
        try:
            yield feed
        finally:
            feed.pages -= 1
            if not feed.pages:
                feed.scope.cancel()
                del self._feeds[key]

    async def tick(self) -> None:
        """For ever, and for all feeds at once, look for notes, locks, calls, pauses and new rooms."""
        while True:
            if not self._feeds:
                self._wanted = anyio.Event()
                await self._wanted.wait()
            feeds = dict(self._feeds)
            try:
                pulse, marks = (
                    await self._hall.windows.pulse(),
                    await self._hall.views.marks({topic for _, topic in feeds}),
                )
            except Fault as fault:  # each feed meets it again, and reports it
                logger.debug("%s", fault)
            else:
                for (_, topic), feed in feeds.items():
                    if feed.mark != (mark := (pulse, marks.get(topic))):
                        feed.mark = mark
                        feed.stale.set()
            await anyio.sleep(TICK)
