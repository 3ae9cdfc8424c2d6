"""What installing and uninstalling do to each of a client's files."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import JsonValue

from moothall.install import blocks, files, kits, places
from moothall.install.clients import SERVER, STRICT_JSON, Client, Entry, require_tables
from moothall.install.document import Keys, Syntax, at, differences
from moothall.install.launch import Launch, Place
from moothall.install.places import DATABASE, KEY, PASSWORD_FILE, URL
from moothall.rules.frozen import frozen
from moothall.rules.refusal import Refusal

ALLOWED, RULE = ("permissions", "allow"), f"mcp__{SERVER}"
Variables = dict[str, JsonValue]


@frozen
class Edited:
    text: str
    shown: str = ""  # what is new. Not a diff, whose lines could hold another server's key
    kept: str = ""  # why the file is left as it is, if that is not what was asked
    aside: str = ""  # what else the user should know of the change
    private: bool = False  # it holds a secret


@frozen
class Step:
    what: str
    path: Path
    changed: bool
    edited: Edited


def apply(client: Client, launch: Launch | None, dry_run: bool) -> Iterator[Step]:
    """Install, or with no `launch` uninstall. A refusal ends an install, but an uninstall clears the other files."""
    adding = launch is not None
    refusals: list[Refusal] = []
    edits: list[tuple[str, Path | None, Callable[[str], Edited]]] = [
        ("the server", client.servers, partial(_server, client, launch)),
        ("the database's password", _password_path(client, launch), partial(_password, launch)),
        ("the permission to call its tools", client.permissions, partial(_permission, adding)),
        ("the skill", client.skill, partial(_skill, adding)),
        ("the instructions", client.instructions, partial(_instructions, adding)),
    ]
    for what, path, edit in edits:
        if path and not (adding and refusals):
            try:
                yield _step(what, path, edit, dry_run)
            except Refusal as refusal:
                refusals.append(refusal)
    if client.skill and not adding and not dry_run:
        with suppress(OSError):  # it is not there, or holds the user's files
            client.skill.parent.rmdir()
    if refusals:
        raise refusals[0]


def _step(what: str, path: Path, edit: Callable[[str], Edited], dry_run: bool) -> Step:
    with files.naming(path):
        edited = edit(before := files.read(path))
        changed = edited.text != before
        if changed and files.deletes(path, edited.text):
            edited = replace(edited, aside="and the file itself, which held nothing else")
        if changed and not dry_run:
            files.write(path, edited.text, edited.private)
    return Step(f"{what} ({edited.aside})" if edited.aside else what, path, changed, edited)


def _server(client: Client, launch: Launch | None, text: str) -> Edited:
    settings = client.syntax.load(text)
    entry = client.entry(settings)
    if entry and entry.remote:
        return Edited(text, kept="it has an address, so it is your own; delete it to have one that starts moothall")
    if launch is None:
        return Edited(client.syntax.remove(text, client.keys) if entry else text)
    entry, written = entry or Entry(), at(settings, client.keys)
    unset = {key: value for key, value in client.defaults.items() if at(written, (key,)) is None}
    env = _located(client, launch.place, entry.env)
    edited = _put(client.syntax, text, client.keys, _wanted(client, launch, entry, env, settings) | unset)
    for name in sorted(entry.env.keys() - env.keys()):
        edited = replace(edited, text=client.syntax.remove(edited.text, (*client.keys, "env", name)))
    asides = [_place_aside(launch.place, entry.env, env) if written else "", _key_aside(client, launch.place, env)]
    edited = replace(edited, aside="; ".join(filter(None, asides)))
    key = launch.place.key
    return _with_key(client, edited, key) if key and env.get(KEY) == key != entry.env.get(KEY) else edited


def _located(client: Client, place: Place, old: Variables) -> Variables:
    """An entry's variables, leading where they should. One place's secret never goes along to another."""
    if not place.chosen and places.place_of(old):
        return old
    stays = places.is_same(places.place_of(old), places.place_of(place.env))
    env = {name: value for name, value in old.items() if stays or name not in (URL, KEY, DATABASE, PASSWORD_FILE)}
    env |= place.env
    if place.password:
        env[PASSWORD_FILE] = str(places.password_file(client.name))
    if place.key and client.desktop:
        env[KEY] = place.key
    elif place.key and not (client.inherits or client.forwards):
        env.setdefault(KEY, f"${KEY}")
    return env


def _place_aside(place: Place, old: Variables, new: Variables) -> str:
    before, after = places.place_of(old), places.place_of(new)
    if place.chosen and before != after:
        return f"its {'hall' if URL in new else 'database'} changes from {before or 'the default'} to {after}"
    own = after != places.place_of(place.env)
    return f"it keeps its own {'hall' if new.get(URL) else 'database'}, {after}" if own else ""


def _key_aside(client: Client, place: Place, env: Variables) -> str:
    if place.key and client.desktop:
        return "it holds your key"
    return f"start {client.title} where {KEY} is set" if place.key and env.get(KEY, f"${KEY}") == f"${KEY}" else ""


def _with_key(client: Client, edited: Edited, key: str) -> Edited:
    if repository := files.repository_of(client.servers):
        problem = f"It would hold your key, and could be committed to the repository {repository}."
        raise Refusal("in_repository", problem, f"Move it out; or install with no {KEY} set, and add that by hand.")
    return replace(edited, shown=edited.shown.replace(key, "[hidden]"), private=True)


def _wanted(client: Client, launch: Launch, entry: Entry, env: Variables, settings: JsonValue) -> Variables:
    command, *args = launch.command
    wanted: Variables = {"command": command, "args": [*args, *entry.options]}
    if client.forwards:
        names = dict.fromkeys([*launch.forwarded, *_provider_variables(settings), *([KEY] if env.get(URL) else [])])
        wanted["env_vars"] = [*entry.env_vars, *(name for name in names if name not in entry.env_vars)]
    return wanted | {"env": {**env, **launch.env, "PATH": launch.path(str(env.get("PATH", "")))}}


def _password_path(client: Client, launch: Launch | None) -> Path | None:
    """None if there is no password to write or to delete. A shell that has none leaves a database's alone."""
    path = places.password_file(client.name)
    if launch and launch.place.password:
        return path
    return path if path.exists() and not launch else None


def _password(launch: Launch | None, _text: str) -> Edited:
    return Edited(places.password_line(launch.place.password if launch else ""), private=True)


def _provider_variables(settings: JsonValue) -> list[str]:
    """What Codex needs as a member, if the user has pointed it at a provider of their own."""
    name = at(settings, ("model_providers", str(at(settings, ("model_provider",))), "env_key"))
    return [name] if isinstance(name, str) else []


def _permission(adding: bool, text: str) -> Edited:
    settings = STRICT_JSON.load(text)
    require_tables(settings, ALLOWED[:-1])
    rules = at(settings, ALLOWED) or []
    if not isinstance(rules, list):
        raise Refusal("bad_file", "permissions.allow is not a list.", "Mend or delete it.")
    if (RULE in rules) == adding:
        return Edited(text)
    if adding:
        return _put(STRICT_JSON, text, ALLOWED, [*rules, RULE])
    return Edited(STRICT_JSON.remove(text, (*ALLOWED, rules.index(RULE))))


def _skill(adding: bool, text: str) -> Edited:
    if text and kits.SKILL_MARK not in text:
        return Edited(text, kept="it is your own")
    return Edited(kits.skill(), kits.skill()) if adding else Edited("")


def _instructions(adding: bool, text: str) -> Edited:
    if adding:
        return Edited(blocks.with_block(text, kits.BLOCK, kits.snippet()), kits.snippet())
    return Edited(blocks.without_block(text, kits.BLOCK))


def _put(syntax: Syntax, text: str, keys: Keys, wanted: JsonValue) -> Edited:
    shown = []
    for where, value in differences(keys, at(syntax.load(text), keys), wanted):
        text = syntax.put(text, where, value)
        shown.append(f"{'.'.join(map(str, where))} = {json.dumps(value, indent=2, ensure_ascii=False)}")
    return Edited(text, "\n".join(shown))
