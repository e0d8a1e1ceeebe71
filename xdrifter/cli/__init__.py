"""The ``xdrifter`` command."""

import re
import sys
import traceback
import warnings
from argparse import SUPPRESS, ArgumentParser
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NoReturn

from xdrifter.cli import analyses, commands, flags, transport
from xdrifter.common import XdrifterWarning
from xdrifter.locations import without_credentials
from xdrifter.version import __version__


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one subcommand, and return the exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    options = _make_parser().parse_args(arguments)
    options.warnings = []  # For the report.

    def show(message: Warning | str, *where: object, **more: object) -> None:
        options.warnings.append(without_credentials(message, arguments))
        _report("warning", message, arguments)

    with warnings.catch_warnings():
        warnings.simplefilter("always", XdrifterWarning)
        warnings.showwarning = show
        try:
            with _scheduler(getattr(options, "scheduler", None)):
                options.run(options)
        except KeyboardInterrupt:
            return 130
        except (ValueError, TypeError, OSError, ImportError, RuntimeError, MemoryError) as error:
            _report("error", str(error) or type(error).__name__, arguments)
            return 1
        except Exception as error:
            # A fault keeps its traceback, which may quote a URL.
            trace = "".join(traceback.format_exception(error))
            if (cleaned := without_credentials(trace, arguments)) == trace:
                raise
            print(cleaned, end="", file=sys.stderr)
            return 1
    return 0


def _scheduler(address: str | None) -> AbstractContextManager[object]:
    if address is None:
        return nullcontext()
    try:
        from distributed import Client
    except ImportError:
        raise ImportError(
            "--scheduler needs Dask's cluster client: pip install distributed."
        ) from None
    return Client(address)


def _report(kind: str, message: object, arguments: Sequence[str]) -> None:
    print(f"xdrifter: {kind}:", *without_credentials(message, arguments).split(), file=sys.stderr)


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


def _make_parser() -> ArgumentParser:
    """Build the parser. Flags that are not given stay absent, so the library's defaults hold."""
    parser = _Parser("xdrifter", description="Find the ocean's regions in drifter trajectories.")
    parser.add_argument("--version", action="version", version=f"xdrifter {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    settings = [flags.clustering, flags.selection]
    saved = [flags.result, flags.reading]
    ends = [flags.source, flags.target]
    for run, groups in (
        (commands.cluster, [flags.trajectories, flags.store, *settings]),
        (commands.report, [flags.trajectories, flags.archive, flags.report, *settings]),
        (analyses.boundaries, [*saved, flags.archive, flags.store]),
        (analyses.annotate, [*saved, flags.annotation, flags.store]),
        (analyses.stability, [*saved, flags.stability, flags.store]),
        (analyses.sensitivity, [*saved, flags.archive, flags.sensitivity, flags.table]),
        (analyses.compare, [*saved, flags.comparison, flags.table]),
        (analyses.predict, [flags.result, flags.trajectories, flags.store, flags.selection]),
        (analyses.exchange, [flags.exchange, flags.archive, flags.table, flags.selection]),
        (transport.transport, [flags.trajectories, flags.transport, flags.selection]),
        (transport.forward, [flags.model, flags.source, flags.plume, flags.table]),
        (transport.backward, [flags.model, flags.target, flags.prior, flags.plume, flags.table]),
        (transport.travel_time, [flags.model, *ends, flags.travel_time, flags.table]),
        (transport.connectivity, [flags.model, flags.connectivity, flags.table]),
        (transport.skill, [flags.model, flags.skill, flags.table]),
        (analyses.geojson, [*saved, flags.geojson]),
        (analyses.remove, [flags.removal]),
        (commands.info, [flags.trajectories]),
        (commands.convert, [flags.trajectories, flags.conversion]),
        (commands.demo, [flags.store]),
    ):
        name = run.__name__.replace("_", "-")
        command = subparsers.add_parser(
            name, help=run.__doc__, description=run.__doc__, argument_default=SUPPRESS
        )
        command.set_defaults(run=run)
        for add_flags in groups:
            add_flags(command)
    return parser
