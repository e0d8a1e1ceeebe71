"""Open what the flags name, and cluster it as they say."""

from argparse import Namespace
from itertools import chain
from typing import Any

import xarray as xr

import xdrifter
from xdrifter.locations import shown
from xdrifter.options import Closeness, Counting, Cut
from xdrifter.tracks.naming import ROLES
lazy from xdrifter import result
lazy from xdrifter.result import has_fixes
lazy from xdrifter.transport.model import is_model

_CRITERIA = ("released_in", "within", "time", "months", "drogue", "where")
# Each call's flags. The first one given chooses the call.
_CALLS = {
    "cluster_by_distance": Closeness.names(),
    "almost_invariant": [
        "lag",
        *(name for name in Cut.names() if name not in ("refine", "weights")),
    ],
    "cluster": Cut.names(),
}


def given(options: Namespace, *names: str) -> dict[str, Any]:
    """Return those of the named flags that were given."""
    return {name: getattr(options, name) for name in names if name in options}


def storage(options: Namespace, location: str) -> dict[str, Any]:
    remote = "storage_option" in options and "://" in location
    return {"storage_options": dict(options.storage_option)} if remote else {}


def reading(options: Namespace) -> dict[str, Any]:
    renames = {"rename": dict(options.rename)} if "rename" in options else {}
    named = dict(getattr(options, "role", []))
    if unknown := sorted(named.keys() - ROLES.keys()):
        raise ValueError(f"--role {unknown[0]}: the roles are {', '.join(ROLES)}.")
    spelling = given(options, "date_format", "time_units", "columns", "encoding")
    return renames | named | spelling | given(options, "id", "id_pattern", "group")


def one_or_all(sources: list[str]) -> Any:
    return sources[0] if len(sources) == 1 else sources


def open_trajectories(options: Namespace, sources: list[str]) -> xr.Dataset:
    settings = reading(options) | storage(options, sources[0])
    return xdrifter.open_dataset(one_or_all(sources), **settings)


def open_result(options: Namespace, location: str, *, plain: bool = False) -> xr.Dataset:
    """Open a saved result, joined to any ``--archive``.

    The reading flags describe the archive if there is one, and never a `plain` result.
    """
    if plain or "archive" in options:
        saved = xdrifter.open_dataset(location, **storage(options, location))
    else:
        saved = open_trajectories(options, [location])
    if not holds_result(saved):
        raise ValueError(
            f"{shown(location)} holds no result. Save one first, with "
            "xdrifter cluster INPUT -o labels.zarr."
        )
    if "archive" in options:
        return open_trajectories(options, options.archive).itinerary.attach(saved)
    return saved


def open_model(options: Namespace) -> xr.Dataset:
    model = xdrifter.open_dataset(options.model, **storage(options, options.model))
    if not is_model(model):
        raise ValueError(
            f"{shown(options.model)} holds no transport model. Save one first, with "
            "xdrifter transport INPUT -o model.nc."
        )
    return model.load()


def named_regions(options: Namespace) -> dict[str, Any]:
    if len(regions := dict(options.region)) < len(options.region):
        raise ValueError("Two --region flags have the same name. Give each its own.")
    return regions


def holds_result(dataset: xr.Dataset) -> bool:
    return result.holds_result(dataset)


def require_archive(result: xr.Dataset, purpose: str) -> None:
    if not has_fixes(result):
        raise ValueError(
            f"{purpose} needs the fixes, but this result was saved without them. Add "
            "--archive with the input that was clustered."
        )


def asks_to_select_or_count(options: Namespace) -> bool:
    return bool(given(options, *_CRITERIA, *Counting.names()))


def asks_to_cluster(options: Namespace) -> bool:
    return asks_to_select_or_count(options) or bool(given(options, *chain(*_CALLS.values())))


def selected(dataset: xr.Dataset, options: Namespace) -> xr.Dataset:
    criteria = given(options, *_CRITERIA)
    if "where" in criteria:
        if options.where not in dataset.variables:
            raise ValueError(f"--where {options.where}: the input has no such variable.")
        criteria["where"] = dataset[options.where]
    if not criteria:
        return dataset
    return dataset.itinerary.select(**criteria, **given(options, "geometry"))


def clustered(dataset: xr.Dataset, options: Namespace) -> xr.Dataset:
    call = next((call for call, flags in _CALLS.items() if flags[0] in options), "cluster")
    if stray := sorted(set(given(options, *chain(*_CALLS.values()))) - set(_CALLS[call])):
        clash = "without --radius" if call == "cluster" else f"with --{_CALLS[call][0]}"
        raise ValueError(f"--{stray[0].replace('_', '-')} has no meaning {clash}. Leave it out.")
    arguments = given(options, *Counting.names(), *_CALLS[call])
    if call == "almost_invariant":
        arguments.setdefault("n_clusters", Cut.n_clusters)
    return getattr(selected(dataset, options).itinerary, call)(**arguments)
