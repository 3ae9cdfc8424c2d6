"""The tables as they stand. The migrations must yield exactly this, and a test checks that they do."""

from sqlalchemy import Boolean, Column, Double, ForeignKey, Index, LargeBinary, MetaData, Table, UniqueConstraint

from moothall.store.columns import Integer, Text

VERSION = "0001"  # the newest migration

metadata = MetaData()


def _room(*, primary_key: bool = False) -> Column[str]:
    return Column("room", Text, ForeignKey("rooms.id", ondelete="CASCADE"), nullable=False, primary_key=primary_key)


rooms = Table(
    "rooms",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("project", Text, nullable=False),
    Column("folder", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("guide", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("window", Text, nullable=False, server_default=""),  # the one that opened it
    Column("meeting", Text),  # what finds a room without its id, such as a roundtable's topic
    # Derived from the log.
    Column("active_at", Double, nullable=False),
    Column("head", Integer, nullable=False),
    Column("snapshot_version", Integer, nullable=False),
    Column("snapshot", Text, nullable=False),
    # The lease of the process that runs the room's members.
    Column("driver", Text),
    Column("lease_until", Double),
    Column("sponsor", Text, nullable=False, server_default=""),  # who pays, if the members are the hall's shared ones
    Index("rooms_by_lease", "lease_until"),
    Index("rooms_by_project", "project", "created_at"),
    Index("rooms_by_age", "created_at"),
    Index("rooms_by_activity", "active_at", "id"),
    Index("rooms_by_project_activity", "project", "active_at", "id"),
    Index("rooms_by_meeting", "project", "meeting", "created_at"),
    Index("rooms_by_guide", "project", "guide"),
)

entries = Table(
    "entries",
    metadata,
    _room(primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("at", Double, nullable=False),
    Column("event", Text, nullable=False),
)

# The current token of each held seat, and what that token has been sent.
seats = Table(
    "seats",
    metadata,
    Column("token_hash", Text, primary_key=True),
    _room(),
    Column("seat", Text, nullable=False),
    Column("reading", Text, nullable=False),
    Column("last_write", Text, nullable=False),
    Column("conversation", Text),
    Column("conversation_head", Integer),
    UniqueConstraint("room", "seat", name="one_token_a_seat"),
)

# Writes that came with `after`, by the hash of their arguments, to know a repeat.
writes = Table(
    "writes",
    metadata,
    _room(primary_key=True),
    Column("key", Text, primary_key=True),
    Column("entry", Integer, nullable=False),
    sqlite_with_rowid=False,
)

revisions = Table(
    "revisions",
    metadata,
    Column("id", Text, primary_key=True),
    _room(),
    Column("entry", Integer, nullable=False),
    Index("revisions_by_room", "room"),
)

guides = Table(
    "guides",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("slug", Text, nullable=False),
    Column("project", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("public_id", Text),
    Column("published_version", Integer),
    Column("retired_at", Double),
    UniqueConstraint("slug", "project", name="one_guide_a_slug"),
    UniqueConstraint("public_id", name="one_guide_an_address"),
    Index("guides_by_project", "project"),
)

# A version holds its own text, so that it outlives the room that agreed it.
versions = Table(
    "versions",
    metadata,
    Column("guide", Integer, ForeignKey("guides.id", ondelete="CASCADE"), primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("revision", Text, nullable=False, index=True),
    Column("room", Text, nullable=False),
    Column("agreed_at", Double, nullable=False),
    Column("text", Text, nullable=False),
)

# One row a model request, written before it is made.
calls = Table(
    "calls",
    metadata,
    Column("id", Integer, primary_key=True),
    _room(),
    Column("entry", Integer, nullable=False),  # the room's head at the time
    Column("member", Text, nullable=False),
    Column("seat", Text, nullable=False, server_default=""),
    Column("started_at", Double),
    Column("seconds", Double),
    Column("input_tokens", Integer),
    Column("output_tokens", Integer),
    Column("cost", Double),
    Index("calls_by_room", "room", "entry"),
    sqlite_autoincrement=True,  # so that a deleted room's late call cannot land on another's row
)

# What each window has done: its notes, the rooms that it opened or joined, and its resets.
activity = Table(
    "activity",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("window", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("kind", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("owner", Text, nullable=False, server_default=""),
    Column("project", Text, nullable=False, server_default=""),
    Index("activity_by_window", "window", "kind", "id"),
    Index("activity_by_owner", "owner", "id"),
)

locks = Table(
    "locks",
    metadata,
    Column("project", Text, primary_key=True),
    Column("holder", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("until", Double, nullable=False),
    Column("window", Text, nullable=False),
    Column("process", Text, nullable=False),
    Column("key_hash", Text, nullable=False),
)

# One row an ended room, guide or note. A note is kept only here; the others are derived. No number is used twice.
memories = Table(
    "memories",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("embedded", Boolean, nullable=False),
    Column("source", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("project", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("standing", Text, nullable=False),
    Column("guide", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("room", Text, nullable=False),
    Column("supersedes", Text, nullable=False),
    Column("who", Text, nullable=False),
    Column("topic", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("dissent", Text, nullable=False),
    UniqueConstraint("source", "project", name="one_memory_a_source"),
    Index("memories_by_project", "project", "at"),
    Index("memories_by_age", "at"),
    Index("memories_by_guide", "guide"),
    Index("memories_by_predecessor", "supersedes"),
    Index("memories_to_embed", "embedded"),
    sqlite_autoincrement=True,
)

# In the order of their making, so that a process can fetch those that it lacks.
vectors = Table(
    "vectors",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("memory", Integer, ForeignKey("memories.number", ondelete="CASCADE"), nullable=False),
    Column("vector", LargeBinary, nullable=False),
    UniqueConstraint("memory", name="one_vector_a_memory"),
    sqlite_autoincrement=True,
)

# The entries that hold a copy of a decision, which has to go when the decision does.
recollections = Table(
    "recollections",
    metadata,
    _room(primary_key=True),
    Column("entry", Integer, primary_key=True, autoincrement=False),
    Column("source", Text, primary_key=True),
    Index("recollections_by_source", "source"),
)

# What each council says of its members, derived from its log. No number is used twice.
lessons = Table(
    "lessons",
    metadata,
    Column("number", Integer, primary_key=True),
    _room(),
    Column("project", Text, nullable=False),
    Column("standing", Text, nullable=False),  # open, checkable or marked
    Column("lesson", Text, nullable=False),
    UniqueConstraint("room", name="one_lesson_a_room"),
    Index("lessons_by_project", "project", "number"),
    Index("lessons_by_standing", "project", "standing", "number"),
    sqlite_autoincrement=True,
)

# A project's track record, derived from its lessons up to the one numbered `until`.
tracks = Table(
    "tracks",
    metadata,
    Column("project", Text, primary_key=True),
    Column("until", Integer, nullable=False),
    Column("track", Text, nullable=False),
)

# Those who sign in. The address is what the hall knows a user by, and never changes.
users = Table(
    "users",
    metadata,
    Column("email", Text, primary_key=True),
    Column("standing", Text, nullable=False),
    Column("operator", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("github_id", Text),
    Column("login", Text, nullable=False),
    Column("salt", Text, nullable=False),
    UniqueConstraint("github_id", name="one_user_a_github_account"),
)


def _user(*, primary_key: bool = False) -> Column[str]:
    return Column("email", Text, ForeignKey("users.email", ondelete="CASCADE"), nullable=False, primary_key=primary_key)


# API keys, and browsers' sessions, which are the ones that expire.
keys = Table(
    "keys",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("id", Text, nullable=False),
    _user(),
    Column("label", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("expires_at", Double),
    Column("parent", Text, ForeignKey("keys.id", ondelete="CASCADE")),  # the key that a session was opened with
    UniqueConstraint("id", name="one_key_an_id"),
    Index("keys_by_user", "email"),
)

# A project's people, and those who have been offered a place among them.
people = Table(
    "people",
    metadata,
    Column("email", Text, primary_key=True),
    Column("project", Text, primary_key=True),
    Column("joined", Boolean, nullable=False),
    Index("people_by_project", "project"),
)

# An invite opens one seat of one room, to the first user who joins with it.
invites = Table(
    "invites",
    metadata,
    Column("hash", Text, primary_key=True),
    _room(),
    Column("seat", Text, nullable=False),
    Column("expires_at", Double, nullable=False),
    Column("guest", Text),
    Index("invites_by_room", "room", "guest"),
)

# How much of each quota a user has taken, in the period that began at `since`.
usage = Table(
    "usage",
    metadata,
    Column("email", Text, primary_key=True),
    Column("quota", Text, primary_key=True),
    Column("since", Double, nullable=False),
    Column("amount", Double, nullable=False),
)

# The bytes that each room, guide or note counts for, to give back when it is deleted.
holdings = Table(
    "holdings",
    metadata,
    Column("source", Text, primary_key=True),
    Column("email", Text, primary_key=True),
    Column("amount", Double, nullable=False),
)


# Each engine has its own tables of these two names. PostgreSQL's are in `postgres_index`.
sqlite_search = MetaData()


def _search_index(name: str) -> str:
    """An FTS5 table, with those that SQLite keeps behind it. Only `sqlite_index` uses them."""
    for suffix, keys, others in (
        ("", (), ("topic", "body", "scope")),
        ("_config", ("k",), ("v",)),
        ("_content", ("id",), ("c0", "c1", "c2")),
        ("_data", ("id",), ("block",)),
        ("_docsize", ("id",), ("sz",)),
        ("_idx", ("segid", "term"), ("pgno",)),
    ):
        columns = (Column[object](each, nullable=each in others or each == "id") for each in (*keys, *others))
        Table(name + suffix, sqlite_search, *columns)
    return name


GISTS, DETAILS = _search_index("memory_gists"), _search_index("memory_details")
