"""Check the names of outputs before the long work, and write them after it."""

from argparse import Namespace
from pathlib import Path

import numpy as np
import xarray as xr
lazy import matplotlib

from xdrifter import destination
from xdrifter.cli.inputs import given, storage
from xdrifter.locations import shown


def check_plot(options: Namespace, *more: str) -> None:
    if "plot" not in options:
        return
    destination.check_local("--plot", options.plot, all_inputs(options))
    path = Path(options.plot)
    if path.suffix.lower() not in (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".eps", *more):
        raise ValueError(f"--plot {path} names no picture format. End it in .png, .pdf or .svg.")


def check_file(options: Namespace, *suffixes: str) -> None:
    """Refuse an ``-o`` file of the wrong kind, or one that would cost the user data."""
    if "output" not in options:
        return
    permission = None if "overwrite" in options else "--overwrite"
    destination.check_file("-o", options.output, all_inputs(options), suffixes, permission)


def is_own_store(options: Namespace) -> bool:
    """Say whether ``-o`` is the store that the reading flags describe."""
    described = next((name for name in ("archive", "input") if name in options), "result")
    return any(
        destination.is_same(options.output, source) for source in _inputs(options, described)
    )


def save_result(result: xr.Dataset, options: Namespace) -> None:
    if "output" not in options:
        return
    own_store = is_own_store(options)
    settings = given(options, "overwrite", "obs", *["group"] * own_store)
    if "output_option" in options:
        settings["storage_options"] = dict(options.output_option)
    elif own_store:
        settings |= storage(options, options.output)
    try:
        result.itinerary.to_zarr(options.output, **settings)
    except FileExistsError as error:
        raise FileExistsError(str(error).replace("overwrite=True", "--overwrite")) from None
    print(f"Wrote the labels to {shown(options.output)}")


def save_table(table: xr.Dataset, options: Namespace) -> None:
    if "output" in options:
        table.drop_encoding().to_netcdf(options.output)
        print(f"Wrote {options.output}")


def draw(dataset: xr.Dataset, plot: str, options: Namespace) -> None:
    if "plot" not in options:
        return
    draw_without_screen()
    if Path(options.plot).suffix.lower() == ".gif":
        dataset.itinerary.plot.animation(options.plot)
        print(f"Drew the animation in {options.plot}")
        return
    axes = getattr(dataset.itinerary.plot, plot)()
    np.ravel(axes)[0].figure.savefig(options.plot, dpi=150)
    print(f"Drew the {plot} in {options.plot}")


def draw_without_screen() -> None:
    matplotlib.use("Agg")


def all_inputs(options: Namespace) -> list[str]:
    return _inputs(options, "input", "archive", "result", "other", "model")


def _inputs(options: Namespace, *names: str) -> list[str]:
    return [str(each) for value in given(options, *names).values() for each in np.ravel(value)]
