"""Run the command as a process of its own, as ``python -m xdrifter`` does."""

import gc
import sys


def run() -> int:
    """Call `main`, and spare the collector its searches of the libraries, which find nothing."""
    gc.disable()
    from xdrifter.cli import main

    gc.freeze()
    gc.set_threshold(100_000)  # Later imports and compilation make many objects too.
    gc.enable()
    status = main()
    gc.freeze()  # Else the interpreter takes every object apart as it exits.
    return status


if __name__ == "__main__":
    sys.exit(run())
