"""What a seat may do, and the entry that each act becomes."""

import re
from dataclasses import field, replace
from typing import Literal

from moothall.rules import council, debate, limits
from moothall.rules.edits import Edit, apply_edits, revision_text
from moothall.rules.entries import Passed, Posted, Proposed, Reported, SeatEvent, Voted
from moothall.rules.frozen import frozen
from moothall.rules.refusal import Refusal
from moothall.rules.review.evidence import Evidence
from moothall.rules.review.rounds import check_report
from moothall.rules.room import Revision, Room, Seat, names
from moothall.rules.text import counted, fold, quoted
from moothall.rules.words import Choice

_SLASH_VOTE = re.compile(r"\s*/(agree|object)(?![\w/-])[\s:,.]*(.*)", re.DOTALL | re.IGNORECASE | re.ASCII)
_BARE_NO = re.compile(
    r"\b(i|we|it|this|that|is|to|with|do|don|t|not|no|nope|nah|like|agree|disagree|object|objection|reject|bad|good"
    r"|wrong|strongly|just|really)\b|不同意|反对|不好|不行|\W"
)
_VERDICTS: dict[str, Choice] = {"approve": "agree", "agree": "agree", "reject": "object", "object": "object"}


@frozen
class Post:
    body: str = ""  # none passes
    reply_to: str = ""
    evidence: tuple[str, ...] = ()
    plain: bool = False  # only words, even if they start with `/agree`
    checked: tuple[Evidence, ...] = field(default=(), repr=False)  # the evidence, where the files were at hand
    kind: Literal["post"] = field(default="post", repr=False)


@frozen
class Propose:
    text: str = ""
    edits: tuple[Edit, ...] = ()
    base: str = ""
    summary: str = ""
    kind: Literal["propose"] = field(default="propose", repr=False)


@frozen
class Vote:
    revision: str
    vote: Choice
    reason: str
    evidence: tuple[str, ...] = ()
    checked: tuple[Evidence, ...] = field(default=(), repr=False)
    kind: Literal["vote"] = field(default="vote", repr=False)


@frozen
class Verdict:
    winner: str
    reason: str
    final: bool = True
    kind: Literal["verdict"] = field(default="verdict", repr=False)


@frozen
class Answer:
    body: str
    position: str
    sign: tuple[str, ...] = ()
    kind: Literal["answer"] = field(default="answer", repr=False)


AgentsAct = Post | Propose | Vote | Verdict
Act = AgentsAct | Answer | Reported  # the last two are only members'


@frozen
class Sight:
    """What the acting seat has been shown of the revision on the table."""

    shown: bool  # at any time
    shown_as_of_after: bool  # by the cursor that the act was written at
    after_given: bool

    @property
    def shown_when_written(self) -> bool:
        return self.shown_as_of_after if self.after_given else self.shown


class Unseen(Refusal):
    """The seat is behind, so this refusal comes with the revision that it has missed."""


def decide(room: Room, seat: Seat, act: Act, sight: Sight, table_text: str, new_id: str) -> SeatEvent | None:
    """The entry for an act, or None if it changes nothing. A proposal needs `table_text` and `new_id`."""
    check_open(room)
    _check_format(room, act)
    event: SeatEvent | None
    match act:
        case Post():
            event = _post(room, seat, act, sight)
        case Propose():
            event = _propose(room, seat, act, sight, table_text, new_id)
        case Vote():
            event = _vote(room, seat, act, sight.shown)
        case Verdict() if room.traits.revisions:
            event = _approval(room, seat, act, sight)
        case Verdict():
            event = debate.rule(room, seat, act.winner, act.reason, act.final)
        case Reported():
            if seat not in room.waiting:
                raise Refusal("not_due", f"{room.id} is not waiting for {seat.name}.", "Read the room again.")
            return check_report(replace(act, seat=seat.name))
        case Answer():
            event = council.answer(room, seat, act.body, act.position, act.sign)
    called = seat.judge and seat in room.due
    ruling = called and not (isinstance(event, Posted) and (room.revision or not room.traits.revisions))
    if event and seat.entries >= limits.ENTRIES_A_ROUND and not ruling and not room.settings.open_floor:
        raise Refusal(
            "round_limit",
            f"{seat.name} has had its {limits.ENTRIES_A_ROUND} entries this round.",
            "Rule or pass." if called else f"Wait for {names(room.due) or 'the reveal'} with room_read.",
        )
    return event


def check_open(room: Room) -> None:
    if room.state != "open":
        extend = f'room_manage(room="{room.id}", action="extend") reopens it.'
        raise Refusal(
            "room_ended", f"{room.id} has ended: {room.state}.", extend if room.extendable else "Open a new room."
        )


def _check_format(room: Room, act: Act) -> None:
    format = room.settings.format
    only = {"verdict": not room.traits.sealed_rounds, "answer": format == "council", "reported": format == "review"}
    if not only.get(act.kind, True):
        raise Refusal("bad_format", f"A {format} takes no act of the kind {act.kind}.", "Read the room again.")


def _post(room: Room, seat: Seat, post: Post, sight: Sight) -> SeatEvent:
    limits.check_text("body", post.body, limits.BODY)
    evidence = evidence_of(post)
    if room.traits.revisions and not post.plain and (slash := _SLASH_VOTE.match(post.body)):
        vote = Vote("", _VERDICTS[slash[1].lower()], slash[2], post.evidence, evidence)
        return _vote(room, seat, vote, sight.shown_as_of_after)
    if room.judging and not room.traits.revisions and not seat.judge:
        raise Refusal("judges_due", "The arguments are over.", f"Wait for {names(room.due)} with room_read.")
    if not post.body.strip():
        if post.evidence:
            raise Refusal("no_body", "Evidence came with no body.", "Say what it shows, or leave it out to pass.")
        return Passed(seat.name)
    if room.phase == "ballot" and not seat.judge:
        raise _ballot_only()
    target = _target(room, post.reply_to)
    if target == seat.name and not room.traits.revisions:
        others = names(tuple(other for other in room.seats if other != seat))
        raise Refusal("bad_target", f"{seat.name} cannot rebut itself.", f"Name one of: {others}.")
    return Posted(seat.name, post.body, target, evidence)


def evidence_of(act: Post | Vote) -> tuple[Evidence, ...]:
    limits.check_count("pieces of evidence", len(act.evidence), limits.EVIDENCE)
    for piece in act.evidence:
        limits.check_text("A piece of evidence", piece, limits.NOTE)
    return act.checked or tuple(Evidence(piece, "unchecked") for piece in act.evidence)


def _target(room: Room, reply_to: str) -> str:
    """A seat's name, or `#` and an entry's number."""
    number = re.fullmatch(r"#?([0-9]{1,9})", reply_to.strip())
    if number is None or room.find(reply_to):
        return room.seat(reply_to).name if reply_to.strip() else ""
    limits.check_range("reply_to", int(number[1]), 1, room.head)
    return f"#{int(number[1])}"


def _propose(room: Room, seat: Seat, act: Propose, sight: Sight, table_text: str, new_id: str) -> Proposed | None:
    limits.check_text("summary", act.summary, limits.NOTE)
    if bool(act.text) == bool(act.edits):
        raise Refusal("bad_revision", "A revision is a whole text or a list of edits.", "Give one of text and edits.")
    _check_takes_revisions(room)
    if seat.judge:
        raise Refusal(
            "judge_proposes", "A judge approves the text, and does not write it.", "Object, and say what must change."
        )
    text = revision_text(act.text) if act.text else ""
    if text.rstrip("\n") == table_text.rstrip("\n") and text:
        return None
    if room.phase in ("ballot", "last_word") or (room.judging and room.round >= room.settings.max_rounds):
        raise _ballot_only()
    if room.revision or act.edits or act.base:
        _check_current(room, act.base, sight.shown if act.base else sight.shown_when_written, "propose on top of")
    text = text or revision_text(apply_edits(table_text, act.edits))
    if text.rstrip("\n") == table_text.rstrip("\n"):
        return None
    return Proposed(seat.name, new_id, text, act.summary, room.revision.entry if room.revision else 0)


def _vote(room: Room, seat: Seat, vote: Vote, shown: bool) -> Voted:
    limits.check_text("reason", vote.reason, limits.BODY)
    _check_takes_revisions(room)
    revision = _check_current(room, vote.revision, shown, "vote on")
    if not any(char.isalnum() for char in vote.reason):
        raise Refusal("no_reason", "Every vote needs a reason.", "Say what you checked, or what is wrong.")
    if vote.vote == "object" and len(_BARE_NO.sub("", fold(vote.reason)).encode()) < 3:
        raise Refusal("vague_objection", f"{quoted(vote.reason)} names no problem.", "Say what goes wrong, and where.")
    if vote.vote != "agree" and revision.author == seat.name:
        raise Refusal(
            "own_revision", f"{seat.name} proposed {revision.id}, and so agrees with it.", "Propose a better one."
        )
    if vote.vote == "agree" and not room.earned(seat):
        raise Refusal(
            "not_earned",
            f"A seat takes {counted(room.settings.min_turns_before_agree, 'turn')} before it may agree, "
            f"and {seat.name} has taken {seat.turns}.",
            "Object, abstain or pass." if room.phase == "ballot" else "Post your review with room_post, or object.",
        )
    return Voted(seat.name, revision.id, vote.vote, vote.reason, evidence_of(vote))


def _approval(room: Room, seat: Seat, verdict: Verdict, sight: Sight) -> SeatEvent:
    if not seat.judge:
        who = f"Only {names(room.judges)} may rule." if room.judges else "This room ends by votes."
        raise Refusal("not_judge", f"{seat.name} is not a judge. {who}", "Use guide_vote.")
    choice = _VERDICTS.get(fold(verdict.winner))
    if choice is None:
        raise Refusal(
            "bad_winner", f"{quoted(verdict.winner)} is no verdict on a revision.", 'Give "approve" or "reject".'
        )
    if not verdict.final:
        return _post(room, seat, Post(f"Interim verdict, {fold(verdict.winner)}: {verdict.reason}"), sight)
    return _vote(room, seat, Vote("", choice, verdict.reason), sight.shown_when_written)


def _check_current(room: Room, named: str, shown: bool, verb: str) -> Revision:
    """The revision on the table, if it is the one named (if one is) and the seat has been shown it."""
    revision = room.revision
    if revision is None:
        raise Refusal("no_revision", "No revision is on the table.", "Propose a whole text with guide_propose.")
    moved = (
        f" The guide moved to version {revision.version}, so this room must rebase."
        if revision.version and room.proposals
        else ""
    )
    if named and named.strip() != revision.id:
        problem = f"{quoted(named)} is not on the table; {revision.id} is.{moved}"
        raise Unseen("stale_revision", problem, f"Read it, then {verb} {revision.id}.")
    if not shown:
        code = "unseen_revision" if named else "stale_revision"
        problem = f"{revision.id} is on the table, and you had not been shown it.{moved}"
        raise Unseen(code, problem, f"Read all of it, then {verb} {revision.id}, with the new after.")
    return revision


def _check_takes_revisions(room: Room) -> None:
    if not room.traits.revisions:
        raise Refusal(
            "no_revisions",
            f"A {room.settings.format} has no text to propose or vote on.",
            "Use room_post, or room_judge to rule.",
        )
    if room.phase == "sealed":
        raise Refusal(
            "sealed_round",
            "The openings are sealed, and this round takes only posts and passes.",
            "Post your opening with room_post; propose and vote after the reveal.",
        )


def _ballot_only() -> Refusal:
    return Refusal(
        "closing_ballot", "The debate is over, and only votes and passes are taken.", "Use guide_vote, or pass."
    )
