"""Making an export a signed-in user's own, as it is imported.

Its projects become theirs. Its ids are replaced, but for those that are in the same project already, so that a
file can neither point at another's room nor find out whether there is one. Whatever it says of other
users is marked as the importer's word.
"""

import re
from functools import cache
from typing import Any

from sqlalchemy import Connection

from moothall.hall import access
from moothall.hall import archive_lines as lines
from moothall.hall.ids import derived_id
from moothall.hall.values import Caller
from moothall.rules import limits
from moothall.store import accounts, guides, memory, rooms

_ID = re.compile(f"(room|rev|note)_{lines.ID}")
_ID_FIELDS = ("id", "room", "revision", "supersedes", "source")
_USER_FIELDS = ("user", "by", "author", "holders")


class Adoption:
    def __init__(self, connection: Connection, caller: Caller) -> None:
        self.connection, self._caller = connection, caller
        self._salt = accounts.salt(connection, caller.user)
        self._project = ""  # of the guide, room or note that is being read
        self._is_new = True  # or else it is compared with what the hall holds, and nothing of it is stored
        self._id = cache(self._adopted_id)
        self.unmarked: set[str] = set()  # the rooms and notes that were not new, and so must not be stored

    def line(self, line: lines.AnyLine) -> lines.AnyLine:
        fields = line.model_dump(mode="json")
        if "project" in fields:
            limits.check_text("A project's name", fields["project"], limits.NOTE + 300)
            resolved = access.resolve(self.connection, self._caller, fields["project"])
            fields["project"] = self._project = resolved or self._caller.unfiled
        if isinstance(line, lines.RoomLine | lines.NoteLine):
            self._is_new = self._id(line.id, self._project) != line.id
            if not self._is_new:
                self.unmarked.add(line.id)
        fields = self._adopted(fields, "")
        if isinstance(line, lines.VersionLine):
            fields["room"] = self._room_of(fields["revision"]) or self._derived(line.room)
        return lines.LINE.validate_python(fields)

    def _adopted(self, value: Any, name: str) -> Any:
        if isinstance(value, dict):
            return {key: self._adopted(each, key) for key, each in value.items()}
        if isinstance(value, list):
            return [self._adopted(each, name) for each in value]
        if name in _ID_FIELDS and isinstance(value, str) and _ID.fullmatch(value):
            return self._id(value, self._project)
        if name in _USER_FIELDS and isinstance(value, str) and self._is_new and value != self._caller.user:
            return f"{value} (as imported by {self._caller.user})" if value else self._caller.user
        return value

    def _room_of(self, revision: str) -> str:
        """Where a version that the project already has was agreed. A new one cannot claim a room of the hall's."""
        agreed = guides.agreed_as(self.connection, revision)
        return guides.version(self.connection, agreed[0].id, agreed[1]).room if agreed else ""

    def _derived(self, old: str) -> str:
        return derived_id(old.partition("_")[0], self._salt, old + self._project)

    def _adopted_id(self, old: str, project: str) -> str:
        return old if self._project_of(old) == project else self._derived(old)

    def _project_of(self, id: str) -> str | None:
        if id.startswith("note_"):
            return next((note.project for note in memory.named(self.connection, id)), None)
        if agreed := guides.agreed_as(self.connection, id):
            return agreed[0].project
        proposed = rooms.find_revision(self.connection, id)
        loaded = rooms.load(self.connection, proposed[0] if proposed else id)
        return loaded[1].project if loaded else None
