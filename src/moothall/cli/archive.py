"""Commands that export, import, back up and delete."""

import math
import sys
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

import typer

from moothall.cli.options import Json, RoomId
from moothall.cli.output import Force, Output, Yes, confirm, writing
from moothall.cli.running import with_hall
from moothall.install.files import naming
from moothall.rules.projects import name_of
from moothall.rules.refusal import Refusal
from moothall.rules.text import counted, listed, one_line, quoted

if TYPE_CHECKING:
    from moothall.hall.archive import TakenIn
    from moothall.hall.service import Hall
    from moothall.hall.values import Caller

_OUTCOMES = {
    "added": "added",
    "updated": "brought up to date",
    "kept": "left as this hall has changed them since",
    "unchanged": "already here",
}

T = TypeVar("T")


def register(app: typer.Typer) -> None:
    app.command()(export)
    app.command("import")(import_file)
    app.command()(backup)
    app.command()(delete)


def export(
    everywhere: Annotated[
        bool, typer.Option("--all", help="Of every project; as jsonl on the hall's own machine, secrets too.")
    ] = False,
    content_only: Annotated[bool, typer.Option("--content-only", help="With --all: leave the secrets out.")] = False,
    form: Annotated[Literal["jsonl", "markdown"], typer.Option("--format", help="Only jsonl imports.")] = "jsonl",
    output: Output = None,
    force: Force = False,
) -> None:
    """Write out this project's rooms, guides and notes."""
    from moothall.settings import remote_link

    whole = everywhere and form == "jsonl" and not (content_only or remote_link())
    with writing(output, force, private=True) as stream:
        if whole:
            with_hall(lambda hall, me: hall.archive.export_whole(me, stream.write))
        else:
            with_hall(
                lambda hall, me: hall.archive.export(replace(me, project="") if everywhere else me, form, stream.write)
            )


def backup(
    file: Annotated[Path, typer.Argument(help="The file to write, which is as secret as the database.")],
    force: Force = False,
) -> None:
    """Copy the whole hall, while it is in use."""
    from moothall.settings import database_location, remote_link

    if remote_link():
        raise Refusal("not_remote", "A backup is made on the hall's own machine.", "Unset MOOTHALL_URL.")
    if str(file) == "-":
        raise Refusal("usage", "A backup goes to a file.", "Name one, or pipe `moothall export --all`.")
    if not isinstance(database := database_location(), Path):
        export(everywhere=True, output=file, force=force)
        return print(f"{file} holds the whole hall. To restore it, `moothall import` it into an empty database.")
    if not database.exists():
        raise Refusal("no_database", f"There is no database at {database}.", "Set MOOTHALL_DB to the hall's.")
    with writing(file, force, private=True) as draft:
        with_hall(lambda hall, me: hall.archive.copy_file(me, Path(draft.name)))
    return print(f"{file} holds the whole hall. To restore it, point MOOTHALL_DB at a copy.")


def import_file(
    file: Annotated[Path, typer.Argument(help="What `export` wrote; - is standard input.")],
    content_only: Annotated[
        bool, typer.Option("--content-only", help="Of a whole hall, take only rooms, guides and notes, as your own.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Add an export to this hall: all of it, or nothing."""
    from moothall.cli.following import print_json

    with TemporaryFile() as copy:  # since it may be read more than once
        copy.writelines(_pieces(file))
        imported = with_hall(lambda hall, caller: hall.archive.take_in(caller, copy, content_only))
    if as_json:
        counts = {
            kind: {each: vars(imported)[kind][each] for each in _OUTCOMES} for kind in ("rooms", "guides", "notes")
        }
        whole = {"restored": imported.restored} if imported.whole else {}
        print_json({**counts, "projects": sorted(imported.projects), "paused": imported.paused, **whole})
    else:
        _print_imported(imported)


def delete(room: RoomId, yes: Yes = False, as_json: Json = False) -> None:
    """Erase a room for good. Its log, its spending and what memory holds of it all go."""
    from moothall.cli.following import print_json

    try:
        summary = with_hall(lambda hall, caller: hall.summary(caller, room))
        room, known_as = summary.room.id, f"{quoted(summary.title)} ({summary.room.state})"
    except Refusal as refusal:
        if refusal.code != "room_damaged":
            raise
        known_as = "which is damaged"
    confirm(f"Delete {room}, {known_as}, for good?", yes)
    guide = deleting(lambda hall, caller: hall.archive.delete_room(caller, room))
    if as_json:
        return print_json({"room": room, "state": "deleted", "guide_kept": guide and guide.slug})
    print(f"{room} deleted")
    if guide:
        print(f"The guide that it agreed keeps its title and text. To erase those: moothall guide delete {guide.slug}")
    return None


def deleting(delete: "Callable[[Hall, Caller], Awaitable[T]]") -> T:
    """Run a deletion, and say so if a hall on another machine has yet to clear it from its file."""

    async def work(hall: "Hall", caller: "Caller") -> tuple[T, int]:
        return await delete(hall, caller), await hall.archive.traces_stay(caller)

    deleted, seconds = with_hall(work)
    if seconds:
        minutes = counted(math.ceil(seconds / 60), "minute")
        print(f"Traces stay in the hall's database file for about {minutes}, until it is rewritten.", file=sys.stderr)
    return deleted


def _pieces(file: Path) -> Iterator[bytes]:
    """Only an error in reading is put down to the file, and none in writing them elsewhere."""
    with naming(file), sys.stdin.buffer if str(file) == "-" else file.open("rb") as source:
        while piece := source.read(2**16):
            yield piece


def _print_imported(imported: "TakenIn") -> None:
    for noun, counts in (("room", imported.rooms), ("guide", imported.guides), ("note", imported.notes)):
        outcomes = ", ".join(f"{counts[key]:,} {words}" for key, words in _OUTCOMES.items() if counts[key])
        print(counted(counts.total(), noun) + (f": {outcomes}" if outcomes else ""))
    if (rows := imported.restored) is not None:
        held = counted(rows["users"], "user"), counted(rows["keys"], "key"), counted(rows["seats"], "seat token")
        print(f"The whole hall is restored, with its rooms' owners and folders, and {listed(held)}.")
    elif imported.whole:
        print("Left out: users, keys, seat tokens, sealed entries, public addresses, and rooms' owners and folders.")
    if projects := sorted(filter(name_of, imported.projects)):
        print(f"Projects: {listed(map(one_line, projects))}. From elsewhere, list them with: moothall rooms --all")
    if imported.paused:
        print(f"Paused until you run `moothall resume ROOM`: {listed(imported.paused)}")
