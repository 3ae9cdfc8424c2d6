"""Reading an export's lines, and refusing a file by the number of its first bad one."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO, NamedTuple

from pydantic import ValidationError
from sqlalchemy.exc import IntegrityError

from moothall.hall import archive_lines as lines
from moothall.hall.archive_lines import Numbered
from moothall.hall.exporting import framed
from moothall.rules.refusal import Fault, Refusal
from moothall.rules.text import counted, one_line

_PARTS: dict[type[lines.Line], type[lines.Line]] = {
    **dict.fromkeys((lines.VersionLine, lines.GuideStateLine), lines.GuideLine),
    **dict.fromkeys((lines.EntryLine, lines.CallLine, lines.RoomStateLine, lines.SealedLine), lines.RoomLine),
}
ID_TAKEN = "it gives an id that something else already has"


class Group(NamedTuple):
    """A guide, room or note, with the lines that belong to it."""

    number: int
    head: lines.AnyLine
    parts: list[Numbered]


def is_whole(source: IO[bytes]) -> bool:
    return opened(source)[0] is not None


def content(source: IO[bytes], asked_for: bool) -> tuple[bool, Iterator[Numbered]]:
    """Whether the file is a whole hall's, and its lines but for that hall's state."""
    hall, numbered = opened(source)
    return (True, _content(hall, numbered, asked_for)) if hall else (False, numbered)


def without_state(source: IO[bytes], content_only: bool) -> bytes | None:
    """What may be sent to another machine of a whole hall's export. None for any other."""
    whole, numbered = content(source, content_only)
    kept = (line for _, line in numbered if not isinstance(line, lines.EndLine))
    return "".join(framed(kept)).encode() if whole else None


def opened(source: IO[bytes]) -> tuple[lines.HallLine | None, Iterator[Numbered]]:
    source.seek(0)
    numbered = _lines(source)
    number, first = next(numbered)
    return (first, numbered) if isinstance(first, lines.HallLine) else (None, chain([(number, first)], numbered))


def _content(hall: lines.HallLine, numbered: Iterator[Numbered], asked_for: bool) -> Iterator[Numbered]:
    """Users' work would change hands, so that has to be asked for."""
    if hall.users and not asked_for:
        raise Refusal(
            "import_conflict",
            f"The file is a whole hall with {counted(hall.users, 'user')}, which can be restored only into an empty "
            "database, on that hall's own machine. Nothing was imported.",
            "Import it into a new MOOTHALL_DB, or take its rooms, guides and notes as your own with --content-only.",
        )
    return ((number, line) for number, line in numbered if not isinstance(line, lines.StateLine))


def groups(numbered: Iterator[Numbered]) -> Iterator[Group]:
    current = next(numbered)
    while not isinstance(current[1], lines.EndLine):
        number, head = current
        parts: list[Numbered] = []
        while _PARTS.get(type((current := next(numbered))[1])) is type(head):
            parts.append(current)
        yield Group(number, head, parts)
    if extra := next(numbered, None):
        raise bad_line(extra[0], "the export had ended", "Import each export from a file of its own.")


def _lines(source: Iterable[bytes]) -> Iterator[Numbered]:
    """Every line but the header, up to and past a sound end line."""
    count, number, ended = -1, 0, False
    for number, raw in enumerate(source, 1):
        with at_line(number):
            text = raw.decode("utf-8-sig")
        if not text.strip():
            continue
        if count < 0:
            _check_header(number, text)
        else:
            line = _parsed(number, text)
            if isinstance(line, lines.EndLine) and line.lines != count and not ended:
                raise bad_line(number, f"the export had {line.lines:,} lines between its ends, and now has {count:,}")
            ended = ended or isinstance(line, lines.EndLine)
            yield number, line
        count += 1
    if not ended:
        raise bad_line(max(number, 1), "the file is cut short here" if count >= 0 else "the file is empty")


def _check_header(number: int, text: str) -> None:
    try:
        header = lines.HeaderLine.model_validate_json(text)
    except ValidationError:
        header = None
    if header is None or "type" not in header.model_fields_set:
        raise bad_line(number, "this is not an export's header", "Give a file that `moothall export` wrote as jsonl.")
    if header.version != lines.VERSION:
        problem = f"its format is version {header.version}, and this moothall reads {lines.VERSION}"
        raise bad_line(number, problem, "Import it with the newest moothall.")


def _parsed(number: int, text: str) -> lines.AnyLine:
    try:
        return lines.LINE.validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
    if first["type"] == "json_invalid":
        raise bad_line(number, "it is not whole JSON" if text.endswith("\n") else "the file is cut short here")
    raise bad_line(number, f"{'.'.join(map(str, first['loc'])) or 'the line'}: {first['msg']}")


@contextmanager
def at_line(number: int) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        if isinstance(refusal, Fault) or refusal.code in ("bad_export", "import_conflict", "over_quota"):
            raise
        raise bad_line(number, refusal.problem) from None
    except UnicodeError:
        raise bad_line(number, "it is not UTF-8 text", "Save it as UTF-8.") from None
    except IntegrityError:
        raise bad_line(number, ID_TAKEN) from None
    except ValueError as error:
        raise bad_line(number, str(error)) from None


def bad_line(number: int, problem: str, fix: str = "Export it again.") -> Refusal:
    return Refusal("bad_export", f"Line {number}: {one_line(problem, 400).rstrip('.')}. Nothing was imported.", fix)
