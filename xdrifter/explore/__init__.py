"""An interactive map of a result, as one page that needs no server and no network."""

import base64
import gzip
import html
import json
from dataclasses import dataclass
from importlib.resources import files
from os import PathLike
from string import Template
from typing import Any

import xarray as xr
from bokeh.embed import json_item
from bokeh.resources import Resources

from xdrifter.common import whole_number
from xdrifter.destination import checked_page, files_behind
from xdrifter.explore.chart import Chart
from xdrifter.explore.contents import contents
from xdrifter.explore.water import water
from xdrifter.result import Result

# Bokeh needs scripts and eval. Nothing may be fetched.
POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
    "script-src 'unsafe-inline' 'unsafe-eval'"
)


@dataclass(frozen=True, repr=False)
class Explorer:
    """The map that `explore` returns. It shows itself in Jupyter."""

    _page: str
    _inputs: list[str]

    def html(self) -> str:
        """Return the whole page, with its data and scripts."""
        return self._page

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the page to a file that ends in ``.html``. `overwrite` replaces an earlier one."""
        checked_page("The map", path, self._inputs, overwrite).write_text(self._page, "utf-8")

    def frame(self) -> str:
        """Return an element for another page, from whose scripts and styles it keeps the map."""
        return (
            '<iframe title="Map of the regions" sandbox="allow-scripts" '
            f'style="width: 100%; height: 680px; border: 0" srcdoc="{html.escape(self._page)}">'
            "</iframe>"
        )

    def __repr__(self) -> str:
        return "<xdrifter explorer: show it in Jupyter, or call .save('map.html')>"

    def _repr_html_(self) -> str:
        return self.frame()


def explore(
    dataset: xr.Dataset, transport: xr.Dataset | None, tracks: int, random_state: int
) -> Explorer:
    """Work out all that the map can show, and put it in a page."""
    n_tracks = whole_number("tracks", tracks, 0)
    seed = whole_number("random_state", random_state, 0)
    result = Result.of(dataset)
    chart = Chart.around(result.bins)
    data: dict[str, Any] = {"water": None if transport is None else water(transport, chart)}
    data |= contents(result, chart, n_tracks, seed) | {"figure": json_item(chart.figure())}
    text = json.dumps(data, allow_nan=False, separators=(",", ":"))
    page = Template(_read("page.html")).substitute(
        policy=POLICY,
        bokeh=Resources("inline", components=["bokeh"], log_level="warn").render_js(),
        data=base64.b64encode(gzip.compress(text.encode(), 4)).decode(),
        script=_read("explorer.js"),
    )
    return Explorer(page, files_behind(dataset))


def _read(name: str) -> str:
    return (files(__name__) / name).read_text(encoding="utf-8")
