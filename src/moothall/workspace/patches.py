"""Reading a diff. unidiff reads the hunks; git's headers are read here, since it splits some names wrongly."""

import codecs
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from moothall.rules.refusal import Refusal
from moothall.rules.review.material import File, Hunk, Skipped

if TYPE_CHECKING:
    from unidiff.patch import PatchedFile

_NOWHERE = "/dev/null"
_FIELDS = "(?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index|index|mode"
_GIT_HEADER = re.compile(rf"^diff --(git|cc|combined) (.*)\n((?:(?:{_FIELDS}) .*\n)*)", re.MULTILINE)
_START = re.compile(r"^(diff --(git|cc|combined) |--- .*\n\+\+\+ .*\n@@ )", re.MULTILINE)
_PREAMBLE = re.compile(r"\s*(diff |--- |Index: |Only in |Binary files |```|(commit |From )?[0-9a-f]{7,}\b)")
_FOREIGN_LINE = re.compile(rf"^(?![-+ @\\\r]|$|diff |Binary |```|{_FIELDS})", re.MULTILINE)
_STRAY = re.compile(r"\+|-(?!-)")
_MODES = {"120000": "symlink", "160000": "submodule"}


def code_and_diff(pasted: str) -> tuple[str, str]:
    """Pasted text is a diff, or ends in one, or is code, which may hold a diff in a string."""
    start = _START.search(pasted)
    if start and _PREAMBLE.match(pasted):
        return "", pasted
    if start and not _FOREIGN_LINE.search(pasted, start.start()):
        return pasted[: start.start()], pasted[start.start() :]
    return pasted, ""


def read_diff(diff: str) -> list[File | Skipped]:
    if diff.partition("\n")[0].endswith("\r"):
        diff = diff.replace("\r\n", "\n")
    plain, *sections = _GIT_HEADER.split(diff if diff.endswith("\n") else diff + "\n")
    entries = [*map(_plain_file, _patched(plain))]
    entries += [Skipped("/".join(name), "not in the diff") for name in re.findall(r"(?m)^Only in (.*): (.*)", plain)]
    for at in range(0, len(sections), 4):
        entries += _git_section(*sections[at : at + 4])
    if diff.strip() and not entries:
        raise _bad_diff("it changes no file")
    return entries


def without_hunks(diff: str, unwanted: Callable[[str], bool]) -> str:
    """git's own output, with only a header left of each file that is unwanted."""
    headers, kept = list(_GIT_HEADER.finditer(diff)), []
    for header, end in zip(headers, [*(each.start() for each in headers), len(diff)][1:], strict=True):
        path = _path_in(header[2], _fields(header[3]))
        kept.append(header[0] if path and unwanted(path) else diff[header.start() : end])
    return "".join(kept)


def _fields(header: str) -> dict[str, str]:
    return dict(re.findall(rf"(?m)^({_FIELDS}) (.*)", header))


def _path_in(names: str, fields: dict[str, str]) -> str:
    return _unquote(fields.get("rename to") or fields.get("copy to") or "") or _one_name(names)


def _git_section(kind: str, names: str, header: str, body: str) -> Iterator[File | Skipped]:
    if kind != "git":
        yield Skipped(_unquote(names), "combined diff of a merge; review the commit as a range")
        return
    fields = _fields(header)
    binary = body.startswith(("Binary files ", "GIT binary patch"))
    patched = _patched(body.partition("\n")[2] if binary else body)
    own = _plain_file(patched.pop(0)) if patched and body.startswith("--- ") else File(names)
    path = _path_in(names, fields) or own.path
    if not path:
        raise _bad_diff("a header names no file")
    modes = [value.rpartition(" ")[2] for name, value in fields.items() if name.endswith(("mode", "index"))]
    if reason := next((_MODES[mode] for mode in modes if mode in _MODES), "binary file" if binary else ""):
        yield Skipped(path, reason)
    elif isinstance(own, File):
        old_path = _unquote(fields.get("rename from") or fields.get("copy from") or "") or own.old_path
        notes = tuple(dict.fromkeys((*_git_notes(fields), *own.notes)))
        yield replace(own, path=path, old_path="" if _one_name(names) else old_path, notes=notes)
    else:
        yield own
    yield from map(_plain_file, patched)


def _git_notes(fields: dict[str, str]) -> list[str]:
    notes = {"new file mode": "new", "deleted file mode": "deleted", "rename to": "renamed", "copy to": "copied"}
    notes["new mode"] = f"mode {fields.get('old mode')} to {fields.get('new mode')}"
    return [note for field, note in notes.items() if field in fields]


def _one_name(names: str) -> str:
    """The file in `a/name b/name`, with any one-letter prefixes or none. Nothing if the two names differ."""
    old, new = _unquote(names[: len(names) // 2]), _unquote(names[len(names) // 2 + 1 :])
    return new if old == new else new[2:] if old[1:] == new[1:] and new[1:2] == "/" else ""


def _patched(text: str) -> list["PatchedFile"]:
    from unidiff.errors import UnidiffParseError
    from unidiff.patch import PatchSet

    try:
        files = list(PatchSet(text))
    except UnidiffParseError as error:
        raise _bad_diff(str(error).partition(":")[0].lower()) from None  # the rest may quote a secret
    lines = [*text.split("\n"), ""]
    for file in files:
        if not file and not file.is_binary_file:
            raise _bad_diff("a file has no hunk with line numbers")
        if any(_STRAY.match(lines[max(line.diff_line_no or 0 for line in hunk)]) for hunk in file if hunk):
            raise _bad_diff("hunk is longer than expected")
    return files


def _plain_file(patched: "PatchedFile") -> File | Skipped:
    old, new = _unquote(patched.source_file), _unquote(patched.target_file)
    if old.startswith(("a/", _NOWHERE)) and new.startswith(("b/", _NOWHERE)):
        old, new = old.removeprefix("a/"), new.removeprefix("b/")
    path = (old if new == _NOWHERE else new) or "unnamed"
    if patched.is_binary_file:
        return Skipped(path, "binary file")
    notes = ["new"] if old == _NOWHERE else ["deleted"] if new == _NOWHERE else []
    unended = [line for line, after in pairwise(patched[-1]) if after.line_type == "\\"]
    if unended and new != _NOWHERE:
        notes.append("final newline added" if unended[-1].is_removed else "no final newline")
    return File(path, _hunks(patched), tuple(notes), "" if old in (path, _NOWHERE) else old)


def _hunks(patched: "PatchedFile") -> tuple[Hunk, ...]:
    """Carriage returns are kept only where the lines differ in them, since that may be the change."""
    hunks = [[line for line in hunk if line.line_type in ("+", "-", " ")] for hunk in patched]
    bare = sum(not line.value.endswith("\r\n") for hunk in hunks for line in hunk)
    ending = "\r" if bare <= sum(line.line_type == "\\" for line in patched[-1]) else ""
    return tuple(
        Hunk(
            hunk.source_start,
            hunk.target_start + (hunk.target_length == 0),  # an empty side names the line before it
            tuple(line.line_type + line.value.removesuffix("\n").removesuffix(ending) for line in lines),
        )
        for hunk, lines in zip(patched, hunks, strict=True)
    )


def _unquote(name: str) -> str:
    """git writes an unusual name as a C string of its bytes."""
    if not re.fullmatch(r'"([^"\\]|\\[abtnvfr"\\]|\\[0-3][0-7]{2})*"', name):
        return name
    return codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1").decode(errors="replace")


def _bad_diff(why: str) -> Refusal:
    return Refusal("bad_diff", f"The diff cannot be read: {why}.", "Send the output of git diff or diff -u, unedited.")
