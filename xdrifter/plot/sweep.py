"""NCut against the threshold of one split (Wichmann et al. 2020, Fig. B5a)."""

import numpy as np
from matplotlib.axes import Axes

from xdrifter import spectral
from xdrifter.common import FloatArray, warn, whole_number
from xdrifter.plot.colours import INK, MARKED
from xdrifter.plot.figures import check_plain_axes, new_axes
from xdrifter.result import Result
from xdrifter.spectral.split import sweep as score_thresholds


def sweep(result: Result, split: int | None, ax: Axes | None) -> Axes:
    """Draw the NCut at every threshold of the split that made the label `split`."""
    check_plain_axes(ax, "sweep")
    tree = result.tree
    made = np.flatnonzero(tree.parent >= 0).tolist()
    split = min(made, default=1) if split is None else whole_number("split", split, 0)
    if split not in made:
        remedy = f"Choose from {made[0]} to {made[-1]}." if made else "Ask for more clusters."
        raise ValueError(
            f"No split made cluster {split}: there are {result.n_clusters} clusters, and "
            f"{result.n_clusters - len(made)} began as connected components. {remedy}"
        )
    thresholds, ncut = _curve(result, split)
    best = np.argmin(ncut)
    if not np.isclose(ncut[best], tree.ncut[split], rtol=1e-4):
        warn(
            f"This sweep reaches {ncut[best]:.6g}, but split {split} reached "
            f"{tree.ncut[split]:.6g}. Its eigenvalue is repeated or nearly so, and the Fiedler "
            "vector is not unique. Try other bins."
        )

    ax = ax or new_axes((5, 3.4))
    ax.plot(thresholds, ncut, color=INK, linewidth=1)
    ax.plot(thresholds[best], ncut[best], "o", color=MARKED, markersize=4)
    ax.axvline(thresholds[best], color=MARKED, linewidth=0.8)
    ax.set(xlabel=f"Threshold in cluster {tree.parent[split]}", ylabel="NCut")
    ax.ticklabel_format(axis="x", scilimits=(-2, 3), useMathText=True)
    ax.grid(alpha=0.3, linewidth=0.4)
    return ax


def _curve(result: Result, split: int) -> tuple[FloatArray, FloatArray]:
    """Return the thresholds between distinct values, and the NCut of all clusters at each."""
    graph, tree = result.graph, result.tree.cut(split + 1)
    labels, sides = np.where(tree.set_aside < 0, tree.branch, -1), [tree.parent[split], split]
    nodes = np.flatnonzero(np.isin(labels, sides))
    volumes = np.bincount(labels + 1, graph.degrees)[1:]
    others = np.delete(1 - graph.associations(labels) / volumes, sides).sum()

    parent = graph.restrict(nodes)
    if tree.eigenvalue[split] == 1:  # The cluster was disconnected, and fell apart.
        vector = (labels[nodes] == split).astype(np.float64)
    else:
        seed = result.parameters["method"]["random_state"]
        vector = spectral.spectrum(parent, 2, random_state=seed).vectors[1]
    order, low, high = score_thresholds(parent, vector, graph.degrees[nodes])
    thresholds, distinct = (vector[order[:-1]] + vector[order[1:]]) / 2, np.isfinite(low)
    return thresholds[distinct], (others + low + high)[distinct]
