"""A member behind a model API."""

import json
from dataclasses import replace
from functools import partial
from importlib import import_module
from threading import Lock
from typing import TYPE_CHECKING

from anyio import to_thread
from pydantic import JsonValue

from moothall.members.config import MemberConfig
from moothall.members.endpoint import Endpoint
from moothall.members.families import family_of
from moothall.members.limits import reply_limit
from moothall.members.member import Check, Profile, Reply, Request
from moothall.members.wire.call import Call, Send

if TYPE_CHECKING:
    from httpx2 import AsyncClient

_importing = Lock()  # packages with import cycles can be seen half made by a second thread


class ApiMember:
    def __init__(self, profile: Profile, config: MemberConfig, endpoint: Endpoint) -> None:
        self.profile, self._config, self._endpoint = profile, config, endpoint
        self._takes_schema = True

    async def ask(self, request: Request) -> Reply:
        http, send = await to_thread.run_sync(self._connect, abandon_on_cancel=True)
        from moothall.members.wire.failures import ERRORS, failure_of, rejects_format

        call = self._call(request)
        async with http:
            while True:
                try:
                    return await send(call)
                except ERRORS as error:
                    if not (call.schema and rejects_format(error)):
                        # The error is not chained: a server may have echoed the key in it.
                        raise failure_of(error, self._endpoint) from None
                self._takes_schema, call = False, replace(call, schema=None)

    def check_installed(self) -> None:
        """It has no program."""

    async def check(self) -> Check:
        endpoint = self._endpoint
        if self._config.kind != "openai" or endpoint.official:
            key = f"A key is in {endpoint.key_source}. " if endpoint.key else ""
            return Check("unchecked", f"{key}{endpoint.url} was not asked.")
        await to_thread.run_sync(_load, "http", abandon_on_cancel=True)
        from moothall.members.wire.http import look_for

        return await look_for(self._config.model, endpoint)

    def _call(self, request: Request) -> Call:
        # Always in the prompt too: llama.cpp and others use a schema as a grammar, and never show it to the model.
        schema = json.dumps(request.schema, ensure_ascii=False, separators=(",", ":"))
        prompt = f"{request.prompt}\n\nReply with one JSON object and nothing else. Its JSON Schema:\n{schema}"
        limit = reply_limit(self._config, self.profile.window, prompt)
        by_anthropic = family_of(self._config.kind, self._config.model) == "anthropic"
        enforced = _for_anthropic(request.schema) if by_anthropic else request.schema
        return Call(prompt, enforced if self._takes_schema else None, limit)

    def _connect(self) -> tuple["AsyncClient", Send]:
        """Everything slow that a request needs. It opens no connection, so it can be abandoned."""
        with _importing:
            from moothall.members.wire import http, models, perplexity

            client = http.new_client(self._endpoint, self.profile.timeout)
            if self._config.kind == "perplexity":
                return client, partial(perplexity.send, self._config.model, self._endpoint, client)
            return client, models.sender(self._config, self._endpoint, client)


def _for_anthropic(schema: dict[str, JsonValue]) -> dict[str, JsonValue]:
    """Anthropic refuses an `enum` beside a list of types. pydantic-ai mends that, but not on the way to a gateway."""
    refused = "enum" in schema and isinstance(schema.get("type"), list)
    return {
        key: _for_anthropic(value) if isinstance(value, dict) else value
        for key, value in schema.items()
        if not (refused and key == "type")
    }


def _load(module: str) -> None:
    with _importing:
        import_module(f"moothall.members.wire.{module}")
