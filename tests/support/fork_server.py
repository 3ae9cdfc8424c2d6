"""Does moothall's start-up work once, then forks a real moothall for each launcher that connects. See forked.py."""

import atexit
import gc
import marshal
import os
import runpy
import select
import signal
import socket
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path


class Child:
    """A running moothall. It can be selected on, and is ready once it has ended."""

    def __init__(self, pid, launcher):
        self.pid, self.launcher, self.handle = pid, launcher, os.pidfd_open(pid)

    def fileno(self):
        return self.handle

    def relay(self):
        """Pass on a signal from the launcher. If that has died, so does the child."""
        number = b""
        with suppress(OSError):
            number = self.launcher.recv(1)
        os.kill(self.pid, number[0] if number else signal.SIGKILL)

    def report(self):
        code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        with suppress(OSError):
            self.launcher.send(b"%d" % code)

    def close(self):
        self.launcher.close()
        os.close(self.handle)


def serve(listener):
    """Returns only in a new process, which is then to be moothall. It ends with the test run, which holds our input."""
    children = []
    while True:
        ready, _, _ = select.select([sys.stdin, listener, *children, *(each.launcher for each in children)], [], [])
        if sys.stdin in ready:
            for child in children:
                os.kill(child.pid, signal.SIGKILL)
            os._exit(0)
        for child in children[:]:
            if child in ready:
                child.report()
                child.close()
                children.remove(child)
            elif child.launcher in ready:
                child.relay()
        if listener in ready and fork_for(listener.accept()[0], children):
            return listener.close()


@cache
def warm_up():
    gc.disable()
    runpy.run_path(str(Path(__file__).with_name("warm_up.py")))
    gc.freeze()
    gc.enable()


def fork_for(launcher, children):
    """True in the new process."""
    warm_up()  # not before the first launcher, since many runs have none
    length, streams, _, _ = socket.recv_fds(launcher, 4, 3)
    request = launcher.recv(int.from_bytes(length), socket.MSG_WAITALL) if length else b""
    if not request or len(request) < int.from_bytes(length):  # it was killed at once
        launcher.close()
    elif pid := os.fork():
        children.append(Child(pid, launcher))
    else:
        for each in (launcher, *children):
            each.close()
        take_place(streams, *marshal.loads(request))
        return True
    for stream in streams:
        os.close(stream)
    return False


def take_place(streams, arguments, env, cwd):
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    sys.argv = ["moothall", *arguments]
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        os.dup2(streams[number], number)
        os.close(streams[number])
        stream = os.fdopen(number, "w" if number else "r", errors=getattr(sys, name).errors, closefd=False)
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def main():
    def leave():
        """Taking the modules apart costs a short command more than its work. Servers end the whole way."""
        if isinstance(code, int) and not {"serve", "stdio"} & set(sys.argv[1:2]):
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(code)

    code = None
    atexit.register(leave)  # first, so that it runs last
    serve(socket.socket(fileno=int(sys.argv[1])))
    try:
        sys.modules["moothall.cli.app"].main()
    except SystemExit as ending:
        code = ending.code
        raise


if __name__ == "__main__":
    main()
