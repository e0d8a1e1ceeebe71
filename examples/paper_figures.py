"""What the scripts that redraw Wichmann et al. (2020) share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure
from PIL import Image

PAPER_WEIGHTS: dict[str, Any] = {"weights": "counts"}
PAPER_RULES: dict[str, Any] = PAPER_WEIGHTS | {
    "drop_bad_fixes": False,
    "drop_aground": False,
    "min_cluster_size": 1,
    "components": "largest",
}

Drawings = dict[str, Callable[..., Figure]]


def add_output_arguments(parser: argparse.ArgumentParser, drawings: Drawings) -> None:
    parser.add_argument("folder", type=Path, help="where to write the pictures")
    parser.add_argument("--figures", nargs="+", choices=list(drawings), default=list(drawings))


def save(drawings: Drawings, arguments: argparse.Namespace, *inputs: Any) -> None:
    """Draw the figures that were asked for from `inputs`, and print their paths."""
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.figures:
        figure, path = drawings[name](*inputs), arguments.folder / f"figure_{name}.png"
        for letter, ax in zip("abcdefghijkl", figure.axes, strict=False):
            if title := ax.get_title("left"):
                ax.set_title(f"({letter}) {title}", loc="left", size="medium")
        figure.savefig(path, dpi=130)
        plt.close(figure)
        # A palette makes a cloud of dots several times smaller, and so fit for the manual.
        Image.open(path).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE).save(path)
        print(path)
