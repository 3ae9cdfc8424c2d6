"""Looking for faults in the configuration, the members, the clients and the database, without changing any."""

import asyncio
import os
from dataclasses import replace
from pathlib import Path
from typing import Literal

import anyio

from moothall.hall.service import open_hall
from moothall.hall.values import Caller
from moothall.install import entry_check, places
from moothall.install.clients import Client, Entry, clients
from moothall.install.probe import Start, probe
from moothall.members.config import Config
from moothall.members.config_file import load_config
from moothall.members.member import Check
from moothall.members.roster import ONLY_BY_NAME, Listing, Roster, first_member, how_to_name
from moothall.rules.frozen import frozen
from moothall.rules.refusal import Refusal
from moothall.rules.text import counted, one_line
from moothall.settings import Link, config_path, hall_location, used_mark

Area = Literal["configuration", "member", "client", "database", "hall"]
Probes = dict[Start, asyncio.Task[Check]]  # clients mostly share one entry, which is then started once
HALL_SECONDS = 20
LATEST_ROOMS = 1_000  # that are replayed, unless all are asked for: each takes about a millisecond


@frozen
class Finding:
    area: Area
    name: str
    state: Literal["ready", "unchecked", "absent", "fault"]
    detail: str
    fix: str = ""


async def examine(every_room: bool = False) -> list[Finding]:
    config, configuration = _configuration()
    probes: Probes = {}
    async with asyncio.TaskGroup() as tasks:
        members = tasks.create_task(_members(config))
        entries = [tasks.create_task(_client(client, config or Config(), probes, tasks)) for client in clients()]
        database = tasks.create_task(_place(None if every_room else LATEST_ROOMS))
    return [configuration, *members.result(), *(entry.result() for entry in entries), database.result()]


def _configuration() -> tuple[Config | None, Finding]:
    path = config_path()
    try:
        config = load_config()
    except Refusal as refusal:
        return None, _refused("configuration", str(path), refusal)
    if not path.exists():
        return config, Finding("configuration", str(path), "absent", "There is no file, and none is needed.")
    return config, Finding("configuration", str(path), "ready", f"It sets {counted(len(config.members), 'member')}.")


async def _members(config: Config | None) -> list[Finding]:
    if config is None:
        return [Finding("member", "all", "unchecked", "None can run until the configuration is mended.")]
    roster = Roster(config)
    listings = await roster.survey()
    listed = {listing.spec for listing in listings}
    listings += await asyncio.gather(*(roster.listing(s) for s in dict.fromkeys(config.council) if s not in listed))
    found = [_member(listing, roster) for listing in listings]
    if all(each.state in ("absent", "fault") for each in found):
        found.append(Finding("member", "all", "fault", "No member can take a seat.", first_member()))
    elif not config.council and all(each.offer or each.check.state == "fault" for each in listings):
        found.append(Finding("member", "all", "unchecked", ONLY_BY_NAME, how_to_name()))
    return found


def _member(listing: Listing, roster: Roster) -> Finding:
    name, check = listing.spec, listing.check
    if roster.lacks(name):
        return Finding("member", name, "absent", "It is not on PATH.")
    return Finding("member", name, check.state, check.detail, check.fix)


async def _client(client: Client, config: Config, probes: Probes, tasks: asyncio.TaskGroup) -> Finding:
    finding = Finding("client", client.name, "absent", f"{client.title} was not found.")
    fix = f"Run `moothall install {client.name}` in this shell."
    try:
        entry = entry_check.read_entry(client)
    except Refusal as refusal:
        return _refused("client", client.name, refusal)
    if entry is None:
        return replace(finding, detail=f"{client.title} has no moothall entry.", fix=fix) if client.found else finding
    if entry.disabled or not entry.enabled:
        return replace(finding, detail="Its entry is turned off.", fix=f"Turn it on in {client.servers}.")
    if entry.remote:
        return _addressed(client, entry)
    start = entry_check.start_of(client, entry)
    if faults := list(entry_check.faults(start, config)):
        if entry_check.other_place(start) and not places.place_of(os.environ):  # install alone would keep it
            fix = f"Set MOOTHALL_DB or MOOTHALL_URL to what both should use. {fix}"
        return replace(finding, state="fault", detail=" ".join(faults), fix=fix)
    if start not in probes:
        probes[start] = tasks.create_task(probe(start))
    check = await probes[start]
    if check.state == "fault":
        if entry.options:
            fix = f"Check the arguments after `stdio` in {client.servers}, which install keeps. {fix}"
        return replace(finding, state="fault", detail=f"Its entry was run. {check.detail}", fix=fix)
    detail = f"Its entry uses the same rooms as this shell, and its PATH finds the members. {check.detail}"
    if keyless := ", ".join(entry_check.keyless(client, start, config)):
        detail += f" It is not given this shell's key for {keyless}."
    advice = f"To seat {keyless} from there, set api_key in {config_path()}." if keyless else ""
    return replace(finding, state="ready", detail=detail, fix=advice)


def _addressed(client: Client, entry: Entry) -> Finding:
    address, here = places.address_of(entry.url or entry.httpUrl), entry_check.shells_place()
    if os.environ.get(places.URL, "").strip() and address != here:
        detail = f"It uses {places.in_words(address)}, but this shell uses {places.in_words(here)}."
        return Finding("client", client.name, "fault", detail, f"Change the address in {client.servers}.")
    return Finding("client", client.name, "unchecked", "Its entry has an address, which was not tried.")


async def _place(most: int | None) -> Finding:
    area: Area = "hall" if os.environ.get(places.URL, "").strip() else "database"
    try:
        location = hall_location()
        if isinstance(location, Link):
            return await _hall(location)
        return await (_file(location, most) if isinstance(location, Path) else _audited(location, most))
    except Refusal as refusal:
        return _refused(area, entry_check.shells_place(), refusal)


async def _hall(link: Link) -> Finding:
    with anyio.move_on_after(HALL_SECONDS):
        async with open_hall(link) as hall:
            known = await hall.projects.who(Caller(""))
        whose = f"The key is {one_line(known.user)}'s." if known.signed_in else "It asks for no key."
        return Finding("hall", link.address, "ready", f"It answers. {whose}")
    return Finding("hall", link.address, "fault", f"It did not answer within {HALL_SECONDS} s.", "Check MOOTHALL_URL.")


async def _file(path: Path, most: int | None) -> Finding:
    finding = Finding("database", str(path), "absent", "It will be made on first use.")
    try:
        nearest = next(each for each in (path, *path.parents) if each.exists())
        usable = os.access(nearest, os.W_OK) and nearest.is_dir() == (nearest != path)
    except OSError:
        usable = False
    if not usable:
        fix = "Set MOOTHALL_DB to a file in a folder that you can write."
        return replace(finding, state="fault", detail="No database can be written there.", fix=fix)
    if nearest != path or not (path.stat().st_size or used_mark(path).exists()):
        return finding
    return await _audited(path, most)


async def _audited(location: Path | str, most: int | None) -> Finding:
    name = entry_check.shells_place()
    async with open_hall(location) as hall:
        rooms, faults = await hall.audit(most)
    if faults:
        fix = "Keep a copy of it, then restore a backup or set MOOTHALL_DB to a new one."
        return Finding("database", name, "fault", " ".join(faults), fix)
    rest = "Those are the latest. To check every room, run `moothall doctor --all`." if rooms == most else ""
    return Finding("database", name, "ready", f"{counted(rooms, 'log')} replayed, and no snapshot differs.", rest)


def _refused(area: Area, name: str, refusal: Refusal) -> Finding:
    return Finding(area, name, "fault", refusal.problem, refusal.next_step)
