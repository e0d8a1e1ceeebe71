"""Gather a graph's columns into patches of close ones, at a range of sizes."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from xdrifter.common import BoolArray, FloatArray, IntArray
from xdrifter.jit import kernel
from xdrifter.spectral.graph import Graph
from xdrifter.spectral.groups import gather_rows, heaviest_rows
from xdrifter.spectral.kernels import arrays, heaviest
from xdrifter.spectral.rows import Rows

FEW_PATCHES = 200
_MOST_HELD_UP = 0.8  # Of the patches that should move in a round.


class Patches(NamedTuple):
    """Each column's smallest patch, and as rows what those patches become as they merge."""

    smallest: IntArray
    merged: IntArray

    @classmethod
    def of(cls, graph: Graph) -> Patches:
        """Find patches that serve the graph and all its sub-graphs."""
        # Nodes that keep to themselves go first, since each may be a mode of its own.
        order = np.argsort(-graph.diagonal / np.maximum(graph.degrees, 1e-300))
        rows, by_row, by_column = graph.terms()
        groups = gather_rows(*rows.arrays, order, rows.n_columns)
        sums = rows.sums(groups, int(groups.max()) + 1, by_row)
        patch = groups if graph.columns_are_nodes else heaviest_rows(sums)
        smallest = np.zeros(graph.columns.max() + 1, np.int32)
        smallest[graph.columns] = patch
        links, volumes = _links(sums, by_column, patch), np.bincount(groups, graph.degrees)
        merged = [np.arange(len(volumes), dtype=np.int32)]
        while len(volumes) > FEW_PATCHES:
            number = _join(links, volumes)
            merged.append(number[merged[-1]])
            links, volumes = _between(links, number, number), np.bincount(number, volumes)
        return cls(smallest, np.array(merged))

    def of_columns(self, graph: Graph, most: int) -> IntArray:
        """Number the smallest patches of which a sub-graph has `most` or fewer."""
        smallest = self.smallest.take(graph.columns)
        visited = np.flatnonzero(np.bincount(smallest))
        for merged in self.merged:
            is_used = np.bincount(merged[visited], minlength=len(merged)) > 0
            if np.count_nonzero(is_used) <= most:
                break
        return (np.cumsum(is_used) - 1).astype(np.uint16).take(merged).take(smallest)


def _links(sums: csr_array, by_column: FloatArray, patch: IntArray) -> csr_array:
    """Link each group of nodes, whose rows are summed, with the patches of its columns."""
    sums.data *= by_column[sums.indices]
    one_way = _between(sums, np.arange(sums.shape[0]), patch)
    return csr_array(one_way + one_way.T)


def _between(matrix: csr_array, of_rows: IntArray, of_columns: IntArray) -> csr_array:
    """Sum the entries by the patches of their rows and columns, except within one patch."""
    (indptr, indices, data), n = arrays(matrix), int(of_rows.max()) + 1
    sums = Rows(indptr, of_columns.view(np.uint32)[indices], data, n).sums(of_rows, n)
    sums.data[sums.indices == np.repeat(np.arange(n), np.diff(sums.indptr))] = 0
    return sums


def _join(links: csr_array, volumes: FloatArray) -> IntArray:
    """Join up to half of the patches to their closest neighbours, and renumber them all."""
    # The patches that leak most are the least likely to hold a slow mode of their own.
    leaving = np.argsort(-(links @ np.ones(len(volumes))) / volumes, kind="stable")
    leaving, (indptr, indices, data) = leaving[: len(volumes) // 2], arrays(links)
    closest = heaviest(indptr, indices, data / volumes[indices])
    # Patches with nowhere to go gather in one.
    stranded = leaving[closest[leaving] < 0]
    closest[stranded] = stranded[:1]
    hosts, hosting = np.arange(len(volumes)), np.zeros(len(volumes), bool)
    _move(leaving, closest, hosts, hosting)
    # A hub that moves first holds up all its neighbours, round after round, unless they follow it.
    held_up = leaving[(hosts[leaving] == leaving) & ~hosting[leaving]]
    if len(held_up) > _MOST_HELD_UP * len(leaving):
        hosts[held_up] = hosts[closest[held_up]]
    return (np.cumsum(hosts == np.arange(len(hosts)), dtype=np.int32) - 1)[hosts]


@kernel
def _move(leaving: IntArray, closest: IntArray, hosts: IntArray, hosting: BoolArray) -> None:
    """No guest becomes a host, or an even chain would collapse into one long patch."""
    for patch in leaving:
        host = closest[patch]
        if hosts[host] == host and not hosting[patch]:
            hosts[patch] = host
            hosting[host] = True
