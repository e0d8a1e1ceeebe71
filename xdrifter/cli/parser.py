"""The subcommands and their flags."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError
from typing import Any, NoReturn

from xdrifter.cli import commands
from xdrifter.version import __version__


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"xdrifter: error: {message}. See {self.prog} --help.\n")


def make_parser() -> ArgumentParser:
    """Build the parser. Flags that are not given stay absent, so the library's defaults hold."""
    parser = _Parser("xdrifter", description="Find the ocean's regions in drifter trajectories.")
    parser.add_argument("--version", action="version", version=f"xdrifter {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    for run, groups in (
        (commands.cluster, [_input, _output, _clustering, _counting]),
        (commands.info, [_input]),
        (commands.demo, [_output]),
    ):
        command = subparsers.add_parser(
            run.__name__, help=run.__doc__, description=run.__doc__, argument_default=SUPPRESS
        )
        command.set_defaults(run=run)
        for add_flags in groups:
            add_flags(command)
    return parser


def _input(parser: ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help="a Zarr store, a netCDF file or a URL")


def _output(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add("-o", "--output", metavar="STORE", help="a new Zarr store, or the input's own")
    add("--overwrite", action="store_true", help="replace an earlier result in the store")
    add("--obs", action="store_true", help="write a label for every fix to a new store too")
    add("--plot", metavar="FILE", help="draw the regions to a .png, .pdf or .svg file")


def _clustering(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("clustering").add_argument
    add("-k", "--n-clusters", type=int, metavar="K", help="how many clusters (default 10)")
    add("--min-cluster-size", type=int, metavar="N", help="smaller groups become outliers")
    add("--components", choices=["all", "largest"], help="which separate seas to keep")
    add("--random-state", type=int, metavar="SEED", help="default 0")


def _counting(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("counting").add_argument
    add("--bins", type=_bins, metavar="SIZE", help="a size, or X,Y (default 1)")
    add("--step", type=_duration, help="time between samples, like 6h, or none (default 1D)")
    add("--segment", type=_duration, help="length of a segment, or none (default 365D)")
    add("--geometry", choices=["auto", "sphere", "plane"], help="default auto")
    add("--keep-aground", dest="drop_aground", action="store_false", help="keep stuck drifters")


def _bins(text: str) -> Any:
    try:
        sizes = [float(part) for part in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is neither a size nor two sizes like 2,1") from None
    return sizes[0] if len(sizes) == 1 else sizes


def _duration(text: str) -> str | float | None:
    try:
        return float(text)
    except ValueError:
        return None if text.lower() == "none" else text
