import numpy as np
import pytest
from made_up import ragged, walks

import xdrifter


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda ds: ds.isel(traj=slice(5)), "sums to"),
        (lambda ds: ds.isel(traj=0), "sums to"),
        (lambda ds: ds.isel(obs=slice(100)), "sums to"),
        (lambda ds: ds.where(ds.lat > 30), "where"),
        (lambda ds: ds.where(ds.rowsize > 60), "where"),
        (lambda ds: ds.where(ds.rowsize > 60, drop=True), "where"),
        (lambda ds: ds.sortby("id"), "sortby"),
    ],
)
def test_a_damaged_dataset_is_refused_with_the_remedy(damage, message):
    with pytest.raises(ValueError, match=f"{message}.*select"):
        damage(ragged(walks(40))).itinerary.counts()


def test_the_repr_of_a_damaged_dataset_explains_instead_of_raising():
    assert "sums to" in repr(ragged(walks(4)).isel(traj=[0]).itinerary)


def test_per_fix_ids_reveal_sorting_even_when_rows_are_equally_long():
    ds = ragged([[part[:30] for part in track] for track in walks(10)])
    ds.coords["ids"] = "obs", np.repeat(ds.id.values, 30)
    assert ds.itinerary.counts().sizes["segment"] == 10
    with pytest.raises(ValueError, match="'ids' gives"):
        ds.sortby("id").itinerary.counts()


def test_tracks_cut_into_rows_are_not_mistaken_for_damage():
    pieces = [
        [part[start : start + 10] for part in track]
        for track in walks(20)
        for start in range(0, len(track[0]), 10)
    ]
    assert ragged(pieces).itinerary.counts().sizes["segment"] == len(pieces)


@pytest.mark.parametrize("name", ["north_atlantic_daily", "global_6h", "subarctic_6h"])
def test_reordered_real_files_are_refused(data, name):
    ds = xdrifter.open_dataset(data / "gdp" / f"{name}.nc")
    with pytest.raises(ValueError, match="sortby"):
        ds.sortby(ds.rowsize.compute()).itinerary.counts()


def test_missing_row_sizes_count_as_empty_rows():
    ds = ragged([*walks(2), ([], [], [])])
    ds["rowsize"] = ds.rowsize.where(ds.rowsize > 0)
    assert ds.itinerary.counts().segment_trajectory.values.tolist() == [0, 1]


@pytest.mark.parametrize(
    "damage",
    [
        lambda ds: ds.sortby("time"),
        lambda ds: ds.isel(obs=slice(None, None, -1)),
        lambda ds: ds.isel(traj=np.r_[:270, 270 + np.random.default_rng(0).permutation(101)]),
    ],
)
def test_reordered_fixes_and_partly_reordered_rows_are_refused(data, damage):
    ds = xdrifter.open_dataset(data / "gdp" / "subarctic_6h.nc").load()
    with pytest.raises(ValueError, match="sortby"):
        damage(ds).itinerary.counts()
