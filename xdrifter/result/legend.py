"""The names and colours of regions, which all maps, tables and pages share."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
lazy from scipy.spatial import KDTree

from xdrifter.common import IntArray, distinct_pairs
from xdrifter.counts import Bins
from xdrifter.counts.variables import Variables, described
from xdrifter.result.format import Result
from xdrifter.result.palette import choose_colours
from xdrifter.tracks.sources import stored

NAMES, COLOURS = "cluster_name", "cluster_colour"

_DIM = "cluster_number"
_NEAREST = 12  # Bins. They reach round a corner, and across a few that no drifter visited.


@dataclass(frozen=True)
class Legend:
    """A name and a colour such as ``"#0072b2"`` for each label. Either may be empty."""

    names: list[str]
    colours: list[str]

    @classmethod
    def stored_in(cls, dataset: xr.Dataset) -> Legend:
        """Read what `variables` wrote. Stores are not trusted, since colours go into pages."""
        names, colours = (
            [str(text) for text in stored(dataset.variables[name]).values]
            if name in dataset.variables and dataset.variables[name].dims == (_DIM,)
            else [""] * dataset.sizes.get(_DIM, 0)
            for name in (NAMES, COLOURS)
        )
        if bad := [each for each in colours if not re.fullmatch(r"(#[0-9a-f]{6})?", each)]:
            raise ValueError(
                f"{COLOURS} holds {bad[0]!r}, which is not of the form '#0072b2'. Drop that "
                "variable, and set colours with itinerary.annotate(colours=...)."
            )
        return cls(names, colours)

    @classmethod
    def of(cls, result: Result) -> Legend:
        """Return a result's names, and a colour for every cluster."""
        legend = cls.stored_in(result.dataset)
        return legend if all(legend.colours) else legend.coloured(close_pairs(result))

    def coloured(self, pairs: IntArray | None = None) -> Legend:
        """Fill in the missing colours, so that all labels look unlike, or these pairs of them."""
        if all(self.colours):
            return self
        if pairs is None:
            pairs = np.array(np.triu_indices(len(self.colours), 1))
        neighbours: list[set[int]] = [set() for _ in self.colours]
        for first, second in pairs.T.tolist():
            neighbours[first].add(second)
            neighbours[second].add(first)
        return Legend(self.names, choose_colours(self.colours, neighbours))

    def place_of(self, key: Any, labels: list[Any]) -> int:
        """Return the place of the region that has this name, or this one of the `labels`."""
        for known in (labels, [name or None for name in self.names]):
            if key is not None and not isinstance(key, bool) and key in known:
                return known.index(key)
        listed = ", ".join(map(repr, [*labels, *filter(None, self.names)])) or "none"
        raise ValueError(f"There is no region {key!r}. Use one of these: {listed}.")

    def resized(self, n: int) -> Legend:
        """Drop the labels from `n` on, or add empty ones up to it."""
        blank = [""] * n
        return Legend((self.names + blank)[:n], (self.colours + blank)[:n])

    def variables(self) -> Variables:
        """Describe the names and the colours, each only if there is any."""
        parts = {
            NAMES: (self.names, "name of the cluster; empty if none"),
            COLOURS: (self.colours, "colour of the cluster; empty if chosen when drawn"),
        }
        return {
            name: described(_DIM, np.array(texts), meaning)
            for name, (texts, meaning) in parts.items()
            if any(texts)
        }


def names_of(dataset: xr.Dataset) -> dict[Any, str]:
    """Return the names by label, also of a Dataset of which `sel` left a part."""
    if NAMES not in dataset.variables or dataset[NAMES].dims != dataset[_DIM].dims:
        return {}
    return dict(zip(np.ravel(dataset[_DIM]), np.ravel(dataset[NAMES]).tolist(), strict=True))


def captions(dataset: xr.Dataset, labels: Iterable[Any]) -> list[str]:
    """Spell each label, with its name if it has one."""
    names = names_of(dataset)
    return [f"{label} {names[label]}" if names.get(label) else str(label) for label in labels]


def legend_after_cut(result: Result, n_clusters: int) -> Legend:
    """Keep the colours, and the names of those clusters that the cut leaves as they are."""
    legend = Legend.stored_in(result.dataset).resized(n_clusters)
    low, high = sorted([n_clusters, result.n_clusters])
    changed = set(result.tree.parent[low:high].tolist())
    names = ["" if label in changed else name for label, name in enumerate(legend.names)]
    return Legend(names, legend.colours)


def pairs_on_map(bins: Bins, labels: IntArray) -> IntArray:
    """Return the pairs of labels whose bins touch or lie close together, as two rows."""
    sides = bins.neighbours
    alike = sides[:, labels[sides[0]] == labels[sides[1]]]
    # An inner bin is listed six times, since pairs from south to north come twice.
    rim = np.flatnonzero((np.bincount(alike.ravel(), minlength=len(bins)) < 6) & (labels >= 0))
    places = np.vstack([bins.points, bins.sheets * 3 * np.ptp(bins.points)]).T
    ranks = np.arange(min(_NEAREST, len(bins))) + 1
    _, nearest = KDTree(places, balanced_tree=False).query(places[rim], ranks)
    close = np.array([np.repeat(rim, len(ranks)), nearest.ravel()])
    first, second = labels[np.hstack([sides, close])]
    differ, n = (first >= 0) & (second >= 0) & (first != second), max(labels.max() + 1, 1)
    return distinct_pairs(first[differ], second[differ], n)


def pairs_in_tree(pairs: IntArray, parents: IntArray) -> IntArray:
    """Add the pairs that these become as the splits are undone, so that cuts keep colours."""
    found = [pairs]
    for label in np.flatnonzero(parents >= 0)[::-1]:
        joined = np.where(pairs == label, parents[label], pairs)
        found.append(joined[:, (pairs == label).any(axis=0) & (joined[0] != joined[1])])
        pairs = joined
    return np.hstack(found)


def close_pairs(result: Result) -> IntArray:
    """Return the pairs that lie close on a result's map, or on a coarser one of its tree."""
    pairs = pairs_on_map(result.bins, result["bin_cluster"])
    if not result.has("tree_parent"):
        return pairs
    return pairs_in_tree(pairs, result["tree_parent"][: result.n_clusters])
