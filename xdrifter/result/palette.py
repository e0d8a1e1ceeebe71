"""Choose colours that differ between neighbours, also for colour-blind readers."""

from collections.abc import Collection, Sequence
from functools import cache

import numpy as np

from xdrifter.common import FloatArray

OUTLIER = "#b4b4b4"

# The first seven are Okabe and Ito's.
FAVOURITES = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#5b2a86",
    "#9bd770", "#8f1d2c", "#9a55e0", "#24408e", "#7f9416", "#e6277f", "#14524a", "#7a5a1e",
)  # fmt: skip
_SIZE, _CALM = 256, 80  # All colours, and the first of them that are calm.
# Distances in Oklab for each eye. Okabe and Ito's closest pairs lie just beyond them.
_APART = np.array([0.15, 0.075, 0.075, 0.075])

# Linear RGB as seen with all cones, and without the L, M or S cones (Machado et al. 2009).
_EYES: list[list[list[float]]] = [
    [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    [[0.1523, 1.0526, -0.2049], [0.1145, 0.7863, 0.0992], [-0.0039, -0.0481, 1.0520]],
    [[0.3673, 0.8606, -0.2280], [0.2801, 0.6725, 0.0474], [-0.0118, 0.0429, 0.9689]],
    [[1.2555, -0.0767, -0.1788], [-0.0784, 0.9308, 0.1476], [0.0047, 0.6914, 0.3039]],
]
# Björn Ottosson's Oklab, in which distance follows perceived difference.
_TO_CONES = [[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]]
_TO_OKLAB = [[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]]


def choose_colours(chosen: Sequence[str], neighbours: Sequence[Collection[int]]) -> list[str]:
    """Fill in the empty ones among the `chosen` colours, from the first to the last.

    Each label has a colour of its own in the palette. It gives that up only if it is taken, or
    looks like a neighbour's, so that one change seldom leads to another.
    """
    palette, colours = _palette(), list(chosen)
    looks, uses = _looks(palette), np.zeros(_SIZE, int)
    for colour in filter(None, chosen):
        uses += np.linalg.norm(looks[:, 0] - _looks([colour])[0, 0], axis=1) < _APART[0] / 2
    for label, near in enumerate(neighbours):
        if colours[label]:
            continue
        around = _looks([colours[other] for other in near if colours[other]])
        gaps = _differences(looks, around).min(axis=1, initial=1)
        # Spares come from the end of the favourites, which few results reach.
        order = np.append(label % _SIZE, np.roll(np.arange(_SIZE), -len(FAVOURITES)))
        best = order[np.lexsort((uses[order], -gaps[order]))[0]]
        colours[label] = palette[best]
        uses[best] += 1
    return colours


def ink_on(colour: str) -> str:
    """Return the text colour that reads best on this one."""
    return "white" if _looks([colour])[0, 0, 0] < 0.66 else "black"


@cache
def _palette() -> list[str]:
    """Extend the favourites, each time by the colour farthest from all before it."""
    levels = [digit * 2 for digit in "0123456789abcdef"]
    candidates = np.array([f"#{r}{g}{b}" for r in levels for g in levels for b in levels])
    looks = _looks(candidates.tolist())
    lightness, a, b = looks[:, 0].T
    chroma = np.hypot(a, b)
    suits = (lightness > 0.33) & (lightness < 0.9) & (chroma > 0.06) & (chroma < 0.21)
    suits &= _differences(looks, _looks([OUTLIER]))[:, 0] >= 1
    # Black lines show on these, and they do not glare.
    is_calm = ((lightness > 0.42) & (lightness < 0.82) & (chroma < 0.145))[suits]
    candidates, places = candidates[suits], looks[suits, 0]
    palette, gap = list(FAVOURITES), np.full(len(places), np.inf)
    for label in range(_SIZE):
        if label >= len(FAVOURITES):
            palette.append(str(candidates[(gap * (is_calm | (label >= _CALM))).argmax()]))
        gap = np.minimum(gap, np.linalg.norm(places - _looks([palette[label]])[0, 0], axis=1))
    return palette


def _looks(colours: Sequence[str]) -> FloatArray:
    """Return how colours such as ``"#0072b2"`` look, by colour, kind of eye and Oklab axis."""
    digits = bytes.fromhex("".join(colours).replace("#", ""))
    rgb = np.frombuffer(digits, np.uint8).reshape(-1, 3) / 255
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    seen = np.einsum("eij,cj->cei", _EYES, linear).clip(0, 1)
    return np.cbrt(seen @ np.transpose(_TO_CONES)) @ np.transpose(_TO_OKLAB)


def _differences(first: FloatArray, second: FloatArray) -> FloatArray:
    """Return how unlike each pair of colours looks. From 1 on, every eye tells them apart."""
    return (np.linalg.norm(first[:, None] - second, axis=-1) / _APART).min(axis=-1)
