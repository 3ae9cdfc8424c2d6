"""Which project a caller means, and who its people are."""

from dataclasses import replace
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from moothall.hall import access, moving
from moothall.hall.accounts import checked_email
from moothall.hall.journal import Transaction
from moothall.hall.ledger import Ledger
from moothall.hall.seam import Service, call
from moothall.hall.values import Caller
from moothall.rules import limits
from moothall.rules.frozen import frozen
from moothall.rules.projects import name_of, owned, owner_of
from moothall.rules.refusal import Refusal
from moothall.rules.text import one_line, quoted
from moothall.store import people, projects
from moothall.store.people import Person

if TYPE_CHECKING:
    from moothall.hall.remote import Remote


@frozen
class Project:
    id: str
    joined: bool  # or else the caller has only been offered a place
    people: tuple[Person, ...]


class Projects(Service):
    """A project's owner offers a place in it, and nothing is shared until the other accepts."""

    def __init__(self, seam: "Ledger | Remote") -> None:
        super().__init__(seam)
        self._renamed: set[tuple[str, str]] = set()

    async def welcome(self, caller: Caller) -> Caller:
        """A caller on this machine, as the hall knows it. What its repository made with no remote comes along."""
        old, new = caller.folder, caller.project
        if self.remote:
            known = await self.who(caller)
            holder = replace(caller.holder, user=known.holder.user)
            caller = replace(known, holder=holder, folder=old, local=True, driver="")
        if old and new and old != new and (old, new) not in self._renamed:
            await self.rename(caller, old)
            self._renamed.add((old, new))
        return caller

    async def receive(self, caller: Caller, counted: bool = True) -> Caller:
        """A caller from another machine, with the project that it means. Its request counts against its rate."""
        ledger = self._ledger

        def work(transaction: Transaction) -> str:
            ledger.quotas.take(transaction.connection, caller.user, "requests", transaction.now)
            return access.resolve(transaction.connection, caller, caller.project)

        if caller.signed_in and counted and ledger.quotas.requests_a_minute is not None:
            return replace(caller, project=await ledger.write(caller, work))
        if caller.signed_in and caller.project:
            return replace(caller, project=await ledger.read(lambda c: access.resolve(c, caller, caller.project)))
        return caller

    @call(repeatable=True, counted=False)
    async def who(self, caller: Caller) -> Caller:
        return caller

    @call(repeatable=True, counted=False)
    async def rename(self, caller: Caller, old_name: str) -> None:
        """Move what the caller made under an old name into its project, unless others would see it there.

        Every command asks for this, so it counts as a request only when there is something to move.
        """
        old = owned(caller.user, old_name) if caller.signed_in else old_name

        def is_wanted(connection: Connection) -> bool:
            others = [p for each in (old, caller.project) for p in people.of_project(connection, each)]
            private = all(person.email == caller.user == owner_of(person.project) for person in others)
            return private and projects.holds_anything(connection, old)

        def work(transaction: Transaction) -> None:
            if caller.signed_in:
                transaction.quotas.take(transaction.connection, caller.user, "requests", transaction.now)
            access.enter(transaction.connection, caller, caller.project)
            moving.move(transaction, old, caller.project)

        if old_name and caller.project not in ("", old) and await self._ledger.read(is_wanted):
            await self._ledger.write(caller, work)

    @call(repeatable=True)
    async def listing(self, caller: Caller) -> list[Project]:
        def work(connection: Connection) -> list[Project]:
            places = people.places_of(connection, caller.user)
            places = places if caller.signed_in else [Person(caller.user, _named(caller), joined=True)]
            return [
                Project(
                    each.project, each.joined, tuple(people.of_project(connection, each.project) if each.joined else ())
                )
                for each in places
            ]

        return await self._ledger.read(work)

    @call(repeatable=True)
    async def share(self, caller: Caller, email: str) -> str:
        """Returns the project's id. It says nothing of whether the address has an account."""
        project, email = _own(caller), checked_email(email)

        def work(transaction: Transaction) -> None:
            access.enter(transaction.connection, caller, project)
            limits.check_count("people", len(people.of_project(transaction.connection, project)) + 1, limits.PEOPLE)
            people.add(transaction.connection, Person(email, project, joined=False))

        await self._ledger.write(caller, work)
        return project

    @call(repeatable=True)
    async def accept(self, caller: Caller, project: str) -> None:
        """From now on the caller's repository of that name means this project."""

        def work(transaction: Transaction) -> None:
            places = people.places_of(transaction.connection, caller.user)
            if project not in (each.project for each in places):
                raise _no_place(project)
            joined = [each.project for each in places if each.joined and each.project != project]
            access.make_way(transaction.connection, caller, joined)
            for other in joined:
                if owner_of(other) != caller.user and name_of(other) == name_of(project):
                    problem = f"You have joined another project of that name, {one_line(other)}."
                    raise Refusal("name_taken", problem, "Leave that one first.")
            people.accept(transaction.connection, caller.user, project)

        await self._ledger.write(caller, work)

    @call()
    async def leave(self, caller: Caller, project: str) -> None:
        """Or turn down an offer. What the caller made there stays there."""
        if owner_of(project) == caller.user:
            raise Refusal("own_project", "That project is your own.", "Remove the others from it instead.")
        if not await self._ledger.write(caller, lambda t: people.remove(t.connection, caller.user, project)):
            raise _no_place(project)

    @call()
    async def remove(self, caller: Caller, email: str) -> None:
        project, email = _own(caller), checked_email(email)
        if email == caller.user:
            raise Refusal("own_project", "That project is your own.", "Name someone else.")
        if not await self._ledger.write(caller, lambda t: people.remove(t.connection, email, project)):
            raise Refusal(
                "unknown_user", f"{email} has no place in this project.", "`moothall project list` says who has."
            )


def _named(caller: Caller) -> str:
    if not caller.project:
        raise Refusal("no_project", "This folder is no project.", "Run it inside the repository.")
    return caller.project


def _own(caller: Caller) -> str:
    if not caller.local and not (caller.signed_in and owner_of(_named(caller)) == caller.user):
        raise Refusal("not_owner", "Only a project's owner says who its people are.", "Ask them.")
    return _named(caller)


def _no_place(project: str) -> Refusal:
    problem = f"You have been offered no place in {quoted(project)}."
    return Refusal("unknown_project", problem, "`moothall project list` shows your offers.")
