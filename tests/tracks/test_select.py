import dask
import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr
from made_up import DAY, LAYOUTS, START, as_counters, as_padded, as_table, ragged, walks

import xdrifter
from xdrifter.cli import main

TRIANGLE = shapely.Polygon([(-40, 60), (20, 62), (0, 75)])


@pytest.fixture(scope="module")
def subarctic(data):
    ds = xdrifter.open_dataset(data / "gdp" / "subarctic_6h.nc")
    table = (
        ds[["lon", "lat", "time", "drogue_status"]]
        .to_dataframe()
        .astype({"lon": float, "lat": float})
    )
    table["row"] = np.repeat(np.arange(ds.sizes["traj"]), ds.rowsize.values)
    table["origin"] = table.groupby("row").time.transform("min")
    return ds, table


def release(table):
    return table.sort_values("time").groupby("row").transform("first").sort_index()


def in_box(table):
    return table.lon.between(-30, 5) & table.lat.between(62, 70)


@pytest.mark.parametrize(
    ("criteria", "keep"),
    [
        ({"within": (-30, 5, 62, 70)}, in_box),
        ({"within": (5, -30, 0, 90)}, lambda t: (t.lon >= 5) | (t.lon <= -30)),
        ({"within": TRIANGLE}, lambda t: shapely.intersects_xy(TRIANGLE, t.lon, t.lat)),
        ({"released_in": (330, 365, 62, 70)}, lambda t: in_box(release(t))),
        ({"time": slice("1995", "2004-06")}, lambda t: (t.time >= "1995") & (t.time < "2004-07")),
        (
            {"time": slice(None, np.datetime64("1996-03-02T06"))},
            lambda t: t.time <= "1996-03-02 06:00",
        ),
        ({"months": [12, 1, 2]}, lambda t: t.time.dt.month.isin([12, 1, 2])),
        ({"drogue": "undrogued", "months": 7}, lambda t: ~t.drogue_status & (t.time.dt.month == 7)),
        ({"where": np.arange(371) % 3 == 0}, lambda t: t.row % 3 == 0),
        ({"where": np.arange(270379) % 5 > 0}, lambda t: t.index % 5 > 0),
    ],
)
def test_each_selection_equals_pandas(subarctic, criteria, keep):
    ds, table = subarctic
    with dask.config.set({"array.chunk-size": 64 * 30_000}):
        selected = ds.compute().itinerary.select(**criteria)
        counts = selected.itinerary.counts(drop_aground=False)
    np.testing.assert_array_equal(selected.itinerary_selected, keep(table))

    kept = table[keep(table)].sort_values(["row", "time", "lat", "lon"])
    kept["slot"] = np.floor((kept.time - kept.origin) / pd.Timedelta("1D") + 0.01)
    kept = kept.drop_duplicates(["row", "slot"])
    season = (kept.time + pd.DateOffset(months=1)).dt.year if "months" in criteria else 0 * kept.row
    segment = kept.groupby([kept.row, kept.slot // 365, season]).ngroup()
    expected = pd.crosstab(segment, [np.floor(kept.lat + 2e-5), np.floor(kept.lon + 2e-5)])
    np.testing.assert_array_equal(counts.data.todense(), expected)


@pytest.mark.parametrize("calendar", ["standard", "noleap", "360_day", "julian", "all_leap"])
def test_two_winters_are_never_joined_even_without_summer_fixes(calendar):
    attrs = {"units": "days since 1999-11-01", "calendar": calendar}
    time = xr.decode_cf(xr.Dataset({"time": ("obs", np.arange(1500.0), attrs)})).time
    winter = time.dt.month.isin([12, 1, 2]).values
    ds = ragged([(np.flatnonzero(winter), np.arange(winter.sum()) / 5, np.zeros(winter.sum()))])
    ds.time.attrs = attrs
    counts = ds.itinerary.select(months=[12, 1, 2]).itinerary.counts(
        segment=None, drop_aground=False
    )
    season = (time.dt.year + (time.dt.month == 12)).values[winter]
    np.testing.assert_array_equal(
        counts.data.todense().sum(axis=1), np.unique_counts(season).counts
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_chained_selections_agree_in_every_layout(layout):
    tracks = walks(50)

    def counts(ds):
        ds = ds.itinerary.select(released_in=(-45, -38, 0, 60), months=range(2, 11))
        ds = ds.itinerary.select(where=np.arange(50) % 4 > 0, within="north_atlantic")
        return as_counters(ds.itinerary.counts())

    with dask.config.set({"array.chunk-size": 64 * 500}):
        found = counts(LAYOUTS[layout](tracks))
    assert found == counts(ragged(tracks))
    assert {row for row, _ in found} <= {
        r for r in range(50) if r % 4 and -45 <= tracks[r][1][0] <= -38
    }


def test_a_backward_run_is_released_at_its_latest_fix():
    steps = np.arange(10.0)
    backward, uneven = (START - DAY * steps, steps, steps), (START - DAY * steps**2, steps, steps)

    def released_at_origin(ds):
        return bool(ds.itinerary.select(released_in=(-1, 1, -1, 1)).itinerary_selected.any())

    assert released_at_origin(as_padded([backward]))
    assert released_at_origin(as_table([backward], None).assign_attrs(parcels_mesh="spherical"))
    assert not released_at_origin(as_table([backward], None))
    assert not released_at_origin(as_padded([uneven]))


def test_the_north_atlantic_leaves_out_the_neighbouring_seas():
    inside = [(-90, 25), (-80, 10), (-7, 36), (3, 56), (5, 2), (15, 70), (-3, 44), (-94.5, 18.7)]
    outside = [(-4, 36), (5, 40), (19, 58), (19, 62), (-79.5, 8), (-95, 15), (25, 72), (-30, -1)]
    lon, lat = np.transpose(inside + outside)
    ds = ragged([(START + DAY * np.arange(16), lon % 360, lat)])
    mask = ds.itinerary.select(within="north_atlantic").itinerary_selected
    assert mask.values.tolist() == [True] * 8 + [False] * 8


def test_an_unknown_drogue_is_never_undrogued():
    ds = ragged([(START + DAY * np.arange(4), np.arange(4), np.zeros(4))] * 3)
    ds["drogue_lost_date"] = "traj", [np.nan, 0, START + 2 * DAY], ds.time.attrs
    ds["drogue_status"] = "obs", np.array([1, 1, 1, 1, 0, 0, 0, 0, 1, 1, 0, 0], bool)
    for form in (ds, xr.decode_cf(ds), ds.drop_vars("drogue_status")):
        for state, fixes in [
            ("drogued", [0, 1, 2, 3, 8, 9]),
            ("unknown", [4, 5, 6, 7]),
            ("undrogued", [10, 11]),
        ]:
            mask = form.itinerary.select(drogue=state).itinerary_selected
            assert np.flatnonzero(mask).tolist() == fixes


@pytest.mark.parametrize(
    ("criteria", "message"),
    [
        ({"within": (100, 110, 0, 5), "months": 3}, r"empty: within=\[100"),
        (
            {"within": (-90, 0, 0, 90), "time": slice("1980", "1981")},
            "empty: time=.*left by within",
        ),
        ({"months": 3, "where": np.zeros(20, bool)}, "empty: where"),
        ({"within": (0, 10, 60, 50)}, "order"),
        ({"within": "atlantis"}, "A region is"),
        ({"months": [0]}, "1 to 12"),
        ({"time": slice("01/02/2008", None)}, "year first"),
        ({"drogue": "drogued"}, "has neither"),
        ({"where": np.ones(7, bool)}, "each of the 20"),
        ({"where": np.ones(20)}, "boolean"),
    ],
)
def test_an_empty_or_bad_selection_names_its_cause(criteria, message):
    with pytest.raises(ValueError, match=message):
        ragged(walks(20)).itinerary.select(**criteria).itinerary.counts()


def test_a_stored_result_remembers_its_selection_but_not_the_mask(tmp_path):
    ragged(walks(90)).to_zarr(tmp_path / "a", zarr_format=2)
    ds = xr.open_zarr(tmp_path / "a")
    selected = ds.itinerary.select(
        within=shapely.box(-50, 25, -30, 33), time=slice("2008-03", None)
    )
    assert "within='POLYGON" in repr(selected.itinerary)
    selected.itinerary.cluster(4).itinerary.to_zarr(tmp_path / "a")
    reopened = xr.open_zarr(tmp_path / "a")
    assert "itinerary_selected" not in reopened
    expected = selected.itinerary.cluster(2).obs_cluster
    np.testing.assert_array_equal(reopened.itinerary.cut(2).obs_cluster, expected)
    assert (expected[~selected.itinerary_selected.values] == -1).all()
    with pytest.raises(ValueError, match="selection"):
        ds.itinerary.cluster(2, counts=selected.itinerary.counts())


def test_the_flags_select_what_the_accessor_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ds = ragged(walks(120))
    ds["long"] = ds.rowsize > 45
    ds.rename(lat="lat_d", long="lasting").to_netcdf("a.nc")
    flags = "--released-in -50,-30,20,40 --time 2008-02/2009 --months 3,4,5,6 --where lasting"
    command = f"cluster a.nc -o b.zarr -k 2 --bins 300km --rename lat_d=lat {flags}"
    assert main(command.split()) == 0
    criteria = {
        "released_in": (-50, -30, 20, 40),
        "time": slice("2008-02", "2009"),
        "where": ds.long,
    }
    selected = ds.drop_vars("long").itinerary.select(months=[3, 4, 5, 6], **criteria)
    expected = selected.itinerary.cluster(2, bins=xdrifter.EqualArea(300))
    np.testing.assert_array_equal(xr.open_zarr("b.zarr").cluster, expected.cluster)


def test_a_mask_labelled_by_id_picks_those_drifters_in_any_order():
    ds = ragged(walks(20))
    wanted = ds.rowsize > 60
    expected = np.repeat(wanted.values, ds.rowsize)
    for mask in (wanted.sortby("id"), pd.Series(wanted.values, ds.id.values).sort_index()):
        np.testing.assert_array_equal(ds.itinerary.select(where=mask).itinerary_selected, expected)
    table = as_table(walks(20))
    northern = table.LAT.groupby(table.ID).min() > 28
    mask = table.itinerary.select(where=northern).itinerary_selected
    np.testing.assert_array_equal(mask, northern.sel(ID=table.ID))


def test_a_region_is_not_carried_to_another_geometry_or_the_wrong_way_round():
    ds = ragged(walks(20))
    with pytest.raises(ValueError, match="geometry='plane'"):
        ds.itinerary.select(within=(-50, 0, 0, 50)).itinerary.counts(geometry="plane")
    with pytest.raises(ValueError, match="either way round"):
        ds.itinerary.select(within=shapely.Polygon([(170, 0), (-170, 0), (-170, 60)]))
