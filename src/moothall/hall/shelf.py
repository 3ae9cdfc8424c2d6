"""Reading guides: their text, diffs and history."""

from collections.abc import Iterator
from datetime import UTC, datetime

from sqlalchemy import Connection

from moothall.hall import access
from moothall.hall.values import Caller, Document, GuideQuery
from moothall.rules.diffs import unified
from moothall.rules.entries import Ended, Entry, Proposed, Voted
from moothall.rules.names import slug
from moothall.rules.receipt import receipt_lines, text_of
from moothall.rules.refusal import Refusal
from moothall.rules.text import counted, indent, listed, one_line, quoted
from moothall.rules.transcript import entry_text, revision_header
from moothall.store import guides, rooms
from moothall.store.guides import Guide


def visible_guide(connection: Connection, caller: Caller, name: str) -> Guide | None:
    """The caller's project's guide of that name, or one of no project. A caller with no project sees all its own."""
    by_project = {
        guide.project: guide for guide in guides.with_slug(connection, name, access.scope(connection, caller))
    }
    if found := by_project.get(caller.home) or by_project.get(caller.unfiled):
        return found
    if len(by_project) > 1:
        problem = f"{counted(len(by_project), 'project')} have a guide {name}: {one_line(listed(by_project), 400)}."
        raise Refusal(
            "ambiguous_guide", problem, "Work in that project's folder, or add ?project= to the hall's address."
        )
    return next(iter(by_project.values()), None)


def listing(connection: Connection, caller: Caller) -> list[Guide]:
    return guides.listing(connection, access.scope(connection, caller))


def listing_line(guide: Guide, caller: Caller) -> str:
    project = f", project {one_line(guide.project)}" if guide.project not in (caller.home, caller.unfiled) else ""
    standing = f"version {guide.latest}, {guide.kind}, agreed {day(guide.agreed_at)}{retirement(guide)}"
    return f"{guide.slug}: {standing}{project}\n{indent(guide.title)}"


def document(connection: Connection, caller: Caller, query: GuideQuery) -> Document:
    if revision := query.revision.strip():
        agreed = guides.agreed_as(connection, revision)
        if agreed and access.belongs(connection, caller, agreed[0].project):
            return _version(connection, *agreed, query)
        return _proposal(connection, caller, revision, query, "agreed" if agreed else "not agreed")
    if not query.slug.strip():
        if query.version or query.view != "text":
            raise Refusal(
                "no_guide", "No guide is named.", "Give a slug or a revision; with no argument, you get the list."
            )
        every = listing(connection, caller)
        return Document(counted(len(every), "guide"), "\n".join(listing_line(g, caller) for g in every), quoted=False)
    guide = named_guide(connection, caller, query.slug)
    return _version(connection, guide, query.version or guide.latest, query)


def named_guide(connection: Connection, caller: Caller, name: str) -> Guide:
    guide = visible_guide(connection, caller, name.strip()) or visible_guide(connection, caller, slug(name))
    if guide is None:
        known = listed(guide.slug for guide in listing(connection, caller)[:30])
        fix = f"Name one of: {known}." if known else "A guide exists once a room has agreed on it, and none has yet."
        raise Refusal("unknown_guide", f"There is no guide {quoted(name)}.", fix)
    return guide


def checked_version(guide: Guide, number: int) -> int:
    if not 1 <= number <= guide.latest:
        raise Refusal("unknown_version", f"{guide.slug} has no version {number}.", f"Give 1 to {guide.latest}.")
    return number


def published_text(connection: Connection, public_id: str) -> str | None:
    guide = guides.published(connection, public_id)
    return (
        guides.version(connection, guide.id, guide.published_version).text
        if guide and guide.published_version
        else None
    )


def retirement(guide: Guide) -> str:
    why = f"superseded by {guide.superseded_by}" if guide.retired_at is None else f"retired {day(guide.retired_at)}"
    return "" if guide.in_force else f", {why} and no longer in force"


def day(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).date().isoformat()


def _version(connection: Connection, guide: Guide, number: int, query: GuideQuery) -> Document:
    against = number - 1 if query.against is None else query.against
    version = guides.version(connection, guide.id, checked_version(guide, number))
    checked_version(guide, against or 1)
    heading = f"{guide.slug}, version {number} of {guide.latest} ({version.revision}), {guide.kind}"
    heading += f", agreed {day(version.agreed_at)}{retirement(guide)}"
    body = version.text
    if query.view == "diff":
        heading += f", as a diff from {f'version {against}' if against else 'nothing'}"
        body = unified(guides.version(connection, guide.id, against).text if against else "", version.text)
    elif query.view == "history":
        body = "\n".join(line for n in range(number, 0, -1) for line in _history(connection, guide, n))
    return Document(heading, body, query.view != "history", guide.slug, number, version.revision, version.agreed_at)


def _history(connection: Connection, guide: Guide, number: int) -> Iterator[str]:
    version = guides.version(connection, guide.id, number)
    yield f"version {number}, agreed {day(version.agreed_at)} in {version.room}"
    yield from _revisions_and_votes(connection, version.room)


def _revisions_and_votes(connection: Connection, room_id: str) -> Iterator[str]:
    loaded = rooms.load(connection, room_id)
    for entry in rooms.after(connection, room_id, 0, loaded[0].head) if loaded else ():
        if isinstance(entry.event, Proposed):
            yield revision_header(entry.number, entry.event)
        elif isinstance(entry.event, Voted):
            yield entry_text(entry)
        elif isinstance(entry.event, Ended) and entry.event.state == "agreed":
            yield from receipt_lines(entry.event, votes=False)


def _proposal(connection: Connection, caller: Caller, revision: str, query: GuideQuery, standing: str) -> Document:
    """A revision as its room has it, which is all that a guest of that room may see."""
    found = rooms.find_revision(connection, revision)
    loaded = rooms.load(connection, found[0]) if found else None
    if not (found and loaded and access.may_read(connection, caller, found[0], loaded[1].project)):
        raise Refusal(
            "unknown_revision", f"There is no revision {quoted(revision)}.", "Copy its id, which starts with rev_."
        )
    room_id, entry = found
    body = text_of(entry)
    if query.view == "diff":
        body = unified(_replaced_text(connection, room_id, entry), body)
    elif query.view == "history":
        body = "\n".join(_revisions_and_votes(connection, room_id))
    heading = f"{revision}, proposed {day(entry.at)} in {room_id}, {standing}"
    return Document(heading, body, query.view != "history", revision=revision)


def _replaced_text(connection: Connection, room_id: str, entry: Entry) -> str:
    assert isinstance(entry.event, Proposed)
    return text_of(rooms.entry(connection, room_id, entry.event.replaces)) if entry.event.replaces else ""
