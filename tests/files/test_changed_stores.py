"""A store that changes: its result is replaced under a reader, or its archive grows."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import zarr
from test_remote import FORMATS, archive

import xdrifter
import xdrifter.store
from xdrifter.result import result_names

GONE = "replaced or removed after this Dataset was opened"
pytestmark = pytest.mark.filterwarnings("ignore:.*(Zarr V3 specification|Consolidated metadata)")
OPENERS = [xdrifter.open_dataset, xr.open_zarr, partial(xr.open_zarr, chunks=None)]


def labelled(path, ds, zarr_format=2, consolidated=True, **options):
    ds.to_zarr(path, zarr_format=zarr_format, consolidated=consolidated)
    result = ds.itinerary.cluster(3)
    result.itinerary.to_zarr(path, **options)
    return result


def assert_old_or_refused(read, old):
    try:
        values = read()
    except ValueError as error:
        refusal = str(error)
    else:
        np.testing.assert_array_equal(values, old)
        return
    assert GONE in refusal


def overwrite(path):
    archive().itinerary.cluster(2).itinerary.to_zarr(path, overwrite=True)


@pytest.mark.parametrize("change", [overwrite, xdrifter.store.remove])
@pytest.mark.parametrize("zarr_format", FORMATS)
def test_every_read_gives_the_old_values_or_an_error(tmp_path, zarr_format, change):
    old = labelled(tmp_path, archive(), zarr_format)
    ours = [xdrifter.open_dataset(tmp_path, chunks=chunks) for chunks in ({}, None)]
    others = [opener(tmp_path) for opener in OPENERS]
    kept = xdrifter.open_dataset(tmp_path).load()
    change(tmp_path)
    for ds in ours:
        for name in result_names(old):
            assert_old_or_refused(ds[name].to_numpy, old[name].values)
        with pytest.raises(ValueError, match=GONE):
            ds.load()
        np.testing.assert_array_equal(ds.lon, old.lon)
    for ds in others:
        for call in ("summary", "regions", "to_networkx"):
            with pytest.raises(ValueError, match=GONE):
                getattr(ds.itinerary, call)()
        with pytest.raises(ValueError, match=GONE):
            archive().itinerary.attach(ds)
    np.testing.assert_array_equal(kept.itinerary.cut(3).cluster, old.cluster)


def test_values_that_xarray_cached_are_not_mixed_with_new_ones(tmp_path):
    old = labelled(tmp_path, archive())
    ds = xr.open_zarr(tmp_path, chunks=None)
    for name in ("segment_trajectory", "segment_id", "segment_cluster"):
        ds.variables[name].load()
    overwrite(tmp_path)
    assert_old_or_refused(lambda: ds.itinerary.cut(3).cluster, old.cluster)
    assert_old_or_refused(lambda: ds.itinerary.summary().shape, old.itinerary.summary().shape)


@pytest.mark.parametrize("opener", OPENERS)
def test_a_result_without_a_write_id_is_guarded_too(tmp_path, opener):
    shutil.unpack_archive(Path(__file__).parents[1] / "data" / "format_1.zip", tmp_path)
    ds, fewer = opener(tmp_path), opener(tmp_path).load().itinerary.cut(2)
    fewer.itinerary.to_zarr(tmp_path, overwrite=True)
    with pytest.raises(ValueError, match=GONE):
        ds.itinerary.regions()
    assert opener(tmp_path).sizes["cluster_number"] == 2


def grow(path, larger, consolidated):
    """Append as an archive's keeper would, without a look at the result."""
    group = zarr.open_group(
        path, mode="r+", **({"use_consolidated": False} if 3 in FORMATS else {})
    )
    for name, variable in larger.variables.items():
        values = variable.values
        if name == "time":
            values = (values - values[0]) // np.timedelta64(1, "D")
        group[name].resize(values.shape)
        group[name][...] = values
    if consolidated:
        zarr.consolidate_metadata(str(path))


@pytest.mark.parametrize("zarr_format", FORMATS)
@pytest.mark.parametrize("consolidated", [True, False])
@pytest.mark.parametrize(
    ("larger", "dropped", "obs"),
    [
        (archive(35), [], True),
        (archive(30, 210), [], True),
        (archive(30, 210), [], False),
        (archive(35), ["id", "rowsize"], False),
    ],
    ids=["drifters", "fixes", "fixes without labels", "table"],
)
def test_a_grown_archive_opens_without_its_result(
    tmp_path, zarr_format, consolidated, larger, dropped, obs
):
    old = labelled(tmp_path, archive().drop_vars(dropped), zarr_format, consolidated, obs=obs)
    np.testing.assert_array_equal(xdrifter.open_dataset(tmp_path).cluster, old.cluster)
    larger = larger.drop_vars(dropped)
    grow(tmp_path, larger, consolidated)
    remedies = r"out of date.*overwrite=True.*xdrifter\.store\.remove"
    with pytest.warns(xdrifter.XdrifterWarning, match=remedies):
        ds = xdrifter.open_dataset(tmp_path)
    xr.testing.assert_identical(ds, larger)
    np.testing.assert_array_equal(
        ds.itinerary.cluster(2).cluster, larger.itinerary.cluster(2).cluster
    )
    ds.itinerary.cluster(2).itinerary.to_zarr(tmp_path, overwrite=True)
    assert xdrifter.open_dataset(tmp_path).sizes["cluster_number"] == 2


def test_dropping_the_ids_does_not_make_a_result_out_of_date(tmp_path):
    labelled(tmp_path, archive())
    assert "cluster" in xdrifter.open_dataset(tmp_path, drop_variables="id")
