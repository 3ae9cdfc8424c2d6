"""Users: who is let in, and the keys that they show."""

import re
import secrets
import time
from collections.abc import Collection
from dataclasses import replace
from typing import Literal

from sqlalchemy import Connection

from moothall.hall import access
from moothall.hall.ids import new_id, new_key
from moothall.hall.journal import Transaction
from moothall.hall.quotas import Allowance, Quotas
from moothall.hall.seam import Service, call
from moothall.hall.values import THE_HALL, Caller
from moothall.rules import limits
from moothall.rules.frozen import frozen
from moothall.rules.projects import EMAIL
from moothall.rules.refusal import Refusal
from moothall.rules.text import one_line, quoted
from moothall.rules.users import Key, Standing, User
from moothall.store import accounts
from moothall.store.seats import hashed

SESSION_SECONDS = 30 * 86_400
WAITLIST = Quotas(requests_a_minute=20)  # for everyone together, since they have no names yet


@frozen
class Admission:
    """Who is let in on signing in. The others wait for an operator, or with `list` are turned away."""

    way: Literal["open", "approval", "list"] = "approval"
    listed: tuple[str, ...] = ()  # addresses, and `@domain`s

    def admits(self, email: str) -> bool:
        return self.way == "open" or email in self.listed or f"@{email.partition('@')[2]}" in self.listed


@frozen
class Identity:
    """Someone as GitHub vouches for them."""

    github_id: str
    login: str
    emails: tuple[str, ...]  # verified, the primary one first


@frozen
class Visitor:
    user: User
    key: Key


@frozen
class Issued:
    key: Key
    secret: str  # shown once


class Accounts(Service):
    async def visitor(self, secret: str) -> Visitor | None:
        """Whose key or session this is, whatever their standing."""
        found = await self._ledger.read(lambda connection: accounts.by_hash(connection, hashed(secret), time.time()))
        return Visitor(*found) if found else None

    async def in_force(self, key_ids: Collection[str]) -> set[str]:
        return await self._ledger.read(lambda connection: accounts.in_force(connection, key_ids, time.time()))

    async def sign_in(self, identity: Identity, admission: Admission) -> Issued:
        """A browser's session, for a user who may still be waiting."""
        return await self._ledger.write(THE_HALL, lambda t: _session(t, _linked(t, identity, admission)))

    async def sign_in_with_key(self, secret: str) -> Issued:
        """A browser's session, which ends when the key is revoked."""

        def key_of(connection: Connection) -> Key:
            found = accounts.by_hash(connection, hashed(secret.strip()), time.time())
            if found is None or found[1].expires_at is not None:
                raise bad_key()
            return found[1]

        def work(transaction: Transaction) -> Issued:
            key = key_of(transaction.connection)
            return _session(transaction, key.email, key.id)

        await self._ledger.read(key_of)  # a wrong guess does not get the write lock
        return await self._ledger.write(THE_HALL, work)

    async def sign_out(self, session: Key) -> None:
        await self._ledger.write(THE_HALL, lambda t: accounts.remove_key(t.connection, session.id))

    async def join_waitlist(self, email: str) -> None:
        """It answers the same whether or not the address is known."""
        email = checked_email(email)

        def work(transaction: Transaction) -> None:
            WAITLIST.take(transaction.connection, "waitlist", "requests", transaction.now)
            if accounts.count_waiting(transaction.connection) >= limits.WAITING:
                raise Refusal("too_many", "The waitlist is full.", "Try again another day.")
            _add(transaction, email)

        await self._ledger.write(THE_HALL, work)

    @call()
    async def create_key(self, caller: Caller, email: str, label: str = "") -> Issued:
        """For oneself; or as an operator for anyone, who is thereby admitted."""
        email = _subject(caller, email)
        limits.check_text("The label", label, 100)

        def work(transaction: Transaction) -> Issued:
            if _add(transaction, email).standing == "suspended":
                raise Refusal("suspended", f"{email} is suspended.", f"Run `moothall users approve {email}` first.")
            accounts.change_user(transaction.connection, email, standing="admitted")
            limits.check_count("keys", len(accounts.keys_of(transaction.connection, email)) + 1, limits.KEYS)
            return _issue(transaction, email, one_line(label.strip(), 1_000), None)

        return await self._ledger.write(caller, work)

    @call(repeatable=True)
    async def keys(self, caller: Caller, email: str = "") -> list[Key]:
        """With no address: everyone's for an operator, and otherwise the caller's own."""
        whose = None if not email and access.is_operator(caller) else _subject(caller, email or caller.user)
        return await self._ledger.read(lambda connection: accounts.keys_of(connection, whose))

    @call(counted=False)
    async def revoke(self, caller: Caller, key: str) -> Key:
        """By its id, or by the key itself. Whoever has a leaked one cannot prevent this by spending its user's rate."""

        def work(transaction: Transaction) -> Key:
            whose = None if access.is_operator(caller) else _subject(caller, caller.user)
            by_secret = accounts.by_hash(transaction.connection, hashed(key.strip()), transaction.now)
            wanted = by_secret[1].id if by_secret else key.strip()
            for found in accounts.keys_of(transaction.connection, whose):
                if found.id == wanted:
                    accounts.remove_key(transaction.connection, found.id)
                    return found
            raise Refusal("unknown_key", "There is no such key.", "Give an id from `moothall keys list`.")

        return await self._ledger.write(caller, work)

    @call(repeatable=True)
    async def allowances(self, caller: Caller) -> list[Allowance]:
        if caller.local:
            return []
        return await self._ledger.glance(caller, lambda t: t.quotas.allowances(t.connection, caller.user, t.now))

    @call(repeatable=True)
    async def users(self, caller: Caller) -> list[User]:
        access.check_operator(caller)
        return await self._ledger.read(accounts.every_user)

    @call(repeatable=True)
    async def change(
        self, caller: Caller, email: str, standing: Standing | None = None, operator: bool | None = None
    ) -> User:
        """Approving an unknown address lets it in once it signs in. An operator is admitted too."""
        access.check_operator(caller)
        email = checked_email(email)
        if email == caller.user and (operator is False or standing in ("waiting", "suspended")):
            raise Refusal("own_account", "That would lock you out.", "Have another operator do it.")

        def work(transaction: Transaction) -> User:
            wanted = standing or ("admitted" if operator else None)
            old = _add(transaction, email) if wanted == "admitted" else accounts.user(transaction.connection, email)
            if old is None:
                raise Refusal("unknown_user", f"There is no user {email}.", "`moothall users` lists them.")
            new = replace(old, standing=wanted or old.standing, operator=old.operator if operator is None else operator)
            accounts.change_user(transaction.connection, email, standing=new.standing, operator=new.operator)
            return new

        return await self._ledger.write(caller, work)


def bad_key() -> Refusal:
    return Refusal("bad_key", "That key is unknown to this hall, or no longer in force.", "Get a new one.")


def checked_email(written: str) -> str:
    email = written.strip().lower()
    if len(email) > 254 or not re.fullmatch(EMAIL, email):
        raise Refusal("bad_email", f"{quoted(written)} is not an e-mail address.", "Write it like ada@example.com.")
    return email


def _subject(caller: Caller, email: str) -> str:
    if not (caller.signed_in and email.strip().lower() == caller.user):
        access.check_operator(caller)
    return checked_email(email)


def _add(transaction: Transaction, email: str) -> User:
    """The user with that address, who is waiting if they are new."""
    accounts.add_user(transaction.connection, User(email, "waiting", False, transaction.now), secrets.token_hex(16))
    user = accounts.user(transaction.connection, email)
    assert user is not None
    return user


def _linked(transaction: Transaction, identity: Identity, admission: Admission) -> str:
    """The user of a GitHub account. It is found by its id, and only on its first visit by a verified address."""
    connection, emails = transaction.connection, [checked_email(each) for each in identity.emails]
    admitted = any(map(admission.admits, emails))
    if (email := accounts.linked_to(connection, identity.github_id)) is None:
        known = [user for each in emails if (user := accounts.user(connection, each))]
        known.sort(key=lambda user: ("suspended", "admitted", "waiting").index(user.standing))
        if not (known or admitted or admission.way != "list"):
            raise Refusal("not_listed", "This hall admits only those on its list.", "Join the waitlist instead.")
        if not emails:
            raise Refusal("no_email", "Your GitHub account has no verified e-mail address.", "Verify one there.")
        email = known[0].email if known else emails[0]
        if accounts.is_linked(connection, email):
            problem = f"{email} belongs to another GitHub account in this hall."
            raise Refusal("email_taken", problem, "Sign in with that one, or ask an operator for a key.")
    standing = _add(transaction, email).standing
    standing = "admitted" if admitted and standing == "waiting" else standing
    accounts.change_user(connection, email, standing=standing, github_id=identity.github_id, login=identity.login)
    return email


def _session(transaction: Transaction, email: str, parent: str | None = None) -> Issued:
    sessions = accounts.keys_of(transaction.connection, email, sessions=True)
    for number, old in enumerate(reversed(sessions), 1):
        if number >= limits.KEYS or (old.expires_at or 0) < transaction.now:
            accounts.remove_key(transaction.connection, old.id)
    return _issue(transaction, email, "browser", transaction.now + SESSION_SECONDS, parent)


def _issue(
    transaction: Transaction, email: str, label: str, expires_at: float | None, parent: str | None = None
) -> Issued:
    issued = Issued(Key(new_id("key"), email, label, transaction.now, expires_at), new_key())
    accounts.add_key(transaction.connection, issued.key, hashed(issued.secret), parent)
    return issued
