"""Run all benchmarks, or the ones named, and print Markdown tables."""

import argparse
import warnings
from importlib import import_module

from benchmarks.measure import heading

GROUPS = (
    "archive",
    "startup",
    "calls",
    "layouts",
    "selections",
    "text_files",
    "paper",
    "vortices",
    "robustness",
    "findings",
    "pages",
    "transport",
    "latency",
    "scale",
    "growth",
)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}")
    warnings.simplefilter("ignore")
    for name in parser.parse_args().groups or GROUPS:
        module = import_module(f"benchmarks.{name}")
        heading(str(module.__doc__).splitlines()[0].rstrip("."))
        module.run()


if __name__ == "__main__":
    main()
