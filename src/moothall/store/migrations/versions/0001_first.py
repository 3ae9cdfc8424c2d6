"""The first format."""

import sqlalchemy as sa
from alembic import op

from moothall.store.columns import Integer, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "guides",
        sa.Column("id", Integer, nullable=False),
        sa.Column("slug", Text, nullable=False),
        sa.Column("project", Text, nullable=False),
        sa.Column("title", Text, nullable=False),
        sa.Column("kind", Text, nullable=False),
        sa.Column("public_id", Text, nullable=True),
        sa.Column("published_version", Integer, nullable=True),
        sa.Column("retired_at", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("public_id", name="one_guide_an_address"),
        sa.UniqueConstraint("slug", "project", name="one_guide_a_slug"),
    )
    op.create_index("guides_by_project", "guides", ["project"], unique=False)
    op.create_table(
        "rooms",
        sa.Column("id", Text, nullable=False),
        sa.Column("owner", Text, nullable=False),
        sa.Column("project", Text, nullable=False),
        sa.Column("folder", Text, nullable=False),
        sa.Column("title", Text, nullable=False),
        sa.Column("guide", Text, nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("window", Text, server_default="", nullable=False),
        sa.Column("meeting", Text, nullable=True),
        sa.Column("active_at", sa.Double(), nullable=False),
        sa.Column("head", Integer, nullable=False),
        sa.Column("snapshot_version", Integer, nullable=False),
        sa.Column("snapshot", Text, nullable=False),
        sa.Column("driver", Text, nullable=True),
        sa.Column("lease_until", sa.Double(), nullable=True),
        sa.Column("sponsor", Text, server_default="", nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("rooms_by_lease", "rooms", ["lease_until"], unique=False)
    op.create_index("rooms_by_activity", "rooms", ["active_at", "id"], unique=False)
    op.create_index("rooms_by_project_activity", "rooms", ["project", "active_at", "id"], unique=False)
    op.create_index("rooms_by_age", "rooms", ["created_at"], unique=False)
    op.create_index("rooms_by_guide", "rooms", ["project", "guide"], unique=False)
    op.create_index("rooms_by_meeting", "rooms", ["project", "meeting", "created_at"], unique=False)
    op.create_index("rooms_by_project", "rooms", ["project", "created_at"], unique=False)
    op.create_table(
        "calls",
        sa.Column("id", Integer, nullable=False),
        sa.Column("room", Text, nullable=False),
        sa.Column("entry", Integer, nullable=False),
        sa.Column("member", Text, nullable=False),
        sa.Column("seat", Text, server_default="", nullable=False),
        sa.Column("started_at", sa.Double(), nullable=True),
        sa.Column("seconds", sa.Double(), nullable=True),
        sa.Column("input_tokens", Integer, nullable=True),
        sa.Column("output_tokens", Integer, nullable=True),
        sa.Column("cost", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["room"], ["rooms.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("calls_by_room", "calls", ["room", "entry"], unique=False)
    op.create_table(
        "entries",
        sa.Column("room", Text, nullable=False),
        sa.Column("number", Integer, autoincrement=False, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("event", Text, nullable=False),
        sa.ForeignKeyConstraint(["room"], ["rooms.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("room", "number"),
    )
    op.create_table(
        "revisions",
        sa.Column("id", Text, nullable=False),
        sa.Column("room", Text, nullable=False),
        sa.Column("entry", Integer, nullable=False),
        sa.ForeignKeyConstraint(["room"], ["rooms.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("revisions_by_room", "revisions", ["room"], unique=False)
    op.create_table(
        "seats",
        sa.Column("token_hash", Text, nullable=False),
        sa.Column("room", Text, nullable=False),
        sa.Column("seat", Text, nullable=False),
        sa.Column("reading", Text, nullable=False),
        sa.Column("last_write", Text, nullable=False),
        sa.Column("conversation", Text, nullable=True),
        sa.Column("conversation_head", Integer, nullable=True),
        sa.ForeignKeyConstraint(["room"], ["rooms.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("token_hash"),
        sa.UniqueConstraint("room", "seat", name="one_token_a_seat"),
    )
    op.create_table(
        "versions",
        sa.Column("guide", Integer, nullable=False),
        sa.Column("version", Integer, autoincrement=False, nullable=False),
        sa.Column("revision", Text, nullable=False),
        sa.Column("room", Text, nullable=False),
        sa.Column("agreed_at", sa.Double(), nullable=False),
        sa.Column("text", Text, nullable=False),
        sa.ForeignKeyConstraint(["guide"], ["guides.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("guide", "version"),
    )
    op.create_index(op.f("ix_versions_revision"), "versions", ["revision"], unique=False)
    op.create_table(
        "writes",
        sa.Column("room", Text, nullable=False),
        sa.Column("key", Text, nullable=False),
        sa.Column("entry", Integer, nullable=False),
        sa.ForeignKeyConstraint(["room"], ["rooms.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("room", "key"),
        sqlite_with_rowid=False,
    )
    _windows()
    _memory()
    _search()
    _accounts()


def _windows() -> None:
    op.create_table(
        "activity",
        sa.Column("id", Integer, primary_key=True),
        sa.Column("window", Text, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("kind", Text, nullable=False),
        sa.Column("text", Text, nullable=False),
        sa.Column("owner", Text, server_default="", nullable=False),
        sa.Column("project", Text, server_default="", nullable=False),
    )
    op.create_index("activity_by_owner", "activity", ["owner", "id"], unique=False)
    op.create_index("activity_by_window", "activity", ["window", "kind", "id"], unique=False)
    op.create_table(
        "locks",
        sa.Column("project", Text, primary_key=True),
        sa.Column("holder", Text, nullable=False),
        sa.Column("reason", Text, nullable=False),
        sa.Column("until", sa.Double(), nullable=False),
        sa.Column("window", Text, nullable=False),
        sa.Column("process", Text, nullable=False),
        sa.Column("key_hash", Text, nullable=False),
    )


def _memory() -> None:
    op.create_table(
        "memories",
        sa.Column("number", Integer, nullable=False),
        sa.Column("embedded", sa.Boolean(), nullable=False),
        sa.Column("source", Text, nullable=False),
        sa.Column("kind", Text, nullable=False),
        sa.Column("project", Text, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("standing", Text, nullable=False),
        sa.Column("guide", Text, nullable=False),
        sa.Column("version", Integer, nullable=False),
        sa.Column("room", Text, nullable=False),
        sa.Column("supersedes", Text, nullable=False),
        sa.Column("who", Text, nullable=False),
        sa.Column("topic", Text, nullable=False),
        sa.Column("outcome", Text, nullable=False),
        sa.Column("dissent", Text, nullable=False),
        sa.PrimaryKeyConstraint("number"),
        sa.UniqueConstraint("source", "project", name="one_memory_a_source"),
        sqlite_autoincrement=True,
    )
    op.create_index("memories_by_age", "memories", ["at"], unique=False)
    op.create_index("memories_by_guide", "memories", ["guide"], unique=False)
    op.create_index("memories_by_predecessor", "memories", ["supersedes"], unique=False)
    op.create_index("memories_by_project", "memories", ["project", "at"], unique=False)
    op.create_index("memories_to_embed", "memories", ["embedded"], unique=False)
    op.create_table(
        "vectors",
        sa.Column("id", Integer, nullable=False),
        sa.Column("memory", Integer, nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["memory"], ["memories.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("memory", name="one_vector_a_memory"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "recollections",
        sa.Column("room", Text, nullable=False),
        sa.Column("entry", Integer, autoincrement=False, nullable=False),
        sa.Column("source", Text, nullable=False),
        sa.ForeignKeyConstraint(["room"], ["rooms.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("room", "entry", "source"),
    )
    op.create_index("recollections_by_source", "recollections", ["source"], unique=False)


def _search() -> None:
    for index in ("memory_gists", "memory_details"):
        if op.get_bind().dialect.name == "sqlite":
            op.execute(f"CREATE VIRTUAL TABLE {index} USING fts5(topic, body, scope, tokenize='porter ascii')")
            continue
        op.execute(f"""
            CREATE TABLE {index} (
                memory bigint REFERENCES memories (number) ON DELETE CASCADE,
                part integer,
                length integer NOT NULL,
                words tsvector NOT NULL,
                PRIMARY KEY (memory, part)
            )
        """)
        # With a list of pending entries, every search would have to read through it.
        op.execute(f"CREATE INDEX {index}_by_word ON {index} USING gin (words) WITH (fastupdate = off)")


def _accounts() -> None:
    op.create_table(
        "lessons",
        sa.Column("number", Integer, primary_key=True),
        sa.Column("room", Text, sa.ForeignKey("rooms.id", ondelete="CASCADE"), nullable=False),
        sa.Column("project", Text, nullable=False),
        sa.Column("standing", Text, nullable=False),
        sa.Column("lesson", Text, nullable=False),
        sa.UniqueConstraint("room", name="one_lesson_a_room"),
        sqlite_autoincrement=True,
    )
    op.create_index("lessons_by_project", "lessons", ["project", "number"], unique=False)
    op.create_index("lessons_by_standing", "lessons", ["project", "standing", "number"], unique=False)
    op.create_table(
        "tracks",
        sa.Column("project", Text, primary_key=True),
        sa.Column("until", Integer, nullable=False),
        sa.Column("track", Text, nullable=False),
    )
    op.create_table(
        "users",
        sa.Column("email", Text, primary_key=True),
        sa.Column("standing", Text, nullable=False),
        sa.Column("operator", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("github_id", Text, nullable=True),
        sa.Column("login", Text, nullable=False),
        sa.Column("salt", Text, nullable=False),
        sa.UniqueConstraint("github_id", name="one_user_a_github_account"),
    )
    op.create_table(
        "keys",
        sa.Column("hash", Text, primary_key=True),
        sa.Column("id", Text, nullable=False),
        sa.Column("email", Text, sa.ForeignKey("users.email", ondelete="CASCADE"), nullable=False),
        sa.Column("label", Text, nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=True),
        sa.Column("parent", Text, sa.ForeignKey("keys.id", ondelete="CASCADE"), nullable=True),
        sa.UniqueConstraint("id", name="one_key_an_id"),
    )
    op.create_index("keys_by_user", "keys", ["email"], unique=False)
    op.create_table(
        "people",
        sa.Column("email", Text, primary_key=True),
        sa.Column("project", Text, primary_key=True),
        sa.Column("joined", sa.Boolean(), nullable=False),
    )
    op.create_index("people_by_project", "people", ["project"], unique=False)
    op.create_table(
        "invites",
        sa.Column("hash", Text, primary_key=True),
        sa.Column("room", Text, sa.ForeignKey("rooms.id", ondelete="CASCADE"), nullable=False),
        sa.Column("seat", Text, nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.Column("guest", Text, nullable=True),
    )
    op.create_index("invites_by_room", "invites", ["room", "guest"], unique=False)
    op.create_table(
        "usage",
        sa.Column("email", Text, primary_key=True),
        sa.Column("quota", Text, primary_key=True),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("amount", sa.Double(), nullable=False),
    )
    op.create_table(
        "holdings",
        sa.Column("source", Text, primary_key=True),
        sa.Column("email", Text, primary_key=True),
        sa.Column("amount", sa.Double(), nullable=False),
    )
