"""What each subcommand does. The docstrings are its help."""

from argparse import Namespace
from itertools import chain
from pathlib import Path
from typing import Any

import xarray as xr

import xdrifter
from xdrifter.locations import without_credentials

_SHARED = ("n_clusters", "random_state", "bins", "step", "time_bins", "geometry", "drop_aground")
_CUTTING = ("method", "min_cluster_size", "components", "segment")
# Each call's own flags. The first one given chooses the call.
_CALLS = {
    "cluster_by_distance": ("radius", "distance", "period", "offset", "max_gap", "min_overlap"),
    "almost_invariant": ("lag", *_CUTTING),
    "cluster": ("refine", *_CUTTING),
}


def cluster(options: Namespace) -> None:
    """Cluster trajectories, print the clusters, and save the labels and a map."""
    _check_plot(options)
    dataset = _selected(_open(options), options)
    _deliver(_clustered(dataset, options), options)


def info(options: Namespace) -> None:
    """Show the layout and the variables that were found, and any result."""
    from xdrifter.overview import overview

    print(overview(_open(options)))


def convert(options: Namespace) -> None:
    """Write any input as a CF ragged Zarr store, which later runs read fastest."""
    from xdrifter.files import convert

    convert(_sources(options), options.output, **_reading(options))
    print(f"Wrote {without_credentials(options.output)}")


def demo(options: Namespace) -> None:
    """Run the whole job on simulated drifters, offline, into demo.zarr and demo.png."""
    if "output" not in options:
        options.output, options.overwrite = "demo.zarr", True
    options.plot = getattr(options, "plot", "demo.png")
    _check_plot(options)
    dataset = xdrifter.datasets.simulated_ocean()
    print(f"Simulated {dataset.sizes['traj']:,} drifters in the North Atlantic.")
    _deliver(dataset.itinerary.cluster(12), options)


def _sources(options: Namespace) -> Any:
    return options.input[0] if len(options.input) == 1 else options.input


def _reading(options: Namespace) -> dict[str, Any]:
    renames = {"rename": dict(getattr(options, "rename", ()))}
    return renames | _storage(options, options.input[0]) | _given(options, "date_format", "group")


def _storage(options: Namespace, location: str) -> dict[str, Any]:
    remote = "storage_option" in options and "://" in location
    return {"storage_options": dict(options.storage_option)} if remote else {}


def _open(options: Namespace) -> xr.Dataset:
    return xdrifter.open_dataset(_sources(options), **_reading(options))


def _selected(dataset: xr.Dataset, options: Namespace) -> xr.Dataset:
    criteria = _given(options, "released_in", "within", "time", "months", "drogue", "where")
    if "where" in criteria:
        if options.where not in dataset.variables:
            raise ValueError(f"--where {options.where}: the input has no such variable.")
        criteria["where"] = dataset[options.where]
    return (
        dataset.itinerary.select(**criteria, **_given(options, "geometry")) if criteria else dataset
    )


def _clustered(dataset: xr.Dataset, options: Namespace) -> xr.Dataset:
    call = next((call for call, flags in _CALLS.items() if flags[0] in options), "cluster")
    if stray := sorted(set(_given(options, *chain(*_CALLS.values()))) - set(_CALLS[call])):
        clash = "without --radius" if call == "cluster" else f"with --{_CALLS[call][0]}"
        raise ValueError(f"--{stray[0].replace('_', '-')} has no meaning {clash}. Leave it out.")
    given = _given(options, *_SHARED, *_CALLS[call])
    if call == "almost_invariant":
        given.setdefault("n_clusters", 10)
    return getattr(dataset.itinerary, call)(**given)


def _given(options: Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(options, name) for name in names if name in options}


def _check_plot(options: Namespace) -> None:
    """Find a bad name before the long work, not after it."""
    if "plot" not in options:
        return
    path = Path(options.plot)
    if path.suffix.lower() not in (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".eps"):
        raise ValueError(f"--plot {path} names no picture format. End it in .png, .pdf or .svg.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"--plot {path}: the folder {path.parent} does not exist.")


def _deliver(result: xr.Dataset, options: Namespace) -> None:
    from xdrifter.cli.table import cluster_table

    print(cluster_table(result))
    if "output" in options:
        own_store = options.output in getattr(options, "input", ())
        given = _given(options, "overwrite", "obs", *["group"] * own_store)
        result.itinerary.to_zarr(options.output, **given, **_storage(options, options.output))
        print(f"Wrote the labels to {without_credentials(options.output)}")
    if "plot" in options:
        import matplotlib

        matplotlib.use("Agg")
        result.itinerary.plot.regions().figure.savefig(options.plot, dpi=150)
        print(f"Drew the regions in {options.plot}")
