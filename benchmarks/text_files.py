"""Three million simulated fixes as CSV, AOML text and Parquet, and 500 small files."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.inputs import cached
from benchmarks.measure import compare
from xdrifter import open_dataset
from xdrifter.files.tables import read

DRIFTERS, FIXES_EACH = 2000, 1500


def random_walks() -> pd.DataFrame:
    steps = np.random.default_rng(0).normal(0, 0.1, (2, DRIFTERS, FIXES_EACH))
    east, north = steps.cumsum(axis=2).reshape(2, -1).round(3)
    times = pd.date_range("2000-01-01", periods=FIXES_EACH, freq="6h")
    ids = np.repeat(300234010000000 + np.arange(DRIFTERS), FIXES_EACH)
    return pd.DataFrame(
        {"id": ids, "time": np.tile(times, DRIFTERS), "lon": east + 320, "lat": north + 30}
    ).round({"lon": 3, "lat": 3})


def write_aoml(path: Path) -> None:
    fixes = random_walks()
    time = fixes["time"].dt
    columns = fixes["id"], time.month, time.day + time.hour / 24, time.year, fixes.lat, fixes.lon
    others = "    25.224   -49.214    36.778    61.438  0.57830E-04  0.87099E-04  0.72150E-02"
    np.savetxt(path, np.column_stack(columns), "%d %4d %6.3f %4d %9.3f %9.3f" + others)


def write_small_files(folder: Path) -> None:
    folder.mkdir()
    fixes = random_walks().groupby("id").head(200)[: 500 * 200]
    for id, track in fixes.groupby("id"):
        track.to_csv(folder / f"{id}.csv", index=False)


def run() -> None:
    csv = cached("walks.csv", lambda path: random_walks().to_csv(path, index=False))
    aoml = cached("walks.dat", write_aoml)
    parquet = cached("walks.parquet", lambda path: random_walks().to_parquet(path))
    compare(
        "CSV", lambda: read("csv", csv), "pandas", lambda: pd.read_csv(csv, engine="pyarrow"), 2
    )
    compare(
        "AOML text",
        lambda: read("aoml", aoml),
        "pandas",
        lambda: pd.read_csv(aoml, sep=r"\s+", header=None),
        2,
        repeats=1,
    )
    compare(
        "Parquet", lambda: read("parquet", parquet), "pandas", lambda: pd.read_parquet(parquet), 2
    )
    small = sorted(cached("small_walks", write_small_files).iterdir())
    compare(
        "500 CSV files of 200 rows",
        lambda: open_dataset(small),
        "a pandas loop",
        lambda: pd.concat([pd.read_csv(path, parse_dates=["time"]) for path in small]),
        2,
    )
