"""What a caller may reach. What it may not is answered for exactly as what does not exist."""

from sqlalchemy import Connection

from moothall.hall.values import Caller
from moothall.rules import limits
from moothall.rules.projects import name_of, owned, owner_of
from moothall.rules.refusal import Refusal
from moothall.rules.text import quoted
from moothall.store import people
from moothall.store.people import Person
from moothall.store.projects import Projects


def resolve(connection: Connection, caller: Caller, name: str) -> str:
    """The project that a caller means by a name: one that they have joined, or else their own."""
    if not caller.signed_in or not name:
        return name
    if owner_of(name) == caller.user:
        return name if name_of(name) else ""
    joined = (each for each in people.projects_of(connection, caller.user) if owner_of(each) != caller.user)
    return next((each for each in joined if name in (each, name_of(each))), owned(caller.user, name))


def scope(connection: Connection, caller: Caller) -> Projects:
    """What a listing or a search covers: the caller's project and their work of none; with no project, all theirs."""
    if caller.project and belongs(connection, caller, caller.project):
        return caller.project, caller.unfiled
    return (caller.unfiled, *people.projects_of(connection, caller.user)) if caller.signed_in else None


def belongs(connection: Connection, caller: Caller, project: str) -> bool:
    """Whether the caller is one of a project's people."""
    return not caller.signed_in or owner_of(project) == caller.user or people.belongs(connection, caller.user, project)


def may_read(connection: Connection, caller: Caller, room_id: str, project: str) -> bool:
    return belongs(connection, caller, project) or bool(people.seats_of_guest(connection, room_id, caller.user))


def enter(connection: Connection, caller: Caller, project: str) -> None:
    """A project of the caller's own exists from the first thing that is stored in it."""
    if owner_of(project) == caller.user and name_of(project) and not people.belongs(connection, caller.user, project):
        make_way(connection, caller, people.projects_of(connection, caller.user))
        people.add(connection, Person(caller.user, project, joined=True))


def make_way(connection: Connection, caller: Caller, held: list[str]) -> None:
    """For one more project. At the limit, those of the caller's own that are of no more use go."""
    if len(held) >= limits.PROJECTS:
        own = [each for each in held if owner_of(each) == caller.user]
        if len(held) - people.drop_unused(connection, caller.user, own) >= limits.PROJECTS:
            fix = "Leave one, or delete all the rooms, guides and notes of one that you share with nobody."
            raise Refusal("too_many", f"You have {len(held):,} projects; the limit is {limits.PROJECTS:,}.", fix)


def is_operator(caller: Caller) -> bool:
    return caller.local or caller.operator


def check_operator(caller: Caller) -> None:
    if not is_operator(caller):
        raise Refusal("not_operator", "Only an operator of this hall may do that.", "Ask one.")


def unknown_room(room_id: str) -> Refusal:
    fix = 'Check the id: hall(action="rooms") and `moothall rooms` list them.'
    return Refusal("unknown_room", f"There is no room {quoted(room_id)}.", fix)


def only_a_guest(room_id: str) -> Refusal:
    problem = f"Your invite to {room_id} lets you read it and take one seat, and no more."
    return Refusal("only_a_guest", problem, "Ask whoever invited you.")
