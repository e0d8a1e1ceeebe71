"""Results and exchanges as NetworkX graphs."""

from typing import Any

import numpy as np
import xarray as xr
lazy import networkx as nx

from xdrifter.analysis.exchange import binning_of, checked_exchange, is_exchange
from xdrifter.common import Array
from xdrifter.result import Result
from xdrifter.result.legend import COLOURS, NAMES

_OF_REGIONS = (
    *(f"residence_time{suffix}" for suffix in ("", "_low", "_high", "_is_lower_bound")),
    *("mean_visit", "exits", "censored", "elsewhere", NAMES, COLOURS),
)
_OF_ROUTES = ("transitions", "probability", "probability_low", "probability_high", "drifters")


def to_networkx(dataset: xr.Dataset) -> Any:
    """Return an exchange as a DiGraph of regions, or a result as its bipartite graph."""
    return _regions(dataset) if is_exchange(dataset) else _bipartite(Result.of(dataset))


def _regions(exchange: xr.Dataset) -> Any:
    exchange = checked_exchange(exchange).transpose("origin", "destination", ...)
    labels, used = exchange["origin"].values, np.nonzero(exchange["transitions"].values)
    nodes = {axis: exchange[f"region_{axis}"].values for axis in binning_of(exchange).grid.axes}
    nodes |= {name: exchange[name].values for name in _OF_REGIONS if name in exchange}
    edges = {name: exchange[name].values[used] for name in _OF_ROUTES if name in exchange}
    edges["weight"] = edges["probability"]

    graph = nx.DiGraph(lag=exchange.attrs["lag"])
    graph.add_nodes_from(zip(labels.tolist(), _records(nodes), strict=True))
    ends = (labels[end].tolist() for end in used)
    graph.add_edges_from(zip(*ends, _records(edges), strict=True))
    return graph


def _bipartite(result: Result) -> Any:
    """Link each segment to the bins that it visits, by the entries of G."""
    matrix, graph = result.counts.matrix.tocoo(), nx.Graph()
    segments = {"cluster": result.labels, "id": result["segment_id"]}
    bins = dict(zip(result.bins.grid.axes, result.bins.centres, strict=True))
    bins["cluster"] = result["bin_cluster"]
    for name in ("window", "depth"):
        if f"bin_{name}" in result.recipe.coords:
            bins[name] = result[f"bin_{name}"]
    ends = []
    for side, (kind, columns) in enumerate((("segment", segments), ("bin", bins))):
        # All of a node's edges share its name, which spares millions of tuples.
        names = [(kind, i) for i in range(matrix.shape[side])]
        graph.add_nodes_from(zip(names, _records(columns), strict=True), bipartite=side)
        ends.append(map(names.__getitem__, matrix.coords[side].tolist()))
    for segment, visited, weight in zip(*ends, matrix.data.tolist(), strict=True):
        graph.add_edge(segment, visited, weight=weight)
    return graph


def _records(columns: dict[str, Array]) -> list[dict[str, object]]:
    """Turn columns into rows of plain Python values, which NetworkX's writers need."""
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]
