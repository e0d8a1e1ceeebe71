"""The subcommands and the flags that each takes."""

import re
from argparse import SUPPRESS, ArgumentParser
from typing import Any, NoReturn

from xdrifter.cli import analyses, commands, flags
from xdrifter.locations import without_credentials
from xdrifter.version import __version__


class _Parser(ArgumentParser):
    def parse_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Join a value such as -80,0,10,60 to its flag, or it would be taken for a flag itself."""
        joined: list[str] = []
        for word in args:
            if joined and re.fullmatch(r"--[\w-]+", joined[-1]) and re.match(r"-\.?\d", word):
                joined[-1] += f"={word}"
            else:
                joined.append(word)
        return super().parse_args(joined, namespace)

    def error(self, message: str) -> NoReturn:
        # A stray KEY=VALUE may be a secret.
        message = re.sub(r"(?<=\s)(\w+)=[^\s']+(?=\s|$)", r"\1=...", without_credentials(message))
        self.exit(2, f"xdrifter: error: {message}. See {self.prog} --help.\n")


def make_parser() -> ArgumentParser:
    """Build the parser. Flags that are not given stay absent, so the library's defaults hold."""
    parser = _Parser("xdrifter", description="Find the ocean's regions in drifter trajectories.")
    parser.add_argument("--version", action="version", version=f"xdrifter {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    settings = [flags.clustering, flags.selection]
    saved = [flags.result, flags.reading]
    for run, groups in (
        (commands.cluster, [flags.trajectories, flags.store, *settings]),
        (commands.report, [flags.trajectories, flags.archive, flags.report, *settings]),
        (analyses.stability, [*saved, flags.stability, flags.store]),
        (analyses.sensitivity, [*saved, flags.archive, flags.sensitivity, flags.table]),
        (analyses.compare, [*saved, flags.comparison, flags.table]),
        (analyses.predict, [flags.result, flags.trajectories, flags.store, flags.selection]),
        (analyses.exchange, [*saved, flags.archive, flags.exchange, flags.table]),
        (analyses.geojson, [*saved, flags.geojson]),
        (analyses.remove, [flags.removal]),
        (commands.info, [flags.trajectories]),
        (commands.convert, [flags.trajectories, flags.conversion]),
        (commands.demo, [flags.store]),
    ):
        command = subparsers.add_parser(
            run.__name__, help=run.__doc__, description=run.__doc__, argument_default=SUPPRESS
        )
        command.set_defaults(run=run)
        for add_flags in groups:
            add_flags(command)
    return parser
