"""Bins: the cells of a grid, each in one window of time and one layer of depth.

A window and a layer together are a *sheet*, which is what one map shows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.common import EARTH_RADIUS_KM, BoolArray, FloatArray, IntArray
from xdrifter.counts.equal_area import make_grid
from xdrifter.counts.grids import OUTSIDE, Bounds, Grid, nudged
from xdrifter.counts.numbering import numbered
from xdrifter.counts.sampling import Samples
from xdrifter.counts.variables import Variables, described, position_variable
from xdrifter.options import Counting
from xdrifter.tracks import Clock
from xdrifter.tracks.clock import spelled_length
from xdrifter.tracks.sources import stored

_TOLERANCE = 1e-4  # Of a window. Model times are sums of rounded steps, often in float32.
_MAX_WINDOWS = 2**31


@dataclass(frozen=True)
class Binning:
    """How a time and a position give a bin. Windows of `window_length` count from `origin`."""

    grid: Grid
    window_length: float | None = None
    origin: float = 0.0
    depth_edges: FloatArray | None = None
    depth_units: str | None = None

    @classmethod
    def of(
        cls, counting: Counting, origin: float | None = None, depth_units: str | None = None
    ) -> Binning:
        """Read options that a `Sampler` has settled."""
        grid = make_grid(counting.bins, counting.geometry == "sphere")
        edges = None if counting.depth_bins is None else np.asarray(counting.depth_bins, float)
        return cls(grid, spelled_length(counting.time_bins), origin or 0.0, edges, depth_units)

    @property
    def n_layers(self) -> int:
        return 1 if self.depth_edges is None else len(self.depth_edges) - 1

    @property
    def has_sheets(self) -> bool:
        return self.window_length is not None or self.depth_edges is not None

    def windows_at(self, t: FloatArray) -> IntArray:
        """Return the window of each time."""
        if self.window_length is None:
            raise ValueError("time= needs a result that was made with time_bins=. Leave it out.")
        windows = np.floor((t - self.origin) / self.window_length + _TOLERANCE)
        if np.abs(windows).max(initial=0) >= _MAX_WINDOWS:
            raise ValueError(f"time_bins gives over {_MAX_WINDOWS:,} windows. Use longer ones.")
        return windows.astype(np.int64)

    def check_depth_units(self, other: Binning) -> None:
        """Refuse to match layers whose edges are in different units. Unstated units pass."""
        own, others = self.depth_units, other.depth_units
        if own and others and _usual_spelling(own) != _usual_spelling(others):
            raise ValueError(
                f"The result's depth_bins are in {own!r}, but the other depths are in {others!r}. "
                f"Convert them, and set their attribute 'units' to {own!r}."
            )

    def layers_at(self, depth: FloatArray) -> IntArray:
        """Return the layer of each depth, or -1."""
        if (edges := self.depth_edges) is None:
            raise ValueError("depth= needs a result that was made with depth_bins=. Leave it out.")
        layers = np.searchsorted(edges, nudged(depth, np.diff(edges).min()), "right") - 1
        return np.where(layers < self.n_layers, layers, -1)

    def at(self, positions: FloatArray) -> Bins:
        """Return the bins of positions, which are given as rows, in the first window."""
        x, y = map(np.ascontiguousarray, positions[:2])
        keys, sheets = self.grid.keys(x, y), np.zeros(len(x), np.int64)
        if self.depth_edges is not None:
            sheets = self.layers_at(positions[2])
        is_beyond = (sheets < 0) | (self.grid.sphere & (np.abs(y) > 90))
        return Bins(self, np.where(is_beyond, OUTSIDE, keys), sheets.clip(0))

    def cells(self, samples: Samples) -> Bins:
        """Return each sample's bin, whose key may be `OUTSIDE`."""
        keys = self.grid.keys(samples.x, samples.y)
        sheets: IntArray = _first_sheet(len(keys))
        if self.window_length is not None:
            sheets = self.windows_at(samples.t) * self.n_layers
        if self.depth_edges is not None:
            layers = self.layers_at(samples.position(2))
            keys, sheets = np.where(layers < 0, OUTSIDE, keys), sheets + layers
        return Bins(self, keys, sheets)

    def locate(self, samples: Samples) -> tuple[Samples, Bins]:
        """Return the samples that lie in a bin, and the bin of each."""
        bins = self.cells(samples)
        keys = bins.keys
        if keys.min(initial=0) > OUTSIDE:
            return samples, bins
        return samples.without(np.flatnonzero(keys == OUTSIDE), "outside"), bins[keys != OUTSIDE]


@dataclass(frozen=True)
class Bins:
    """A list of bins. As the columns of G, they are distinct and ordered by sheet, y and x."""

    binning: Binning
    keys: IntArray
    sheets: IntArray

    @classmethod
    def read(cls, binning: Binning, variables: Mapping[Any, xr.Variable]) -> Bins:
        """Read back what `variables` wrote."""
        if binning.depth_edges is not None:
            binning = replace(binning, depth_units=variables["bin_depth"].attrs.get("units"))
        x, y = (stored(variables[f"bin_{axis}"]).values for axis in binning.grid.axes)
        sheets = np.zeros(len(x), np.int64)
        if "bin_window" in variables:
            sheets += stored(variables["bin_window"]).values * binning.n_layers
        if binning.depth_edges is not None:
            sheets += binning.layers_at(stored(variables["bin_depth"]).values)
        return cls(binning, binning.grid.keys(x, y), sheets)

    @classmethod
    def union(cls, parts: Sequence[Bins]) -> tuple[Bins, list[IntArray]]:
        """Return the distinct bins of several lists, and where each list's own lie among them."""
        keys = np.concatenate([part.keys for part in parts])
        sheets = np.concatenate([part.sheets for part in parts])
        bins, places = cls(parts[0].binning, keys, sheets).distinct()
        return bins, np.split(places, np.cumsum([len(part) for part in parts[:-1]], dtype=int))

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, which: IntArray | BoolArray) -> Bins:
        keys = self.keys[which]
        sheets = self.sheets[which] if self.binning.has_sheets else _first_sheet(len(keys))
        return Bins(self.binning, keys, sheets)

    @property
    def grid(self) -> Grid:
        return self.binning.grid

    @property
    def windows(self) -> IntArray:
        return self.sheets // self.binning.n_layers

    @property
    def layers(self) -> IntArray:
        return self.sheets % self.binning.n_layers

    @cached_property
    def centres(self) -> tuple[FloatArray, FloatArray]:
        return self.grid.centres(self.keys)

    @cached_property
    def points(self) -> FloatArray:
        """The centres in a flat space, as rows: unit vectors on the sphere."""
        if not self.grid.sphere:
            return np.array(self.centres)
        lon, lat = np.radians(self.centres)
        return np.array([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])

    @property
    def outlines(self) -> Bounds:
        """The west, east, south and north edges."""
        return self.grid.bounds(self.keys)

    @cached_property
    def areas(self) -> FloatArray:
        """In km² on the sphere."""
        west, east, south, north = self.outlines
        if not self.grid.sphere:
            return (east - west) * (north - south)
        heights = np.sin(np.radians(north)) - np.sin(np.radians(south))
        return EARTH_RADIUS_KM**2 * np.radians(east - west) * heights

    @property
    def depth_ranges(self) -> FloatArray | None:
        """The top and the bottom of each bin's layer, as rows."""
        edges = self.binning.depth_edges
        return None if edges is None else edges[[self.layers, self.layers + 1]]

    def distinct(self) -> tuple[Bins, IntArray]:
        """Return the distinct bins in order, and the place of each bin among them."""
        places, cells = numbered(self.keys)
        if not self.binning.has_sheets:
            return Bins(self.binning, cells, np.zeros(len(cells), np.int64)), places
        places, symbols = numbered(self.sheets * len(cells) + places)
        sheets, cell = np.divmod(symbols, max(len(cells), 1))
        return Bins(self.binning, cells[cell], sheets), places

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.keys)

    def find(self, others: Bins) -> IntArray:
        """Return the place of each other bin among these distinct ones, or -1."""
        if not self.binning.has_sheets:
            return self._index.get_indexer(others.keys)
        cells, own = np.unique(self.keys, return_inverse=True)
        cell = _places(cells, others.keys)
        found = _places(self.sheets * len(cells) + own, others.sheets * len(cells) + cell)
        return np.where(cell < 0, -1, found)

    @cached_property
    def neighbours(self) -> IntArray:
        """The pairs of these distinct bins that share a side, as two rows."""
        west, east, south, north = self.outlines
        x, y = self.centres
        beyond = 0.01 * (east - west), 0.01 * (north - south)
        # Bands of equal-area bins are staggered, so looking north does not cover the south.
        probes = [(east + beyond[0], y), (x, north + beyond[1]), (x, south - beyond[1])]
        beside = [Bins(self.binning, self.grid.keys(*probe), self.sheets) for probe in probes]
        below = np.where(self.layers + 1 < self.binning.n_layers, self.keys, OUTSIDE)
        beside.append(Bins(self.binning, below, self.sheets + 1))
        others = np.concatenate([self.find(bins) for bins in beside])
        pairs = np.array([np.tile(np.arange(len(self)), len(beside)), others])
        return pairs.compress((others >= 0) & (pairs[0] != others), axis=1)

    def at(self, instant: float | None = None, depth: float | None = None) -> BoolArray:
        """Say which bins lie in the window of an instant and the layer of a depth, if given."""
        chosen = np.ones(len(self), bool)
        if instant is not None:
            chosen &= self.windows == self.binning.windows_at(np.array([instant]))
        if depth is not None:
            if isinstance(depth, bool) or not isinstance(depth, int | float | np.number):
                raise ValueError(f"depth must be a number, not {depth!r}.")
            chosen &= self.layers == self.binning.layers_at(np.array([float(depth)]))
            if not chosen.any():
                edges = np.asarray(self.binning.depth_edges).tolist()
                raise ValueError(
                    f"No sample lies in the layer of depth={depth!r}. The edges are {edges}."
                )
        return chosen

    def variables(self, clock: Clock | None = None) -> Variables:
        """Describe the bins on the dimension ``bin``. Without a `clock`, windows have no time."""
        variables = {
            f"bin_{axis}": position_variable("bin", axis, centres, "the bin's centre")
            for axis, centres in zip(self.grid.axes, self.centres, strict=True)
        }
        binning = self.binning
        if binning.window_length is not None:
            variables["bin_window"] = described("bin", self.windows, "the bin's window of time")
        if binning.window_length is not None and clock is not None:
            starts = clock.variable("bin", binning.origin + self.windows * binning.window_length)
            starts.attrs["long_name"] = "start of the bin's window"
            variables["bin_time"] = starts
        if (ranges := self.depth_ranges) is not None:
            depths = described("bin", ranges.mean(axis=0), "middle of the bin's layer, downward")
            if binning.depth_units:
                depths.attrs["units"] = binning.depth_units
            variables["bin_depth"] = depths
        return variables


def _first_sheet(n_bins: int) -> IntArray:
    """Return zeros that take no memory."""
    return np.broadcast_to(np.int64(0), n_bins)


def _places(distinct: IntArray, values: IntArray) -> IntArray:
    return pd.Index(distinct).get_indexer(values)


def _usual_spelling(units: str) -> str:
    word = units.strip().lower().removesuffix("s").replace("metre", "meter")
    return {"meter": "m", "kilometer": "km", "decibar": "dbar", "db": "dbar"}.get(word, word)
