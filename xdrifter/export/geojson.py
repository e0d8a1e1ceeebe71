"""Regions as GeoJSON (RFC 7946)."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
import xarray as xr

from xdrifter.counts.grids import Bounds
from xdrifter.result import Result
from xdrifter.result.legend import Legend
from xdrifter.result.regions import bins_at, window_starts
from xdrifter.result.summary import areas, sides, summary

_DECIMALS = 9  # Edges that differ by rounding alone must meet, or slivers open between them.
_LONGEST_EDGE = 2.0  # Degrees. Longer ones leave their parallel when a GIS projects them.


def to_geojson(
    dataset: xr.Dataset, path: Any = None, time: Any = None, depth: float | None = None
) -> dict[str, Any]:
    """Return a feature for each cluster that holds a bin, in each window and layer."""
    result = Result.of(dataset)
    if not result.bins.grid.sphere:
        raise ValueError(
            "GeoJSON holds longitudes and latitudes, but this result is on the plane. Use "
            "regions() for its grid or, if x and y are degrees, cluster with geometry='sphere'."
        )
    if path is not None and Path(path).suffix.lower() not in (".geojson", ".json"):
        raise ValueError(f"{path} must end in .geojson or .json, so that no data file is replaced.")
    bins = pd.DataFrame({"sheet": result.bins.sheets, "cluster": result["bin_cluster"]})
    bins = bins[bins_at(result, time, depth)]
    figures = summary(dataset).replace(np.nan, None).to_dict("index")
    for own, colour in zip(figures.values(), Legend.of(result).colours, strict=True):
        own["colour"] = colour
    if result.has("boundary_verdict"):
        for own in figures.values():
            own["boundaries"] = []
        for side in sides(result).replace(np.nan, None).to_dict("records"):
            figures[side.pop("cluster")]["boundaries"].append(side)
    area, starts = areas(result.bins, result["bin_cluster"]), window_starts(result)
    features = []
    for (sheet, cluster), own in bins[bins.cluster >= 0].groupby(["sheet", "cluster"]):
        properties = {"cluster": int(cluster), **figures[cluster]}
        properties["area"] = area[sheet, cluster]
        held = result.bins[own.index.to_numpy()]
        if starts:
            start = starts[held.windows[0]]
            properties["time"] = start.isoformat() if hasattr(start, "isoformat") else start
        if (ranges := held.depth_ranges) is not None:
            properties["depth_top"], properties["depth_bottom"] = ranges[:, 0].tolist()
        outline = _dissolve(held.outlines)
        geometry = json.loads(shapely.to_geojson(outline))
        features.append({"type": "Feature", "properties": properties, "geometry": geometry})
    collection = {"type": "FeatureCollection", "features": features}
    if path is not None:
        text = json.dumps(collection, allow_nan=False, separators=(",", ":"))
        Path(path).expanduser().write_text(text, encoding="utf-8")
    return collection


def _dissolve(bounds: Bounds) -> shapely.MultiPolygon:
    """Join bins, sorted by (y, x), into polygons within ±180° that follow the right-hand rule."""
    west, east, south, north = _strips(bounds)
    turns = 360 * np.floor((west + 180) / 360)
    # Each strip is laid down twice, a turn apart, and clipping leaves its two sides of the line.
    shifts = np.array([turns, turns + 360])
    west, east = (np.clip(x - shifts, -180, 180).round(_DECIMALS) for x in (west, east))
    south, north = (np.clip(y, -90, 90).round(_DECIMALS) for y in (south, north))
    boxes = shapely.box(west, south, east, north)[(west < east) & (south < north)]
    joined = shapely.segmentize(shapely.union_all(boxes), _LONGEST_EDGE)
    # The normal form runs clockwise.
    return shapely.multipolygons(shapely.get_parts(joined)).normalize().reverse()


def _strips(bounds: Bounds) -> Bounds:
    """Merge neighbours in a row, which leaves the union far fewer shapes."""
    west, east, south, north = bounds
    gap = (west[1:] != east[:-1]) | (south[1:] != south[:-1])
    first, last = np.append(True, gap), np.append(gap, True)
    return west[first], east[last], south[first], north[first]
