"""Print a table for each module of this folder. Its ``rows(seeds)`` yields the cases."""

import argparse
import pkgutil
import warnings
from importlib import import_module

import numpy as np

from benchmarks import rates


def main() -> None:
    groups = [each.name for each in pkgutil.iter_modules(rates.__path__) if each.name[0] != "_"]
    parser = argparse.ArgumentParser("python -m benchmarks.rates", description=rates.__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(groups)}")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000, help="lower ones served for tuning")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.runs)
    warnings.simplefilter("ignore")
    for name in options.groups or groups:
        module = import_module(f"benchmarks.rates.{name}")
        print(
            f"\n## {str(module.__doc__).rstrip('.')}\n\n| Flow | Counted | Share |\n|---|---|---|"
        )
        for flow, counted, cases in module.rows(seeds):
            share = f"{np.mean(cases):.0%} ({sum(cases)} of {len(cases)})"
            print(f"| {flow} | {counted} | {share} |", flush=True)


if __name__ == "__main__":
    main()
