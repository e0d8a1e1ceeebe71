import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from cases import CASES
from made_up import (
    DAY,
    START,
    is_valid,
    messy,
    plain_counts,
    ragged,
    same_partition,
    walks,
    window_of,
)

import xdrifter
from xdrifter import XdrifterWarning, spectral

PAPER = {
    "weights": "counts",
    "drop_bad_fixes": False,
    "drop_aground": False,
    "min_cluster_size": 1,
    "components": "largest",
}


@pytest.fixture(scope="module")
def atlantic(data):
    return xdrifter.open_dataset(data / "gdp" / "north_atlantic_daily.nc")


@pytest.fixture(scope="module")
def ds():
    return ragged(walks(150))


def test_the_papers_settings_give_the_ncut_of_an_exact_sweep(atlantic):
    out = atlantic.itinerary.cluster(20, **PAPER)
    found = [round(float(out.itinerary.cut(k).ncut), 4) for k in (2, 3, 5, 10, 20)]
    assert found == [0.0238, 0.0410, 0.1088, 0.5248, 2.7989]


def test_defaults_find_the_known_regions_of_the_north_atlantic(atlantic):
    out = atlantic.itinerary.cluster(12)
    assert (out.segment_cluster < 0).mean() < 0.02
    regions = out.itinerary.regions()
    places = [(55, -35), (30, -45), (68, 2), (25, -91), (2, -10), (45, -6)]
    found = {int(regions.sel(lat=lat + 0.5, lon=lon + 0.5)) for lat, lon in places}
    assert len(found - {-1}) == 6


def test_the_mediterranean_keeps_clusters_of_its_own(data):
    ds = xdrifter.open_dataset(data / "gdp" / "global_6h.nc")
    out = ds.itinerary.cluster(12)
    inside = (out.segment_component == 1).values
    assert inside.sum() == 86
    assert 30 < out.segment_start_lat[inside].min() < out.segment_start_lat[inside].max() < 46
    labels = out.segment_cluster.values
    assert labels[inside].min() >= 0
    assert not set(labels[inside]) & set(labels[~inside])
    with pytest.warns(XdrifterWarning, match="86 segments.*components='all'"):
        out = ds.itinerary.cluster(3, components="largest")
    assert out.component_size[0] == 86
    assert 0 < out.component_lon[0] < 36


@pytest.mark.filterwarnings("ignore::xdrifter.XdrifterWarning")
@pytest.mark.parametrize("seed", range(4))
def test_labels_on_fixes_trajectories_and_bins_follow_from_the_segments(seed):
    tracks = messy(seed)
    with dask.config.set({"array.chunk-size": 64 * 700}):
        out = ragged(tracks).itinerary.cluster(
            4, bins=1, step="1D", segment="10D", weights="counts", drop_bad_fixes=False
        )
    segments = plain_counts(tracks, segment=10 * DAY)
    label = dict(zip(segments, out.segment_cluster.values, strict=True))

    expected = []
    for row, track in enumerate(tracks):
        fixes = list(zip(*track, strict=True))
        origin = min((fix[0] for fix in fixes if is_valid(*fix)), default=0)
        expected += [
            label.get((row, window_of(fix[0], origin, DAY, 10 * DAY)), -1) if is_valid(*fix) else -1
            for fix in fixes
        ]
    np.testing.assert_array_equal(out.obs_cluster, expected)

    table = pd.DataFrame(
        [
            (key[0], cell, label[key], n)
            for key, cells in segments.items()
            for cell, n in cells.items()
        ],
        columns=["row", "cell", "label", "n"],
    )

    def votes(by):
        return table[table.label >= 0].pivot_table("n", by, "label", "sum", fill_value=0)

    by_row = votes("row").idxmax(axis=1).reindex(range(len(tracks)), fill_value=-1)
    np.testing.assert_array_equal(out.cluster, by_row)
    totals = table.groupby("cell").n.sum()
    by_cell = votes("cell")
    np.testing.assert_array_equal(
        out.bin_cluster, by_cell.idxmax(axis=1).reindex(totals.index, fill_value=-1)
    )
    np.testing.assert_allclose(out.bin_purity, (by_cell.max(axis=1) / totals).fillna(0))


def test_regions_put_each_bins_label_at_its_centre(ds):
    out = ds.itinerary.cluster(4, bins=(2, 0.5))
    regions = out.itinerary.regions()
    np.testing.assert_array_equal(regions.sel(lon=out.bin_lon, lat=out.bin_lat), out.bin_cluster)
    assert (regions >= 0).sum() == (out.bin_cluster >= 0).sum()


def test_cut_is_identical_to_a_direct_run(ds):
    xr.testing.assert_identical(ds.itinerary.cluster(8).itinerary.cut(3), ds.itinerary.cluster(3))
    with pytest.raises(ValueError, match="only joins"):
        ds.itinerary.cluster(3).itinerary.cut(4)


def test_reordered_trajectories_give_the_same_partition():
    tracks, order = walks(150), np.random.default_rng(1).permutation(150)
    shuffled = ragged([tracks[i] for i in order]).itinerary.cluster(6)
    assert same_partition(ragged(tracks).itinerary.cluster(6).cluster[order], shuffled.cluster)


def test_clustering_again_replaces_the_result_and_leaves_the_input_alone(ds):
    before = ds.copy(deep=True)
    again = ds.itinerary.cluster(5, bins=2).itinerary.cluster(3)
    xr.testing.assert_identical(again, ds.itinerary.cluster(3))
    xr.testing.assert_identical(ds, before)


def test_a_users_variable_is_never_overwritten(ds):
    with pytest.raises(ValueError, match="already has 'cluster'"):
        ds.assign(cluster=ds.rowsize * 0).itinerary.cluster(2)


def test_counts_computed_before_are_reused_only_where_they_fit(ds):
    counts = ds.itinerary.counts(bins=2)
    xr.testing.assert_identical(
        ds.itinerary.cluster(3, counts=counts), ds.itinerary.cluster(3, bins=2)
    )
    with pytest.raises(ValueError, match=r"bins=2\.0, not 1\.0"):
        ds.itinerary.cluster(3, counts=counts, bins=1)
    with pytest.raises(ValueError, match="reordered"):
        ds.itinerary.cluster(3, counts=counts.sortby("bin_lon"))
    with pytest.raises(ValueError, match="other trajectories"):
        ds.assign(lon=ds.lon + 1).itinerary.cluster(3, counts=counts)
    with pytest.raises(ValueError, match="other trajectories"):
        ragged(walks(150, seed=1)).itinerary.cluster(3, counts=counts)


@pytest.mark.parametrize(
    "change",
    [
        lambda out: out.sortby("id"),
        lambda out: out.isel(traj=slice(9)),
        lambda out: out.isel(segment=slice(9)),
    ],
)
def test_a_result_that_was_subset_or_sorted_is_refused(ds, change):
    with pytest.raises(ValueError, match="no longer fit"):
        change(ds.itinerary.cluster(3)).itinerary.regions()


def test_a_result_without_its_archive_cuts_and_names_attach(ds, tmp_path):
    out = ds.itinerary.cluster(5)
    out.itinerary.to_zarr(tmp_path / "labels.zarr")
    side = xdrifter.open_dataset(tmp_path / "labels.zarr")
    xr.testing.assert_equal(side.itinerary.cut(2).cluster, out.itinerary.cut(2).cluster)
    assert "5 clusters" in repr(side.itinerary)
    with pytest.raises(ValueError, match="attach"):
        side.itinerary.counts()


def test_three_tracks_give_one_cluster_or_a_clear_error():
    close = ragged(walks(3, spread=0.01))
    with pytest.warns(XdrifterWarning, match="Found 1 of the 10"):
        assert close.itinerary.cluster(10).cluster.values.tolist() == [0] * 3
    with pytest.warns(XdrifterWarning, match="No boundary was found"):
        assert close.itinerary.cluster().cluster.values.tolist() == [0] * 3
    with pytest.raises(ValueError, match="coarser bins"):
        ragged(walks(3, spread=25)).itinerary.cluster()


def test_identical_tracks_are_one_cluster():
    with pytest.warns(XdrifterWarning, match="identical"):
        out = ragged(walks(1, length=300) * 400).itinerary.cluster(5)
    assert set(out.cluster.values) == {0}


def test_a_simulated_ocean_with_many_groundings_gives_regions_not_beaches():
    out = xdrifter.datasets.simulated_ocean(1500, aground=0.3).itinerary.cluster(12)
    assert (out.segment_cluster < 0).mean() < 0.05
    # The smallest is the St Lawrence estuary; a beach would be one or two bins.
    assert np.bincount(out.bin_cluster[out.bin_cluster >= 0]).min() >= 5


def test_grounded_drifters_take_clusters_only_when_they_are_kept():
    tracks = walks(150, spread=2)
    for row, (t, lon, lat) in enumerate(tracks[:45]):
        beach = np.full(300, -44.5 + 4 * (row % 3)), np.full(300, 33.5)
        times = t[0] + DAY * np.arange(len(t) + 300)
        tracks[row] = times, np.append(lon, beach[0]), np.append(lat, beach[1])

    def parted_by_beach(**options):
        labels = ragged(tracks).itinerary.cluster(4, segment=None, **options).cluster.values
        return same_partition(labels[:45], np.arange(45) % 3)

    assert parted_by_beach(weights="counts", drop_aground=False)
    assert not parted_by_beach(weights="counts")
    assert not parted_by_beach()


def test_a_copy_of_a_result_variable_is_the_users_and_survives(ds):
    out = ds.itinerary.cluster(5)
    again = out.assign(five=out.cluster).itinerary.cluster(2)
    np.testing.assert_array_equal(again.five, out.cluster)


def test_settings_that_leave_nothing_suggest_values_that_work():
    tracks = [
        (START + (t - t[0]) / 1440, 5.5 + (x + 40) / 100, 60.5 + (y - 30) / 100)
        for t, x, y in walks(100)
    ]
    with pytest.raises(ValueError, match="Try bins=") as error:
        ragged(tracks).itinerary.cluster(3, bins=1, step="1D")
    suggestion = eval(f"dict({str(error.value).split('Try ')[1].rstrip('.')})")
    assert ragged(tracks).itinerary.cluster(3, **suggestion).segment_cluster.max() == 2


def test_the_undrogued_share_leaves_out_unknown_drogues():
    ds = ragged(walks(4, spread=0.01))
    sizes = ds.rowsize.values
    lost = [np.nan, 0, 1.0, np.nan]
    ds["drogue_lost_date"] = "traj", lost, ds.time.attrs
    expected = sizes[2] / (sizes.sum() - sizes[1])
    with_status = ds.assign(drogue_status=("obs", np.repeat(np.isnan(lost), sizes)))
    for form in (ds, with_status):
        summary = form.itinerary.cluster(1).itinerary.summary(drogue=True)
        assert summary.undrogued[0] == pytest.approx(expected)


@pytest.mark.parametrize("name", ["north_atlantic_daily", "global_6h"])
@pytest.mark.parametrize("weights", ["balanced", "counts"])
def test_a_far_tighter_solve_gives_the_same_labels(data, monkeypatch, name, weights):
    counts = xdrifter.open_dataset(data / "gdp" / f"{name}.nc").itinerary.counts()
    usual = spectral.cluster(counts, 20, weights=weights).labels
    for tolerance in ("_FOR_STRAYS", "_FOR_POCKETS", "_FOR_SPLITS"):
        monkeypatch.setattr(f"xdrifter.spectral.bisection.{tolerance}", 1e-11)
    np.testing.assert_array_equal(spectral.cluster(counts, 20, weights=weights).labels, usual)


def test_one_track_is_refused_as_such():
    one = xdrifter.open_dataset(CASES / "advice_finer_bins.csv")
    with pytest.raises(ValueError, match="there is one track"):
        one.itinerary.cluster(bins=1)
