"""The folder of the sparsefeed program and the drop-in libraries, and the `sparsefeed` command.

The program finds its libraries by a relative path, so it cannot be among the environment's scripts.
This package is apart from the client so that the command imports neither gRPC nor NumPy.
"""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = f"{__path__[0]}/bin/sparsefeed"
    os.execv(program, [program, *sys.argv[1:]])
