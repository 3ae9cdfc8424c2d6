"""Users, their keys, and the notes that their windows leave."""

from typing import Literal

from moothall.rules.frozen import frozen

Standing = Literal["waiting", "admitted", "suspended"]


@frozen
class User:
    email: str
    standing: Standing
    operator: bool
    created_at: float
    login: str = ""  # on GitHub


@frozen
class Key:
    id: str
    email: str
    label: str
    created_at: float
    expires_at: float | None = None  # set for a browser's session


@frozen
class WindowNote:
    at: float
    text: str
