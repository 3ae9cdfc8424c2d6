"""The records of a CSV or JSON file, each as its named values and the line on which it starts."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from moothall.rules.frozen import frozen
from moothall.rules.refusal import Refusal
from moothall.rules.text import counted

DELIMITERS = ",;\t|"
TITLE_ROWS = 20  # that may stand above a header
TITLE_CHARACTERS = 2**20  # of those and the header
_FENCED = re.compile(r"(\s*)```\w*(\n.*)\n```", re.DOTALL)
_BETWEEN = re.compile(r"[\s,\ufeff]*")

IsHeader = Callable[[list[str]], bool]


@frozen
class Record:
    line: int
    values: tuple[tuple[str, object], ...]
    decimal_comma: bool = False  # as where spreadsheets put semicolons between cells


def at_line(line: int, problem: str, fix: str) -> Refusal:
    return Refusal("bad_file", f"Line {line}: {problem}", fix)


def records(text: str, is_header: IsHeader) -> Iterator[Record]:
    text = io.StringIO(text, newline=None).read()
    if fenced := _FENCED.fullmatch(text.rstrip()):  # as copied from a chat
        text = fenced[1] + fenced[2]
    is_json = re.match(r"\s*[\[{]", text)
    if not is_json and (header := _header(text, is_header)):
        return _csv_records(text, *header)
    if is_json or re.search(r"^\{", text, re.MULTILINE):
        return _json_records(text)
    fix = "Start the file with a header, such as: question,options,truth"
    raise Refusal("bad_file", f"None of the first {TITLE_ROWS} lines names a `question` column.", fix)


def _json_records(text: str) -> Iterator[Record]:
    """Objects, one after another or in an array. Numbers keep their spelling, so that 3.10 is not 3.1."""
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, object_pairs_hook=tuple)
    line, counted_to, at, end = 1, 0, 0, len(text)
    try:
        if text.lstrip().startswith("["):
            decoder.decode(text)
            at, end = text.index("[") + 1, text.rindex("]")
        while (gap := _BETWEEN.match(text, at)) and gap.end() < end:
            line, counted_to = line + text.count("\n", counted_to, gap.end()), gap.end()
            value, at = decoder.raw_decode(text, gap.end())
            if not isinstance(value, tuple):
                raise at_line(line, "That is not a JSON object.", 'Write each as {"question": "…"}.')
            yield Record(line, value)
    except json.JSONDecodeError as error:
        problem = f"That is not JSON, at column {error.colno}: {error.msg.removesuffix(' at')}."
        raise at_line(error.lineno, problem, "Mend it there, or just before.") from None
    except RecursionError:
        raise at_line(line, "That is nested too deeply.", 'Write each as {"question": "…"}.') from None


def _csv_records(text: str, delimiter: str, first: int, header: list[str]) -> Iterator[Record]:
    for line, cells in _rows(text, delimiter):
        if line <= first or cells == header:
            continue
        if "".join(cells[len(header) :]).strip():
            problem = f"It has {len(cells)} cells, and the header has {counted(len(header), 'column')}."
            raise at_line(line, problem, f"Put double quotes around a cell that holds {delimiter!r}.")
        yield Record(line, tuple(zip(header, cells, strict=False)), decimal_comma=delimiter == ";")


def _header(text: str, is_header: IsHeader) -> tuple[str, int, list[str]] | None:
    """The delimiter, line and cells of the header: the widest reading of the first rows that makes one."""
    found, text = [], text[:TITLE_CHARACTERS]
    for delimiter in DELIMITERS:
        with suppress(Refusal):
            for line, cells in islice(_rows(text, delimiter), TITLE_ROWS):
                if is_header(cells):
                    found.append((delimiter, line, cells))
    return max(found, key=lambda each: (sum(map(bool, each[2])), -each[1]), default=None)


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(len(text))
    reader, line = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True), 1
    try:
        for cells in reader:
            if cells and "".join(cells).strip():
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        fix = 'End a quoted cell with ", and write a quote inside it as "".'
        raise at_line(line, f"Its quotes do not pair up: {error}.", fix) from None
