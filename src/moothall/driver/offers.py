"""What a member may answer in a turn: its task, and the schema of its reply."""

from collections.abc import Iterable
from dataclasses import field, replace
from typing import Literal, get_args

from pydantic import JsonValue

from moothall.hall.values import Brief
from moothall.rules.frozen import frozen
from moothall.rules.positions import position_key
from moothall.rules.review.findings import SEVERITIES, Category
from moothall.rules.room import Room, Seat

Task = Literal[
    "open",
    "draft",
    "revise",
    "discuss",
    "review",
    "ballot",
    "approve",
    "argue",
    "rule",
    "answer",
    "sign",
    "find",
    "reconcile",
]

_TEXT: JsonValue = {"type": "string"}
_ITEMS: dict[str, dict[str, JsonValue]] = {
    "edits": {"find": _TEXT, "replace": _TEXT},
    "findings": {
        "file": _TEXT,
        "line": {"type": "integer"},
        "quote": {"type": "string", "description": "The faulty code, copied exactly, without its line number."},
        "problem": {"type": "string", "description": "What goes wrong, and when."},
        "severity": {"type": "string", "enum": list(SEVERITIES)},
        "category": {"type": "string", "enum": list(get_args(Category))},
        "fix": {"type": ["string", "null"]},
        "guide": {"type": ["string", "null"]},
    },
}
_LISTS = ("edits", "sign", "evidence", "findings")
_DESCRIPTIONS = {
    "body": "What you say to the other seats.",
    "text": "The whole text of the guide, in Markdown.",
    "edits": "Changes to the current text. Each find is copied exactly, and occurs once.",
    "summary": "One line on what your revision changes.",
    "reason": "Why you vote so. An objection names a concrete problem and its fix.",
    "vote": "Your vote on the current revision.",
    "reply_to": "The side that you rebut.",
    "winner": "Your verdict.",
    "position": "Your conclusion alone, in as few words as it takes.",
    "evidence": "Lines of the project's files that back you, each as path:line: quoted text. They are checked.",
    "findings": "The real problems, if any.",
    "sign": "Each other position that you would stand behind.",
}
_BY_TASK: dict[Task, dict[str, str]] = {
    "rule": {"reason": "Which arguments decide it."},
    "answer": {"body": "Your reasoning, and your answer."},
    "sign": {"body": "Your reasoning afresh, if you change your position or reject another."},
    "reconcile": {
        "body": "For each finding that you refute, its number and why.",
        "sign": "The findings that you refute.",
    },
}


@frozen
class Offer:
    """The fields that a turn can use. Reasons come before conclusions, so that the model reasons first."""

    task: Task
    fields: tuple[str, ...]
    needed: tuple[str, ...]  # those that may not be null
    choices: dict[str, dict[str, str]] = field(default_factory=dict)  # by field: each value, and what it stands for
    revision: str = ""
    position: str = ""  # the one that it holds

    @property
    def schema(self) -> dict[str, JsonValue]:
        return _strict({name: self._field(name) for name in self.fields})

    def meaning(self, name: str, value: str) -> str:
        return self.choices.get(name, {}).get(value, value)

    def description(self, name: str) -> str:
        return (_DESCRIPTIONS | _BY_TASK.get(self.task, {}))[name]

    def without(self, name: str) -> "Offer":
        return replace(self, fields=tuple(each for each in self.fields if each != name))

    def _field(self, name: str) -> dict[str, JsonValue]:
        kind, nullable = "array" if name in _LISTS else "string", name not in self.needed
        described: dict[str, JsonValue] = {
            "type": [kind, "null"] if nullable else kind,
            "description": self.description(name),
        }
        values: list[JsonValue] = list(self.choices.get(name, ()))
        if kind == "array":
            described["items"] = (
                _strict(_ITEMS[name]) if name in _ITEMS else {"type": "string", "enum": values} if values else _TEXT
            )
        elif values:
            described["enum"] = [*values, None] if nullable else values
        return described


def offer_for(brief: Brief, seat: Seat) -> Offer:
    room = brief.room
    if room.traits.sealed_rounds:
        return _in_council(room, brief.positions)
    if not room.traits.revisions:
        return _in_debate(room, seat, brief.names)
    if room.phase == "sealed":
        return Offer("open", ("body", "evidence"), ("body",))
    has_pen = room.phase == "debate" and seat == room.pen
    if room.revision:
        return _on_revision(room, seat, has_pen, room.revision.id, room.revision.author == seat.name)
    if has_pen and not room.traits.open_seating:
        return Offer("draft", ("text", "body"), ("text",))
    return Offer("discuss", ("body", "evidence", "text") if has_pen else ("body", "evidence"), ())


def _on_revision(room: Room, seat: Seat, has_pen: bool, revision: str, own: bool) -> Offer:
    posting, voting = room.phase == "debate", ("reason", "vote")
    votes = {"vote": _spelled(("object", "agree", "abstain") if room.earned(seat, posting) else ("object", "abstain"))}
    needed = () if room.earned(seat) else ("body",)
    if has_pen:
        return Offer(
            "revise",
            ("body", "evidence", "edits", "text", "summary", *(() if own else voting)),
            needed,
            votes,
            revision,
        )
    if posting:
        return Offer("review", ("body", "evidence", *voting), needed, votes, revision)
    return Offer("approve" if seat.judge else "ballot", voting, voting, votes, revision)


def _in_debate(room: Room, seat: Seat, names: dict[str, str]) -> Offer:
    sides = {names.get(side.name, side.name): side.name for side in room.sides if side != seat}
    if seat.judge:
        others = _spelled(("inconclusive",) if room.lengthened else ("inconclusive", "more_rounds"))
        return Offer("rule", ("reason", "winner"), ("reason", "winner"), {"winner": sides | others})
    if room.round == 1:
        return Offer("argue", ("body", "evidence"), ("body",))
    return Offer("argue", ("reply_to", "body", "evidence"), (), {"reply_to": sides})


def _in_council(room: Room, positions: tuple[str, ...]) -> Offer:
    choices = {"position": _spelled(room.options)}
    if not positions:
        return Offer("answer", ("body", "position"), ("body", "position"), choices)
    distinct = {position_key(position, room.options): position for position in reversed(positions)}
    choices["sign"] = _spelled(each for each in positions[1:] if each in distinct.values() and each != positions[0])
    fields = ("body", "sign", "position") if choices["sign"] else ("body", "position")
    return Offer("sign", fields, (), choices, position=positions[0])


def _strict(properties: dict[str, JsonValue]) -> dict[str, JsonValue]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _spelled(values: Iterable[str]) -> dict[str, str]:
    """OpenAI's strict mode takes no double quote or backslash in an enum."""
    spelled: dict[str, str] = {}
    for value in dict.fromkeys(values):
        plain = value.replace('"', "”").replace("\\", "⧵")
        spelled[value if plain in spelled else plain] = value
    return spelled
