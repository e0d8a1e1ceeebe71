import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from made_up import (
    DAY,
    LAYOUTS,
    START,
    as_counters,
    as_indexed,
    as_padded,
    as_table,
    messy,
    ragged,
    walks,
)

import xdrifter
from xdrifter.tracks import find_layout


def by_fix(out):
    """Return the labels of the labelled fixes, in an order that no layout affects."""
    layout = find_layout(out)
    columns = [
        out[name].values.ravel() for name in (layout.time, layout.x, layout.y, "obs_cluster")
    ]
    return sorted(fix for fix in zip(*columns, strict=True) if fix[-1] >= 0)


@pytest.mark.filterwarnings("ignore::xdrifter.XdrifterWarning")
@pytest.mark.parametrize("chunk", [None, 97])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_counts_and_labels(layout, chunk):
    tracks = [track for track in messy(3, 40) if len(track[0])]
    ds = LAYOUTS[layout](tracks)
    ds = ds.chunk(obs=chunk) if chunk else ds
    expected = ragged(tracks).itinerary.cluster(4, segment="20D")
    with dask.config.set({"array.chunk-size": 64 * 900}):
        counts = ds.itinerary.counts(segment="20D")
        out = ds.itinerary.cluster(4, segment="20D")
    assert as_counters(counts) == as_counters(ragged(tracks).itinerary.counts(segment="20D"))
    np.testing.assert_array_equal(out.cluster, expected.cluster)
    assert out.obs_cluster.dims == ds[find_layout(ds).x].dims
    assert by_fix(out) == by_fix(expected)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_results_of_every_layout_go_to_their_own_store_and_cut_again(layout, tmp_path):
    LAYOUTS[layout](walks(60)).to_zarr(tmp_path / "a", zarr_format=2)
    ds = xr.open_zarr(tmp_path / "a", decode_times=False)
    ds.itinerary.cluster(4).itinerary.to_zarr(tmp_path / "a")
    ds.itinerary.cluster(4).itinerary.to_zarr(tmp_path / "side")
    expected = ds.itinerary.cluster(2)
    cut = xr.open_zarr(tmp_path / "a", decode_times=False).itinerary.cut(2)
    np.testing.assert_array_equal(cut.obs_cluster, expected.obs_cluster)
    np.testing.assert_array_equal(
        xr.open_zarr(tmp_path / "side").itinerary.cut(2).cluster, expected.cluster
    )


def test_labels_do_not_go_to_another_run_or_row_order(tmp_path):
    tracks = walks(60)
    for name, ds, other in [
        ("padded", as_padded(tracks), as_padded([(t, x + 1, y) for t, x, y in tracks])),
        ("table", as_table(tracks, 0), as_table(tracks, 1)),
    ]:
        other.to_zarr(tmp_path / name, zarr_format=2)
        with pytest.raises(ValueError, match="does not hold"):
            ds.itinerary.cluster(3).itinerary.to_zarr(tmp_path / name)


@pytest.mark.parametrize("dims", [("particle", "time"), ("time", "particle")])
def test_a_rectangle_may_share_one_time_axis_or_have_none(dims):
    tracks = [(START + DAY / 2 * np.arange(40), x[:40], y[:40]) for _, x, y in walks(40)]
    padded = as_padded(tracks)
    ds = padded.drop_vars(["time", "trajectory"]).rename(trajectory="particle", obs="time")
    ds = ds.transpose(*dims)
    assert as_counters(ds.itinerary.counts()) == as_counters(padded.itinerary.counts(step=None))
    ds["time"] = "time", padded.time.values[0], padded.time.attrs
    assert as_counters(ds.itinerary.counts()) == as_counters(padded.itinerary.counts())


def test_a_single_trajectory_is_cut_into_segments_and_clustered():
    ds = ragged(walks(1, 2000))
    single = ds.drop_dims("traj").swap_dims(obs="time")
    out, expected = (form.itinerary.cluster(3, segment="30D") for form in (single, ds))
    np.testing.assert_array_equal(out.obs_cluster, expected.obs_cluster)
    assert out.itinerary.cut(2).cluster.shape == (1,)


@pytest.mark.parametrize("missing", [np.nan, "", None])
def test_fixes_without_an_id_are_invalid(missing):
    ds = as_table(walks(30, spread=1), spell=float if missing is np.nan else str)
    ds["ID"] = ds.ID.astype(object) if missing is None else ds.ID
    ds.ID.values[:5] = missing
    out = ds.itinerary.cluster(2)
    assert out.dropped_invalid == 5
    assert set(out.obs_cluster.values[:5]) == {-1}
    assert as_counters(ds.itinerary.counts()) == as_counters(
        ds.isel(obs=slice(5, None)).itinerary.counts()
    )


def test_a_tables_trajectories_are_ordered_by_id():
    out = as_table(walks(30, spread=1), spell=str).itinerary.cluster(2)
    assert out.itinerary_id.values.tolist() == [str(7 * row + 3) for row in range(30)]


def test_a_subset_index_is_refused():
    with pytest.raises(ValueError, match=r"points to trajectory.*select"):
        as_indexed(walks(9)).isel(traj=slice(4)).itinerary.counts()


@pytest.mark.parametrize(
    ("change", "candidates"),
    [
        (lambda ds: ds.rename(Longitude="lon_d").assign(lon_s=ds.LAT), ["lon_d", "lon_s"]),
        (lambda ds: ds.assign(lon=ds.Longitude), ["lon", "Longitude"]),
        (lambda ds: ds.rename(time="time_d"), ["time_d"]),
        (lambda ds: ds.rename(time="date").assign(time=ds.ID * 0 + 1200), ["date", "time"]),
    ],
)
def test_ambiguity_lists_the_candidates_and_a_call_that_settles_it(change, candidates):
    table = as_table(walks(9))
    ds = change(table)
    with pytest.raises(ValueError, match="Cannot tell") as error:
        ds.itinerary.counts()
    assert all(repr(name) in str(error.value) for name in candidates)
    settled = eval(str(error.value).splitlines()[-1], {"ds": ds, "xdrifter": xdrifter})
    assert as_counters(settled.itinerary.counts()) == as_counters(table.itinerary.counts())


@pytest.mark.parametrize(
    "change",
    [
        lambda ds: ds.rename(ID="traj_id").assign(drifter_id=ds.ID),
        lambda ds: ds.rename(ID="tag"),
        lambda ds: ds.rename(ID="tag").swap_dims(obs="time"),
        lambda ds: ds.rename(ID="buoy").assign(id=("obs", np.arange(ds.ID.size))),
    ],
)
def test_the_fixes_settle_the_id(change):
    table = as_table(walks(9))
    assert as_counters(change(table).itinerary.counts()) == as_counters(table.itinerary.counts())


def test_x_and_y_lie_on_the_plane_and_so_does_a_flat_mesh():
    ds = as_padded([(t, 100 * x, 100 * y) for t, x, y in walks(9)])
    expected = ds.itinerary.counts(bins=50, geometry="plane")
    assert expected.bin_x.min() < -3000
    for form in (ds.rename(lon="X", lat="y"), ds.assign_attrs(parcels_mesh="flat")):
        xr.testing.assert_equal(form.itinerary.counts(bins=50), expected)


@pytest.mark.parametrize(
    ("name", "kind", "n"),
    [
        ("cf_contiguous", "contiguous ragged", 6),
        ("cf_indexed", "indexed ragged", 10),
        ("cf_padded", "padded", 4),
        ("cf_single", "single trajectory", 1),
    ],
)
@pytest.mark.parametrize("decode", [True, False])
def test_the_four_cf_layouts_are_recognised(data, name, kind, n, decode):
    ds = xr.open_dataset(data / "layouts" / f"{name}.nc", decode_cf=decode)
    assert find_layout(ds).kind == kind
    counts = ds.itinerary.counts(step=None, drop_aground=False, drop_bad_fixes=False)
    plain = xr.open_dataset(data / "layouts" / f"{name}.nc")
    assert counts.data.tocsr().sum() == (plain.time.notnull() & (abs(plain.lat) <= 90)).sum()
    assert set(counts.segment_id.values) == {f"Trajectory{i}" for i in range(n)} or n == 1


def test_edges_equal_a_histogram_and_tally_what_lies_outside():
    ds = ragged(walks(30, centre=(180, 30)))
    lon, lat = [170, 175, 179, 181, 186], [20, 28, 29, 40]
    counts = ds.assign(lon=(ds.lon + 180) % 360 - 180).itinerary.counts(
        bins={"lon": lon, "lat": lat}
    )
    expected = np.histogram2d(ds.lat + 2e-5, ds.lon + 2e-5, [lat, lon])[0]
    np.testing.assert_array_equal(counts.data.todense().sum(axis=0), expected[expected > 0])
    assert counts.dropped_outside == ds.sizes["obs"] - expected.sum()
    with pytest.raises(ValueError, match="between the edges"):
        ds.itinerary.counts(bins={"lon": [0, 1], "lat": [0, 1]})


def test_equal_area_bins_catch_equal_shares_of_uniform_points():
    rng, grid = np.random.default_rng(0), xdrifter.EqualArea(1500)
    lon, lat = rng.uniform(-360, 360, 400_000), np.degrees(np.arcsin(rng.uniform(-1, 1, 400_000)))
    keys = grid.keys(lon, lat)
    caught = pd.Series(keys).value_counts()
    assert len(caught) == pytest.approx(4 * np.pi * 6371**2 / 1500**2, rel=0.02)
    assert caught.std() < 1.2 * np.sqrt(caught.mean())
    west, east, south, north = grid.bounds(keys)
    assert np.all(((lon + 2e-5 - west) % 360 < east - west) & (south <= lat + 2e-5) & (lat < north))


def test_an_equal_area_result_has_regions_over_the_pole():
    tracks = [(t, 30 * (x + 40), np.minimum(y + 55, 90)) for t, x, y in walks(80, spread=2)]
    out = ragged(tracks).itinerary.cluster(3, bins=xdrifter.EqualArea(200))
    regions = out.itinerary.regions().sel(lon=out.bin_lon, lat=out.bin_lat, method="nearest")
    np.testing.assert_array_equal(regions, out.bin_cluster)


def test_pandas_own_dtypes_count_like_numpys():
    ds = xr.decode_cf(as_table(walks(9), spell=str))
    frame = ds.to_dataframe().convert_dtypes().astype({"ID": "category"})
    assert as_counters(frame.to_xarray().itinerary.counts()) == as_counters(ds.itinerary.counts())


def test_particles_of_separate_model_runs_are_not_joined(tmp_path):
    for seed in (0, 1):
        run = as_padded(walks(5, seed=seed)).assign_attrs(parcels_mesh="spherical")
        run.to_zarr(tmp_path / f"run{seed}.zarr", zarr_format=2)
    counts = xdrifter.open_dataset(str(tmp_path / "run*.zarr")).itinerary.counts()
    expected = ragged(walks(5, seed=0) + walks(5, seed=1)).itinerary.counts()
    assert as_counters(counts) == as_counters(expected)
