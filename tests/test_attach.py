import pytest
import xarray as xr
from tracks import LAYOUTS, ragged, walks


@pytest.mark.parametrize("layout", ["ragged", "indexed", "table", "transposed"])
def test_a_side_store_joins_its_archive_as_the_result_it_was(tmp_path, layout):
    ds = LAYOUTS[layout](walks(120))
    out = ds.itinerary.select(months=range(2, 12)).itinerary.cluster(4)
    out.itinerary.to_zarr(tmp_path / "side")
    joined = ds.itinerary.cluster(2).itinerary.attach(xr.open_zarr(tmp_path / "side"))
    xr.testing.assert_equal(joined, out.drop_vars("itinerary_selected"))
    assert joined.itinerary.cut(2).obs_cluster.equals(out.itinerary.cut(2).obs_cluster)


def test_another_archive_is_refused(tmp_path):
    tracks = walks(120)
    ragged(tracks).itinerary.cluster(2).itinerary.to_zarr(tmp_path / "side")
    side = xr.open_zarr(tmp_path / "side")
    for other in (ragged(tracks[::-1]), ragged(tracks, ids=range(120)), ragged(tracks[1:])):
        with pytest.raises(ValueError, match="does not hold"):
            other.itinerary.attach(side)
    with pytest.raises(ValueError, match=r"archive\.itinerary\.attach"):
        side.itinerary.attach(ragged(tracks))
