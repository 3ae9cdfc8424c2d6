"""Guides as files in a repository: one header line, a blank line, and the text as agreed."""

import os
import re
import unicodedata
from datetime import date
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from moothall.rules.names import SLUG_LENGTH
from moothall.rules.text import fold
from moothall.rules.words import GuideKind

FOLDER = Path("docs", "guides")
_FILE = re.compile(r"<!-- moothall:guide (\{.*\}) -->[ \t]*\n\n?((?s:.*))")


def checked_slug(name: str) -> str:
    """A slug is safe as a file's name and in a header. It may end in the number that made it free."""
    plain = all(char == "-" or unicodedata.category(char)[0] in "LNM" for char in name)
    if not plain or not 0 < len(name) <= SLUG_LENGTH + 10:
        raise ValueError("it is not a slug")
    return name


Slug = Annotated[str, AfterValidator(checked_slug)]
Lapse = Literal["", "retired", "superseded"]  # why a guide is not in force


class Header(BaseModel, frozen=True, defer_build=True):
    slug: Slug
    version: int = Field(ge=1)
    date: date
    kind: GuideKind
    title: str
    revision: str
    digest: str  # of the text as it was written, to tell a hand edit


class GuideFile(NamedTuple):
    header: Header
    text: str

    @property
    def edited(self) -> bool:
        return digest(self.text) != self.header.digest

    @property
    def content(self) -> str:
        header = self.header.model_dump_json().replace("<", r"\u003c").replace(">", r"\u003e")
        return f"<!-- moothall:guide {header} -->\n\n" + self.text.removesuffix("\n") + "\n"


class Standing(NamedTuple):
    """A guide as the hall has it."""

    file: GuideFile  # of its latest version
    revisions: frozenset[str]  # of all of them
    lapsed: Lapse


class SyncedGuide(NamedTuple):
    slug: str
    version: int
    text: str  # without the header, so that its line numbers are the guide's own
    path: Path


def synced_guides(folder: Path) -> list[SyncedGuide]:
    """The guides that `guide sync` has put in a project, from whichever database, as their files now read."""
    return [SyncedGuide(file.header.slug, file.header.version, file.text, path) for path, file in guide_files(folder)]


def guide_files(folder: Path) -> list[tuple[Path, GuideFile]]:
    paths = sorted((folder / FOLDER).glob("*.md")) if is_inside(folder, folder / FOLDER) else []
    return [(path, file) for path in paths if (file := _read(path))]


def is_inside(folder: Path, path: Path) -> bool:
    """Whether a path, after its links, is among a project's working files."""
    root, target = Path(os.path.realpath(folder)), Path(os.path.realpath(path))
    return target.is_relative_to(root) and ".git" not in target.relative_to(root).parts


def digest(text: str) -> str:
    """It ignores the space at the ends of lines and of the text, which editors and commit hooks trim."""
    return sha256("\n".join(line.rstrip() for line in text.rstrip().split("\n")).encode()).hexdigest()[:16]


def _read(path: Path) -> GuideFile | None:
    """None for a file that sync did not write. A link, or a copy under another name, is one."""
    if path.is_symlink() or not path.is_file():
        return None
    try:
        found = _FILE.fullmatch(path.read_text("utf-8-sig"))
        file = found and GuideFile(Header.model_validate_json(found[1]), found[2])
    except (OSError, UnicodeError, ValidationError):
        return None
    return file if file and fold(file.header.slug) == fold(path.stem) else None
