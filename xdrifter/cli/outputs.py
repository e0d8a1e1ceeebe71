"""Check the names of outputs before the long work, and write them after it."""

from argparse import Namespace
from pathlib import Path

import numpy as np
import xarray as xr

from xdrifter.cli.inputs import given, storage
from xdrifter.locations import without_credentials


def check_plot(options: Namespace) -> None:
    if "plot" not in options:
        return
    path = Path(options.plot)
    if path.suffix.lower() not in (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".eps"):
        raise ValueError(f"--plot {path} names no picture format. End it in .png, .pdf or .svg.")
    _check_folder("--plot", options.plot)


def check_file(options: Namespace, *suffixes: str) -> None:
    """Refuse an ``-o`` file of the wrong kind, or one that would cost the user data."""
    if "output" not in options:
        return
    _check_folder("-o", options.output)
    path = Path(options.output)
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"-o {path} must end in {' or '.join(suffixes)}.")
    if not path.exists():
        return
    if _is_input(path, options):
        raise ValueError(f"-o {path} is one of the inputs. Choose another name.")
    if "overwrite" not in options:
        raise FileExistsError(f"{path} exists. Add --overwrite to replace it.")


def save_result(result: xr.Dataset, options: Namespace) -> None:
    if "output" not in options:
        return
    own_store = options.output in _inputs(options, "input", "archive") or (
        options.output == getattr(options, "result", None) and "archive" not in options
    )
    settings = given(options, "overwrite", "obs", *["group"] * own_store)
    if "output_option" in options:
        settings["storage_options"] = dict(options.output_option)
    elif own_store:
        settings |= storage(options, options.output)
    try:
        result.itinerary.to_zarr(options.output, **settings)
    except FileExistsError as error:
        raise FileExistsError(str(error).replace("overwrite=True", "--overwrite")) from None
    print(f"Wrote the labels to {without_credentials(options.output)}")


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


def _check_folder(flag: str, name: str) -> None:
    if "://" in name:
        raise ValueError(f"{flag} {name} is a URL, but this output is a local file.")
    if not (folder := Path(name).parent).is_dir():
        raise FileNotFoundError(f"{flag} {name}: the folder {folder} does not exist.")


def _inputs(options: Namespace, *names: str) -> list[str]:
    return [str(each) for value in given(options, *names).values() for each in np.ravel(value)]


def _is_input(path: Path, options: Namespace) -> bool:
    sources = [Path(each) for each in _inputs(options, "input", "archive", "result", "other")]
    return any(
        path.samefile(source) if source.exists() else path.resolve().match(str(source.resolve()))
        for source in sources
        if ":/" not in str(source)
    )
