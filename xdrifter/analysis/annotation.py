"""Take the names and colours that users give to regions."""

from collections.abc import Mapping
from typing import Any

import xarray as xr
lazy from matplotlib.colors import is_color_like, to_hex, to_rgba

from xdrifter.analysis.exchange import checked_exchange, is_exchange, legend_of
from xdrifter.common import check_type
from xdrifter.result.assemble import extended
from xdrifter.result.format import Result, result_names
from xdrifter.result.legend import COLOURS, NAMES, Legend

_LONGEST_NAME = 40  # More would push the figures out of legends and tables.


def annotate(dataset: xr.Dataset, names: Any, colours: Any) -> xr.Dataset:
    """Return a result or an exchange with these names and colours in place of earlier ones."""
    if is_exchange(dataset):
        legend, labels = legend_of(checked_exchange(dataset)), dataset["cluster_number"].values
        legend = _changed(legend, labels.tolist(), names, colours)
        return dataset.drop_vars([NAMES, COLOURS], errors="ignore").assign(legend.variables())
    result = Result.of(dataset)
    legend = _changed(Legend.stored_in(dataset), list(range(result.n_clusters)), names, colours)
    bare = dataset.drop_vars({NAMES, COLOURS}.intersection(result_names(dataset)))
    return extended(Result(bare, result.recipe), legend.variables())


def _changed(legend: Legend, labels: list[Any], names: Any, colours: Any) -> Legend:
    """Change a legend whose regions have these `labels`."""
    new_names, new_colours = list(legend.names), list(legend.colours)
    if names is not None:
        check_type("names", names, Mapping, '{0: "Subtropical gyre"}')
        for key, name in names.items():
            new_names[legend.place_of(key, labels)] = _checked_name(name)
    if twice := [name for name in new_names if name and new_names.count(name) > 1]:
        raise ValueError(f"Two regions would be called {twice[0]!r}. Give each its own name.")
    if colours is not None:
        check_type("colours", colours, Mapping, '{0: "navy"}')
        for key, colour in colours.items():
            new_colours[Legend(new_names, new_colours).place_of(key, labels)] = _hex(colour)
    return Legend(new_names, new_colours)


def _checked_name(name: Any) -> str:
    if name is None:
        return ""
    if not isinstance(name, str):
        raise TypeError(f"A name must be text, not {name!r}. Write names={{0: 'Gyre'}}.")
    text = " ".join(name.split())
    if "://" in text:
        raise ValueError("A name cannot hold a URL, which might show a login. Leave it out.")
    if len(text) > _LONGEST_NAME or not text.isprintable():
        raise ValueError(
            f"The name {text[:_LONGEST_NAME]!r} is too long or cannot be printed. Use up to "
            f"{_LONGEST_NAME} visible characters."
        )
    return text


def _hex(colour: Any) -> str:
    if colour is None:
        return ""
    if not is_color_like(colour) or to_rgba(colour)[3] < 1:
        raise ValueError(
            f"{colour!r} is no opaque colour. Use one that Matplotlib knows, such as 'navy', "
            "'#0072b2' or (0, 0.4, 0.7)."
        )
    return to_hex(colour)
