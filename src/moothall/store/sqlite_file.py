"""Telling a new SQLite file from one that has been emptied, which SQLite itself cannot."""

from contextlib import suppress
from pathlib import Path

from moothall.rules.refusal import Fault
from moothall.settings import used_mark


def make_or_check(path: Path) -> None:
    """Call it before connecting: SQLite deletes the write-ahead log of an empty file."""
    if not path.exists():
        used_mark(path).unlink(missing_ok=True)
        path.touch(mode=0o600)  # SQLite gives its journal the same mode
    # The size is read on both sides of the mark, since another process may be making the database.
    elif not path.stat().st_size and used_mark(path).exists() and not path.stat().st_size:
        fix = "Restore a backup; or to start afresh, delete the file."
        raise Fault("database_damaged", f"The database {path} has been cut to zero bytes.", fix)


def mark_as_used(path: Path) -> None:
    with suppress(OSError):  # a hall that can be read is not refused for want of it
        used_mark(path).touch(mode=0o600, exist_ok=False)
