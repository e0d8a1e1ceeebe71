"""What exchange, compare, sensitivity and a model's answers print."""

import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import xdrifter
from xdrifter.methods.advice import spell_position

WEST, EAST = (-80, -45, 15, 45), (-45, -10, 15, 45)
STRIPS = {f"strip {n}": (-75 + 6 * n, -69 + 6 * n, 15, 45) for n in range(10)}
KINDS = ["clusters", "named", "compare", "sensitivity"]
KINDS += ["forward", "backward", "travel_time", "connectivity", "skill"]


@pytest.fixture(scope="module")
def found():
    ds = xdrifter.datasets.simulated_ocean(300, step="1D")
    out = ds.itinerary.cluster(4, bins=4).itinerary
    model = ds.itinerary.transport("30D", bins=4).itinerary
    return {
        "clusters": out.exchange("30D"),
        "named": ds.itinerary.exchange("30D", STRIPS),
        "compare": out.compare(out.cut(3), permutations=2),
        "sensitivity": ds.itinerary.sensitivity(bins=[4, 8], n_clusters=[2, 3]),
        "forward": model.forward(WEST, "1Y"),
        "backward": model.backward(EAST, "1Y"),
        "travel_time": model.travel_time(WEST, EAST, "1Y", resamples=10),
        "connectivity": model.connectivity(STRIPS, "90D", resamples=10),
        "skill": model.skill(["30D"]),
    }


def cells(dataset):
    """The lines under the first header, split where two blanks or more part them."""
    lines = repr(dataset.itinerary).split("\n\n")[0].splitlines()[2:]
    return [re.split(r" {2,}", line.strip()) for line in lines]


def drifters_going_east(ends):
    """One drifter for each end, which goes there from 0.5E within a day."""
    fixes = [(n, day, x) for n, end in enumerate(ends) for day, x in enumerate([0.5, end])]
    frame = pd.DataFrame(fixes, columns=["id", "time", "lon"]).assign(lat=0.5)
    frame["time"] = pd.Timestamp("2020") + pd.to_timedelta(frame.time, "D")
    return xdrifter.open_dataset(frame)


@pytest.mark.parametrize("kind", KINDS)
def test_tables_fit_a_terminal_and_survive_saving(found, kind, tmp_path):
    text = repr(found[kind].itinerary)
    assert "cannot use" not in text
    assert max(map(len, text.splitlines())) <= 100
    found[kind].to_netcdf(tmp_path / "saved.nc")
    with xr.open_dataset(tmp_path / "saved.nc", chunks={}) as saved:
        assert repr(saved.itinerary) == text
    assert repr(found[kind].transpose().itinerary) == text


@pytest.mark.parametrize("kind", KINDS)
def test_any_part_prints_or_says_why_not(found, kind):
    whole = found[kind]
    parts = [whole.isel({dim: key}) for dim in whole.dims for key in (0, [-1], slice(0))]
    for part in parts + [whole.drop_vars(name) for name in whole.data_vars]:
        text = repr(part.itinerary)
        if "cannot use" in text:
            assert re.search("Use it whole|Select|Name the|name them|open_dataset", text)
            assert part.itinerary._repr_html_() is None


def test_shares_are_those_of_the_drifters_and_few_are_marked():
    ds = drifters_going_east([0.6] * 12 + [1.2] * 6 + [-0.2] * 2)
    boxes = {"a": (0, 1, 0, 1), "b": (1, 2, 0, 1)}
    flows = ds.itinerary.exchange("1D", boxes, drop_aground=False)
    lines = cells(flows)
    assert [[*line[-4:-2], line[-1]] for line in lines[:3]] == [
        ["(itself)", "60.0%", "12"],
        ["b", "30.0%", "6"],
        ["(elsewhere)", "*10.0%", "2"],
    ]
    assert cells(flows.sel(origin="a")) == lines[:3]
    figures = flows.itinerary.summary().query("origin == 'a'")
    assert figures.probability.tolist() == [0.6, 0.3, 0.1]
    flows.probability[0] = [0.99999, 0.00001]
    assert {line[-3] for line in cells(flows)[:3]} >= {">99.9%", "<0.01%"}


@pytest.mark.parametrize("kind", ["named", "connectivity"])
def test_many_places_list_their_largest_flows_and_count_the_rest(found, kind):
    one = found[kind].sel(origin="strip 4")
    shares = one.probability.to_series().drop("strip 4")
    if "elsewhere" in one:
        shares["(elsewhere)"] = float(one.elsewhere)
    shares = shares[shares > 0].sort_values(ascending=False)
    _, *named, rest = cells(one)
    assert [line[0] for line in named] == shares.index[: len(named)].tolist()
    assert shares[: len(named)].sum() >= 0.8 * shares.sum() > shares[: len(named) - 1].sum()
    assert rest[0] == f"({len(shares) - len(named)} more)"


def test_a_comparisons_rows_count_the_bins(found):
    first, second = found["compare"].bin_cluster.values
    both = (first >= 0) & (second >= 0)
    for row in found["compare"].itinerary.summary().itertuples():
        a, b = both & (first == row.cluster), both & (second == row.cluster)
        assert (row.bins_first, row.bins_second, row.bins_both) == (sum(a), sum(b), sum(a & b))
        if (a & ~b).any():
            assert row.most_moved_to == np.bincount(second[a & ~b]).argmax()


@pytest.mark.parametrize("kind", ["compare", "forward"])
def test_totals_are_not_passed_off_as_those_of_some_bins(found, kind):
    assert "cannot use" in repr(found[kind].isel(bin=slice(50)).itinerary)


def test_a_selected_setting_keeps_its_row(found):
    table = found["sensitivity"]
    row = table.sel(bins=8, n_clusters=3).itinerary.summary()
    assert row[["bins", "n_clusters", "ncut"]].values.tolist() == [[8, 3, table.ncut[1, 1]]]


def test_names_stay_text_in_a_notebook(found):
    names = ["<b>", *found["connectivity"].origin.values[1:]]
    html = found["connectivity"].assign_coords(origin=names).itinerary._repr_html_()
    assert "<td>&lt;b&gt;</td>" in html
    assert "<b>" not in html


def test_no_position_is_south_or_west_of_zero():
    assert spell_position(-0.3, -0.3, True) == "0N 0E"
    assert spell_position(-0.3, -0.03, True, decimals=1) == "0.0N 0.3W"
    assert spell_position(np.nan, -0.3, True) == "0N, all round"
