import json

import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr

import xdrifter
from xdrifter.cli import main
from xdrifter.datasets import double_gyre, random_flights
from xdrifter.spectral import Status

pytestmark = pytest.mark.filterwarnings("ignore:Found no vortices")


def walks(seed, current=0):
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(0, 8, (2, 150, 1)) + rng.normal(0, 0.15, (2, 150, 30)).cumsum(axis=2)
    dims = "traj", "obs"
    return xr.Dataset({"x": (dims, x + current * np.arange(30)), "y": (dims, y)})


def flights(seed, **options):
    return random_flights(150, days=30, random_state=seed, **options)


@pytest.fixture(scope="module", params=[(flights, 400), (walks, 1)], ids=["sphere", "plane"])
def nothing(request):
    noise, radius = request.param
    with pytest.warns(UserWarning, match="Found no vortices"):
        return noise(0).itinerary.cluster_by_distance(radius)


@pytest.mark.parametrize(
    ("noise", "options", "radii"),
    [
        (flights, {}, [200, 600]),
        (flights, {"releases": "patches"}, [150, 600]),
        (flights, {"eddies": "growing"}, [200, 600]),
        (walks, {}, [0.6, 2]),
        (walks, {"current": 1}, [0.6, 2]),
    ],
)
def test_noise_has_no_vortices(noise, options, radii):
    tables = [noise(seed, **options).itinerary.sensitivity(radius=radii) for seed in range(5)]
    assert np.mean([table.n_clusters == 0 for table in tables]) >= 0.9


def test_the_double_gyre_keeps_its_cores():
    gyre = double_gyre(30, 15)
    labels = gyre.itinerary.cluster_by_distance(0.3).cluster.values
    centres = sorted(float(gyre.x[labels == k].mean()) for k in range(labels.max() + 1))
    np.testing.assert_allclose(centres, [0.5, 1.5], atol=0.1)


def test_vortices_are_found_among_noise():
    tracks, rng = walks(0), np.random.default_rng(0)
    turns = rng.uniform(0, 0.5, (40, 1)) * np.exp(1j * (rng.uniform(0, 7, (40, 1)) + np.arange(30)))
    path = turns + np.repeat([2 + 2j, 6 + 6j], 20)[:, None]
    tracks.x[:40], tracks.y[:40] = path.real, path.imag
    labels = tracks.itinerary.cluster_by_distance(0.8).cluster.values
    assert sorted(map(list, map(set, labels[:40].reshape(2, 20)))) == [[0], [1]]


def test_a_given_number_is_kept_with_a_warning():
    with pytest.warns(UserWarning, match="may be chance"):
        out = walks(0).itinerary.cluster_by_distance(1, n_clusters=3)
    assert out.cluster_size.size == 3
    assert out.comovement < out.comovement_needed


def test_no_vortices_is_said_and_agrees_with_sensitivity(nothing):
    assert (nothing.segment_status == Status.BACKGROUND).all()
    assert (nothing.obs_cluster == -1).all()
    assert "No vortices" in repr(nothing.itinerary)
    assert nothing.itinerary.summary().empty
    assert not (nothing.itinerary.regions() >= 0).any()
    radius = json.loads(nothing.segment_cluster.parameters)["method"]["radius"]
    table = nothing.itinerary.sensitivity(radius=[radius])
    assert (table.n_clusters.item(), table.comovement.item()) == (0, nothing.comovement)
    assert len(table.itinerary.plot.sensitivity()) == 4
    plt.close("all")


@pytest.mark.parametrize("name", ["regions", "start", "end", "tracks", "spectrum", "coverage"])
def test_no_vortices_can_be_drawn(nothing, name):
    ax = getattr(nothing.itinerary.plot, name)()
    ax.figure.canvas.draw()
    assert ax.has_data() or ax.artists
    plt.close("all")


@pytest.mark.parametrize("zarr_format", [None, 2])
def test_no_vortices_can_be_saved(nothing, tmp_path, zarr_format):
    if zarr_format:
        nothing.to_zarr(tmp_path, zarr_format=zarr_format)
    else:
        nothing.itinerary.to_zarr(tmp_path)
    saved = xdrifter.open_dataset(tmp_path)
    assert "No vortices" in repr(saved.itinerary)
    assert saved.comovement == nothing.comovement
    assert saved.itinerary.summary().empty


def test_the_command_says_so_and_exports(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    flights(0).to_netcdf("a.nc")
    assert main(["cluster", "a.nc", "--radius", "400", "-o", "b", "--plot", "b.png"]) == 0
    said = capsys.readouterr().out
    assert "No vortices" in said
    assert "Empty DataFrame" not in said
    assert main(["report", "b", "-o", "b.html", "--archive", "a.nc"]) == 0
    assert "No vortices" in (tmp_path / "b.html").read_text()
    assert main(["geojson", "b", "-o", "b.geojson"]) == 0
    assert json.loads((tmp_path / "b.geojson").read_text())["features"] == []
