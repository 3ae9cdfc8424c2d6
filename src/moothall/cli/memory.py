"""Commands on memory."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from moothall.cli.archive import deleting
from moothall.cli.options import Json, read_text
from moothall.cli.running import with_hall

if TYPE_CHECKING:
    from moothall.hall.recalling import Hit


def register(app: typer.Typer) -> None:
    for command in (recall, remember, forget, semantic):
        app.command()(command)


def recall(
    query: Annotated[list[str] | None, typer.Argument(help="Words, or an id. By default, the latest.")] = None,
    project: Annotated[str, typer.Option(help="Of this project, by its name.")] = "",
    everywhere: Annotated[bool, typer.Option("--all", help="Of every project.")] = False,
    as_json: Json = False,
) -> None:
    """Search past decisions and debates."""
    from moothall.cli.following import print_json
    from moothall.hall import hit_text
    from moothall.hall.recalling import is_id
    from moothall.hall.service import Hall
    from moothall.hall.values import Caller

    words = " ".join(query or ())

    async def work(hall: Hall, caller: Caller) -> None:
        caller = replace(caller, project="") if everywhere else caller
        if is_id(words):
            hits = [await hall.memory.get(caller, words, project)]
        else:
            hits = await hall.memory.recall(caller, words, project)
        if as_json:
            print_json([_as_json(hit) for hit in hits])
        elif hits:
            print(hit_text.whole(hits[0], caller.project) if is_id(words) else hit_text.listing(hits, caller.project))
        elif words:
            print("No decision is remembered on that. With no words, the latest are listed.", file=sys.stderr)
        else:
            print('Nothing is remembered here yet. Record a decision with: moothall remember "TEXT"', file=sys.stderr)

    with_hall(work)


def remember(
    text: Annotated[str, typer.Argument(help="What was decided, and why; - reads standard input.")],
    topic: Annotated[str, typer.Option(help="What it is about. By default, its first line.")] = "",
    supersedes: Annotated[str, typer.Option(metavar="ID", help="The note, room or guide that it replaces.")] = "",
    as_json: Json = False,
) -> None:
    """Record a decision, and print its id."""
    from moothall.cli.following import print_json
    from moothall.hall.hit_text import sync_reminder

    decision = read_text(Path(text)) if text == "-" else text
    hit = with_hall(lambda hall, caller: hall.memory.remember(caller, decision, topic, supersedes))
    if as_json:
        print_json(_as_json(hit))
    else:
        print(hit.decision.source)
    if reminder := sync_reminder(hit.decision):
        print(reminder.strip(), file=sys.stderr)


def forget(
    source: Annotated[str, typer.Argument(metavar="ID", help="A note's or room's id, or a guide's slug.")],
    as_json: Json = False,
) -> None:
    """Erase a decision from memory. The rooms that recalled it lose it too."""
    from moothall.cli.following import print_json

    gone = deleting(lambda hall, caller: hall.memory.forget(caller, source))
    if as_json:
        print_json({"id": gone.source, "kind": gone.kind})
        return
    print(f"{gone.source} is forgotten.")
    if gone.kind == "guide":
        print("The guide itself stays, as do the logs of its rooms.")
    elif gone.kind == "room":
        print(f"Its own log stays until: moothall delete {gone.source}")
        if gone.guide:
            print(f"The guide that it agreed is recalled until: moothall forget {gone.guide}")


def semantic(off: Annotated[bool, typer.Option("--off", help="Remove the model and its vectors.")] = False) -> None:
    """Fetch a 23 MB model, so that recall goes by meaning too."""
    from moothall.hall.semantic import MODEL
    from moothall.rules.text import counted

    if off:
        with_hall(lambda hall, _: hall.memory.semantic.turn_off())
        print("Recall goes by words alone.")
    else:
        embedded = with_hall(lambda hall, _: hall.memory.semantic.turn_on())
        print(f"Recall goes by meaning too, with {MODEL}. Embedded {counted(embedded, 'decision')}.")


def _as_json(hit: "Hit") -> object:
    from moothall.cli.following import timestamp

    fields = vars(hit.decision) | {"at": timestamp(hit.decision.at), "superseded_by": hit.superseded_by}
    return {"id": fields.pop("source"), **fields}
