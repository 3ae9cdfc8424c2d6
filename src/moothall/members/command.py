"""A member that is any program: a request as JSON on its stdin, the reply on its stdout."""

import json
import os

from moothall.members.config import MemberConfig
from moothall.members.member import Check, Failure, Profile, Reply, Request
from moothall.members.process import find_program, run
from moothall.rules.frozen import frozen

FIX = 'Run it by hand with {"prompt": "…", "schema": {…}} on stdin. It should print one JSON object and exit 0.'


@frozen
class CommandMember:
    profile: Profile
    config: MemberConfig

    async def ask(self, request: Request) -> Reply:
        command = [*self.config.command, *self.config.args]
        stdin = json.dumps({"prompt": request.prompt, "schema": request.schema}) + "\n"
        finished = await run(command, os.environ | self.config.env, request.folder, stdin)
        if finished.code != 0:
            raise Failure("failed", f"{command[0]} failed. {finished.complaint}", FIX)
        if not finished.stdout.strip():
            raise Failure("empty_reply", f"{command[0]} printed nothing. {finished.complaint}", FIX)
        return Reply(finished.stdout.strip())

    def check_installed(self) -> None:
        find_program(self.config.command[0], os.environ | self.config.env)

    async def check(self) -> Check:
        try:
            program = find_program(self.config.command[0], os.environ | self.config.env)
        except Failure as failure:
            return Check("fault", failure.problem, failure.fix)
        return Check("unchecked", f"{program} exists, and was not run.")
