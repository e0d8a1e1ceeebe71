"""Diagrams of a clustering: its tree, its spectrum and its splits (Wichmann et al. 2020)."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from xdrifter import spectral
from xdrifter.common import FloatArray, IntArray, warn, whole_number
from xdrifter.plot.colours import INK, MARKED, badge
from xdrifter.plot.figures import check_plain_axes, new_axes
from xdrifter.result import Result
from xdrifter.result.legend import Legend
from xdrifter.spectral.bisection import sweep as score_thresholds


def dendrogram(result: Result, ax: Axes | None) -> Axes:
    """Draw each split at the normalized cut after it, with the clusters as leaves below."""
    check_plain_axes(ax, "dendrogram")
    tree, n = result.tree.cut(result.n_clusters), result.n_clusters
    key = Legend.of(result)
    longest = max(map(len, key.names))
    ax = ax or new_axes((float(np.clip(1.5 + 0.36 * n, 4, 30)), 3.8 + 0.07 * longest))
    order = leaf_order(tree.parent)
    floor = 1.12 * (tree.ncut.max() or 1.0)

    # Undo the splits from the last: `top` is where each label's subtree ends so far.
    top = np.column_stack([np.argsort(order), np.full(n, floor)])
    leaves, stems, bars = top.copy(), [], []
    for label in reversed(range(n)):
        parent, cost = tree.parent[label], tree.ncut[label]
        joined = [label] if parent < 0 else [parent, label]
        stems += [(top[side].tolist(), [top[side, 0], cost]) for side in joined]
        if parent >= 0:
            bars.append([(top[side, 0], cost) for side in joined])
            top[parent] = top[joined, 0].mean(), cost
    ax.add_collection(LineCollection(stems + bars, colors=INK, linewidths=1, capstyle="projecting"))
    if len(roots := top[tree.parent < 0, 0]) > 1:
        ax.plot([roots.min(), roots.max()], [0, 0], "--", color=INK, lw=0.8)
        ax.annotate(
            "separate seas", (roots.min(), 0), (0, 3), textcoords="offset points", size="small"
        )

    pitch = ax.bbox.width / ax.figure.dpi * 72 / n
    size = float(np.clip(pitch / (0.7 * len(str(n - 1)) + 0.7), 3, 9))
    split_at = np.zeros(n)
    for label in np.flatnonzero(tree.parent >= 0).tolist():
        split_at[[tree.parent[label], label]] = tree.ncut[label]
    ax.vlines(leaves[:, 0], split_at, floor, key.colours, linewidths=min(3, pitch / 3), zorder=2.1)
    for label, (x, y) in enumerate(leaves):
        badge(ax, x, y, label, key.colours[label], size)

    sizes = [f"{key.names[label]}  {result['cluster_size'][label]:,}".strip() for label in order]
    crowded = 0.65 * size * max(map(len, sizes)) > pitch
    ax.set_xticks(range(n), sizes, size=size, rotation=90 if crowded else 0, parse_math=False)
    ax.set(xlim=(-0.7, n - 0.3), ylim=(1.06 * floor, -0.07 * floor))
    ax.set(xlabel="Segments in the cluster", ylabel="NCut after the split")
    ax.tick_params("x", length=0)
    ax.tick_params("y", labelsize="small")
    ax.spines[["top", "right", "bottom"]].set_visible(False)
    return ax


def leaf_order(parents: IntArray) -> list[int]:
    """Return the labels from left to right. A new cluster goes just right of its parent."""
    order: list[int] = []
    for label, parent in enumerate(parents):
        order.insert(len(order) if parent < 0 else order.index(parent) + 1, label)
    return order


def spectrum(result: Result, n: int, ax: Axes | None) -> Axes:
    """Draw the singular values of R, or the eigenvalues of a graph of transitions or distances."""
    check_plain_axes(ax, "spectrum")
    n, xlabel = whole_number("n", n), "Mode"
    has_gap = "gap_eigenvalue" in result.dataset
    if has_gap:
        values = result["gap_eigenvalue"][:n]
    elif result.dataset.sizes.get("mode_number", 0) >= n:
        values = result["eigenvalue"][:n]
        if np.isnan(result[f"{result.method.nodes}_embedding"]).any():
            xlabel = "Mode, without the nodes set aside"
    else:
        seed = result.method.cut_options("this").random_state
        values = spectral.spectrum(result.graph, n, random_state=seed).values

    ax = ax or new_axes((5, 3.4))
    plain = not result.method.factored
    ax.plot(values if plain else np.sqrt(values), "o", color=INK, markersize=4)
    ax.set(xlabel=xlabel, ylabel="Eigenvalue" if plain else "Singular value of R")
    if has_gap and result.n_clusters and (k := result.dataset.sizes["mode_number"]) < len(values):
        _mark_gap(ax, k, values[k - 1], values[k], float(result["gap_confidence"]))
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5], min_n_ticks=1))
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.grid(alpha=0.3, linewidth=0.4)
    return ax


def _mark_gap(ax: Axes, k: int, above: float, below: float, confidence: float) -> None:
    label = f"Gap after {k} value{'s' * (k > 1)}, confidence {confidence:.3g}"
    ax.axhspan(below, above, color=MARKED, alpha=0.12, linewidth=0, label=label)
    ax.axvline(k - 0.5, color=MARKED, linewidth=0.8)
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0, frameon=False, fontsize=8)


def sweep(result: Result, split: int | None, ax: Axes | None) -> Axes:
    """Draw the NCut at every threshold of the split that made the label `split`."""
    check_plain_axes(ax, "sweep")
    tree = result.tree
    made = np.flatnonzero(tree.parent >= 0).tolist()
    split = min(made, default=1) if split is None else whole_number("split", split, 0)
    if split not in made:
        remedy = f"Choose from {made[0]} to {made[-1]}." if made else "Ask for more clusters."
        raise ValueError(
            f"No split made cluster {split}: the tree has {len(tree.parent)} clusters, and "
            f"{len(tree.parent) - len(made)} began as connected components. {remedy}"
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
    if split >= result.n_clusters:
        ax.set_title(f"Split {split}, which was not kept", size="medium")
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
        seed = result.method.cut_options("this").random_state
        vector = spectral.spectrum(parent, 2, random_state=seed).vectors[1]
    order, low, high = score_thresholds(parent, vector, graph.degrees[nodes])
    thresholds, distinct = (vector[order[:-1]] + vector[order[1:]]) / 2, np.isfinite(low)
    return thresholds[distinct], (others + low + high)[distinct]
