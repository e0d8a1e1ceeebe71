"""The subcommands and their flags."""

import re
from argparse import SUPPRESS, ArgumentParser
from typing import Any, NoReturn

from xdrifter.cli import commands, values
from xdrifter.version import __version__


class _Parser(ArgumentParser):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # Otherwise a box such as -80,0,10,60 is taken for a flag.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"xdrifter: error: {message}. See {self.prog} --help.\n")


def make_parser() -> ArgumentParser:
    """Build the parser. Flags that are not given stay absent, so the library's defaults hold."""
    parser = _Parser("xdrifter", description="Find the ocean's regions in drifter trajectories.")
    parser.add_argument("--version", action="version", version=f"xdrifter {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    for run, groups in (
        (commands.cluster, [_input, _output, _clustering, _distances, _counting, _selection]),
        (commands.info, [_input]),
        (commands.convert, [_input, _conversion]),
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
    add = parser.add_argument
    add(
        "input",
        nargs="+",
        metavar="INPUT",
        help="Zarr, netCDF, CSV, Parquet or AOML text; a glob or URL",
    )
    add("--rename", action="append", type=values.pair, metavar="OLD=NEW", help="rename a variable")
    add("--scheduler", metavar="ADDRESS", help="a Dask cluster, like tcp://host:8786")
    add(
        "--storage-option",
        action="append",
        type=values.option,
        metavar="KEY=VALUE",
        help="for a URL, like anon=true",
    )
    add("--group", help="the group of the input that holds the trajectories")
    add("--date-format", metavar="FORMAT", help="how a text file spells dates, like %%d/%%m/%%Y")


def _conversion(parser: ArgumentParser) -> None:
    parser.add_argument("output", metavar="OUT.zarr", help="the ragged store to create")


def _selection(parser: ArgumentParser) -> None:
    add = parser.add_argument_group(
        "selection", "A REGION is WEST,EAST,SOUTH,NORTH, a WKT polygon, or north_atlantic."
    ).add_argument
    add("--released-in", type=values.region, metavar="REGION", help="trajectories that start there")
    add("--within", type=values.region, metavar="REGION", help="fixes that lie there")
    add(
        "--time",
        type=values.period,
        metavar="START/END",
        help="like 1995/2004-06; either may be empty",
    )
    add("--months", type=values.numbers, metavar="M,M,...", help="like 12,1,2")
    add("--drogue", choices=["drogued", "undrogued", "unknown"])
    add("--where", metavar="VARIABLE", help="a boolean variable, per trajectory or per fix")


def _output(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add("-o", "--output", metavar="STORE", help="a new Zarr store, or the input's own")
    add("--overwrite", action="store_true", help="replace an earlier result in the store")
    add("--obs", action="store_true", help="write a label for every fix to a new store too")
    add("--plot", metavar="FILE", help="draw the regions to a .png, .pdf or .svg file")


def _clustering(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("clustering").add_argument
    add("-k", "--n-clusters", type=int, metavar="K", help="how many clusters (default 10)")
    add("--method", choices=["hierarchical", "kway"], help="default hierarchical")
    add("--refine", action="store_true", help="move single segments while NCut falls")
    add(
        "--lag", type=values.duration, help="find almost-invariant sets of bins at this lag instead"
    )
    add("--min-cluster-size", type=int, metavar="N", help="smaller groups become outliers")
    add("--components", choices=["all", "largest"], help="which separate seas to keep")
    add("--random-state", type=int, metavar="SEED", help="default 0")


def _distances(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("clustering by distance").add_argument
    add("--radius", type=float, help="link tracks this close instead; in km on the sphere")
    add("--distance", choices=["mean", "max"], help="over time (default mean)")
    add("--period", type=values.periods, metavar="X,Y", help="of the plane; either may be empty")
    add("--offset", type=float, help="added to every degree (default: the mean degree)")
    add("--max-gap", type=values.duration, help="the longest gap to interpolate across")
    add("--min-overlap", type=float, metavar="SHARE", help="of the window (default 0.5)")


def _counting(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("counting").add_argument
    add("--bins", type=values.bins, metavar="SIZE", help="a size, X,Y, or equal-area like 100km")
    add("--step", type=values.duration, help="time between samples, like 6h, or none (default 1D)")
    add("--segment", type=values.duration, help="length of a segment, or none (default 365D)")
    add("--time-bins", type=values.duration, help="link tracks only within windows of this length")
    add("--geometry", choices=["auto", "sphere", "plane"], help="default auto")
    add("--keep-aground", dest="drop_aground", action="store_false", help="keep stuck drifters")
