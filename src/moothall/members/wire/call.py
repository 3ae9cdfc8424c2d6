"""What one request carries, and what its answer has to be to count as a reply."""

from collections.abc import Awaitable, Callable

from pydantic import JsonValue
from pydantic_core import from_json

from moothall.members.member import Failure, Reply
from moothall.rules.frozen import frozen


@frozen
class Call:
    prompt: str
    schema: dict[str, JsonValue] | None  # for the server to enforce, if the model can
    max_tokens: int | None  # None leaves the limit to the server


Send = Callable[[Call], Awaitable[Reply]]


def whole(reply: Reply, ending: str | None) -> Reply:
    """The reply, unless it was stopped short. It was paid for either way, so a failure carries its usage."""
    if ending in ("length", "max_output_tokens") and not _is_object(reply.text):
        fix = "Raise max_tokens or window for this member, or use a model that can write more."
        raise Failure("too_long", "The reply was cut off at the output limit.", fix, usage=reply.usage)
    if ending == "content_filter":
        fix = "Reword the topic, or use another model."
        raise Failure("failed", "The model, or its vendor's content filter, refused to answer.", fix, usage=reply.usage)
    if ending == "error":
        raise Failure("unavailable", "The model broke off its reply.", "Try again later.", usage=reply.usage)
    if not reply.text.strip():
        raise Failure("empty_reply", "The reply was empty.", "Try again, or use another model.", usage=reply.usage)
    return reply


def _is_object(text: str) -> bool:
    """A reply can end on the very token that reaches the limit."""
    try:
        return isinstance(from_json(text), dict)
    except ValueError:
        return False
