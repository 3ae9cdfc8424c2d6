"""What Codex's sandbox may read: the project less its secrets, the system's programs, and Codex itself."""

import os
import re
import sys
import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import JsonValue

from moothall.members import agent_cli
from moothall.members.member import Failure
from moothall.members.process import find_program
from moothall.secrecy import hidden_in

# Codex links `apply_patch` to its native program, whatever launcher or shim started that, and puts its `rg` on PATH.
LOCATE = r"""
codex=$(readlink "$(command -v apply_patch)") || exit
echo "$codex"
command -v rg
ldd "$codex" 2>/dev/null | sed -n 's|.* => \(/.*\)/[^/]* (0x.*|\1|p'
"""
LOCATED_SECONDS = 60  # for which the answer is kept: an update moves the program
SOURCES = (Path("/usr/src"), Path("/usr/local/src"))  # `:minimal` has all of /usr, and containers keep projects here
SPECIAL = re.compile(r"^~|[*?\[{}\\\udc80-\udcff]")
MOST_DENIED = 500  # each is a mount for every command, and a line in the model's prompt

_located: dict[tuple[str, ...], tuple[float, frozenset[Path]]] = {}


async def own_files(program: Sequence[str], env: Mapping[str, str]) -> frozenset[Path]:
    """On Linux the sandbox starts each command through Codex's own program, but does not make that readable."""
    if sys.platform == "win32":
        return frozenset()
    key = os.path.realpath(find_program(program[0], env)), *program
    if key not in _located or _located[key][0] < time.monotonic():
        _located[key] = time.monotonic() + LOCATED_SECONDS, await _locate(program, env)
    return _located[key][1]


async def _locate(program: Sequence[str], env: Mapping[str, str]) -> frozenset[Path]:
    command = [*program, "sandbox", "--permission-profile=:danger-full-access", "--", "/bin/sh", "-c", LOCATE]
    # An empty home has none of the user's settings. Codex makes no links in one that is under its TMPDIR.
    with TemporaryDirectory(prefix="moothall-") as home, TemporaryDirectory(prefix="moothall-") as temporary:
        finished = await agent_cli.status(command, {**env, "CODEX_HOME": home, "TMPDIR": temporary})
    found = frozenset(Path(os.path.realpath(line)) for line in finished.stdout.split("\n") if line.startswith("/"))
    if finished.code != 0 or not found:
        problem = f"Codex cannot be confined to the project, as `codex sandbox` failed. {finished.complaint}"
        raise Failure("failed", problem, "Update Codex.")
    return found


def file_rules(root: Path, own: Collection[Path], env: Mapping[str, str]) -> JsonValue:
    """Secrets are listed one by one: a pattern cannot spare `.env.example`, and hides no folder."""
    needed = {place for path in (root, *own) for place in (path, *path.parents)}
    hidden = {Path(os.path.realpath(path)) for path in (*hidden_in(root), *agent_cli.private_paths(env), *SOURCES)}
    hidden = {path for path in hidden - needed if os.access(path, os.R_OK) and not path.is_char_device()}
    hidden = {path for path in hidden if hidden.isdisjoint(path.parents)}  # a mount inside a denied folder fails
    rules: dict[str, JsonValue] = {":minimal": "read", **{str(path): "read" for path in sorted(own)}}
    project: dict[str, JsonValue] = {".": "read"}
    for path in sorted(_fewer(hidden, root, needed)):
        # A name in the project is shorter, and is taken literally wherever the project lies.
        if root in path.parents and not SPECIAL.search(name := path.relative_to(root).as_posix()):
            project[name] = "deny"
        else:
            rules[_exactly(path)] = "deny"
    return rules | {":workspace_roots": project}


def _fewer(hidden: set[Path], root: Path, needed: set[Path]) -> set[Path]:
    """Where there are too many to list, the folders that are most crowded with them take their place."""
    while (excess := len(hidden) - MOST_DENIED) > 0:
        inside = (path for path in sorted(hidden) if path.is_relative_to(root))
        crowds = Counter(parent for path in inside for parent in path.parents if parent not in needed)
        # The deepest that does away with the excess, or else the one that comes nearest.
        crowded = max(crowds, key=lambda each: (min(crowds[each] - 1, excess), len(each.parts)), default=root)
        if crowds[crowded] < 2:
            break
        hidden = {crowded, *(path for path in hidden if not path.is_relative_to(crowded))}
    return hidden


def _exactly(path: Path) -> str:
    """Codex takes a path such as `app/[id]/.env` for a pattern, and a pattern matches only files."""
    escaped = re.sub(r"[*?\[{}]", r"[\g<0>]", path.as_posix())
    escaped = re.sub(r"[\\\udc80-\udcff]", "?", escaped)  # a backslash, or a byte that is not UTF-8
    return f"{escaped}/**" if escaped != path.as_posix() and path.is_dir() else escaped
