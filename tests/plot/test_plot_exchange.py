import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from matplotlib.colors import to_rgba

import xdrifter  # noqa: F401
from xdrifter.plot.colours import INK

BOXES = {name: (i, i + 1, 0, 1) for i, name in enumerate("abcd")}


@pytest.fixture
def tracks():
    """Simulate drifters that move once in 200 days: 18 from a to b, 2 to c, and 1 from c to d."""
    moves = np.repeat([(0, 1), (0, 2), (2, 3)], [18, 2, 1], axis=0)
    x = np.repeat(moves + 0.5, 200, axis=1)
    days = np.datetime64("2020-01-01", "ns") + np.arange(400) * np.timedelta64(1, "D")
    dims = "traj", "obs"
    yield xr.Dataset({"x": (dims, x), "y": (dims, np.full_like(x, 0.5)), "time": ("obs", days)})
    plt.close("all")


@pytest.fixture
def flows(tracks):
    return tracks.itinerary.exchange("1D", BOXES, drop_bad_fixes=False)


def test_main_flows_are_drawn_however_slow_and_the_rest_is_counted(flows):
    ax = flows.itinerary.plot.exchange()
    assert [arrow.get_facecolor() == to_rgba(INK) for arrow in ax.patches] == [True, False]
    assert ax.get_title().endswith(f"1 of 3 flows left out, with probabilities up to {2 / 4000:g}")
    key = [text.get_text() for text in ax.get_legend().texts]
    assert key == [f"{18 / 4000:g}", "unsure: under\n5 drifters"]


@pytest.mark.parametrize(("minimum", "n", "said"), [(0, 3, "Every flow"), (0.01, 0, "3 of 3")])
def test_a_minimum_replaces_the_choice(flows, minimum, n, said):
    ax = flows.itinerary.plot.exchange(minimum=minimum)
    assert len(ax.patches) == n
    assert said in ax.get_title()


def test_water_that_leaves_all_regions_is_shown_or_counted(tracks):
    flows = tracks.itinerary.exchange(
        "1D", {name: BOXES[name] for name in "ac"}, drop_bad_fixes=False
    )
    ax = flows.itinerary.plot.exchange()
    assert {text.get_text() for text in ax.texts} == {"a", "c", "0.4% elsewhere", "0.2%? elsewhere"}
    assert "1 of 3 flows left out" in ax.get_title()
    assert "3 of 3" in flows.itinerary.plot.exchange(minimum=0.01).get_title()


def test_a_bad_minimum_is_explained(flows):
    with pytest.raises(ValueError, match="'auto' or a probability"):
        flows.itinerary.plot.exchange(minimum="main")


def test_badges_of_small_neighbours_make_room_for_their_arrow(flows):
    _, ax = plt.subplots()
    ax.set(xlim=(-100, 100), ylim=(-50, 50))
    flows.itinerary.plot.exchange(ax=ax).figure.canvas.draw()
    boxes = [text.get_bbox_patch().get_window_extent().padded(4) for text in ax.texts]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 4
    assert [tuple(line.get_xydata()[0]) for line in ax.lines] == [(x + 0.5, 0.5) for x in range(4)]
