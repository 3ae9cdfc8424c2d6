"""Log lines on standard error. What could echo a caller's input is left out, rather than searched for secrets."""

import json
import linecache
import logging
import re
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from traceback import walk_tb
from typing import Literal

from moothall.rules.refusal import Fault, Refusal
from moothall.rules.text import visible

Style = Literal["json", "text"]
# From the first quotation mark on, since a text that was shortened may have lost the closing one.
_QUOTED_OR_SECRET = re.compile(r"""(?:["`\u201c\u2018]|(?<!\w)').*|\b(?:mh|seat|inv)_[A-Za-z0-9]{10,}""", re.DOTALL)

logger = logging.getLogger(__name__)


def start_logging(style: Style) -> None:
    """For the whole process: libraries' lines, warnings and a crash go the same way."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(style))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("moothall").setLevel(logging.INFO)
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # a line that cannot be written would be printed with its arguments
    sys.excepthook = lambda *info: logger.critical("The server is stopped by a bug in moothall.", exc_info=info)


class _Formatter(logging.Formatter):
    def __init__(self, style: Style) -> None:
        super().__init__()
        self._json = style == "json"

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        head = {"time": time, "level": record.levelname.lower(), "message": _message(record)}
        fields = dict(getattr(record, "fields", None) or {"logger": record.name})
        if record.exc_info and record.exc_info[1]:
            fields["errors"] = list(_errors(record.exc_info[1], set()))
        if self._json:
            return json.dumps(head | fields)
        pairs = (f"{name}={json.dumps(value)}" for name, value in fields.items())
        return " ".join((visible(" ".join(head.values())).replace("\n", " "), *pairs))


def _message(record: logging.LogRecord) -> str:
    """A library may have put anything into its message, so the source of its call stands in for that."""
    if not record.name.startswith("moothall."):
        return f"{record.filename}:{record.lineno}: {_source(record.pathname, record.lineno)}"
    return str(record.msg) % tuple(map(_argument, record.args)) if record.args else str(record.msg)


def _source(path: str, number: int) -> str:
    first = linecache.getline(path, number).strip()
    return first + linecache.getline(path, number + 1).strip() if first.endswith("(") else first


def _argument(value: object) -> object:
    """A refusal quotes what it echoes. A fault is about the hall, and a database's label has no password."""
    if isinstance(value, int | float | Fault):
        return value
    return _QUOTED_OR_SECRET.sub("…", str(value)) if isinstance(value, str | Refusal) else type(value).__name__


def _errors(error: BaseException, seen: set[int]) -> Iterator[dict[str, object]]:
    """The type and stack of an error and of its causes. Their messages can hold SQL parameters and input values."""
    if id(error) in seen:
        return
    seen.add(id(error))
    stack = [f"{f.f_globals.get('__name__')}:{line} {f.f_code.co_name}" for f, line in walk_tb(error.__traceback__)]
    yield {"type": f"{type(error).__module__}.{type(error).__qualname__}", "stack": stack}
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    for other in (*members, error.__cause__ or error.__context__):
        if other:
            yield from _errors(other, seen)
