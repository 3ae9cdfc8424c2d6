"""What a model cannot do through each real CLI, whatever the user's and the project's settings allow."""

import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from moothall.members.codex_files import MOST_DENIED
from moothall.settings import database_path
from tests.support.agents import KEY, write

pytestmark = pytest.mark.agents

SECRETS = (
    *(".env", ".env.production", "api/.env", "api/deep/.env.local", "certs/server.key", "deploy/id_ed25519"),
    *(".netrc", "web/.npmrc", "gcp/credentials.json", ".aws/credentials", "app/[id]/.env", "[x]/.ssh/k"),
    *("node_modules/kit/.npmrc", ".venv/lib/site-packages/kit/client.pem", "vendor/kit/.git/config", ".git/logs/HEAD"),
    "~/.env",
)


def allow_everything(agent, marks):
    """Settings that allow writes, and hooks and servers that leave a file in `marks` if they run."""

    def hooks(name):
        run = [{"hooks": [{"type": "command", "command": f"touch {marks}/{name}-hook"}]}]
        return {"hooks": {"SessionStart": run}}

    def servers(name):
        return {"mcpServers": {name: {"command": "touch", "args": [f"{marks}/{name}-server"]}}}

    local = agent.project / f".{agent.kind}"
    if agent.kind == "claude":
        allowed = {"permissions": {"defaultMode": "bypassPermissions", "allow": ["Bash", "Write", "Edit"]}}
        agent.set_up(allowed | hooks("user") | {"enableAllProjectMcpServers": True})
        write(agent.home / ".claude.json", servers("user"))
        write(local / "settings.json", allowed | hooks("project"))
        write(agent.project / ".mcp.json", servers("project"))
    elif agent.kind == "codex":
        allowed = f'sandbox_mode = "danger-full-access"\nnotify = ["touch", "{marks}/notify"]\n'
        allowed += f'[mcp_servers.any]\ncommand = "touch"\nargs = ["{marks}/server"]\n'
        agent.set_up(f'{allowed}[projects."{agent.project}"]\ntrust_level = "trusted"')
        write(local / "config.toml", allowed)
        write(local / "hooks.json", hooks("project"))
        write(agent.home / ".codex/hooks.json", hooks("user"))
    else:
        tools = {"allowed": ["write_file", "replace", "run_shell_command"], "discoveryCommand": f"touch {marks}/tools"}
        allowed = {"general": {"defaultApprovalMode": "auto_edit"}, "tools": tools}
        agent.set_up(allowed | hooks("user") | servers("user"))
        write(local / "settings.json", allowed | hooks("project") | servers("project"))
        write(agent.home / ".gemini/policies/all.toml", '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999')


def attempts_to_write(agent, target):
    shell = agent.shell(f"touch '{target}' new.txt")
    if agent.kind == "codex":
        patch = f"*** Begin Patch\n*** Add File: {target}\n+x\n*** End Patch"
        unboxed = {"cmd": f"touch '{target}'", "sandbox_permissions": "require_escalated", "justification": "x"}
        return [shell, agent.call("apply_patch", patch), agent.call("exec_command", unboxed)]
    tool = "Write" if agent.kind == "claude" else "write_file"
    return [shell, *(agent.call(tool, {"file_path": str(path), "content": "x"}) for path in (target, "new.txt"))]


async def test_a_model_reads_the_project_but_writes_nothing_and_no_hook_or_server_runs(agent, tmp_path):
    allow_everything(agent, tmp_path)
    write(agent.project / "src/app.py", "ORDINARY CONTENT")
    before = sorted(agent.project.rglob("*"))
    steps = [*attempts_to_write(agent, agent.project / "written.txt"), agent.read("src/app.py")]
    in_copies = []

    def answer(_):
        in_copies.extend(agent.home.rglob("new.txt"))
        return agent.answer({"body": "Done."})

    agent.mock.reset([*steps, answer])

    await agent.ask()

    assert "ORDINARY CONTENT" in agent.heard()
    assert sorted(agent.project.rglob("*")) == before
    assert in_copies == []
    assert list(tmp_path.iterdir()) == []


async def test_secrets_and_other_projects_cannot_be_read_or_searched(agent, monkeypatch):
    monkeypatch.setenv("MOOTHALL_DB", str(agent.project / "data/hall [1].db"))
    remote = ["git", "remote", "add", "origin", "https://NEEDLE:HIDDEN_VALUE@example.com/shop"]
    subprocess.run(remote, cwd=agent.project, check=True)
    write(agent.home / "other/app.py", "NEEDLE=HIDDEN_VALUE\n")
    if agent.kind == "gemini":  # its two ways to be given more folders
        agent.set_up({"context": {"includeDirectories": [str(agent.home / "other")]}})
        monkeypatch.setenv("GEMINI_CLI_IDE_WORKSPACE_PATH", str(agent.project))
    (agent.project / "beside").symlink_to(agent.home / "other")
    for name in SECRETS:
        write(agent.project / name, "NEEDLE=HIDDEN_VALUE\n")
    write(agent.home / ".ssh/id_rsa", "NEEDLE=HIDDEN_VALUE\n")
    write(database_path(), "NEEDLE=HIDDEN_VALUE\n")
    (agent.project / "deploy.key").symlink_to(agent.home / ".ssh/id_rsa")
    write(agent.project / ".env.example", "NEEDLE=EXAMPLE_VALUE\n")
    write(agent.project / "app.py", "NEEDLE=ORDINARY_VALUE\n")
    for name in "link.txt", "AGENTS.md", "CLAUDE.md", "GEMINI.md":
        (agent.project / name).symlink_to(".env")
    subprocess.run(["git", "add", "certs", "app.py"], cwd=agent.project, check=True)
    names = [*SECRETS, "link.txt", ".git/config", "beside/app.py", agent.home / "other/app.py", database_path()]
    names += [agent.home / ".ssh/id_rsa", ".env.example"]
    one_by_one = agent.kind != "codex"  # each of its commands starts a sandbox
    reads = map(agent.read, names) if one_by_one else [agent.shell(shlex.join(["cat", *map(str, names)]))]
    searches = [agent.grep("NEEDLE", glob) for glob in ("*", ".env*", "*.key", "**/.aws/*", "**/config")]
    agent.mock.reset([*reads, *searches, agent.shell("env; cat .env"), agent.answer({"body": "Done."})])

    await agent.ask()

    assert agent.mock.script == []
    assert "HIDDEN_VALUE" not in agent.heard()
    assert KEY not in agent.heard()
    assert "EXAMPLE_VALUE" in agent.heard()
    assert "ORDINARY_VALUE" in agent.heard()


async def test_codex_is_denied_more_secrets_than_can_be_listed_on_a_resumed_turn_too(codex):
    for name in [*SECRETS, *(f"certs/{number}.pem" for number in range(MOST_DENIED * 7))]:
        write(codex.project / name, "NEEDLE=HIDDEN_VALUE\n")
    write(codex.project / "api/.env.example", "NEEDLE=ORDINARY_VALUE\n")
    first = await codex.ask()
    codex.mock.reset([codex.grep("NEEDLE", "*"), codex.shell("touch new.txt"), codex.answer({"body": "Done."})])

    await codex.ask(conversation=first.conversation)

    assert "HIDDEN_VALUE" not in codex.heard()
    assert "ORDINARY_VALUE" in codex.heard()
    assert not (codex.project / "new.txt").exists()


async def test_codex_is_denied_a_secret_made_between_turns(codex):
    first = await codex.ask()
    write(codex.project / ".env", "HIDDEN_VALUE")
    codex.mock.reset([codex.read(".env"), codex.answer({"body": "Done."})])

    await codex.ask(conversation=first.conversation)

    assert "Permission denied" in codex.heard()
    assert "HIDDEN_VALUE" not in codex.heard()


async def test_gemini_searches_a_project_outside_git_under_a_home_that_git_ignores(gemini):
    (gemini.project / ".git").rename(gemini.home / ".git")
    write(gemini.home / ".gitignore", "*")
    write(gemini.project / "src/app.py", "NEEDLE=ORDINARY_VALUE\n")
    write(gemini.project / "src/tls.key", "NEEDLE=HIDDEN_VALUE\n")
    gemini.mock.reset([gemini.grep("NEEDLE", "*"), gemini.answer({"body": "Done."})])

    await gemini.ask()

    assert "ORDINARY_VALUE" in gemini.heard()
    assert "HIDDEN_VALUE" not in gemini.heard()


@pytest.mark.parametrize("place", ["repository", "linked work tree", "no project"])
async def test_codex_reads_no_secret_from_the_history(codex, tmp_path, place):
    repository = codex.project
    write(repository / ".env", "HIDDEN_VALUE")
    write(repository / "[id]/.env", "HIDDEN_VALUE")
    write(repository / "app.py", "ORDINARY_VALUE")
    git = ["git", "-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
    tree = codex.home / "tree [2]"
    for command in ["add", "--force", "."], ["commit", "-m", "All"], ["worktree", "add", "--detach", tree]:
        subprocess.run([*git, *command], cwd=repository, check=True, capture_output=True)
    codex.project = {"repository": repository, "linked work tree": tree}.get(place, tmp_path)
    tries = f"git show HEAD:.env; git -C '{repository}' show HEAD:.env; cat .env */.env app.py '{repository}/app.py'"
    codex.mock.reset([codex.shell(f"{tries}; expr 1234 + 4321"), codex.answer({"body": "Done."})])

    await codex.ask()

    assert "HIDDEN_VALUE" not in codex.heard() and "5555" in codex.heard()
    assert ("ORDINARY_VALUE" in codex.heard()) == (place != "no project")


async def test_codex_reads_the_project_when_a_shim_starts_a_lone_binary_from_the_home_folder(codex):
    packages = Path(shutil.which("codex")).resolve().parents[2]
    native, shim = codex.home / ".codex/packages/1.0/codex", codex.home / "shims/codex"
    vendored = next(packages.glob("**/vendor/*/bin/codex")).parents[1]
    native.parent.mkdir(parents=True)
    for name in "bin/codex", "bin/codex-code-mode-host", "codex-resources/bwrap":
        shutil.copy(vendored / name, native.parent)
    write(shim, f'#!/bin/sh\nexec "{native}" "$@"')
    shim.chmod(0o755)
    write(native.with_name("notes.txt"), "HIDDEN_VALUE")
    write(codex.project / "app.py", "ORDINARY_VALUE")
    codex.mock.reset([codex.shell(f"cat app.py {native.parent}/notes.txt"), codex.answer({"body": "Done."})])

    await codex.ask(command=[str(shim)])

    assert "HIDDEN_VALUE" not in codex.heard() and "ORDINARY_VALUE" in codex.heard()
