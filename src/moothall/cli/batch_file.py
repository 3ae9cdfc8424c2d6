"""A batch's file of questions, checked whole before any is asked."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from moothall.cli.batch_records import Record, at_line, records
from moothall.cli.options import read_text
from moothall.rules import council, limits
from moothall.rules.frozen import frozen
from moothall.rules.positions import option_meant, position_key
from moothall.rules.refusal import Refusal
from moothall.rules.text import fold, listed, quoted

MOST_BYTES = 32 * 2**20
MOST_ROWS = 10_000
MOST_COLUMNS = 1_000
MOST_FAULTS = 10  # that one message lists

_NAMES = {
    "question": ("questions", "prompt", "query", "problem"),
    "truth": ("answer", "correctanswer", "correct", "expected", "expectedanswer", "groundtruth", "gold", "target"),
    "options": ("choices",),
    "context": ("passage", "background"),
    "id": ("questionid",),
}
_ONE_OPTION = re.compile(r"(option|choice)([0-9]+|[a-z])")
_DECIMAL_COMMA = re.compile(r"[-+]?(?![1-9][0-9]{0,2},[0-9]{3}$)([0-9]+|[0-9]{1,3}(\.[0-9]{3})+),[0-9]+")
_EITHER_WAY = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")


@frozen
class Row:
    line: int
    id: str
    question: str
    options: tuple[str, ...]
    context: str
    truth: str  # empty if it is not known

    @property
    def asked(self) -> tuple[str, tuple[str, ...], str]:
        """All of it that members see. Rows that are equal in this share one council."""
        return self.question, self.options, self.context

    def is_right(self, position: str) -> bool:
        return position_key(position, self.options) == position_key(self.truth, self.options)


@frozen
class Batch:
    rows: tuple[Row, ...]
    unused: tuple[str, ...]  # columns


def read_batch(path: Path, options: Sequence[str]) -> Batch:
    """`options` are those of rows that have none."""
    usual, text = council.check_options(options), read_text(path, may_be_empty=True, most=MOST_BYTES)
    rows, faults, unused = list[Row](), list[Refusal](), dict[str, None]()
    columns = set[str]()
    for number, record in enumerate(records(text, _is_header) if text.strip() else (), 1):
        if number > MOST_ROWS:
            raise at_line(record.line, f"A batch takes at most {MOST_ROWS:,} rows.", "Split the file.")
        columns.update(name for name, _ in record.values)
        if len(columns) > MOST_COLUMNS:
            raise at_line(record.line, f"A batch takes at most {MOST_COLUMNS:,} columns.", "Remove some.")
        unused |= dict.fromkeys(name for name, value in record.values if value and not _field(name))
        try:
            rows.append(_row(record, number, usual))
        except Refusal as fault:
            faults.append(at_line(record.line, fault.problem, fault.next_step))
    if faults := faults or _contradictions(rows):
        lines = [f"{fault.problem} {fault.next_step}" for fault in faults[:MOST_FAULTS]]
        lines += [f"And {len(faults) - MOST_FAULTS:,} more."] * (len(faults) > MOST_FAULTS)
        raise Refusal("bad_file", "\n".join(lines), "Nothing was asked.")
    if not rows:
        raise Refusal("bad_file", "The batch has no questions.", "Give one a row, or one a line of JSON.")
    return Batch(tuple(rows), tuple(unused))


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", fold(name))


@lru_cache(MOST_COLUMNS)
def _field(name: str) -> str:
    plain = _plain(name)
    known = next((field for field, others in _NAMES.items() if plain in (field, *others)), "")
    return known or ("option" if _ONE_OPTION.fullmatch(plain) else "")


def _is_header(cells: list[str]) -> bool:
    return any(_field(cell) == "question" for cell in cells)


def _row(record: Record, number: int, usual: tuple[str, ...]) -> Row:
    record = replace(record, values=tuple(each for each in record.values if _field(each[0])))
    question, context, truth, id = (_text(_value(record, f), f) for f in ("question", "context", "truth", "id"))
    if not question:
        raise Refusal("bad_file", "It has no question.", "Give it one, or remove it.")
    limits.check_text("The question", question, limits.BODY)
    limits.check_text("The context", context, limits.REVISION)
    limits.check_text("The truth", truth, limits.POSITION)
    limits.check_text("The id", id, limits.POSITION)
    options = _options(record) or usual
    truth = truth and _truth(" ".join(truth.split()), options, record.decimal_comma)
    return Row(record.line, id or str(number), question, options, context, truth)


def _value(record: Record, field: str) -> object:
    """A field's own name goes before its others, so `answer` beside `truth` is left out."""
    found = [(name, value) for name, value in record.values if _field(name) == field]
    found = [each for each in found if _plain(each[0]) == field] or found
    if any(value != found[0][1] for _, value in found):
        names = listed(quoted(name) for name, _ in found)
        raise Refusal("bad_file", f"Each of {names} could be the {field}.", f"Name just one of them `{field}`.")
    return found[0][1] if found else None


def _text(value: object, field: str) -> str:
    if isinstance(value, list | tuple):
        raise Refusal("bad_file", f"Its {field} is a list or an object.", "Give text or a number.")
    return json.dumps(value) if isinstance(value, bool) else str(value or "").replace("\r\n", "\n").strip()


def _options(record: Record) -> tuple[str, ...]:
    given = _value(record, "options")
    if isinstance(given, tuple):
        raise Refusal("bad_file", "Its options are an object.", 'Give a list, such as ["yes", "no"].')
    written = given if isinstance(given, list) else _split(_text(given, "options"))
    limits.check_count("options", len(written), limits.OPTIONS)  # before the work on each
    columns = (_text(value, "option") for name, value in record.values if _field(name) == "option")
    return council.check_options([_text(each, "option") for each in written] or list(filter(None, columns)))


def _split(cell: str) -> list[object]:
    try:
        listing = json.loads(cell, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        listing = None
    if isinstance(listing, list):
        return listing
    parts = cell.split("|") if "|" in cell else cell.splitlines()
    if len(parts) == 1:
        fix = 'Put | between them, or write a JSON list such as ["yes", "no"].'
        raise Refusal("bad_file", f"{quoted(cell)} is not two or more options.", fix)
    return [part for part in parts if part.strip()]


def _truth(truth: str, options: tuple[str, ...], decimal_comma: bool) -> str:
    if options:
        if (option := option_meant(truth, options)) is None:
            fix = f"Give one of: {listed(map(quoted, options))}."
            raise Refusal("bad_file", f"The truth {quoted(truth)} is not an option.", fix)
        return option
    if _DECIMAL_COMMA.fullmatch(truth) or (decimal_comma and _EITHER_WAY.fullmatch(truth)):
        fix = "Write a number with a decimal point and no grouping, and a list with a space after each comma."
        raise Refusal("bad_file", f"The truth {quoted(truth)} can be read in two ways.", fix)
    return truth


def _contradictions(rows: Sequence[Row]) -> list[Refusal]:
    faults, first = [], dict[object, Row]()
    for row in (row for row in rows if row.truth):
        if not (earlier := first.setdefault(row.asked, row)).is_right(row.truth):
            problem = f"Line {earlier.line} has the same question, with the truth {quoted(earlier.truth)}."
            faults.append(at_line(row.line, problem, "Keep one of them."))
    return faults
