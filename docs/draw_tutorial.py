"""Run the manual's code and redraw its pictures: ``python docs/draw_tutorial.py``."""

import re
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parent
CODE_OR_PICTURE = re.compile(
    r"^```python\n(.*?)^```|\]\(images/(tutorial_\w+\.png|boundaries\.png)\)", re.M | re.S
)


def run(page: Path, pictures: Path, until: str | None = None) -> dict[str, object]:
    """Run a page's code, save the last figure wherever it shows one, and return its variables."""
    variables: dict[str, object] = {}
    text = page.read_text(encoding="utf-8")
    with TemporaryDirectory() as scratch, chdir(scratch):
        for code, picture in CODE_OR_PICTURE.findall(text.split(until)[0] if until else text):
            if code:
                exec(compile(code, page, "exec"), variables)
            else:
                (number,) = plt.get_fignums()
                plt.figure(number).savefig(pictures / picture, dpi=90, bbox_inches="tight")
                plt.close(number)
    plt.close("all")
    return variables


if __name__ == "__main__":
    run(DOCS / "tutorial.md", DOCS / "images")
    run(DOCS / "robustness.md", DOCS / "images", until="## Stability")
