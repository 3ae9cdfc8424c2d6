"""`moothall guide`."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from moothall.cli.archive import deleting
from moothall.cli.options import Json
from moothall.cli.output import Force, Output, Yes, confirm, writing
from moothall.cli.running import ERROR, with_hall
from moothall.rules.refusal import Refusal
from moothall.rules.text import counted, listed, visible

if TYPE_CHECKING:
    from moothall.hall.service import Hall
    from moothall.hall.values import Caller, Document, View
    from moothall.install.sync import Step

app = typer.Typer(help="Read, sync, publish and retire agreed guides.", no_args_is_help=True, rich_markup_mode=None)

Slug = Annotated[str, typer.Argument(help="A guide's slug, or a revision's id.")]
Name = Annotated[str, typer.Argument(metavar="SLUG", help="A guide's slug.")]
Version = Annotated[int, typer.Option(help="By default, the latest.", show_default=False)]


@app.command("list")
def list_guides(
    everywhere: Annotated[bool, typer.Option("--all", help="Of every project.")] = False, as_json: Json = False
) -> None:
    """List this project's guides."""
    from moothall.cli.following import print_json, timestamp
    from moothall.hall.service import Hall
    from moothall.hall.shelf import listing_line
    from moothall.hall.values import Caller

    async def work(hall: Hall, caller: Caller) -> None:
        found = await hall.guides.listing(replace(caller, project="") if everywhere else caller)
        if as_json:
            print_json(
                [
                    {
                        "slug": g.slug,
                        "title": g.title,
                        "kind": g.kind,
                        "project": g.project,
                        "version": g.latest,
                        "agreed": timestamp(g.agreed_at),
                        "retired": g.retired_at and timestamp(g.retired_at),
                        "superseded_by": g.superseded_by or None,
                    }
                    for g in found
                ]
            )
        elif found:
            print(*(listing_line(guide, caller) for guide in found), sep="\n")
        else:
            print('No guides yet. Make one with: moothall debate "TOPIC"', file=sys.stderr)

    with_hall(work)


@app.command()
def show(slug: Slug, version: Version = 0, as_json: Json = False) -> None:
    """Print a guide's text. Its version and date go to standard error."""
    _print(slug, version, "text", None, as_json)


@app.command()
def diff(
    slug: Slug,
    old: Annotated[int | None, typer.Argument(help="By default, the version before NEW.")] = None,
    new: Annotated[int, typer.Argument(help="By default, the latest.", show_default=False)] = 0,
    as_json: Json = False,
) -> None:
    """Print what changed between two versions."""
    _print(slug, new, "diff", old, as_json)


@app.command()
def history(slug: Slug, as_json: Json = False) -> None:
    """Print each version's revisions, votes and receipt."""
    _print(slug, 0, "history", None, as_json)


@app.command()
def sync(
    check: Annotated[bool, typer.Option("--check", help="Write nothing, and exit 1 if they are stale.")] = False,
    unfiled: Annotated[
        bool, typer.Option("--unfiled", help="Also the guides that were agreed with no project.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write the guides into docs/guides. AGENTS.md or CLAUDE.md gets a list of them."""
    from pathlib import Path

    from moothall.install.sync import carry_out, plan

    async def work(hall: "Hall", caller: "Caller") -> tuple[Path, "list[Step]"]:
        if not caller.folder:
            raise Refusal("no_project", "This folder is no project.", "Run it inside the repository.")
        others = [
            guide.slug for guide in await hall.guides.listing(caller) if caller.home != guide.project == caller.unfiled
        ]
        if others and not unfiled:
            print(f"These have no project, and are written only with --unfiled: {listed(others)}", file=sys.stderr)
        return Path(caller.folder), plan(Path(caller.folder), await hall.guides.standing(caller, unfiled))

    folder, steps = with_hall(work)
    for step in () if check else steps:
        carry_out(step)
    stale = any(step.action == "conflict" or (check and step.action in ("write", "remove")) for step in steps)
    _print_steps([replace(step, path=step.path.relative_to(folder)) for step in steps], check, stale, as_json)
    raise typer.Exit(ERROR if stale else 0)


@app.command()
def export(
    slug: Annotated[str, typer.Argument(help="A guide's slug, or for a record the id of any ended room.")],
    form: Annotated[Literal["adr", "markdown"], typer.Option("--format", help="adr is a MADR record.")] = "markdown",
    version: Version = 0,
    output: Output = None,
    force: Force = False,
) -> None:
    """Write a guide's dated text, or the record of how it was decided."""
    if form == "adr" or slug.startswith("room_"):
        text = with_hall(lambda hall, caller: hall.guides.record(caller, slug, version))
    else:
        document = _fetch(slug, version, "text", None)
        text = f"<!-- {document.heading} -->\n{visible(document.body)}"
    with writing(output, force) as stream:
        print(text.removesuffix("\n"), file=stream)


@app.command()
def publish(
    slug: Name,
    version: Version = 0,
    off: Annotated[bool, typer.Option("--off", help="Make it private again.")] = False,
    as_json: Json = False,
) -> None:
    """Give one version of a guide a public address. It shows the text and nothing of its room."""
    from moothall.cli.following import print_json
    from moothall.hall.guides import public_path, publicity

    if off and version:
        raise Refusal("usage", "--off withdraws whichever version is public.", "Leave out --version.")
    guide = with_hall(lambda hall, caller: hall.guides.publish(caller, slug, version, off))
    if as_json:
        return print_json({"slug": guide.slug, "published": guide.published_version, "path": public_path(guide)})
    return print(publicity(guide))


@app.command()
def retire(
    slug: Name, undo: Annotated[bool, typer.Option("--undo", help="Bring it back.")] = False, as_json: Json = False
) -> None:
    """Withdraw a guide, which stays readable. It leaves recall, reviews, its public address and the next sync."""
    from moothall.cli.following import print_json, timestamp
    from moothall.hall.shelf import retirement

    guide = with_hall(lambda hall, caller: hall.guides.retire(caller, slug, undo))
    if as_json:
        retired = guide.retired_at and timestamp(guide.retired_at)
        return print_json({"slug": guide.slug, "version": guide.latest, "retired": retired})
    print(f"{guide.slug}, version {guide.latest}{retirement(guide) or ', in force'}")
    print("To update the repository: moothall guide sync")
    return None


@app.command()
def delete(slug: Name, yes: Yes = False, as_json: Json = False) -> None:
    """Erase a guide for good. The rooms that agreed or revised it go too, since they hold its text."""
    from moothall.cli.following import print_json

    guide = with_hall(lambda hall, caller: hall.guides.find(caller, slug))
    held = with_hall(lambda hall, caller: hall.archive.holding(caller, guide.slug))
    with_rooms = f" and the {counted(len(held), 'room')} with its text ({listed(held)})" if held else ""
    confirm(f"Delete every version of {guide.slug}{with_rooms} for good?", yes)
    gone = deleting(lambda hall, caller: hall.archive.delete_guide(caller, guide.slug))
    if as_json:
        return print_json({"slug": guide.slug, "state": "deleted", "rooms": gone})
    print(*(f"{each} deleted" for each in (guide.slug, *gone)), sep="\n")
    print(f"If it was synced, remove docs/guides/{guide.slug}.md and run: moothall guide sync")
    return None


def _print_steps(steps: "list[Step]", check: bool, stale: bool, as_json: bool) -> None:
    from moothall.cli.following import print_json

    if as_json:
        listing = [{"path": step.path.as_posix(), "action": step.action, "why": step.why} for step in steps]
        return print_json({"stale": stale, "files": listing})
    verbs = {"write": "stale", "remove": "stale"} if check else {"write": "wrote", "remove": "removed"}
    for step in steps:
        print(f"{verbs.get(step.action, step.action)} {step.path.as_posix()}" + (f": {step.why}" if step.why else ""))
    if not steps:
        print("There is no guide to sync.")
    elif check and any(step.action in verbs for step in steps):
        print("To update them: moothall guide sync")
    return None


def _fetch(name: str, version: int, view: "View", against: int | None) -> "Document":
    from moothall.hall.values import GuideQuery

    slug, revision = ("", name) if name.startswith("rev_") else (name, "")
    return with_hall(lambda hall, caller: hall.guides.get(caller, GuideQuery(slug, version, revision, view, against)))


def _print(name: str, version: int, view: "View", against: int | None, as_json: bool) -> None:
    from moothall.cli.following import print_json, timestamp

    document = _fetch(name, version, view, against)
    if as_json:
        agreed = document.agreed_at and timestamp(document.agreed_at)
        print_json(
            {
                "slug": document.slug,
                "version": document.version,
                "revision": document.revision,
                "agreed": agreed,
                "heading": document.heading,
                view: document.body,
            }
        )
    else:
        print(document.heading, file=sys.stderr)
        print(visible(document.body).removesuffix("\n"))
