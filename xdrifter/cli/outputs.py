"""Check the names of outputs before the long work, and write them after it."""

from argparse import Namespace
from pathlib import Path

import numpy as np
import xarray as xr

from xdrifter.cli.inputs import given, storage
from xdrifter.cli.places import is_same, is_within
from xdrifter.locations import shown


def check_plot(options: Namespace) -> None:
    if "plot" not in options:
        return
    _check_local("--plot", options.plot, options)
    path = Path(options.plot)
    if path.suffix.lower() not in (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".eps"):
        raise ValueError(f"--plot {path} names no picture format. End it in .png, .pdf or .svg.")


def check_file(options: Namespace, *suffixes: str) -> None:
    """Refuse an ``-o`` file of the wrong kind, or one that would cost the user data."""
    if "output" not in options:
        return
    _check_local("-o", options.output, options)
    path = Path(options.output)
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"-o {path} must end in {' or '.join(suffixes)}.")
    if path.exists() and "overwrite" not in options:
        raise FileExistsError(f"{path} exists. Add --overwrite to replace it.")


def check_spares_inputs(flag: str, name: str, options: Namespace) -> None:
    sources = _inputs(options, "input", "archive", "result", "other")
    if any(is_within(name, source) for source in sources):
        raise ValueError(
            f"{flag} {shown(name)} is one of the inputs, or lies inside one. Choose another name."
        )


def is_own_store(options: Namespace) -> bool:
    """Say whether ``-o`` is the store that the reading flags describe."""
    described = next((name for name in ("archive", "input") if name in options), "result")
    return any(is_same(options.output, source) for source in _inputs(options, described))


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
    axes = getattr(dataset.itinerary.plot, plot)()
    np.ravel(axes)[0].figure.savefig(options.plot, dpi=150)
    print(f"Drew the {plot} in {options.plot}")


def draw_without_screen() -> None:
    import matplotlib

    matplotlib.use("Agg")


def _check_local(flag: str, name: str, options: Namespace) -> None:
    if "://" in name:
        raise ValueError(f"{flag} {shown(name)} is a URL, but this output is a local file.")
    if not (folder := Path(name).parent).is_dir():
        raise FileNotFoundError(f"{flag} {name}: the folder {folder} does not exist.")
    check_spares_inputs(flag, name, options)


def _inputs(options: Namespace, *names: str) -> list[str]:
    return [str(each) for value in given(options, *names).values() for each in np.ravel(value)]
