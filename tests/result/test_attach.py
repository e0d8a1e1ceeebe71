import numpy as np
import pytest
import xarray as xr
from made_up import LAYOUTS, ragged, walks
from test_store import FORMATS

from xdrifter.result.format import Result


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


def test_another_run_with_the_same_uneven_rows_is_refused_though_lazy(tmp_path):
    ds = ragged(walks(120))
    assert len(set(ds.rowsize.values)) > 1
    out = ds.itinerary.cluster(2)
    ds.assign(lon=ds.lon + 1).to_zarr(tmp_path, zarr_format=2)
    with pytest.raises(ValueError, match="does not hold"):
        xr.open_zarr(tmp_path).itinerary.attach(out)
    with pytest.raises(ValueError, match="does not hold"):
        out.itinerary.to_zarr(tmp_path)


@pytest.mark.parametrize("zarr_format", FORMATS)
@pytest.mark.parametrize("name", ["cluster", "ncut", "obs_cluster"])
def test_a_lost_chunk_of_a_result_is_refused(tmp_path, name, zarr_format):
    xr.Dataset().to_zarr(tmp_path / "side", zarr_format=zarr_format, consolidated=False)
    ds = ragged(walks(120))
    ds.itinerary.cluster(2).itinerary.to_zarr(tmp_path / "side", obs=True)
    (chunk,) = (tmp_path / "side" / name).glob("[0c]*")
    chunk.unlink()
    side = xr.open_zarr(tmp_path / "side", consolidated=False)
    for read in (
        lambda: Result.of(side)[name],
        lambda: ds.itinerary.attach(side).load(),
        lambda: side.itinerary.to_zarr(tmp_path / "copy", obs=True),
    ):
        with pytest.raises(ValueError, match=f"Chunk '{name}/{chunk.name}' of '{name}' is missing"):
            read()


@pytest.mark.parametrize("zarr_format", FORMATS)
def test_a_copy_by_xarray_may_omit_chunks_of_zeros(tmp_path, zarr_format):
    xr.Dataset().to_zarr(tmp_path / "side", zarr_format=zarr_format, consolidated=False)
    ds = ragged(walks(120))
    ds.itinerary.cluster(2).itinerary.to_zarr(tmp_path / "side")
    side = xr.open_zarr(tmp_path / "side", consolidated=False)
    side["cluster"] = side.cluster.copy(data=0 * side.cluster.values)
    side.to_zarr(tmp_path / "copy", zarr_format=zarr_format)
    for chunk in (tmp_path / "copy/cluster").glob("[0c]*"):
        chunk.unlink()
    xr.testing.assert_equal(
        ds.itinerary.attach(xr.open_zarr(tmp_path / "copy")).cluster.variable, side.cluster.variable
    )


@pytest.mark.parametrize("seconds", [1, 86400, -400 * 86400])
def test_the_same_tracks_at_other_times_are_refused(seconds):
    ds = ragged(walks(120))
    out = ds.itinerary.cluster(4)
    later = ds.time.copy(data=ds.time.values + seconds)
    with pytest.raises(ValueError, match="does not hold"):
        ds.assign_coords(time=later).itinerary.attach(out)
    edited = out.assign_coords(time=later).itinerary
    for call in (lambda: edited.cut(2), lambda: edited.exchange("5D"), edited.plot.tracks):
        with pytest.raises(ValueError, match="times or positions of the fixes differ"):
            call()


def test_one_track_at_other_times_gets_no_labels_of_minus_one():
    ds = ragged(walks(120))
    out = ds.itinerary.cluster(4)
    last_track = np.arange(ds.sizes["obs"]) >= ds.rowsize.values[:-1].sum()
    edited = out.assign_coords(time=ds.time.copy(data=ds.time.values + 1e8 * last_track))
    with pytest.raises(ValueError, match="times or positions of the fixes differ"):
        edited.itinerary.cut(2).obs_cluster.compute()
