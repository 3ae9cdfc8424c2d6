"""A hall with sign-in on, and users of it who each have a machine of their own."""

import itertools
from contextlib import asynccontextmanager, contextmanager
from urllib.parse import urlencode

import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from tests.support.home import Home, connect


class User:
    def __init__(self, team, email, key):
        self.team, self.email, self.key = team, email, key
        self.headers = {"authorization": f"Bearer {key}"} if key else {}
        self._home = None

    @property
    def home(self):
        """Their own machine, whose commands work against the hall."""
        if self._home is None:
            self._home = Home(self.team.home.folder / "users" / self.email)
            self._home.env |= {"MOOTHALL_URL": self.team.address, "MOOTHALL_API_KEY": self.key}
        return self._home

    @asynccontextmanager
    async def window(self, path="/mcp", name="test-client", address=None, **query):
        url = f"{address or self.team.address}{path}?{urlencode(query)}"
        async with self.http(address) as http:
            over_sse = path == "/sse"
            transport = sse_client(url, self.headers) if over_sse else streamable_http_client(url, http_client=http)
            async with connect(transport, name, **({"mode": "legacy"} if over_sse else {})) as window:
                yield window

    def http(self, address=None):
        url = address or self.team.address
        return httpx2.AsyncClient(base_url=url, headers=self.headers, trust_env=False, timeout=60, verify=False)


class Team:
    """`home` is the operator's machine."""

    def __init__(self, home, server):
        self.home, self.server, self.address = home, server, server.url.removesuffix("/mcp")
        self._numbers = itertools.count(1)

    def user(self, name):
        """A new one each time, so that tests can share a hall."""
        email = f"{name}{next(self._numbers)}@example.com"
        return User(self, email, self.home.run("keys", "create", email).stdout.strip())


@contextmanager
def team_hall(home, *arguments, stderr=None, **settings):
    """Settings are `MOOTHALL_…` variables, in lower case."""
    home.env |= {f"MOOTHALL_{name.upper()}": str(value) for name, value in settings.items()}
    with home.serve("--auth", *arguments, stderr=stderr) as server:
        yield Team(home, server)
