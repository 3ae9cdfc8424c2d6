"""What moothall loads and builds on first use, whatever its settings. The fork server does it once for every command.

Nothing here may read the environment or leave a thread, a file or a connection open.
"""

import importlib
import sys
from functools import cache

import typer.main
from pydantic import BaseModel, TypeAdapter
from sqlalchemy import create_engine

from moothall.cli.app import app
from moothall.driver import prompts
from moothall.hall import seam, wire
from moothall.store import engine, memory, rooms, seats, tracks
from moothall.store.adapters import adapter
from moothall.web import templating

MODULES = """
    moothall.cli.batch moothall.cli.following moothall.cli.reports moothall.driver.drive moothall.driver.loop
    moothall.hall.exporting moothall.hall.importing moothall.hall.remote moothall.hall.restoring
    moothall.mcp.council_tools moothall.mcp.hall_tool moothall.mcp.memory_tools moothall.mcp.room_tools
    moothall.mcp.stdio moothall.members.config_file moothall.members.roster moothall.members.wire.models
    moothall.web.app moothall.workspace.gathering
    anyio._backends._asyncio anyio._core._subprocesses encodings.idna openai.resources.chat psutil
    pydantic_ai.models.openai rapidfuzz.distance typer._adapters unidiff uvicorn.protocols.http.auto
"""


def build_validators():
    for kind in (rooms.Room, seats.Reading, seats.LastWrite, tracks.Lesson, tracks.Track, memory.Recalled):
        adapter(kind)
    for call in seam.CALLS.values():
        wire.request_model(call)
        wire._results(call)
    ours = [module for name, module in sys.modules.items() if name.startswith(("moothall.", "mcp_types"))]
    for value in [value for module in ours for value in vars(module).values()]:
        if isinstance(value, TypeAdapter):
            value.rebuild()
        elif isinstance(value, type(BaseModel)) and value is not BaseModel:
            value.model_rebuild()


def compile_templates():
    for environment in (prompts._templates(), templating._environment()):
        for name in environment.list_templates():
            environment.get_template(name)


def build_commands():
    typer.main.get_command = cache(typer.main.get_command)
    typer.main.get_command(app)


def rehearse_migration():
    """Each new database is still migrated, but by an alembic that has done it before."""
    database = create_engine("sqlite://")
    with database.begin() as connection:
        engine.migrate(connection, "A database in memory")
    database.dispose()


for name in MODULES.split():
    importlib.import_module(name)
build_validators()
compile_templates()
build_commands()
rehearse_migration()
