"""Run the command as ``python -m xdrifter``."""

import sys

from xdrifter.cli import main

if __name__ == "__main__":
    sys.exit(main())
