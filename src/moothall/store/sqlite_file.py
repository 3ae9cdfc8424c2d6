"""Noticing that a SQLite file has been emptied or moved, which SQLite itself does not."""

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
        raise _emptied(path)


def check_in_place(path: Path, inode: int) -> None:
    """SQLite would go on writing to a file that has lost its name or its pages, and nobody would see those writes."""
    with suppress(OSError):
        if (found := path.stat()).st_ino == inode:
            if not found.st_size:
                raise _emptied(path)
            return
    problem = f"The database {path} was moved, deleted or replaced while in use."
    raise Fault("database_moved", problem, "Put it back, or stop every moothall and then start again.")


def mark_as_used(path: Path) -> None:
    with suppress(OSError):  # a hall that can be read is not refused for want of it
        used_mark(path).touch(mode=0o600, exist_ok=False)


def _emptied(path: Path) -> Fault:
    fix = "Stop every moothall. Then restore a backup; or to start afresh, delete the file."
    return Fault("database_damaged", f"The database {path} has been cut to zero bytes.", fix)
