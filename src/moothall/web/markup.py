"""What seats wrote, as HTML that can neither act, load anything, nor pose as part of the page."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from html import unescape
from os.path import commonprefix

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.util import ClassNotFound

from moothall.rules.diffs import unified
from moothall.rules.frozen import frozen
from moothall.rules.text import visible

MOST_HIGHLIGHTED = 20_000  # characters in a block
LONGEST_HIGHLIGHTED = 400  # characters in a line: some lexers take quadratic time, or worse
MOST_BRACKETS = 4_000  # each is a slow search for a link's end
MOST_CELLS = 30_000  # a short line costs as much as the widest row, or the deepest quote, that it follows
_WORD = re.compile(r"[^\W\d_]+|\d+")


@frozen
class DiffRow:
    mark: str  # "+", "-", " ", or "@" between hunks
    before: str
    changed: str = ""  # the part that differs from the line that it replaces, or that replaces it
    after: str = ""


def plain(text: str) -> str:
    return visible(text.replace("\r\n", "\n"))


@lru_cache(maxsize=128)
def prose(text: str, outline: bool = False) -> Markup:
    """Markdown. Only with `outline`, for a page that is one document, are its headings real ones."""
    if text.count("[") > MOST_BRACKETS or _cells(text) > MOST_CELLS:
        return Markup('<pre class="code">{}</pre>').format(plain(text))
    return Markup(_parser().render(plain(text), {"outline": outline}))


def _cells(text: str) -> int:
    """An upper bound on the table cells, and the lines at each depth of quoting, that the parser would work through."""
    cells = widest = 0
    for line in text.split("\n"):
        widest = max(widest, 1 + line.count("|") + line.count(">")) if line.strip(" \t\r") else 0
        cells += widest
    return cells


@lru_cache(maxsize=32)
def hides_words(text: str) -> bool:
    """Whether some words or numbers are not on show once rendered, as in a link's title or a table's extra cell."""
    shown = unescape(re.sub(r"<[^>]*>", " ", re.sub(r"</?span[^>]*>", "", prose(text))))
    written = re.sub(r"(?m)^ *```\w{1,12}$", "", plain(text))  # a block's language
    written = re.sub(r"(?m)^[ >]*\d{1,9}[.)] ", "", written)  # a list's numbers, which the browser draws
    return bool(Counter(_WORD.findall(written)) - Counter(_WORD.findall(shown)))


def code(text: str, language: str = "", path: str = "") -> Markup:
    """Highlighted by class. Each line closes its own tags."""
    modest = len(text) <= MOST_HIGHLIGHTED and max(map(len, text.split("\n"))) <= LONGEST_HIGHLIGHTED
    lexer = _lexer(language, path) if modest else None
    return Markup(highlight(text, lexer, HtmlFormatter(nowrap=True))) if lexer else escape(text)


@lru_cache(maxsize=32)
def diff(old: str, new: str) -> tuple[DiffRow, ...]:
    lines = unified(old, new, context=2).split("\n") if old != new else []
    rows = [DiffRow(line[0], "" if line[0] == "@" else line[1:]) for line in lines[1:]]
    for swap in re.finditer(r"(-+)(\+*)", "".join(row.mark for row in rows)):
        if len(swap[1]) == len(swap[2]):
            for gone, come in zip(range(*swap.span(1)), range(*swap.span(2)), strict=True):
                rows[gone], rows[come] = _pair(rows[gone].before, rows[come].before)
    return tuple(rows)


def _pair(old: str, new: str) -> tuple[DiffRow, DiffRow]:
    """A line and its replacement, with the words between their common ends picked out."""
    start = commonprefix([old, new]).rfind(" ") + 1  # noqa: RUF071 (compares text, not paths)
    end = commonprefix([old[start:][::-1], new[start:][::-1]]).rfind(" ") + 1  # noqa: RUF071

    def row(mark: str, line: str) -> DiffRow:
        if not start and not end:
            return DiffRow(mark, line)
        return DiffRow(mark, line[:start], line[start : len(line) - end], line[len(line) - end :])

    return row("-", old), row("+", new)


@lru_cache(maxsize=256)
def _lexer(language: str, path: str) -> Lexer | None:
    try:
        if path:
            return get_lexer_for_filename(path, stripnl=False, ensurenl=False)
        return get_lexer_by_name(language, stripnl=False) if language and language.lower() != "raw" else None
    except ClassNotFound:
        return None


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", renderer_cls=_Renderer)
    return parser.disable(["image", "reference"])  # references hide words, and can multiply a text's size


class _Renderer(RendererHTML):
    def fence(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        language = next(iter(tokens[idx].info.split()), "")[:40]
        return f'<pre class="code"><code>{code(tokens[idx].content, language)}</code></pre>\n'

    def heading_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return f"<{tokens[idx].tag}>" if env["outline"] else f'<p class="{tokens[idx].tag}">'

    def heading_close(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return f"</{tokens[idx].tag}>\n" if env["outline"] else "</p>\n"

    def link_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        """Its tooltip is where it leads, whatever title its author gave."""
        address = escape(tokens[idx].attrs["href"])
        return f'<a href="{address}" title="{address}" rel="nofollow noopener noreferrer">'

    def table_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return '<table tabindex="0">\n'  # it may scroll

    def td_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        """Aligned by class, since the content security policy allows no inline style."""
        side = str(tokens[idx].attrs.get("style", "")).removeprefix("text-align:")
        return f'<{tokens[idx].tag} class="{side}">' if side else f"<{tokens[idx].tag}>"

    th_open = td_open
