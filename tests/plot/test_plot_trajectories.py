import dask
import dask.array as da
import made_up
import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr

import xdrifter  # noqa: F401

DAYS = np.datetime64("2020-01-01", "ns") + np.arange(40) * np.timedelta64(1, "D")


@pytest.fixture(autouse=True)
def _tidy():
    yield
    plt.close("all")


def walks(names="xy", east=0):
    """Simulate 30 daily random walks."""
    rng = np.random.default_rng(0)
    x, y = rng.uniform(-3, 3, (2, 30, 1)) + rng.normal(0, 0.2, (2, 30, 40)).cumsum(axis=2)
    dims = "traj", "obs"
    return xr.Dataset({names[0]: (dims, x + east), names[1]: (dims, y), "time": ("obs", DAYS)})


def laid_out(kind):
    ds = walks()
    if kind == "padded":
        return ds.chunk(traj=7)
    columns = {name: ("obs", ds[name].values.ravel()) for name in "xy"}
    flat = xr.Dataset(columns | {"time": ("obs", np.tile(DAYS, 30))})
    if kind == "ragged":
        return flat.assign(rowsize=("traj", np.full(30, 40))).chunk(obs=170)
    table = flat.assign(id=("obs", np.repeat(np.arange(30), 40)))
    return table.isel(obs=np.argsort(table.time.values, kind="stable")).chunk(obs=170)


def lines(ax):
    return [path.vertices for path in ax.collections[-1].get_paths()]


@pytest.mark.parametrize("kind", ["padded", "ragged", "table"])
@pytest.mark.parametrize("n", [2, 50])
def test_raw_tracks_are_whole_trajectories_in_any_layout(kind, n):
    whole = np.stack([walks().x, walks().y], axis=-1)
    ax = laid_out(kind).itinerary.plot.tracks(n)
    rows = {(whole == line).all(axis=(1, 2)).nonzero()[0].item() for line in lines(ax)}
    assert len(rows) == min(n, 30)
    assert ax.get_title().startswith(f"{len(rows)} of 30 trajectories")
    assert all(ax.viewLim.contains(*point) for point in np.vstack(lines(ax)))


def test_only_the_chunks_of_the_drawn_tracks_are_read():
    ds, read = walks(), set()

    def watch(chunk, block_id=None):
        read.add(block_id[0])
        return chunk

    y = da.from_array(ds.y.values, (1, 40)).map_blocks(watch, meta=np.empty((0, 0)))
    with dask.config.set({"array.chunk-size": "2KiB"}):  # Or small chunks are read together.
        ds.chunk(traj=1).assign(y=(ds.y.dims, y)).itinerary.plot.tracks(3)
    assert len(read) == 3


def test_a_selection_is_drawn_alone_and_its_lines_break_where_it_does():
    ds = walks()
    kept = (ds.traj >= 25) & (ds.obs != 10)
    ax = ds.itinerary.select(where=kept).itinerary.plot.tracks(8)
    assert ax.get_title().startswith("5 of 5 selected")
    expected = np.stack([ds.x.where(kept), ds.y.where(kept)], axis=-1)[25:]
    drawn = np.array(lines(ax))
    np.testing.assert_array_equal(
        drawn[np.argsort(drawn[:, 0, 0])], expected[np.argsort(expected[:, 0, 0])]
    )


def test_empty_trajectories_give_way_to_others_and_gaps_break_lines():
    ds = walks()
    ds.x[:25], ds.x[:, 10:14] = np.nan, np.nan
    drawn = lines(ds.itinerary.plot.tracks(4))
    assert [np.flatnonzero(np.isnan(line[:, 0])).tolist() for line in drawn] == [[10]] * 4


def test_raw_tracks_stay_whole_across_the_date_line():
    plot = walks(("lon", "lat"), 180).itinerary.plot
    ax = plot.tracks()
    assert ax.viewLim.width < 20
    assert np.isfinite(lines(ax)).all()
    assert plot.tracks(geometry="plane").name == "rectilinear"


def test_options_that_cannot_apply_are_explained():
    with pytest.raises(ValueError, match="needs a result"):
        walks().itinerary.plot.tracks(clusters=0)
    with pytest.raises(ValueError, match="keeps its own"):
        walks().itinerary.cluster(2, min_cluster_size=1).itinerary.plot.tracks(geometry="sphere")
    with pytest.raises(ValueError, match="No fix has a valid"):
        walks().assign(x=walks().x * np.nan).itinerary.plot.tracks()


@pytest.mark.parametrize("seed", range(4))
def test_reordered_rows_are_refused_even_if_one_track_is_drawn(seed):
    ds = made_up.ragged(made_up.walks(300)).chunk(obs=500)
    with dask.config.set({"array.chunk-size": "4KiB"}):
        ds.itinerary.plot.tracks(1, random_state=seed)
        with pytest.raises(ValueError, match="no longer match"):
            ds.sortby("id").itinerary.plot.tracks(1, random_state=seed)
