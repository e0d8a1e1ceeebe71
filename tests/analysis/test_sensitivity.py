import numpy as np
import pytest
import xarray as xr
from made_up import dense_weighted, ragged, walks
from sklearn.metrics import adjusted_rand_score

import xdrifter
from xdrifter import spectral

pytestmark = pytest.mark.filterwarnings("ignore::xdrifter.XdrifterWarning")


@pytest.fixture(scope="module")
def ds():
    return ragged(walks(300))


@pytest.mark.parametrize("options", [{}, {"method": "kway"}, {"refine": True, "step": "2D"}])
def test_every_cell_equals_a_direct_run(ds, options):
    table = ds.itinerary.sensitivity(bins=[1, 2], n_clusters=[2, 5], **options)
    labels = {}
    for bins in (1, 2):
        for k in (2, 5):
            out, cell = (
                ds.itinerary.cluster(k, bins=bins, **options),
                table.sel(bins=bins, n_clusters=k),
            )
            labels[bins, k] = out.segment_cluster.values
            np.testing.assert_array_equal(cell.segment_cluster, labels[bins, k])
            assert cell.ncut == pytest.approx(float(out.ncut))
            assert cell.labelled_share == np.mean(labels[bins, k] >= 0)
    for name, other in (("agreement_bins", (1, 5)), ("agreement_n_clusters", (2, 2))):
        both = (labels[2, 5] >= 0) & (labels[other] >= 0)
        expected = adjusted_rand_score(labels[2, 5][both], labels[other][both])
        assert table[name].sel(bins=2, n_clusters=5) == pytest.approx(expected)


@pytest.mark.parametrize("weights", ["balanced", "counts"])
def test_the_spectrum_is_that_of_the_labelled_segments(ds, weights):
    table = ds.itinerary.sensitivity(n_clusters=[6], weights=weights).squeeze()
    counts = dense_weighted(ds.itinerary.counts().data.todense(), weights)[
        table.segment_cluster >= 0
    ]
    expected = np.linalg.svd(spectral.normalize(counts).toarray(), compute_uv=False)[:21]
    np.testing.assert_allclose(table.singular_value, expected, atol=1e-6)


def test_a_gap_shows_only_where_there_is_one(ds):
    seas = ragged([t for i in range(3) for t in walks(60, 20, i, (-40 + 7 * i, 30), 0.5)])

    def ratios(tracks, weights):
        table = tracks.itinerary.sensitivity(bins=[2], n_clusters=range(2, 8), weights=weights)
        return table.gap_ratio.squeeze()

    assert ratios(seas, "counts").max() > 2
    for weights in ("balanced", "counts"):
        assert ratios(seas, weights).idxmax() == 3
        assert ratios(ds, weights).max() < min(2, ratios(seas, weights).max())


def test_the_fixes_are_read_once_and_not_at_all_for_the_stored_bins(ds, tmp_path):
    reads = []

    def counted(chunk):
        reads.append(len(chunk))
        return chunk

    lazy = ds.assign(
        lon=ds.lon.copy(data=ds.lon.chunk().data.map_blocks(counted, meta=np.empty(0)))
    )
    grids = [1, (2, 1), xdrifter.EqualArea(200), {"lon": range(-44, -30), "lat": range(20, 40)}]
    table = lazy.itinerary.sensitivity(bins=grids, n_clusters=range(2, 5))
    assert sum(reads) == ds.sizes["obs"]
    assert len(table.itinerary.plot.sensitivity()[0].lines) == 4

    ds.itinerary.cluster(3, bins=(2, 1)).itinerary.to_zarr(tmp_path / "side")
    side = xr.open_zarr(tmp_path / "side")
    np.testing.assert_allclose(
        side.itinerary.sensitivity(n_clusters=range(2, 5)).ncut[0], table.ncut[1]
    )
    with pytest.raises(ValueError, match="attach"):
        side.itinerary.sensitivity(bins=[1, 2])


def test_a_selection_made_after_clustering_is_refused_not_ignored(ds):
    out = ds.itinerary.cluster(3)
    later = out.itinerary.select(months=[1, 2]).itinerary
    for call in (
        later.sensitivity,
        later.stability,
        lambda: later.exchange("2D"),
        lambda: later.compare(out),
    ):
        with pytest.raises(ValueError, match="present selection"):
            call()
