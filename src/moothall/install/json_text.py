"""Editing JSON, with or without comments, by splicing its text."""

import json
import re

from pydantic import JsonValue

from moothall.install.document import Keys, nested
from moothall.install.lines import BOM, newline_of
from moothall.members.gemini import STRING_OR_COMMENT
from moothall.rules.frozen import frozen
from moothall.rules.refusal import Refusal

_GAP = re.compile(r"[\s,:]*")
_INDENT = re.compile(r"[ \t]*")


@frozen
class _Item:
    """Where one pair of an object, or one element of an array, is in the text."""

    key: str | int
    start: int
    value: int
    end: int


@frozen
class Json:
    comments: bool  # whether the file's own program reads them

    def load(self, text: str) -> JsonValue:
        bare = _bare(text) if self.comments else text.removeprefix(BOM)
        try:
            loaded: JsonValue = json.loads(bare) if bare.strip() else {}
        except json.JSONDecodeError as error:
            problem = f"It is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}."
            usual = "a comma too many or too few" + ("" if self.comments else ", or a comment")
            raise Refusal("bad_file", problem, f"Mend it: look for {usual}.") from None
        return loaded

    def put(self, text: str, keys: Keys, value: JsonValue) -> str:
        if not _bare(text).strip():
            text += (newline_of(text) if text.strip(BOM) else "") + "{}" + newline_of(text)
        bare = _bare(text)
        trail = _trail(bare, keys)
        last, value = trail[-1], nested(keys[len(trail) - 1 :], value)
        if len(trail) > len(keys) or bare[last.value] == "n":  # null stands for a table that is not there
            return text[: last.value] + _render(text, value, _margin(text, last.start)) + text[last.end :]
        assert isinstance(value, dict)
        return _insert(text, bare, last, *value.popitem())

    def remove(self, text: str, keys: Keys) -> str:
        bare = _bare(text)
        *_, parent, item = _trail(bare, keys)
        others = [other for other in _items(bare, parent) if other != item]
        if others:
            later = others[-1].start > item.start
            comma = bare.index(",", item.end) if later else bare.rindex(",", 0, item.start)
            shift = 0 if later else 1
            return _cut(text[:comma] + text[comma + 1 :], item.start - shift, item.end - shift)
        if (text[parent.value + 1 : item.start] + text[item.end : parent.end - 1]).strip():  # a comment
            return _cut(text, item.start, item.end)
        if len(keys) > 1:
            return self.remove(text, keys[:-1])
        return text[: parent.value + 1] + text[parent.end - 1 :]


def _bare(text: str) -> str:
    """Plain JSON with everything at the same offset."""
    text = text.replace(BOM, " ", 1) if text.startswith(BOM) else text
    return STRING_OR_COMMENT.sub(lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), text)


def _items(bare: str, parent: _Item) -> list[_Item]:
    def skip(position: int) -> int:
        gap = _GAP.match(bare, position)
        assert gap
        return gap.end()

    items: list[_Item] = []
    decoder, start = json.JSONDecoder(), skip(parent.value + 1)
    while start < parent.end - 1:
        key, after_key = decoder.raw_decode(bare, start) if bare[parent.value] == "{" else (len(items), start)
        end = decoder.raw_decode(bare, value := skip(after_key))[1]
        items.append(_Item(key, start, value, end))
        start = skip(end)
    return items


def _trail(bare: str, keys: Keys) -> list[_Item]:
    """The root, then the item of each key for as long as they exist. Of a repeated key, the last counts."""
    root = bare.index("{")
    trail = [_Item("", root, root, len(bare.rstrip()))]
    for key in keys:
        items = _items(bare, trail[-1]) if bare[trail[-1].value] in "{[" else []
        if not (found := [item for item in items if item.key == key]):
            break
        trail.append(found[-1])
    return trail


def _insert(text: str, bare: str, parent: _Item, key: str, value: JsonValue) -> str:
    """Add a last item, after any comment on the one before it."""
    items, newline, close = _items(bare, parent), newline_of(text), parent.end - 1
    label = f"{json.dumps(key)}: " if bare[parent.value] == "{" else ""
    spot, outer = len(text[:close].rstrip()), _margin(text, parent.start)
    own_lines = "\n" in text[parent.value : items[-1].start if items else close]
    if items and not own_lines and spot == items[-1].end:
        added = f" {label}{json.dumps(value, ensure_ascii=False)}"
    else:
        margin = _margin(text, items[-1].start) if items and own_lines else outer + _step(text)
        added = newline + margin + label + _render(text, value, margin)
        added += "" if items or own_lines else newline + outer
    head = text[: items[-1].end] + "," + text[items[-1].end : spot] if items else text[:spot]
    return head + added + text[spot:]


def _cut(text: str, start: int, end: int) -> str:
    """Cut an item with the space before it, unless that would join what follows to a line comment."""
    before = text[:start].rstrip()
    joins = "//" in before.rpartition("\n")[2] and "\n" in text[len(before) : start] and text[end] not in "\r\n"
    return (text[:start] if joins else before) + text[end:]


def _render(text: str, value: JsonValue, margin: str) -> str:
    return json.dumps(value, indent=_step(text), ensure_ascii=False).replace("\n", newline_of(text) + margin)


def _margin(text: str, position: int) -> str:
    margin = _INDENT.match(text, text.rfind("\n", 0, position) + 1)
    assert margin
    return margin[0]


def _step(text: str) -> str:
    first = re.search(r'(?m)^([ \t]+)"', text)
    return first[1] if first else "  "
