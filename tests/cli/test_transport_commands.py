import re

import numpy as np
import pytest
import xarray as xr

import xdrifter
from xdrifter.cli import main

WEST, EAST = (-70, -50, 25, 40), (-40, -20, 25, 45)
QUESTIONS = {
    "forward --source -60,35 --duration 400Y --every 100Y": lambda ask: ask.forward(
        (-60, 35), "400Y", every="100Y"
    ),
    "backward --target -40,-20,25,45 --duration 1Y --prior north_atlantic": lambda ask: (
        ask.backward(EAST, "1Y", prior="north_atlantic")
    ),
    "travel-time --source -70,-50,25,40 --target -40,-20,25,45 --within 2Y": lambda ask: (
        ask.travel_time(WEST, EAST, "2Y")
    ),
    "connectivity --region w=-70,-50,25,40 --region p=POINT(-60\t35) --duration 1Y": lambda ask: (
        ask.connectivity({"w": WEST, "p": (-60, 35)}, "1Y")
    ),
    "skill --horizons 30D,90D": lambda ask: ask.skill(["30D", "90D"]),
}


@pytest.fixture(scope="module")
def drifters():
    return xdrifter.datasets.simulated_ocean(300)


@pytest.fixture(scope="module")
def model(drifters):
    return drifters.itinerary.transport("30D", bins=4)


@pytest.fixture(autouse=True)
def folder(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.to_netcdf("model.nc")


def run(command):
    return main(command.split(" "))


def test_the_saved_model_is_the_accessors(drifters, capsys):
    drifters.to_netcdf("drifters.nc")
    flags = "--lag 20D --bins 5 --seasons 11,12,1,2,3,4/5,6,7,8,9,10 --drogue drogued"
    assert run(f"transport drifters.nc {flags} -o new.nc") == 0
    expected = drifters.itinerary.select(drogue="drogued").itinerary.transport(
        "20D", bins=5, seasons=[[11, 12, 1, 2, 3, 4], [5, 6, 7, 8, 9, 10]]
    )
    xr.testing.assert_identical(xr.load_dataset("new.nc"), expected)
    printed = capsys.readouterr().out
    assert printed == f"{expected.itinerary!r}\nWrote new.nc\n"
    assert re.search(r"undrogued +0.0%", printed)
    assert f"of which {int(expected.bin_known.sum())} are known" in printed


@pytest.mark.filterwarnings("ignore:Consolidated metadata", "ignore:The (data type|dtype|codec)")
@pytest.mark.parametrize("question", QUESTIONS)
def test_answers_are_the_accessors_and_reopen(question, model, capsys):
    expected = QUESTIONS[question](model.itinerary)
    assert run(f"{question} model.nc -o answer.nc") == 0
    assert capsys.readouterr().out == f"{expected.itinerary!r}\nWrote answer.nc\n"
    expected.to_zarr("answer.zarr")
    for name in ("answer.nc", "answer.zarr"):
        with xdrifter.open_dataset(name) as saved:
            xr.testing.assert_identical(saved.compute(), expected)
        assert run(f"info {name}") == 0
        assert capsys.readouterr().out == f"{expected.itinerary!r}\n"


@pytest.mark.parametrize(("name", "start"), [("plume.gif", b"GIF"), ("plume.png", b"\x89PNG")])
def test_the_suffix_chooses_a_map_or_an_animation(name, start, tmp_path):
    assert run(f"forward model.nc --source -60,35 --duration 30D --plot {name}") == 0
    assert (tmp_path / name).read_bytes().startswith(start)


def test_a_plumes_centre_and_spread_are_those_of_its_water(model):
    plume = model.itinerary.forward((-60, 35), "30D")
    meridian = np.flatnonzero(plume.bin_lon == plume.bin_lon[plume.source.values.argmax()])
    plume.share[-1], plume.lost[-1] = 0, 0.5
    plume.share[-1, meridian[[0, -1]]] = 0.25
    south, north = np.sort(plume.bin_lat.values[meridian[[0, -1]]])
    days, lat, lon, spread, lost = repr(plume.itinerary).splitlines()[3].split()
    assert (days, lost) == ("30", "50.0%")
    assert (lat, lon) == (f"{(south + north) / 2:.1f}N", f"{-plume.bin_lon[meridian[0]]:.1f}W")
    assert float(spread.replace(",", "")) == pytest.approx(111.195 * (north - south) / 2, abs=1)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("skill model.nc -o model.nc --overwrite", "is one of the inputs"),
        ("skill model.nc -o other.nc", "Add --overwrite"),
        ("skill model.nc --plot skill.gif", "End it in .png"),
        ("skill other.nc", "xdrifter transport INPUT -o model.nc"),
        ("cluster model.nc", "is a transport model"),
        ("connectivity model.nc --region a=1,2 --region a=3,4 --duration 1Y", "same name"),
    ],
)
def test_refusals_give_the_remedy(command, message, capsys):
    xr.Dataset({"other": 1}).to_netcdf("other.nc")
    assert run(command) == 1
    assert message in capsys.readouterr().err


def test_calls_on_the_wrong_kind_of_dataset_say_what_to_do(model, drifters):
    ask = model.itinerary
    for call in (ask.cluster, ask.transport, ask.summary, lambda: ask.select(months=1)):
        with pytest.raises(ValueError, match="Use the trajectories"):
            call()
    with pytest.raises(ValueError, match="xarray's own to_netcdf or to_zarr"):
        ask.to_zarr("model.zarr")
    with pytest.raises(ValueError, match=r"ds.itinerary.transport\(\)"):
        drifters.itinerary.forward(WEST, "1Y")
