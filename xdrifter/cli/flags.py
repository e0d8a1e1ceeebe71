"""Groups of flags, each added to a subcommand by one function."""

from argparse import ArgumentParser
from collections.abc import Callable

from xdrifter.cli import values


def trajectories(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "input",
        nargs="+",
        metavar="INPUT",
        help="Zarr, netCDF, CSV, Parquet or AOML text; a glob or URL",
    )
    reading(parser)


def reading(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--rename", action="append", type=values.pair, metavar="OLD=NEW", help="rename a variable")
    add("--scheduler", metavar="ADDRESS", help="a Dask cluster, like tcp://host:8786")
    _storage(parser)
    add("--group", help="the group of the input that holds the trajectories")
    add("--date-format", metavar="FORMAT", help="how a text file spells dates, like %%d/%%m/%%Y")


def _storage(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--storage-option",
        action="append",
        type=values.option,
        metavar="KEY=VALUE",
        help="for an input URL, like anon=true",
    )


def removal(parser: ArgumentParser) -> None:
    result(parser)
    parser.add_argument("--group", help="the group that holds the result")
    _storage(parser)


def conversion(parser: ArgumentParser) -> None:
    parser.add_argument("output", metavar="OUT.zarr", help="the ragged store to create")


def selection(parser: ArgumentParser) -> None:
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


def store(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add("-o", "--output", metavar="STORE", help="a new Zarr store, or the input's own")
    add("--overwrite", action="store_true", help="replace an earlier result in the store")
    add(
        "--output-option",
        action="append",
        type=values.option,
        metavar="KEY=VALUE",
        help="a storage option for an output URL",
    )
    add("--obs", action="store_true", help="write a label for every fix to a new store too")
    add("--plot", metavar="FILE", help="draw a map to a .png, .pdf or .svg file")


def table(parser: ArgumentParser) -> None:
    add = _file(parser, "OUT.nc", required=False)
    add("--plot", metavar="FILE", help="draw the findings to a .png, .pdf or .svg file")


def _file(parser: ArgumentParser, name: str, required: bool) -> Callable[..., object]:
    add = parser.add_argument_group("output").add_argument
    add("-o", "--output", metavar=name, required=required, help="the file to write")
    add("--overwrite", action="store_true", help="replace that file if it exists")
    return add


def clustering(parser: ArgumentParser) -> None:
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


def distances(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("clustering by distance").add_argument
    add("--radius", type=float, help="link tracks this close instead; in km on the sphere")
    add("--distance", choices=["mean", "max"], help="over time (default mean)")
    add("--period", type=values.periods, metavar="X,Y", help="of the plane; either may be empty")
    add("--offset", type=float, help="added to every degree (default: the mean degree)")
    add("--max-gap", type=values.duration, help="the longest gap to interpolate across")
    add("--min-overlap", type=float, metavar="SHARE", help="of the window (default 0.5)")


def counting(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("counting").add_argument
    add("--bins", type=values.bins, metavar="SIZE", help="a size, X,Y, or equal-area like 100km")
    add("--step", type=values.duration, help="time between samples, like 6h, or none (default 1D)")
    add("--segment", type=values.duration, help="length of a segment, or none (default 365D)")
    add("--time-bins", type=values.duration, help="link tracks only within windows of this length")
    add("--geometry", choices=["auto", "sphere", "plane"], help="default auto")
    add("--keep-aground", dest="drop_aground", action="store_false", help="keep stuck drifters")


def result(parser: ArgumentParser) -> None:
    parser.add_argument("result", metavar="RESULT", help="a store that cluster -o wrote to")


def archive(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--archive", nargs="+", metavar="INPUT", help="the fixes of a result saved without them"
    )


def stability(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-n", "--replicates", dest="n", type=int, metavar="N", help="default 100")
    add("--random-state", type=int, metavar="SEED", help="default 0")


def sensitivity(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--bins", type=values.grids, metavar="SIZES", help="like 0.5,1,2 or 100km,200km")
    add("-k", "--n-clusters", type=values.levels, metavar="KS", help="like 4,8,12; default 2-20")
    add("--radius", type=values.numbers, metavar="RADII", help="cluster by distance, at these")


def comparison(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("other", metavar="OTHER", help="a second result, on the same grid")
    add("--permutations", type=int, metavar="N", help="test the difference against sampling")
    add("--random-state", type=int, metavar="SEED", help="default 0")


def exchange(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--lag", type=values.duration, required=True, help="a multiple of the step, like 30D"
    )


def geojson(parser: ArgumentParser) -> None:
    parser.add_argument("--time", help="with time bins, a time in the one window to write")
    _file(parser, "OUT.geojson", required=True)


def report(parser: ArgumentParser) -> None:
    add = _file(parser, "OUT.html", required=True)
    add("--replicates", type=int, metavar="N", help="for stability (default 100); 0 skips it")
    add("--exchange-lag", type=values.duration, metavar="LAG", help="default 30 steps")
