"""Makers' own layouts, in small invented look-alikes."""

import json
import shutil

import numpy as np
import pytest
import xarray as xr
import zarr

import xdrifter
from tests.cases import CASES, assert_standard

STEP, TRACK = np.mgrid[:8, :3]
LON, LAT = -31.25 + 0.37 * STEP + 0.4 * TRACK, 38.25 + 0.11 * STEP + 0.3 * TRACK
HOURS, SINCE = 12.0 * np.arange(8), {"units": "hours since 2021-03-13 06:00"}
SIZES = {
    "gnome_by_time.nc": [8, 8, 8],
    "by_time_sample_dimension.nc": [8, 8, 8],
    "copernicus_three_dims.nc": [8],
    "ariane_qualitative.nc": [8, 5, 8],
    "eddy_plain.zarr": [8, 8, 8],
}


def samples(dataset):
    return dataset.itinerary.counts(bins=1, segment=None).data.sum(axis=1).todense().tolist()


def written(dataset, path):
    path.parent.mkdir(exist_ok=True)
    dataset.to_netcdf(path)
    return path


def ladim(alive):
    variables = {"lon": LON[alive], "lat": LAT[alive], "pid": TRACK[alive]}
    return xr.Dataset({name: ("particle_instance", v) for name, v in variables.items()}).assign(
        time=("time", HOURS, SINCE),
        particle_count=("time", alive.sum(axis=1)),
        release_time=("particle", np.zeros(3), SINCE),
    )


def roms(tracks=slice(None)):
    dims = "ocean_time", "drifter"
    variables = {"lon": LON, "lat": LAT, "Xgrid": LON + 50, "depth": -5.0 - 0 * LON}
    floats = xr.Dataset({name: (dims, values[:, tracks]) for name, values in variables.items()})
    return floats.assign(ocean_time=("ocean_time", HOURS, SINCE))


@pytest.mark.parametrize("name", SIZES)
def test_each_layout_opens_and_converts(name, tmp_path):
    assert samples(xdrifter.open_dataset(CASES / name)) == SIZES[name]
    xdrifter.files.convert(CASES / name, tmp_path / "out.zarr")
    assert xr.open_zarr(tmp_path / "out.zarr").rowsize.values.tolist() == SIZES[name]


@pytest.mark.parametrize("name", [name for name in SIZES if name.endswith(".nc")])
def test_opened_with_xarray_it_is_refused_with_the_remedy(name):
    with xr.open_dataset(CASES / name) as ds, pytest.raises(ValueError, match=r"open_dataset\("):
        samples(ds)


@pytest.mark.parametrize("name", ["gnome_by_time.nc", "by_time_sample_dimension.nc"])
def test_counts_by_time_step_date_the_fixes_lazily(name):
    dataset = xdrifter.open_dataset(CASES / name)
    assert dataset.time.chunks
    assert_standard(dataset)


def test_particles_may_come_and_go_and_a_step_may_be_empty(tmp_path):
    alive = (STEP >= TRACK) & (STEP != 4) & (STEP < 8 - TRACK)
    dataset = xdrifter.open_dataset(written(ladim(alive), tmp_path / "run.nc"))
    hours = (dataset.time.values - np.datetime64("2021-03-13T06")) / np.timedelta64(1, "h")
    np.testing.assert_array_equal(hours, 12 * STEP[alive])
    assert samples(dataset) == alive.sum(axis=0).tolist()


def test_steps_without_ids_or_with_wrong_counts_are_refused(tmp_path):
    run = ladim(STEP >= 0)
    with pytest.raises(ValueError, match="whose each is"):
        xdrifter.open_dataset(written(run.drop_vars("pid"), tmp_path / "a.nc"))
    with pytest.raises(ValueError, match="sums to 21"):
        xdrifter.open_dataset(written(run.isel(time=slice(7)), tmp_path / "b.nc"))


def test_runs_that_number_from_the_start_stay_apart(tmp_path):
    for name in "ab":
        written(ladim(STEP >= 0).assign_attrs(source="PyGnome 1.1"), tmp_path / f"{name}.nc")
    assert samples(xdrifter.open_dataset(tmp_path)) == [8] * 6


def test_copernicus_keeps_its_flags_and_joins_by_platform(tmp_path):
    with xr.open_dataset(CASES / "copernicus_three_dims.nc") as whole:
        for name, part in {"a": slice(1), "b": slice(1, 8)}.items():
            cut = dict.fromkeys(["TIME", "LATITUDE", "LONGITUDE", "POSITION"], part)
            written(whole.isel(cut), tmp_path / f"{name}.nc")
    dataset = xdrifter.open_dataset(tmp_path)
    assert (list(map(str, dataset.id.values)), dataset.POSITION_QC.size) == (["9900101"], 8)
    np.testing.assert_allclose(dataset.lon, LON[:, 0], atol=1e-4)


def test_a_cubic_grid_is_not_a_track(tmp_path):
    axes = {"time": ("time", HOURS, SINCE), "lat": LAT[:, 0], "lon": LON[:, 0]}
    grid = xr.Dataset({"sst": (list(axes), np.zeros((8, 8, 8)))}, axes)
    with pytest.raises(ValueError, match="grid"):
        samples(xdrifter.open_dataset(written(grid, tmp_path / "grid.nc")))


def test_roms_floats_open_whole_or_a_file_each(tmp_path):
    dataset = xdrifter.open_dataset(written(roms(), tmp_path / "flt.nc"))
    assert_standard(dataset)
    assert dataset.depth.positive == "up"
    for track in range(3):
        written(roms([track]), tmp_path / "each" / f"{track}.nc")
    assert_standard(xdrifter.open_dataset(tmp_path / "each"))


def test_a_model_s_undeclared_padding_is_missing(tmp_path):
    floats = roms().where(xr.DataArray(STEP >= TRACK, dims=["ocean_time", "drifter"]), 1e20)
    dataset = xdrifter.open_dataset(written(floats, tmp_path / "flt.nc"))
    assert dataset.lon.count("time").values.tolist() == [8, 7, 6]


def test_a_folder_of_argo_floats_whose_other_dimensions_differ(tmp_path):
    for track in range(3):
        wmo = f"990010{track}"
        profiles = xr.Dataset(
            {
                "PLATFORM_NUMBER": ("N_PROF", np.full(8, f"{wmo} ", "S8")),
                "CYCLE_NUMBER": ("N_PROF", np.arange(8)),
                "JULD": ("N_PROF", HOURS, SINCE | {"standard_name": "time"}),
                "JULD_LOCATION": ("N_PROF", HOURS, SINCE),
                "LONGITUDE": ("N_PROF", LON[:, track]),
                "LATITUDE": ("N_PROF", LAT[:, track]),
                "POSITION_QC": ("N_PROF", np.full(8, "1", "S1")),
                "PRES": (("N_PROF", "N_LEVELS"), np.ones((8, 4 + track))),
                "HISTORY_STEP": (("N_HISTORY", "N_PROF"), np.full((track, 8), "ARGQ", "S4")),
            }
        )
        written(profiles, tmp_path / wmo / f"{wmo}_prof.nc")
        written(xr.Dataset({"PLATFORM_NUMBER": wmo}), tmp_path / wmo / f"{wmo}_meta.nc")
    dataset = xdrifter.open_dataset(tmp_path)
    assert_standard(dataset)
    assert dataset.POSITION_QC.dims == ("obs",)


def test_unnamed_arrays_are_lazy_and_keep_their_zeros(tmp_path):
    store = shutil.copytree(CASES / "eddy_plain.zarr", tmp_path / "eddies.zarr")
    line = json.loads((store / "longitude" / ".zarray").read_text())
    (store / "contour").mkdir()
    square = line | {"shape": [24, 24], "chunks": [24, 24]}
    (store / "contour" / ".zarray").write_text(json.dumps(square))
    dataset = xdrifter.open_dataset(store)
    assert dataset.longitude.chunks
    np.testing.assert_array_equal(dataset.track, zarr.open_group(store, mode="r")["track"][:])
    assert not dataset.contour.values.any()


@pytest.mark.parametrize("name", [name for name in SIZES if len(SIZES[name]) > 1])
def test_a_result_is_saved_beside_and_attached(name, tmp_path):
    dataset = xdrifter.open_dataset(CASES / name)
    labelled = dataset.itinerary.cluster(2, bins=1, segment=None, min_cluster_size=1)
    labelled.itinerary.to_zarr(tmp_path / "labels.zarr")
    saved = xdrifter.open_dataset(tmp_path / "labels.zarr")
    attached = xdrifter.open_dataset(CASES / name).itinerary.attach(saved)
    np.testing.assert_array_equal(attached.segment_cluster, labelled.segment_cluster)
