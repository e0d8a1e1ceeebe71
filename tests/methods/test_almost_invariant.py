import math
from collections import Counter

import dask
import numpy as np
import pytest
import xarray as xr
from made_up import DAY, afloat, is_valid, messy, ragged, walks

import xdrifter
from xdrifter.cli import main
from xdrifter.result import Result

pytestmark = pytest.mark.filterwarnings("ignore::xdrifter.XdrifterWarning")


def plain_transitions(tracks, lag):
    found = Counter()
    for track in tracks:
        fixes = [fix for fix in zip(*track, strict=True) if is_valid(*fix)]
        fixes = sorted((t, lat, (lon + 180) % 360 - 180) for t, lon, lat in fixes)
        slots = {}
        for fix in fixes:
            slots.setdefault(math.floor((fix[0] - fixes[0][0]) / DAY + 0.01), fix)
        kept = afloat(fixes, list(slots.values()), True)
        cells = {
            slot: tuple(math.floor(value + 2e-5) + 0.5 for value in fix[1:])
            for slot, fix in slots.items()
            if fix in kept
        }
        found.update(
            (cell, cells[slot + lag]) for slot, cell in cells.items() if slot + lag in cells
        )
    return found


@pytest.mark.parametrize(("seed", "lag"), [(0, 1), (1, 3), (2, 10)])
def test_transitions_equal_a_plain_loop(seed, lag):
    tracks = messy(seed)
    with dask.config.set({"array.chunk-size": 64 * 600}):
        out = ragged(tracks).itinerary.almost_invariant(
            3, lag=f"{lag}D", bins=1, step="1D", segment="20D", drop_bad_fixes=False
        )
    cells = list(zip(out.bin_lat.values, out.bin_lon.values, strict=True))
    steps = Result.of(out).counts.transitions.todok()
    assert {(cells[a], cells[b]): n for (a, b), n in steps.items()} == plain_transitions(
        tracks, lag
    )


def test_bare_times_pair_every_fix_a_lag_apart():
    ds = ragged(
        [(np.arange(50, dtype="f4") * np.float32(0.1), np.arange(50), np.zeros(50))], units=None
    )
    out = ds.itinerary.almost_invariant(1, lag=0.3, bins=1)
    np.testing.assert_array_equal(Result.of(out).counts.transitions.toarray(), np.eye(50, k=3))


@pytest.mark.parametrize("method", ["hierarchical", "kway"])
def test_segments_take_the_label_of_most_of_their_samples(method):
    ds = ragged(walks(150))
    out = ds.itinerary.almost_invariant(5, lag="4D", method=method)
    votes = ds.itinerary.counts().data.todense() @ (out.bin_cluster.values[:, None] == np.arange(5))
    np.testing.assert_array_equal(out.segment_cluster, np.where(votes.any(1), votes.argmax(1), -1))
    assert out.itinerary.summary().segments.tolist() == out.cluster_size.values.tolist()


def test_a_saved_result_cuts_like_a_direct_run(tmp_path):
    ds = ragged(walks(150))
    ds.to_netcdf(tmp_path / "a.nc")
    assert (
        main(["cluster", str(tmp_path / "a.nc"), "--lag", "4D", "-k6", "-o", str(tmp_path / "b")])
        == 0
    )
    cut, direct = (
        xr.open_zarr(tmp_path / "b").itinerary.cut(3),
        ds.itinerary.almost_invariant(3, lag="4D"),
    )
    for name in ("bin_cluster", "segment_cluster", "ncut"):
        np.testing.assert_array_equal(cut[name], direct[name])


@pytest.mark.parametrize(("lag", "message"), [("36h", "not a multiple"), ("500D", "shorter lag")])
def test_a_lag_that_cannot_work_is_refused(lag, message):
    with pytest.raises(ValueError, match=message):
        ragged(walks(20)).itinerary.almost_invariant(2, lag=lag)


def test_samples_in_bins_without_transitions_count_as_unlabelled():
    with pytest.warns(xdrifter.XdrifterWarning, match="samples have no cluster.*shorter lag"):
        ragged(walks(60)).itinerary.almost_invariant(2, lag="60D")
