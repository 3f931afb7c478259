"""The `mvskit` command."""

import signal
import sys

from . import _native
from ._call import silence_drivers


def main() -> int:
    # Python's own handler would only note the signal until the command had finished.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    silence_drivers()
    return _native.main(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
