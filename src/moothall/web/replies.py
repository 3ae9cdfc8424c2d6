"""Request bodies, and refusals as HTTP replies."""

from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response

from moothall import __version__
from moothall.hall import wire
from moothall.hall.quotas import OverQuota
from moothall.rules.refusal import Fault, Refusal

API = "/api/"
_STATUS = {
    **dict.fromkeys(("no_key", "bad_key"), 401),
    **dict.fromkeys(("waiting", "suspended", "not_operator", "not_owner", "only_a_guest", "bad_origin"), 403),
    **dict.fromkeys(("unknown_room", "unknown_guide", "unknown_version", "unknown_call"), 404),
    "too_large": 413,
    "bad_host": 421,
    **dict.fromkeys(("over_quota", "over_rate"), 429),
}


async def read_body(request: Request, most: int, too_large: Refusal) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > most:
                raise too_large
    except ClientDisconnect:
        raise Refusal("cut_short", "The request was cut short.", "Send it again.") from None
    return bytes(body)


def status_of(refusal: Refusal) -> int:
    return 503 if isinstance(refusal, Fault) else _STATUS.get(refusal.code, 422)


def headers_of(refusal: Refusal) -> dict[str, str]:
    if isinstance(refusal, OverQuota) and refusal.seconds:
        return {"retry-after": str(refusal.seconds)}
    challenge = 'Bearer realm="moothall"' + (', error="invalid_token"' if refusal.code == "bad_key" else "")
    return {"www-authenticate": challenge} if status_of(refusal) == 401 else {}


def json_reply(body: bytes | str, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(body, status, {wire.VERSION_HEADER: __version__, **(headers or {})}, "application/json")


def refusal_reply(path: str, refusal: Refusal) -> Response:
    if path.startswith(API):
        return json_reply(wire.Refused.of(refusal).model_dump_json(), status_of(refusal), headers_of(refusal))
    return PlainTextResponse(str(refusal), status_of(refusal), headers_of(refusal))
