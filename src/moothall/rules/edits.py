"""A revision's text, and exact edits to it."""

from collections.abc import Sequence

from moothall.rules import limits
from moothall.rules.frozen import frozen
from moothall.rules.refusal import Refusal
from moothall.rules.text import INDENT, quoted


@frozen
class Edit:
    find: str
    replace: str


def revision_text(written: str) -> str:
    """One spelling of a text, however it was saved, so that edits match what seats are shown."""
    text = _line_feeds(written).removeprefix("\ufeff")
    limits.check_text("The revision", text, limits.REVISION)
    if not text.strip():
        raise Refusal("empty_revision", "The revision has no text.", "Send the whole guide, or edits that leave some.")
    return text


def apply_edits(base: str, edits: Sequence[Edit]) -> str:
    """Apply the edits in order. Each must match one place in the text that the earlier ones left."""
    limits.check_count("edits", len(edits), limits.EDITS)
    text = base
    for number, edit in enumerate(edits, 1):
        find = _line_feeds(edit.find)
        if not find:
            raise Refusal("bad_edit", f"Edit {number} has an empty find.", "To add text, find a line next to it.")
        at = text.find(find)
        if at < 0:
            raise _not_found(number, find, text)
        if text.find(find, at + 1) >= 0:
            raise Refusal(
                "ambiguous_edit",
                f"Edit {number}: {quoted(find)} is in the text more than once.",
                "Add the words around it, so that it matches one place.",
            )
        text = text[:at] + _line_feeds(edit.replace) + text[at + len(find) :]
        limits.check_text("The revision", text, limits.REVISION)
    return text


def _not_found(number: int, find: str, text: str) -> Refusal:
    unindented = find.removeprefix(INDENT).replace(f"\n{INDENT}", "\n")
    fix = "Leave out the two spaces that indent each line shown to you." if unindented in text else "Copy it exactly."
    return Refusal("edit_not_found", f"Edit {number}: {quoted(find)} is not in the text.", fix)


def _line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
