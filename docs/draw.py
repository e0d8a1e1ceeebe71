"""Run the manual's code and redraw its pictures: ``python docs/draw.py [PAGE ...]``.

A picture called ``images/PAGE_*.png`` is the figure that the page's code drew last. Code that
cannot run here, since it needs the reader's own data, is fenced as ``py`` and not ``python``.
"""

import re
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parent


def run(page: Path, pictures: Path) -> dict[str, object]:
    """Run a page's code, save the last figure wherever it shows one, and return its variables."""
    variables: dict[str, object] = {}
    code_or_picture = rf"^```python\n(.*?)^```|\]\(images/({page.stem}_\w+\.png)\)"
    text = page.read_text(encoding="utf-8")
    with TemporaryDirectory() as scratch, chdir(scratch):
        for code, picture in re.findall(code_or_picture, text, re.M | re.S):
            if code:
                exec(compile(code, page, "exec"), variables)
            else:
                (number,) = plt.get_fignums()
                plt.figure(number).savefig(pictures / picture, dpi=90, bbox_inches="tight")
                plt.close(number)
    plt.close("all")
    return variables


if __name__ == "__main__":
    for page in [DOCS / f"{name}.md" for name in sys.argv[1:]] or sorted(DOCS.glob("*.md")):
        run(page, DOCS / "images")
