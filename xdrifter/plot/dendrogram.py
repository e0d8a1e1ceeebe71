"""The hierarchy of splits (Wichmann et al. 2020, Fig. 6c)."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from xdrifter.common import IntArray
from xdrifter.plot.colours import INK, cluster_colours
from xdrifter.plot.figures import check_plain_axes, new_axes
from xdrifter.plot.numbers import badge
from xdrifter.result import Result


def dendrogram(result: Result, ax: Axes | None) -> Axes:
    """Draw each split at the normalized cut after it, with the clusters as leaves below."""
    check_plain_axes(ax, "dendrogram")
    tree, n = result.tree, result.n_clusters
    ax = ax or new_axes((float(np.clip(1.5 + 0.36 * n, 4, 30)), 3.8))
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
    colours = cluster_colours(np.arange(n)).tolist()
    split_at = np.zeros(n)
    for label in np.flatnonzero(tree.parent >= 0).tolist():
        split_at[[tree.parent[label], label]] = tree.ncut[label]
    ax.vlines(leaves[:, 0], split_at, floor, colours, linewidths=min(3, pitch / 3), zorder=2.1)
    for label, (x, y) in enumerate(leaves):
        badge(ax, x, y, label, size)

    sizes = [f"{count:,}" for count in result["cluster_size"][order]]
    crowded = 0.65 * size * max(map(len, sizes)) > pitch
    ax.set_xticks(range(n), sizes, size=size, rotation=90 if crowded else 0)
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
