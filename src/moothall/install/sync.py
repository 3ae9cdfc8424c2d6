"""Bringing a repository's guide files, and the block that points agents to them, in step with the hall."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

from moothall.hall.markdown import inline
from moothall.hall.synced import FOLDER, GuideFile, Header, Standing, digest, guide_files, is_inside
from moothall.install import blocks, files, lines
from moothall.rules.frozen import frozen
from moothall.rules.refusal import Refusal
from moothall.rules.text import one_line

BLOCK = "guides"
_IMPORTS_AGENTS = re.compile(r"(?<![^\s\ufeff])@(\./)?AGENTS\.md(?!\S)")
_NOT_PROSE = re.compile(r"(`+|~~~+).*?\1|<!--.*?-->", re.DOTALL)

Action = Literal["current", "kept", "write", "remove", "conflict"]


@frozen
class Step:
    path: Path
    action: Action
    why: str = ""
    text: str = ""
    header: Header | None = None  # of the guide that is at the path afterwards


def plan(folder: Path, guides: Sequence[Standing]) -> list[Step]:
    """What a sync would do. It changes nothing."""
    if not is_inside(folder, folder / FOLDER):
        raise Refusal("bad_file", f"{folder / FOLDER} leads out of the project.", "Make it an ordinary folder.")
    found = {file.header.slug: file for _, file in guide_files(folder)}
    known = {guide.file.header.slug: guide for guide in guides}
    steps = [
        step
        for slug in sorted({*found, *known})
        if (step := _guide_step(folder / FOLDER / f"{slug}.md", found.get(slug), known.get(slug)))
    ]
    return [*steps, *_block_steps(folder, [step.header for step in steps if step.header])]


def carry_out(step: Step) -> None:
    with files.naming(step.path):
        if step.action == "remove":
            step.path.unlink()
        elif step.action == "write" and not step.text:
            step.path.write_bytes(b"")  # the file may be the user's, so it stays
        elif step.action == "write":
            with ExitStack() as undo:
                if not step.path.exists():
                    step.path.parent.mkdir(parents=True, exist_ok=True)
                    step.path.touch()  # with the ordinary mode, which `write` keeps
                    undo.callback(step.path.resolve().unlink)  # left empty, it would pass for the user's
                files.write(step.path, step.text)
                undo.pop_all()


def _guide_step(path: Path, file: GuideFile | None, guide: Standing | None) -> Step | None:
    if file:
        return _against_file(path, file, guide)
    if guide is None or guide.lapsed:
        return None
    if os.path.lexists(path):
        return Step(path, "conflict", "moothall did not write it. Move it away, then sync again.")
    return _write(path, guide.file, "\n")


def _against_file(path: Path, file: GuideFile, guide: Standing | None) -> Step:
    def left(action: Action, why: str = "") -> Step:
        return Step(path, action, why, header=file.header)

    if file.edited and not (guide and digest(file.text) == guide.file.header.digest):
        return left("conflict", "It was edited by hand. Have a room agree the change, or delete it and sync again.")
    if guide is None or file.header.version > guide.file.header.version:
        return left("kept", f"version {file.header.version}, which this database lacks")
    if file.header.revision not in guide.revisions:
        return left("conflict", "Another database agreed a different guide of this name. Delete it to take yours.")
    if guide.lapsed:
        return Step(path, "remove", guide.lapsed)
    if file.header == guide.file.header:
        return left("current")
    with files.naming(path):
        return _write(path, guide.file, lines.newline_of(files.read(path)))


def _write(path: Path, file: GuideFile, newline: str) -> Step:
    return Step(path, "write", f"version {file.header.version}", file.content.replace("\n", newline), file.header)


def _block_steps(folder: Path, headers: Sequence[Header]) -> Iterator[Step]:
    agents, claude = folder / "AGENTS.md", folder / "CLAUDE.md"
    present = [path for path in (agents, claude) if os.path.lexists(path)]
    usable = [path for path in present if is_inside(folder, path)]
    if headers:
        action: Action = "kept" if usable or agents not in present else "conflict"
        yield from (Step(path, action, "It is a link out of the project.") for path in present if path not in usable)
    if {agents, claude} == set(usable) and os.path.realpath(agents) == os.path.realpath(claude):
        usable.remove(claude)
    with files.naming(claude):
        imports = claude in usable and bool(_IMPORTS_AGENTS.search(_NOT_PROSE.sub("", files.read(claude))))
    if agents not in present and (imports or not usable):
        usable.append(agents)
    for path in usable:
        wanted = headers and not (path == claude and imports and agents in usable)
        with files.naming(path):
            old = files.read(path)
            new = blocks.with_block(old, BLOCK, _block(headers)) if wanted else blocks.without_block(old, BLOCK)
        if new.replace("\r\n", "\n") != old.replace("\r\n", "\n"):
            yield Step(path, "write", "the list of guides", new)
        elif wanted:
            yield Step(path, "current")


def _block(headers: Sequence[Header]) -> str:
    items = (
        f"- [{h.slug}]({FOLDER.as_posix()}/{h.slug}.md) ({h.kind}, version {h.version}, agreed {h.date}): "
        f'"{inline(one_line(h.title, 200))}"'
        for h in headers
    )
    return "\n".join(
        (
            "\n## Agreed guides\n",
            "Read and follow each guide that bears on your work. `moothall guide sync` rewrites this list.\n",
            *items,
        )
    )
