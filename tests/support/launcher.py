"""`launcher.py ADDRESS ARGUMENT...` has the fork server run moothall on our streams, and ends as that ends.

It uses the modules behind `signal` and `socket`, since those two and `json` take twice as long as Python to start.
"""

import _signal as signal
import _socket as socket
import marshal
import os
import sys

RELAYED = {number: number for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
RELAYED[signal.SIGUSR1] = signal.SIGKILL

server = socket.socket(socket.AF_UNIX)
server.connect(sys.argv[1])
request = marshal.dumps((sys.argv[2:], dict(os.environ), os.getcwd()))  # noqa: PTH109 (a slow import)
streams = b"".join(number.to_bytes(4, sys.byteorder) for number in range(3))
server.sendmsg([len(request).to_bytes(4)], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, streams)])
server.sendall(request)


def relay(number, _frame):
    try:  # noqa: SIM105 (a slow import)
        server.send(bytes([RELAYED[number]]))
    except OSError:
        pass  # it has ended already


for number in RELAYED:
    signal.signal(number, relay)
code = int(server.recv(8))
if code < 0:
    for number in RELAYED:
        signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(-code)
os._exit(code)
