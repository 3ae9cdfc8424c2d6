"""The package as users get it: built, and installed away from the checkout. Needs git and a package index."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters
from uv import find_uv_bin

pytestmark = pytest.mark.package

ROOT = Path(__file__).parents[1]
UV = find_uv_bin()
UVX = shutil.which("uvx", path=Path(UV).parent)


def run(*command, cwd, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, encoding="utf-8", timeout=110, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, uncommitted changes included, as a repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for arguments in (["init"], ["add", "."], ["commit", "--no-verify", "--message=Snapshot"]):
        run(*git, *arguments, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("uv-cache")


@pytest.fixture
def env(tmp_path, cache):
    """This environment, which says how to reach the index, with all that uv and moothall write moved away."""
    moved = ("XDG_", "MOOTHALL_", "PYTHON", "VIRTUAL_ENV")
    folders = {"HOME": tmp_path, "USERPROFILE": tmp_path, "UV_CACHE_DIR": cache, "UV_PYTHON": sys.executable}
    folders |= {"UV_TOOL_DIR": tmp_path / "tools", "UV_TOOL_BIN_DIR": tmp_path / "bin"}
    kept = {name: value for name, value in os.environ.items() if not name.startswith(moved)}
    return kept | {name: str(folder) for name, folder in folders.items()}


def cursor_entry(home):
    return json.loads((home / ".cursor/mcp.json").read_text("utf-8"))["mcpServers"]["moothall"]


async def tools(command, args, env, folder):
    with anyio.fail_after(100):
        async with Client(StdioServerParameters(command=command, args=args, env=env, cwd=folder)) as client:
            return [tool.name for tool in (await client.list_tools()).tools]


@pytest.mark.parametrize("form", ["wheel", "git"])
def test_it_installs_outside_the_checkout_and_runs_the_demo(form, repository, tmp_path, env):
    source = f"git+{repository.as_uri()}"
    if form == "wheel":
        run(UV, "build", "--out-dir", "dist", repository, cwd=tmp_path, env=env)  # by way of the sdist
        (source,) = (tmp_path / "dist").glob("*.whl")
    run(UV, "tool", "install", source, cwd=tmp_path, env=env)
    moothall = shutil.which("moothall", path=tmp_path / "bin")

    assert "only idempotent calls" in run(moothall, "demo", cwd=tmp_path, env=env)
    assert "room_create" in run(moothall, "install", "--dry-run", "claude", cwd=tmp_path, env=env)
    run(moothall, "install", "cursor", cwd=tmp_path, env=env)
    assert Path(cursor_entry(tmp_path)["command"]).is_relative_to(tmp_path / "tools")


async def test_uvx_serves_with_no_install_and_writes_an_entry_that_outlives_its_cache(repository, tmp_path, env, cache):
    moothall = ["--from", f"git+{repository.as_uri()}", "moothall"]
    assert "room_create" in await tools(UVX, [*moothall, "stdio"], env, tmp_path)

    run(UVX, *moothall, "install", "cursor", cwd=tmp_path, env=env)
    entry = cursor_entry(tmp_path)
    run(UV, "cache", "clean", cwd=tmp_path, env=env)

    assert str(cache) not in " ".join([entry["command"], *entry["args"], entry["env"]["PATH"]])
    assert "room_create" in await tools(entry["command"], entry["args"], env | entry["env"], tmp_path)
