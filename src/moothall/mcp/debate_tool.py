"""The one tool of the multi-agent debate server, translated onto an open-floor debate."""

import json
import re
from typing import Annotated, Literal

from pydantic import Field

from moothall.mcp.arguments import AnyCase, Text
from moothall.mcp.call import Call
from moothall.mcp.tool import Tool
from moothall.rules.acts import Post, Verdict
from moothall.rules.refusal import Refusal


class MultiAgentDebate(Tool):
    """Debate as several agents. Register each, argue and rebut round by round, then judge.
    A verdict's first line is the winner's agentId, or inconclusive, and the rest is the rationale."""

    name = "multiagentdebate"
    agentId: Text
    round: int = Field(description="1 or more")
    action: Annotated[Literal["register", "argue", "rebut", "judge"], AnyCase]
    content: Text = ""
    targetAgentId: Text = Field("", description="Whom a rebuttal answers")
    needsMoreRounds: bool = Field(description="False on a verdict ends the debate")

    async def run(self, call: Call) -> str:
        if not call.caller.holder.window:
            fix = "Connect over stdio or /sse, or add ?window= and a name of your own to the hall's address."
            raise Refusal("no_window", "This connection cannot be told from others, so they would share a debate.", fix)
        score = await call.hall.floor.take(call.caller, self.agentId, self.round, self._act())
        ruled = score.verdict
        winner = score.full_names.get(ruled.winner, ruled.winner or "inconclusive") if ruled else ""
        result = {
            "agents": list(score.full_names.values()),
            "totalArguments": score.arguments,
            "lastAction": self.action,
            "verdict": ruled and {"for": winner, "rationale": ruled.reason, "round": ruled.round},
            "needsMoreRounds": self.needsMoreRounds,
        }
        return json.dumps(result, ensure_ascii=False)

    def _act(self) -> Post | Verdict | None:
        if not self.agentId.strip():
            raise Refusal("bad_argument", "agentId is empty.", "Name the agent.")
        if self.action == "register":
            return None
        if not self.content.strip():
            raise Refusal("bad_argument", f"To {self.action} needs content.", "Give it.")
        if self.action == "judge":
            first, _, rationale = self.content.strip().partition("\n")
            winner = re.sub(r"^(winner|verdict)\s*:|\s+wins\W*$", "", first.strip("*#` \r"), flags=re.IGNORECASE).strip(
                "*`\"'. "
            )
            return Verdict(winner, rationale.strip(), final=not self.needsMoreRounds)
        return Post(self.content, self.targetAgentId if self.action == "rebut" else "", plain=True)


TOOLS: tuple[type[Tool], ...] = (MultiAgentDebate,)
