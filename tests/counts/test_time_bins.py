import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from made_up import DAY, LAYOUTS, ragged, walks


@pytest.mark.parametrize("layout", ["ragged", "table", "padded"])
def test_windows_count_from_the_earliest_selected_fix_of_all_tracks(layout):
    tracks = walks(40)
    table = pd.concat(
        pd.DataFrame({"row": row, "t": t, "x": x, "y": y}) for row, (t, x, y) in enumerate(tracks)
    ).reset_index()
    table = table[table.y >= 29]
    window = (table.t - table.t.min()) // (7 * DAY)
    expected = pd.crosstab(table.row, [window, (table.y + 2e-5) // 2, (table.x + 2e-5) // 2])
    with dask.config.set({"array.chunk-size": 64 * 500}):
        selected = LAYOUTS[layout](tracks).itinerary.select(within=(-180, 180, 29.00002, 90))
        counts = selected.itinerary.counts(bins=2, time_bins="7D", drop_aground=False)
    np.testing.assert_array_equal(counts.data.todense(), expected)
    starts = table.t.min() + 7 * DAY * expected.columns.get_level_values(0)
    np.testing.assert_array_equal(counts.bin_time, pd.to_datetime(starts, unit="s"))


def test_float32_outputs_each_get_their_own_window():
    t = np.arange(400, dtype="f4") * np.float32(0.1)
    counts = ragged([(t, t * 0 + 1, t * 0)], units=None).itinerary.counts(time_bins=0.1)
    np.testing.assert_array_equal(counts.bin_window, np.arange(400))


def test_regions_take_a_time_also_after_saving(tmp_path):
    tracks = [
        (t - t[0] + 1.2e9 + DAY * (i % 3), x, y)
        for i, (t, x, y) in enumerate(walks(200, spread=1.5))
    ]
    ds = ragged(tracks)
    out = ds.itinerary.cluster(4, counts=ds.itinerary.counts(bins=2, time_bins="10D"))
    out.itinerary.to_zarr(tmp_path / "a")
    side = xr.open_zarr(tmp_path / "a")
    every = side.itinerary.regions()
    np.testing.assert_array_equal(
        every.sel(time=out.bin_time, lat=out.bin_lat, lon=out.bin_lon), out.bin_cluster
    )
    assert (every >= 0).sum() == (out.bin_cluster >= 0).sum()
    for time in (every.time[2], "2008-02-05"):
        xr.testing.assert_identical(side.itinerary.regions(time), every.isel(time=2))
    with pytest.raises(ValueError, match="No sample lies"):
        out.itinerary.regions("1999")
    with pytest.raises(ValueError, match="time_bins"):
        ds.itinerary.cluster(2).itinerary.regions("2008")


def test_tracks_that_travel_together_meet_in_windows_shorter_than_a_day():
    (track,) = walks(1, step=DAY / 4)
    ds = ragged([track, [part[1:] for part in track]])
    first, second = ds.itinerary.counts(time_bins="6h").data.todense()
    assert first @ second == len(track[0]) - 1
    with pytest.raises(ValueError, match="longer than time_bins"):
        ds.itinerary.counts(time_bins="6h", step="1D")
