"""The pieces of an HTML page that needs no other file. All text is escaped here."""

import base64
import html
import io
import warnings
from collections.abc import Iterable
from typing import Any

import pandas as pd
lazy import matplotlib.pyplot as plt
lazy from matplotlib.backends.backend_agg import FigureCanvasAgg

from xdrifter.locations import without_credentials
lazy from xdrifter.explore import POLICY

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #262626; background: white;
       max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d5d8dd }
h1 + p { font-size: 1.25rem; font-weight: 600 }
li { margin: .25rem 0 }
img { display: block; max-width: 100%; max-height: 36rem; margin: 1rem auto }
div, pre { overflow-x: auto }
table { border-collapse: collapse; margin: 1rem 0; font-size: .875rem }
th, td { padding: .15rem .5rem; text-align: right; white-space: nowrap }
th { border-bottom: 1px solid #969696 }
th:first-child, td:first-child { text-align: left }
tr:nth-child(even), pre { background: #f4f5f7 }
pre { padding: 1rem; font-size: .875rem }
.live { display: none; --width: min(100vw - 3rem, 84rem); width: var(--width); overflow: visible;
        margin-left: calc((100% - var(--width)) / 2); border: 1px solid #d5d8dd }
@media screen and (scripting: enabled) { .live { display: block } .still { display: none } }
@media print { h2 { break-after: avoid } pre { white-space: pre-wrap } }
"""


def element(tag: str, text: object) -> str:
    """Return an element that holds plain text, without the credentials of any URL."""
    return f"<{tag}>{html.escape(without_credentials(text, []))}</{tag}>"


def bullets(lines: Iterable[str]) -> str:
    """Return a list of plain lines."""
    return f"<ul>{''.join(element('li', line) for line in lines)}</ul>"


def table(frame: pd.DataFrame) -> str:
    """Return a table of the columns."""
    rows = [_row("th", frame.columns), *(_row("td", row) for row in frame.to_numpy(object))]
    return f"<div><table>{''.join(rows)}</table></div>"


def picture(ax: Any, description: str) -> str:
    """Return the figure of an Axes as an embedded image, and close it."""
    png = io.BytesIO()
    plt.close(ax.figure)
    # savefig would draw the figure once more, only to lay it out.
    # The page lists the warnings of the run, and Matplotlib's on fonts and layout are none of them.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        FigureCanvasAgg(ax.figure).print_png(png, metadata={"Software": None})
    data = base64.b64encode(png.getvalue()).decode()
    return f'<img alt="{html.escape(description)}" src="data:image/png;base64,{data}">'


def live_or_still(live: str, still: Iterable[str]) -> str:
    """Return what needs scripts, with what takes its place without them and in print."""
    return f'<div class="live">{live}</div><div class="still">{"".join(still)}</div>'


def document(title: str, body: Iterable[str]) -> str:
    """Return the whole page."""
    head = [
        '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',  # Frames inherit it.
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"{element('title', title)}<style>{_STYLE}</style></head><body>",
    ]
    return "\n".join([*head, element("h1", title), *body, "</body></html>\n"])


def _row(tag: str, cells: Iterable[object]) -> str:
    return f"<tr>{''.join(element(tag, cell) for cell in cells)}</tr>"
