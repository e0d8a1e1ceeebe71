import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from PIL import Image

import xdrifter  # noqa: F401
from xdrifter.plot.plumes import MOST_FRAMES

SOURCE, TARGET = (178, 182, -2, 2), (182, 186, -2, 2)


@pytest.fixture(autouse=True)
def _tidy():
    yield
    plt.close("all")


def walks(names=("lon", "lat")):
    """Simulate 300 daily random walks astride the date line, each at one of two depths."""
    rng = np.random.default_rng(0)
    x, y = rng.uniform(-6, 6, (2, 300, 1)) + rng.normal(0, 0.5, (2, 300, 40)).cumsum(axis=2)
    days = np.datetime64("2020-01-01", "ns") + np.arange(40) * np.timedelta64(1, "D")
    dims, depth = ("traj", "obs"), np.broadcast_to(rng.choice([5.0, 15.0], (300, 1)), x.shape)
    places = {names[0]: (dims, x + 180), names[1]: (dims, y), "depth": (dims, depth)}
    return xr.Dataset(places | {"time": ("obs", days)})


@pytest.fixture(scope="module")
def model():
    return walks().itinerary.transport("2D", bins=2)


def pixels(axes):
    canvas = np.ravel(axes)[0].figure.canvas
    canvas.draw()
    return np.array(canvas.buffer_rgba())


def test_a_plume_shows_the_nearest_times_and_outlines_a_source_across_the_date_line(model):
    answer = model.itinerary.forward(SOURCE, "20D")
    axes = answer.itinerary.plot.plume(["0D", "4.5D", "20D"])
    assert [ax.get_title().split(":")[0] for ax in axes] == [f"After {n} days" for n in (0, 4, 20)]
    x, y = axes[0].lines[0].get_data()
    np.testing.assert_allclose([np.nanmax(x) - np.nanmin(x), np.nanmax(y)], [4, 2], atol=1e-6)
    assert np.ptp(axes[0].get_xlim()) < 40
    assert len(answer.isel(time=-1).itinerary.plot.plume()) == 1
    with pytest.raises(ValueError, match="ends at 20 days"):
        answer.itinerary.plot.plume("1Y")


def test_layers_are_summed_into_a_density_on_the_plane():
    model = walks("xy").itinerary.transport("2D", bins=2, depth_bins=[0, 10, 20])
    (ax,) = model.itinerary.forward(SOURCE, "4D").itinerary.plot.plume(0)
    assert ax.figure.axes[-1].get_ylim()[1] == pytest.approx(1 / 16)


@pytest.mark.parametrize(
    ("plot", "question", "arguments"),
    [
        ("plume", "backward", (TARGET, "4D")),
        ("arrival", "travel_time", (SOURCE, TARGET, "20D")),
        ("connectivity", "connectivity", ({"a": SOURCE, "b": TARGET}, "6D")),
        ("skill", "skill", ()),
    ],
)
def test_a_reopened_answer_gives_the_same_picture(model, tmp_path, plot, question, arguments):
    answer = getattr(model.itinerary, question)(*arguments)
    answer.to_netcdf(tmp_path / "answer.nc")
    reopened = xr.load_dataset(tmp_path / "answer.nc", decode_timedelta=False)
    first, second = (pixels(getattr(each.itinerary.plot, plot)()) for each in (answer, reopened))
    np.testing.assert_array_equal(first, second)
    with pytest.raises(ValueError, match=question):
        getattr(model.itinerary.plot, plot)()


def test_the_matrix_has_origins_as_rows_and_names_as_text(model):
    answer = model.itinerary.connectivity({r"$\bad$": SOURCE, "b": (180, 186, -4, 4)}, "4D")
    ax = answer.itinerary.plot.connectivity()
    pixels(ax)
    assert ax.get_yticklabels()[0].get_text() == r"$\bad$"
    (text,) = (text.get_text() for text in ax.texts if text.get_position() == (1, 0))
    assert float(text.split("%")[0]) == pytest.approx(100 * answer.probability[0, 1], abs=0.5)


def test_an_answer_from_few_drifters_is_marked(model):
    trip = model.itinerary.travel_time(SOURCE, TARGET, "10D")
    assert "only" not in trip.itinerary.plot.arrival()[0].get_title()
    assert "only 3 drifters" in trip.assign(drifters=3).itinerary.plot.arrival()[0].get_title()
    links = model.itinerary.connectivity({"a": SOURCE, "b": TARGET}, "4D")
    ax = links.assign(drifters=("origin", [1, 5])).itinerary.plot.connectivity()
    assert [text.get_text() for text in ax.get_yticklabels()] == ["a\n(only 1 drifter)", "b"]


def test_an_animation_is_bounded_and_writes_a_frame_for_each_time(model, tmp_path):
    model.itinerary.forward(SOURCE, "4D").itinerary.plot.animation(tmp_path / "a.gif", coast=None)
    with Image.open(tmp_path / "a.gif") as image:
        assert image.n_frames == 3
    film = model.itinerary.forward(SOURCE, "1Y").itinerary.plot.animation(coast=None)
    plt.gcf().canvas.draw()
    assert MOST_FRAMES / 2 < len(list(film.new_frame_seq())) <= MOST_FRAMES
