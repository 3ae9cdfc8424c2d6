"""The tools for memory."""

from pydantic import Field

from moothall.mcp.arguments import Text
from moothall.mcp.call import Call
from moothall.mcp.tool import Tool
from moothall.rules.pages import parts
from moothall.rules.text import counted


class MemoryRecall(Tool):
    """Search past decisions and debates; with no query, the latest."""

    name = "memory_recall"
    read_only = True
    query: Text = ""
    project: Text = ""

    async def run(self, call: Call) -> str:
        from moothall.hall import hit_text
        from moothall.hall.recalling import is_id

        if is_id(self.query):
            return await self._in_full(call)
        hits = await call.hall.memory.recall(call.caller, self.query, self.project)
        if not hits:
            return "No decision is remembered on that.\nnext: nothing, or memory_recall with other words."
        heading = f"{counted(len(hits), 'decision')}, {'best' if self.query.strip() else 'latest'} first"
        more = "next: nothing, or for one in full: memory_recall(query=<id>), guide_get(slug=…), room_read(room=…)"
        return "\n".join((heading, hit_text.listing(hits, call.caller.project), more))

    async def _in_full(self, call: Call) -> str:
        from moothall.hall import hit_text

        hit = await call.hall.memory.get(call.caller, self.query, self.project)
        first, *rest = parts(hit_text.whole(hit, call.caller.project), hit.decision.source)
        cut = f"it is cut here, and `moothall recall {self.query.strip()}` prints it all" if rest else "nothing"
        transcript = (
            f'; room_read(room="{hit.decision.room}") has the transcript'
            if hit.decision.who and hit.decision.room
            else ""
        )
        return f"{first}\nnext: {cut}{transcript}."


class MemoryRemember(Tool):
    """Record a decision for later debates."""

    name = "memory_remember"
    decision: Text
    topic: Text = ""
    supersedes: Text = Field("", description="Id of the one it replaces")

    async def run(self, call: Call) -> str:
        from moothall.hall import hit_text

        note = (await call.hall.memory.remember(call.caller, self.decision, self.topic, self.supersedes)).decision
        replaced = f", and supersedes {note.supersedes}" if note.supersedes else ""
        return f"{note.source} is remembered{replaced}.{hit_text.sync_reminder(note)}\nnext: nothing."


TOOLS: tuple[type[Tool], ...] = (MemoryRecall, MemoryRemember)
