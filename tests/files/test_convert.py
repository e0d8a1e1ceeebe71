import dask
import numpy as np
import pytest
import xarray as xr
import zarr
from made_up import messy, ragged, walks
from test_open import TRACKS, assert_counts, padded, table

import xdrifter
from xdrifter.files import convert


@pytest.fixture
def store(tmp_path):
    return tmp_path / "out.zarr"


def test_a_shuffled_table_is_sorted_through_many_buckets(tmp_path, store):
    frame = table().assign(sst=lambda f: f.lat / 2, kind="SVP", drogue_status=lambda f: f.id > 2)
    frame.sample(frac=1, random_state=0).to_parquet(tmp_path / "a.parquet", index=False)
    with dask.config.set({"array.chunk-size": "2KiB"}):
        convert(tmp_path / "a.parquet", store)
    result = xr.open_zarr(store, consolidated=True)
    assert list(result.rowsize.values) == [len(track[0]) for track in TRACKS]
    for name in ("time", "lon", "lat", "sst", "drogue_status"):
        np.testing.assert_array_equal(result[name], frame[name])
    assert_counts(result)


def test_messy_tracks_with_repeated_ids_keep_their_counts(tmp_path, store):
    dataset = ragged(messy(0), np.arange(25) // 2)
    dataset.to_netcdf(tmp_path / "a.nc")
    convert(tmp_path / "a.nc", store)
    before, after = (
        ds.itinerary.counts(step="1D", segment="30D") for ds in (dataset, xr.open_zarr(store))
    )
    np.testing.assert_array_equal(before.data.todense(), after.data.todense())


@pytest.mark.parametrize("mesh", ["flat", "spherical"])
def test_a_backward_parcels_run_loses_only_its_padding(tmp_path, store, mesh):
    dataset = padded([np.array(track)[:, ::-1] for track in TRACKS])
    dataset.time.attrs["units"], dataset.lon.attrs["units"] = "seconds", "degrees_east"
    dataset.attrs["parcels_mesh"] = mesh
    dataset.chunk(obs=1).to_zarr(tmp_path / "run.zarr", zarr_format=2)
    convert(tmp_path / "run.zarr", store)
    result = xdrifter.open_dataset(store)
    for name, column in (("time", 0), ("x" if mesh == "flat" else "lon", 1)):
        expected = np.concatenate([track[column][::-1] for track in TRACKS])
        np.testing.assert_array_equal(result[name], expected)


def test_an_existing_path_is_left_alone(store):
    store.mkdir()
    with pytest.raises(FileExistsError, match=r"out\.zarr"):
        convert(table(), store)
    assert not list(store.iterdir())


def test_a_failure_leaves_nothing_behind(tmp_path, store):
    (tmp_path / "bad.nc").touch()
    with pytest.raises(ValueError, match=r"bad\.nc"):
        convert([table(), tmp_path / "bad.nc"], store)
    assert [path.name for path in tmp_path.iterdir()] == ["bad.nc"]


def test_real_drifters_keep_their_drogues(data, store):
    convert(data / "gdp/subarctic_6h.nc", store)
    original, result = xr.open_dataset(data / "gdp/subarctic_6h.nc"), xr.open_zarr(store)
    for name in ("id", "rowsize", "time", "drogue_status"):
        np.testing.assert_array_equal(result[name], original[name])


def test_inconsistent_row_sizes_are_refused(data, store):
    cause = "Zarr format 3" if zarr.__version__.startswith("2.") else "24,?503"
    with pytest.raises(ValueError, match=f"spot_l0.*{cause}"):
        convert(data / "layouts/spot_l0_ds_v3.zarr", store)


def test_clouddrift_uses_the_store(store):
    clouddrift = pytest.importorskip("clouddrift")
    tracks = walks(5, 30, seed=1)
    convert(table(tracks), store)
    result = xr.open_zarr(store).load()
    subset = clouddrift.ragged.subset(result, {"id": [2]}, row_dim_name="traj")
    np.testing.assert_array_equal(subset.lon, tracks[2][1])
    assert set(clouddrift.RaggedArray.from_xarray(result, "traj").data) == {"lon", "lat"}


def test_a_dataset_built_by_clouddrift_is_counted_as_it_is():
    clouddrift = pytest.importorskip("clouddrift")

    def drifter(row):
        return ragged([TRACKS[row]], [row])

    built = clouddrift.RaggedArray.from_files(
        range(len(TRACKS)),
        drifter,
        name_coords=["id", "time"],
        name_meta=["rowsize"],
        name_data=["lon", "lat"],
        name_dims={"traj": "rows", "obs": "obs"},
        rowsize_func=lambda row: len(TRACKS[row][0]),
    )
    assert_counts(built.to_xarray())
