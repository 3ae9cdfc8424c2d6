"""An owner's calls: open a room, and manage it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from moothall.hall import access, invites, locks, marking, resends, shelf, turns
from moothall.hall.activity import note_activity
from moothall.hall.guides import publicity
from moothall.hall.guides import publish as publish_guide
from moothall.hall.ids import new_id
from moothall.hall.journal import Journal, Transaction
from moothall.hall.values import Action, Joining, News, Plan, Summary, Transcript
from moothall.rules import owner, reading, seating
from moothall.rules.edits import revision_text
from moothall.rules.entries import Budget, Ended, Entry, Holder, Proposed, Recalled, Recollection
from moothall.rules.pages import START, Cursor, Page, Passage
from moothall.rules.refusal import Refusal
from moothall.rules.replay import replay
from moothall.rules.text import fold, one_line, quoted
from moothall.rules.transcript import entry_text
from moothall.store import guides, people, rooms, seats

MORE_ROUNDS = 2
IDLE_SECONDS = 2 * 3600


def open_room(transaction: Transaction, plan: Plan, recalled: Sequence[Recollection], hold: bool) -> News:
    key = resends.key_of(transaction.caller, plan)
    if key and (first := resends.first_room(transaction, plan, key, transaction.now - IDLE_SECONDS)):
        its_own = first.record.driver == transaction.caller.driver and not first.paused  # it may never have heard so
        return replace(resends.answer(first, plan, hold), leased=its_own)
    journal = write_plan(transaction, plan, recalled)
    room, draft = journal.room, plan.draft and revision_text(plan.draft)
    own_draft = bool(draft and plan.seat) and (plan.seat == seating.ALL_SEATS or not room.seat(plan.seat).judge)
    if draft and not own_draft and draft != journal.table_text():
        journal.append(Proposed("", new_id("rev"), draft, replaces=room.base_entry))
    if plan.seat:
        news = turns.join(journal, Joining(room.id, plan.seat), hold, draft if own_draft else "")
    else:
        news = News(journal.room, Page("", START, more=False))
    if key:
        seats.note_write(transaction.connection, room.id, key, journal.room.head)
    return replace(news, leased=_leased_away(journal))


def write_plan(transaction: Transaction, plan: Plan, recalled: Sequence[Recollection] = ()) -> Journal:
    connection, caller, opened = transaction.connection, transaction.caller, plan.opened
    guide = shelf.visible_guide(connection, caller, opened.guide) if opened.guide else None
    first = Entry(1, transaction.now, replace(opened, sealed=False, guide_kind=guide.kind) if guide else opened)
    transaction.vet(room_id := new_id("room"), [first])
    room = replay(room_id, [first])
    project, title = guide.project if guide else caller.home, one_line(opened.topic.strip(), 200)
    created_at = rooms.newest_time(connection, project, plan.meeting, transaction.now)
    record = rooms.Record(caller.user, project, caller.folder, title, created_at, plan.meeting, window=caller.window)
    if caller.signed_in:
        access.enter(connection, caller, project)
        transaction.quotas.take(connection, caller.user, "rooms", transaction.now)
    transaction.charge(room.id, rooms.create(connection, room, record, first))
    note_activity(transaction, "room", room.id)
    journal = transaction.journal(room, record)
    journal.follow_guide()
    journal.lease()
    check_may_start(journal)
    if plan.submitted:
        journal.append(plan.submitted)
    if recalled:
        journal.append(Recalled(tuple(recalled)))
    return journal


def check_may_start(journal: Journal) -> None:
    """If a call has set members going: that their project is not locked, and that whoever pays for them still can."""
    transaction, record = journal.transaction, journal.record
    if journal.newly_leased:
        locks.check_unlocked(transaction, record.project)
        if record.sponsor:
            transaction.quotas.check_left(journal.connection, record.sponsor, "calls", journal.now)
            transaction.quotas.check_left(journal.connection, record.sponsor, "cost", journal.now)


def _leased_away(journal: Journal) -> bool:
    return journal.newly_leased and journal.record.driver == journal.transaction.caller.driver


def meeting(transaction: Transaction, key: str) -> Journal | None:
    """The live room that goes by that key. One left idle is passed over, since its seats' agents have gone."""
    caller = transaction.caller
    found = rooms.meeting(transaction.connection, caller.user, caller.home, key)
    if found is None or transaction.now - found[0].active_at > IDLE_SECONDS:
        return None
    journal = transaction.journal(*found)
    journal.skip_overdue()
    return journal if journal.room.state == "open" else None


def manage(journal: Journal, action: Action, value: str, budget: Budget | None) -> str:
    room = journal.room
    match action:
        case "extend":
            return extend(journal, value, budget)
        case "resume":
            return resume(journal, budget)
        case "invite":
            return invites.invite(journal, value)
        case "publish":
            return publish(journal, value)
        case "mark":
            return marking.marking_text(marking.mark(journal, value))
        case "skip":
            journal.settle(*owner.skip(room, value, journal.transaction.caller.holder.person))
        case "cancel":
            journal.append(owner.cancel(room, value))
        case "close":
            journal.append(owner.close(room, value))
    return ""


def report(journal: Journal, note: str) -> News:
    """What a call of the owner's did: a note, or else the entries that it appended."""
    start = Cursor(journal.room.head if note else journal.room.head - len(journal.appended))
    page = reading.observe(journal.room, journal.log, start)
    return News(journal.room, page, journal.paused, note=note, leased=_leased_away(journal))


def summary(journal: Journal) -> Summary:
    room, record = journal.room, journal.record
    ended = journal.entry(room.ended_entry).event if room.ended_entry else None
    return Summary(
        room,
        record.title,
        record.project,
        record.created_at,
        journal.paused,
        ended if isinstance(ended, Ended) else None,
    )


def transcript(journal: Journal, after: int) -> Transcript:
    passages = tuple(reading.observed(journal.room, journal.log, after))
    return Transcript(summary(journal), passages, passages[-1].number if passages else after)


def recap(journal: Journal) -> Transcript:
    if not journal.room.traits.revisions:
        return transcript(journal, 0)
    passages = tuple(Passage(number, entry_text(journal.entry(number))) for number in reading.essentials(journal.room))
    return Transcript(summary(journal), passages, journal.room.head)


def extend(journal: Journal, value: str, budget: Budget | None) -> str:
    """`value` is the rounds to add; or `to N`, which does no more when it is sent twice."""
    if cap := re.fullmatch(r"to (?:round )?([0-9]{1,9})", fold(value)):
        owner.check_extendable(journal.room)
        if (more := int(cap[1]) - journal.room.settings.max_rounds) <= 0:
            return f"its cap is round {journal.room.settings.max_rounds} already, so nothing changed"
        value = str(more)
    rounds = re.fullmatch(r"\+?([0-9]{1,9})( more)?( rounds?)?", fold(value) or str(MORE_ROUNDS))
    if rounds is None:
        raise Refusal("bad_value", f"{quoted(value)} is not a number of rounds.", 'Give how many to add, such as "2".')
    journal.append(*owner.extend(journal.room, int(rounds[1]), budget or journal.room.budget))
    journal.follow_guide()
    journal.settle()
    journal.lease()
    return f"extended to round {journal.room.settings.max_rounds}"


def resume(journal: Journal, budget: Budget | None) -> str:
    if journal.room.state != "open":
        extend(journal, "0", budget)
    elif journal.paused:
        journal.append(*owner.rebudget(journal.room, budget))
        journal.lease()
    else:
        return "it is not paused, so nothing changed"
    return "resumed"


def seat(journal: Journal, name: str, holder: Holder | None, budget: Budget | None) -> str:
    had_an_invite = people.withdraw(journal.connection, journal.room.id, name)
    if had_an_invite and not journal.room.extendable:
        return f"the invite to {name} is withdrawn"
    owner.check_extendable(journal.room)
    seated = seating.reseat(journal.room, name, holder, journal.transaction.caller.holder.person)
    seats.revoke(journal.connection, journal.room.id, seated.place.name)
    if not journal.room.driven and journal.room.state == "open" and budget != journal.room.budget:
        journal.append(*owner.rebudget(journal.room, budget))  # the configuration's, now that the room has a member
    journal.settle(seated)
    if holder and holder.member:
        journal.lease()
        return f"{seated.place.name} is held by {holder.member}"
    return f"{seated.place.name} is {'kept for a person' if holder else 'empty'}"


def publish(journal: Journal, value: str) -> str:
    room = journal.room
    agreed = (
        guides.agreed_as(journal.connection, room.revision.id) if room.revision and room.state == "agreed" else None
    )
    if agreed is None:
        raise Refusal("not_agreed", f"{room.id} has not agreed on a revision.", "Publish once it has.")
    guide, version = agreed
    off = fold(value) in ("off", "false", "no")
    if not off and fold(value) not in ("", "on", "true", "yes", guide.slug):
        raise Refusal(
            "bad_value", f"{quoted(value)} is not a way to publish.", 'Give no value, or "off" to withdraw it.'
        )
    return publicity(publish_guide(journal.connection, guide, None if off else version))
