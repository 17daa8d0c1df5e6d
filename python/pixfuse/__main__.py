"""The `pixfuse` command of an installed wheel, and `python -m pixfuse`."""

import os
import signal
import sys


def main() -> None:
    command = os.path.join(os.path.dirname(__file__), "pixfuse")
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(command, [command, *sys.argv[1:]])


if __name__ == "__main__":
    main()
