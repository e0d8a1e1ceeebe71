"""Groups of flags, each added to a subcommand by one function."""

from argparse import ArgumentParser
from collections.abc import Callable, Collection
from dataclasses import fields

from xdrifter.cli import values
from xdrifter.options import RESAMPLES, Closeness, Counting, Cut, Options

_PLACES = "WEST,EAST,SOUTH,NORTH, a point LON,LAT[,DEPTH], WKT, north_atlantic or everywhere"
_READERS: dict[object, Callable[[str], object]] = {
    int: int,
    float: float,
    int | str: values.whole_number_or_auto,
}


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
    add(
        "--role",
        action="append",
        type=values.pair,
        metavar="ROLE=NAME",
        help="the variable that is the id, time, lon, lat or depth, like id=Unit",
    )
    add("--id-pattern", metavar="REGEX", help="the part of the id that names the track")
    add("--one-track", dest="id", action="store_false", help="each file holds one track")
    add("--rename", action="append", type=values.pair, metavar="OLD=NEW", help="rename a variable")
    add("--scheduler", metavar="ADDRESS", help="a Dask cluster, like tcp://host:8786")
    _storage(parser)
    add("--group", help="the group of the input that holds the trajectories")
    add(
        "--columns",
        type=lambda names: names.split(","),
        metavar="NAME,NAME,...",
        help="the columns of a text file without a header",
    )
    add("--encoding", help="of a text file that is not UTF-8, like latin-1")
    add("--time-units", metavar="UNITS", help="what a time's numbers count, like unix or excel")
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
    lag = "find almost-invariant sets of bins at this lag instead"
    _options(parser, "clustering", Cut)("--lag", type=values.value, help=lag)
    _options(parser, "clustering by distance", Closeness, besides=Cut.names())
    _counting(parser)


def _counting(parser: ArgumentParser, besides: Collection[str] = ()) -> None:
    _options(parser, "counting", Counting, besides)(
        "--aground-speed",
        dest="drop_aground",
        type=float,
        metavar="KM_A_DAY",
        help="call drifters stuck below this fixed speed",
    )


def _options(
    parser: ArgumentParser, title: str, group: type[Options], besides: Collection[str] = ()
) -> Callable[..., object]:
    """Add a flag for each option of a group."""
    add = parser.add_argument_group(title).add_argument
    for option in fields(group):
        if option.name in besides:
            continue
        meaning, special = option.metadata["meaning"], option.metadata["flag"]
        usual = f"--{option.name.replace('_', '-')}"
        if isinstance(option.default, bool):
            action = "store_false" if option.default else "store_true"
            add(special or usual, dest=option.name, action=action, help=meaning)
        else:
            meaning += "" if option.default is None else f" (default {option.default})"
            read = _READERS.get(option.type, values.value)
            add(*filter(None, [special, usual]), type=read, metavar="VALUE", help=meaning)
    return add


def result(parser: ArgumentParser) -> None:
    parser.add_argument("result", metavar="RESULT", help="a store that cluster -o wrote to")


def archive(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--archive", nargs="+", metavar="INPUT", help="the fixes of a result saved without them"
    )


def annotation(parser: ArgumentParser) -> None:
    for what, example in (("name", "0=Gyre"), ("colour", "0=navy")):
        parser.add_argument(
            f"--{what}",
            dest=f"{what}s",
            action="append",
            type=values.of_cluster,
            metavar=f"CLUSTER={what.upper()}",
            help=f"like {example}; repeat it for each",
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
    add = parser.add_argument
    add("input", nargs="+", metavar="INPUT", help="a saved result or, with --region, trajectories")
    add("--lag", type=values.value, required=True, help="a multiple of the step, like 30D")
    add(
        "--region",
        action="append",
        type=values.named_region,
        metavar="NAME=REGION",
        help="a region of your own, like gulf=-98,-81,18,31; repeat it for each",
    )
    reading(parser)
    of_bins = ("bins", "segment", "time_bins", "depth_bins")
    _options(parser, "sampling, with --region", Counting, besides=of_bins)


def transport(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--lag", type=values.value, help="the model's time step, like 30D (default auto)")
    add(
        "--seasons",
        type=values.seasons,
        help="their number, like 4, or their months, like 11,12,1,2,3,4/5,6,7,8,9,10",
    )
    _file(parser, "MODEL.nc", required=True)
    _counting(parser, besides=("segment", "time_bins"))


def model(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file that transport -o wrote")
    _storage(parser)


def source(parser: ArgumentParser) -> None:
    _place(parser, "--source", f"where the water starts: {_PLACES}")


def target(parser: ArgumentParser) -> None:
    _place(parser, "--target", f"where the water arrives: {_PLACES}")


def prior(parser: ArgumentParser) -> None:
    _place(parser, "--prior", "where it might have started (default everywhere)", required=False)


def _place(parser: ArgumentParser, flag: str, meaning: str, required: bool = True) -> None:
    parser.add_argument(flag, type=values.place, required=required, metavar="PLACE", help=meaning)


def _duration(parser: ArgumentParser, flag: str) -> None:
    add = parser.add_argument
    add(flag, type=values.value, required=True, metavar="TIME", help="like 180D or 10Y")
    add("--month", type=int, help="from 1 to 12, for a seasonal model")


def _intervals(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--resamples", type=int, metavar="N", help=f"default {RESAMPLES}; 0 gives no intervals")
    add("--random-state", type=int, metavar="SEED", help="default 0")


def plume(parser: ArgumentParser) -> None:
    parser.epilog = "--plot FILE.gif draws an animation."
    _duration(parser, "--duration")
    parser.add_argument("--every", type=values.value, metavar="TIME", help="keep a map this often")


def travel_time(parser: ArgumentParser) -> None:
    _duration(parser, "--within")
    _intervals(parser)


def connectivity(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--region",
        action="append",
        type=values.named_place,
        required=True,
        metavar="NAME=PLACE",
        help=f"repeat it for each. A PLACE is {_PLACES}",
    )
    _duration(parser, "--duration")
    _intervals(parser)


def skill(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--horizons", type=values.grids, metavar="TIMES", help="multiples of the lag: 30D,90D")
    add("--random-state", type=int, metavar="SEED", help="default 0")


def geojson(parser: ArgumentParser) -> None:
    parser.add_argument("--time", help="with time bins, a time in the one window to write")
    parser.add_argument("--depth", type=float, help="with depth bins, a depth in the one layer")
    _file(parser, "OUT.geojson", required=True)


def report(parser: ArgumentParser) -> None:
    add = _file(parser, "OUT.html", required=True)
    add("--replicates", type=int, metavar="N", help="measure stability, with e.g. 100")
    add("--transport", dest="model", metavar="MODEL", help="let the map follow water with it")
    add("--exchange-lag", type=values.value, metavar="LAG", help="default 30 steps")
