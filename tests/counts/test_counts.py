import dask
import numpy as np
import pytest
import xarray as xr
from made_up import DAY, START, as_counters, messy, plain_counts, ragged, walks
from scipy.sparse.csgraph import connected_components

import xdrifter


@pytest.mark.parametrize(
    ("name", "shape", "nonzeros", "samples", "components", "aground"),
    [
        ("north_atlantic_daily", (2393, 5534), 88021, 562043, [2391, 1, 1], 17),
        ("global_6h", (2012, 23856), 71998, 448472, [1883, 86, 3, 3], 1137),
    ],
)
def test_real_drifters_give_the_reference_counts(
    data, name, shape, nonzeros, samples, components, aground
):
    ds = xdrifter.open_dataset(data / "gdp" / f"{name}.nc")
    matrix = ds.itinerary.counts(drop_bad_fixes=False, drop_aground=False).data.tocsr()
    assert (matrix.shape, matrix.nnz, matrix.sum()) == (shape, nonzeros, samples)
    sizes = np.bincount(connected_components(matrix @ matrix.T)[1])
    assert sorted(sizes, reverse=True)[:4] == components
    assert ds.itinerary.counts(drop_bad_fixes=False, drop_aground=0.5).dropped_aground == aground


@pytest.mark.parametrize("seed", range(20))
def test_counts_equal_a_plain_loop_under_random_chunks(seed):
    rng = np.random.default_rng(seed)
    tracks = messy(seed)
    ds = ragged(tracks)
    if seed % 2:
        for name in ("lon", "lat", "time"):
            ds[name] = ds[name].variable.chunk(int(rng.integers(20, 900)))
    options = {
        "bins": rng.choice([0.5, 1.0, 2.0]),
        "step": rng.choice([0.25, 1, 3]) * DAY,
        "segment": rng.choice([10, 365]) * DAY,
        "drop_aground": [False, True, 0.5, True, 30][seed % 5],
    }
    with dask.config.set({"array.chunk-size": 64 * int(rng.integers(30, 1500))}):
        counts = ds.itinerary.counts(drop_bad_fixes=False, **options)
    expected = plain_counts(tracks, **options)
    assert as_counters(counts) == [(row, cells) for (row, _), cells in expected.items()]
    dropped = sum(int(counts[name]) for name in counts.coords if name.startswith("dropped_"))
    assert dropped + counts.data.tocsr().sum() == ds.sizes["obs"]
    cells = list(zip(counts.bin_lat.values, counts.bin_lon.values, strict=True))
    assert cells == sorted(set(cells))


@pytest.mark.parametrize("chunks", [None, {}, {"obs": 333}])
@pytest.mark.parametrize("decoding", [{}, {"decode_times": False}, {"decode_cf": False}])
@pytest.mark.parametrize("engine", ["zarr", "netcdf4"])
@pytest.mark.filterwarnings("ignore:The specified chunks")
def test_every_way_of_opening_gives_the_same_counts(tmp_path, engine, decoding, chunks):
    ds = ragged(walks(30, step=DAY / 4))
    ds["lon"][5], ds["time"][9] = np.nan, np.nan
    encoding = {"lon": {"_FillValue": 77.0}, "time": {"_FillValue": 5.0}}
    if engine == "zarr":
        encoding["lon"]["chunks"], encoding["time"]["chunks"] = 100, 170
        ds.to_zarr(tmp_path / "a", encoding=encoding, zarr_format=2)
    else:
        ds.to_netcdf(tmp_path / "a", encoding=encoding)
    opened = xr.open_dataset(tmp_path / "a", engine=engine, chunks=chunks, **decoding)
    with dask.config.set({"array.chunk-size": 64 * 400}):
        counts = opened.itinerary.counts()
    assert as_counters(counts) == as_counters(ds.itinerary.counts())
    assert counts.dropped_invalid == 2


def test_changes_to_an_opened_dataset_are_respected(tmp_path):
    ds = xr.decode_cf(ragged(walks(5)))
    ds.to_zarr(tmp_path / "a", zarr_format=2)

    def change(ds):
        return ds.assign(lon=ds.lon + 10).isel(
            obs=slice(None, None, -1), traj=slice(None, None, -1)
        )

    for chunks in (None, {}):
        opened = xr.open_dataset(tmp_path / "a", engine="zarr", chunks=chunks)
        assert as_counters(change(opened).itinerary.counts()) == as_counters(
            change(ds).itinerary.counts()
        )


@pytest.mark.parametrize("calendar", ["noleap", "360_day", "standard"])
def test_any_calendar_is_sampled_daily(calendar):
    tracks = walks(5, step=DAY / 4)
    ds = ragged([(t / 3600, x, y) for t, x, y in tracks], units="hours since 1850-01-01 06:00")
    ds.time.attrs["calendar"] = calendar
    expected = as_counters(ragged(tracks).itinerary.counts())
    for form in (ds, xr.decode_cf(ds)):
        assert as_counters(form.itinerary.counts()) == expected


def test_bare_numbers_take_every_fix_unless_told_otherwise():
    ds = ragged([(np.arange(30) * 0.1, np.arange(30), np.zeros(30))], units=None)
    assert ds.itinerary.counts(bins=1).shape == (1, 30)
    assert ds.drop_vars("time").itinerary.counts(bins=1).shape == (1, 30)
    assert ds.itinerary.counts(bins=1, step=0.2, segment=0.6).shape == (5, 15)
    with pytest.raises(ValueError, match="bare number"):
        ds.itinerary.counts(step="1D")


def test_float32_and_0_to_360_longitudes_give_the_same_bins():
    lon = np.round(np.arange(-1800, 1800) / 10, 1)
    track = START + DAY * np.arange(len(lon)), lon, np.round(lon / 2, 1)
    ds = ragged([track])
    other = ds.assign(lon=(ds.lon % 360).astype("f4"), lat=ds.lat.astype("f4"))
    counts = ds.itinerary.counts(bins=0.1)
    assert as_counters(other.itinerary.counts(bins=0.1)) == as_counters(counts)
    assert counts.sizes["bin"] == len(lon)


def test_the_poles_and_the_date_line_fall_in_the_outermost_bins():
    counts = ragged([(START + DAY * np.arange(2), [180, 179.5], [-90, 90])]).itinerary.counts()
    assert as_counters(counts) == [(0, {(-89.5, -179.5): 1, (89.5, 179.5): 1})]


def test_an_unwrapped_track_may_leave_the_range_but_not_jump_out_of_it():
    lon = np.arange(300.0, 1100, 5)
    track = START + DAY * np.arange(len(lon)), lon.copy(), np.full(len(lon), -55.0)
    track[1][[3, 139]] = 1720.0, 999.999
    wrapped = track[0], np.where(track[1] == lon, lon % 360, np.nan), track[2]
    assert as_counters(ragged([track]).itinerary.counts()) == as_counters(
        ragged([wrapped]).itinerary.counts()
    )
    labels = ragged([track] * 2).itinerary.cluster(1).obs_cluster.values[: len(lon)]
    assert np.flatnonzero(labels < 0).tolist() == [3, 139]


@pytest.mark.parametrize(("days", "kept"), [(13, 14), (14, 1)])
def test_a_drifter_is_aground_after_fourteen_days(days, kept):
    still = START + DAY * np.arange(days + 1), 0.004 * np.arange(days + 1), np.zeros(days + 1)
    assert ragged([still]).itinerary.counts(drop_aground=0.5).data.tocsr().sum() == kept


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bins": 0}, "positive size"),
        ({"bins": "fine"}, "positive size"),
        ({"bins": 1e-9}, "below the limit"),
        ({"step": "1M"}, "no fixed length"),
        ({"step": 6}, "has no unit"),
        ({"segment": "-3D"}, "positive"),
        ({"geometry": "torus"}, "one of"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        xr.decode_cf(ragged(walks(3))).itinerary.counts(**options)


def test_float32_positions_on_the_plane_give_the_same_bins():
    x = np.round(np.arange(-2000, 2000) * 0.04, 2)
    ds = ragged([(np.arange(len(x)), x, x[::-1])], units=None).rename(lon="x", lat="y")
    for dtype in ("f4", "f8"):
        counts = ds.assign(x=ds.x.astype(dtype)).itinerary.counts(bins=0.04, geometry="plane")
        np.testing.assert_allclose(np.sort(counts.bin_x), x + 0.02, atol=1e-9)


def test_edges_given_as_a_pair_are_refused_with_the_right_form():
    with pytest.raises(ValueError, match="a dict of edges"):
        ragged(walks(3)).itinerary.counts(bins=([0, 1, 2], [0, 1]))
