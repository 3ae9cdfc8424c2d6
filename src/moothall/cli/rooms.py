"""Commands that show a room, or take a person's part in one."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from moothall.cli.options import Json, RoomId
from moothall.cli.running import with_hall
from moothall.rules.refusal import Refusal
from moothall.rules.words import Choice

if TYPE_CHECKING:
    from moothall.hall.values import News


def rooms(
    everywhere: Annotated[bool, typer.Option("--all", help="Of every project.")] = False,
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many.")] = 20,
    as_json: Json = False,
) -> None:
    """List this project's newest rooms."""
    from moothall.cli.following import print_json, room_json
    from moothall.rules.text import indent
    from moothall.rules.transcript import status_line

    found = with_hall(lambda hall, caller: hall.rooms(replace(caller, project="") if everywhere else caller, limit))
    if as_json:
        return print_json([room_json(each) for each in found])
    for each in found:
        print(status_line(each.room, each.paused), indent(each.title), sep="\n")
    if not found:
        print('No rooms yet. Open one with: moothall debate "TOPIC"', file=sys.stderr)
    return None


def show(room: RoomId, as_json: Json = False) -> None:
    """Print a room's transcript."""
    from moothall.cli.following import conclude, print_json, room_json
    from moothall.cli.screen import Screen

    transcript = with_hall(lambda hall, caller: hall.transcript(caller, room))
    if as_json:
        entries = [{"number": passage.number, "text": passage.text} for passage in transcript.passages]
        print_json({**room_json(transcript.summary), "entries": entries})
    else:
        Screen(sys.stdout).show(transcript.summary.room, transcript.passages)
        conclude(transcript.summary, as_json=False)


def watch(room: RoomId, as_json: Json = False) -> None:
    """Print a room's entries as they land, until it ends."""
    from moothall.cli.following import conclude, follow

    summary = with_hall(
        lambda hall, caller: follow(hall, caller, room, 0, sys.stderr if as_json else sys.stdout, stop_if_paused=False)
    )
    raise typer.Exit(conclude(summary, as_json))


def vote(
    room: RoomId,
    choice: Annotated[Choice | None, typer.Argument(help="Asked for, after the text, if left out.")] = None,
    reason: Annotated[str, typer.Option(help="Why. An objection names a concrete problem.")] = "",
    seat: Annotated[str, typer.Option(help="Your seat, if more than one could be.")] = "",
    revision: Annotated[str, typer.Option(help="The revision that you read, so that a newer one is refused.")] = "",
    post: Annotated[str, typer.Option(help="Words to post first, such as your review or opening.")] = "",
    winner: Annotated[str, typer.Option(help="Your verdict in a debate: a side, inconclusive or more_rounds.")] = "",
    reply_to: Annotated[str, typer.Option(help="The seat, or entry's number, that --post rebuts or answers.")] = "",
    passes: Annotated[bool, typer.Option("--pass", help="Take your turn, and say nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Vote, rule, post or pass as a person. A judge approves a guide this way."""
    from moothall.cli.following import conclude
    from moothall.hall.values import Ballot

    out = sys.stderr if as_json else sys.stdout
    asking = choice is None and not (post or winner or passes)
    if reply_to and not post:
        raise Refusal("usage", "--reply-to has no words to go with it.", "Give them with --post.")
    if passes and (choice or post or winner or reason):
        raise Refusal("usage", "A pass comes with no words, vote or verdict.", "Give --pass alone.")
    if asking and not sys.stdin.isatty():
        raise Refusal("usage", "No vote is given.", f'Run: moothall vote {room} agree --reason "WHY"')
    recap = with_hall(lambda hall, caller: hall.recap(caller, room))
    print(*(passage.text for passage in recap.passages), sep="\n", file=out)
    current = recap.summary.room.revision
    if asking:
        if recap.summary.room.traits.revisions:
            choice = _ask_choice()
        else:
            winner = typer.prompt("Winner (a side, inconclusive or more_rounds)", err=True)
        reason = reason or typer.prompt("Reason", err=True)
    elif (choice or winner) and not revision and current and current.entry != recap.summary.room.first_revision:
        fix = f"Read the text above, then add --revision {current.id}"
        raise Refusal("which_revision", "This room has had several revisions, and your vote names none.", fix)
    ballot = Ballot(seat, post, choice, reason, revision or (current.id if current else ""), winner, reply_to, passes)
    conclude(with_hall(lambda hall, caller: hall.vote_in_person(caller, room, ballot)), as_json)


def manage(
    room: RoomId,
    action: Annotated[
        Literal["cancel", "close", "skip", "seat", "invite", "publish"], typer.Argument(help="What to do.")
    ],
    value: Annotated[str, typer.Argument(help="Your decision, a seat, NAME=MEMBER, or `off` to unpublish.")] = "",
    as_json: Json = False,
) -> None:
    """Cancel or close a room, change its seats, or publish its guide."""
    from moothall.cli.following import conclude

    news: News = with_hall(lambda hall, caller: hall.manage(caller, room, action, value))
    print(news.note or news.page.text, file=sys.stderr if as_json else sys.stdout)
    conclude(with_hall(lambda hall, caller: hall.summary(caller, room)), as_json)


def unlock() -> None:
    """End this project's maintenance lock, whoever holds it."""
    print("unlocked" if with_hall(lambda hall, caller: hall.windows.unlock(caller)) else "It was not locked.")


def _ask_choice() -> Choice:
    choices: dict[str, Choice] = {"agree": "agree", "object": "object", "abstain": "abstain"}
    while (answer := typer.prompt("Vote (agree, object or abstain)", err=True).strip().lower()) not in choices:
        pass
    return choices[answer]
