"""Check the names of outputs before the long work, and write them after it."""

import glob
import os
import posixpath
import re
from argparse import Namespace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import xarray as xr
lazy import fsspec
lazy import matplotlib

from xdrifter.cli.inputs import given, storage
from xdrifter.locations import address, shown


def check_plot(options: Namespace, *more: str) -> None:
    if "plot" not in options:
        return
    _check_local("--plot", options.plot, options)
    path = Path(options.plot)
    if path.suffix.lower() not in (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".eps", *more):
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
    sources = _inputs(options, "input", "archive", "result", "other", "model")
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
    if Path(options.plot).suffix.lower() == ".gif":
        dataset.itinerary.plot.animation(options.plot)
        print(f"Drew the animation in {options.plot}")
        return
    axes = getattr(dataset.itinerary.plot, plot)()
    np.ravel(axes)[0].figure.savefig(options.plot, dpi=150)
    print(f"Drew the {plot} in {options.plot}")


def draw_without_screen() -> None:
    matplotlib.use("Agg")


def _check_local(flag: str, name: str, options: Namespace) -> None:
    if "://" in name:
        raise ValueError(f"{flag} {shown(name)} is a URL, but this output is a local file.")
    if not (folder := Path(name).parent).is_dir():
        raise FileNotFoundError(f"{flag} {name}: the folder {folder} does not exist.")
    check_spares_inputs(flag, name, options)


def _inputs(options: Namespace, *names: str) -> list[str]:
    return [str(each) for value in given(options, *names).values() for each in np.ravel(value)]


def is_same(output: str, source: str) -> bool:
    """Say whether `output` is `source`, or one of the matches of that pattern."""
    target, pattern = _place(output), _place(source)
    if isinstance(target, Path) and isinstance(pattern, Path):
        return target.exists() and any(map(target.samefile, _matches(pattern)))
    return target == pattern or fnmatchcase(str(target), str(pattern))


def is_within(output: str, source: str) -> bool:
    """Say whether the local `output` is a file of `source`, or would lie in a store of it."""
    pattern, target = _place(source), Path(output).expanduser()
    if not isinstance(pattern, Path):
        return False
    # A link may lead into the store, or out of it.
    around = {target, *target.resolve().parents, *Path(os.path.abspath(target)).parents}  # noqa: PTH100
    return any(
        path.samefile(match) for match in _matches(pattern) for path in around if path.exists()
    )


def _place(location: str) -> Path | str:
    """Return the local path or, in one spelling, the URL where the bytes of a location lie."""
    if os.path.lexists(location):
        return Path(location)
    link = re.split(r"::(?![\da-f:]*\])", location)[-1]  # The last of a chain, sparing IPv6 hosts.
    protocol, remote, _ = link.partition("://")
    if not remote or protocol in ("file", "local"):
        return Path(fsspec.url_to_fs(link)[1])
    kind = fsspec.get_filesystem_class(protocol)  # One class may have several, as s3 and s3a.
    return f"{kind.__name__}:{posixpath.normpath(address(link).partition('://')[2].lstrip('/'))}"


def _matches(pattern: Path) -> list[Path]:
    if pattern.exists():
        return [pattern]
    found = map(Path, glob.glob(str(pattern), recursive=True))  # noqa: PTH207
    return [path for path in found if path.exists()]
