"""Other libraries' private names stay in two files, and xdrifter works without them."""

import ast
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from made_up import ragged, walks

import xdrifter
import xdrifter.store
from xdrifter.tracks.chunks import file_systems

PACKAGE = Path(xdrifter.__file__).parent
ALLOWED = {"tracks/sources.py", "tracks/chunks.py"}
# NamedTuple's methods, numba's extension protocol and sys._getframe are documented.
DOCUMENTED = {"_replace", "_make", "_asdict", "_fields", "_numba_type_", "_getframe"}
INNER_MODULE = re.compile(
    r"(xarray\.(core|coding|namedarray|backends\.[a-z])|zarr\.core|dask\.array\.core"
    r"|(xarray|dask|distributed|zarr|fsspec)[\w.]*\._[a-z])"
)


def private_names(source):
    """Yield the private attributes of anything but self and cls, and the inner modules."""
    for node in ast.walk(ast.parse(source)):
        attribute, dotted = "", []
        if isinstance(node, ast.Attribute):
            dotted = [ast.unparse(node)]
            attribute = "" if ast.unparse(node.value) in ("self", "cls") else node.attr
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("getattr", "hasattr"):
            attribute = str(getattr(node.args[1], "value", ""))
        elif isinstance(node, ast.ImportFrom):
            dotted = [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            dotted = [alias.name for alias in node.names]
        if re.match("_[a-z]", attribute) and attribute not in DOCUMENTED:
            yield attribute
        yield from filter(INNER_MODULE.match, dotted)


def test_only_two_files_use_private_names():
    found = {
        path.relative_to(PACKAGE).as_posix(): names
        for path in PACKAGE.rglob("*.py")
        if (names := set(private_names(path.read_text(encoding="utf-8"))))
    }
    assert set(found) == ALLOWED, found


def hide_private_names(monkeypatch):
    """Hide them from xdrifter alone, since xarray needs them itself."""

    def look_up(variable, name):
        is_private = name[0] == "_" and name[1] != "_"
        if is_private and sys._getframe(1).f_globals.get("__name__", "").startswith("xdrifter"):
            raise AttributeError(name)
        return object.__getattribute__(variable, name)

    monkeypatch.setattr(xr.Variable, "__getattribute__", look_up)


@pytest.fixture
def store(tmp_path):
    dataset = ragged(walks(40))
    dataset.rowsize.encoding["_FillValue"] = -1  # Or zarr 2 leaves whatever was in memory.
    dataset.chunk(obs=dataset.sizes["obs"] // 4).to_zarr(tmp_path / "a.zarr", zarr_format=2)
    return tmp_path / "a.zarr"


def test_the_public_route_gives_and_saves_the_same_labels(store, monkeypatch):
    expected = xdrifter.open_dataset(store).itinerary.cluster(2, bins=3).obs_cluster.values
    hide_private_names(monkeypatch)
    xdrifter.open_dataset(store).itinerary.cluster(2, bins=3).itinerary.to_zarr(store)
    np.testing.assert_array_equal(xdrifter.open_dataset(store).obs_cluster, expected)


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize("chunk", ["lon/1", "time/1", "rowsize/0"])
def test_either_route_names_a_lost_chunk(store, monkeypatch, chunk, hidden):
    (store / chunk).unlink()
    if hidden:
        hide_private_names(monkeypatch)
    with pytest.raises(ValueError, match=f"'{chunk}'.* is missing"):
        xdrifter.open_dataset(store).itinerary.cluster(2, bins=3)


def test_the_public_route_refuses_a_damaged_or_replaced_result(store, monkeypatch):
    result = xdrifter.open_dataset(store).itinerary.cluster(2, bins=3)
    result.itinerary.to_zarr(store)
    hide_private_names(monkeypatch)
    opened = xdrifter.open_dataset(store)
    (store / "obs_cluster/0").unlink()
    with pytest.raises(ValueError, match="'obs_cluster' is missing"):
        opened.obs_cluster.compute()
    xdrifter.store.remove(store)
    with pytest.raises(ValueError, match="replaced or removed"):
        opened.segment_cluster.compute()


def test_file_systems_are_found_without_their_registry():
    class Unregistered:
        pass

    instance = Unregistered()
    assert file_systems(Unregistered) == [instance]
