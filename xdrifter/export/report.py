"""One HTML page on a result: what was found, how firmly, and how to find it again."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import xarray as xr
from matplotlib.axes import Axes
lazy import matplotlib.pyplot as plt

from xdrifter.common import caught_warnings, spell_call, whole_number
from xdrifter.destination import checked_page, files_behind
from xdrifter.evidence.leaks import BARRIER
from xdrifter.explore import Explorer
from xdrifter.export import exchange_tables, finding, tables
from xdrifter.export.code import code
from xdrifter.export.page import bullets, document, element, live_or_still, picture, table
from xdrifter.files.origin import Origin
from xdrifter.plot.view import View
from xdrifter.result import LABELS, Result, has_fixes
from xdrifter.result.archive import can_select
from xdrifter.result.assemble import extended
from xdrifter.result.cautions import warnings_of
from xdrifter.result.legend import Legend
from xdrifter.tracks.clock import spelled_length

_LAG_IN_STEPS = 30
_MOST_DRAWN = 15  # With more regions, arrows and curves crowd their pictures and are slow to draw.


def write_report(
    dataset: xr.Dataset,
    path: Any,
    title: str,
    *,
    origin: Origin | None = None,
    transport: xr.Dataset | None = None,
    replicates: int = 0,
    exchange_lag: Any = None,
    overwrite: bool = False,
) -> None:
    """Check `path`, and write the page there."""
    file = checked_page("The report", path, files_behind(dataset), overwrite)
    replicates = whole_number("replicates", replicates, 0)
    result, origin = Result.of(dataset), origin or Origin.of(dataset)
    if not has_fixes(dataset):  # The file that was opened is not the archive.
        origin = replace(origin, sources=[], reading={})
    # Else each picture would choose the colours again.
    coloured = Result(extended(result, Legend.of(result).variables()), result.recipe)
    sections = _Sections(coloured, code(result, origin), origin.warnings, transport, replicates)
    # The map reads the fixes again, which brings back the warnings of counting them.
    with caught_warnings() as sections.caught, plt.ioff():
        if exchange_lag is not None:  # Asked for, so it may fail.
            sections.passages = dataset.itinerary.exchange(exchange_lag)
        page = document(title, _body(sections))
    file.write_text(page, encoding="utf-8", errors="replace")


def _body(sections: _Sections) -> list[str]:
    """Return the page's parts. A section that does not apply gives the reason instead."""
    maps = list(sections.maps())
    details = {
        "Clusters": sections.clusters,
        "Boundaries": sections.boundaries,
        "Tree": sections.tree,
        "Stability": sections.stability,
        "Exchange": sections.exchange,
        "What was dropped": sections.dropped,
        "Repeat this run": sections.repeat,
    }
    filled = {title: _or_reason(content) for title, content in details.items()}
    # The warnings and the lead come after the work, any of which may add a warning.
    parts: dict[str, Iterable[str]] = {
        "Regions": maps,
        "Coverage": sections.coverage(),
        "Warnings": sections.warnings(),
    } | filled
    body = list(sections.lead())
    for title, content in parts.items():
        body += [element("h2", title), *content]
    return body


def _or_reason(content: Callable[[], Iterator[str]]) -> list[str]:
    try:
        return list(content())
    except ValueError as reason:
        return [element("p", f"Left out. {reason}")]


@dataclass
class _Sections:
    result: Result
    code: list[str]  # The lines that made the result.
    of_opening: list[str] | None  # The warnings, if they are known.
    transport: xr.Dataset | None
    replicates: int
    passages: xr.Dataset | None = None
    analyses: list[str] = field(default_factory=list)  # The calls behind the sections so far.
    caught: list[str] = field(default_factory=list)  # The warnings that those calls gave.

    def lead(self) -> Iterator[str]:
        found = self._fullest
        with suppress(ValueError):  # The section on stability gives the reason.
            if (stable := self._stable) is not None:
                found = found.assign(cluster_stability=stable["cluster_stability"].variable)
        result = Result.of(found)
        yield element("p", finding.headline(result))
        if "title" in found.attrs:
            yield element("p", f"Data: {found.attrs['title']}")
        if selection := result.recipe.selection:
            yield element("p", f"Only a part of the data was used: {selection}.")
        yield element("h3", "How far to trust it")
        yield bullets(finding.trust(result, len(self._warnings)))

    def maps(self) -> Iterator[str]:
        yield live_or_still(self._explorer().frame(), self._still_maps())

    def coverage(self) -> Iterator[str]:
        yield element("p", finding.coverage(self.result))
        yield element(
            "p",
            "To see the samples in each bin, tick Coverage on the interactive map, or call "
            "ds.itinerary.plot.coverage().",
        )

    def warnings(self) -> Iterator[str]:
        yield bullets(self._warnings) if self._warnings else element("p", "None is known.")
        if not can_select(self.result.dataset, self.result.recipe):
            yield element(
                "p",
                "This result lacks the fixes that it was made from, so any warnings about opening "
                "and reading them are not known.",
            )
        elif self.of_opening is None:
            yield element(
                "p",
                "The Dataset did not come from xdrifter.open_dataset as it is, so any warnings "
                "about opening its files are not known.",
            )

    def clusters(self) -> Iterator[str]:
        yield element("p", tables.outcome(self.result.dataset))
        yield element(
            "p",
            "Coherence is the share of a cluster's links that stay within it. It is high even "
            "for noise, so it is no evidence of a barrier.",
        )
        yield table(tables.clusters(self.result.dataset))

    def boundaries(self) -> Iterator[str]:
        found = self._judged
        yield element("p", f"Boundaries: {tables.verdicts(Result.of(found))}.")
        if len(rows := tables.boundaries(found)):
            yield element(
                "p",
                f"{tables.LEAK} A barrier's whole interval lies under {BARRIER}. An open boundary "
                "was not shown to hold water back. Where tracks end, the data may have made the "
                "boundary, and with too few drifters nothing can be said.",
            )
            yield table(rows)

    def tree(self) -> Iterator[str]:
        yield element("p", "Each split is drawn at the normalized cut after it.")
        yield picture(self.result.dataset.itinerary.plot.dendrogram(), "Tree of the splits")

    def stability(self) -> Iterator[str]:
        if (found := self._stable) is None:
            yield element(
                "p",
                "Not measured, since it clusters again many times. To add it, call "
                "out.itinerary.report(path, replicates=100), or give the command --replicates 100.",
            )
            return
        attrs = found["cluster_stability"].attrs
        settings = {"n": int(attrs["replicates"]), "random_state": int(attrs["random_state"])}
        self.analyses.append(f"stable = {spell_call('out.itinerary.stability', settings)}")
        yield element(
            "p",
            f"Half of the drifters were clustered again, {settings['n']} times. Stability is a "
            "cluster's mean Jaccard index with its match. Confidence is the share of the "
            "replicates in which a segment or bin keeps its cluster. The map fades with it. "
            "These measure repeatability: a line through open water can score high too.",
        )
        yield picture(
            found.itinerary.plot.stability(ax=self._axes()), "Map of the bins' confidence"
        )
        yield table(tables.stability(found))

    def exchange(self) -> Iterator[str]:
        found = self._usual_exchange() if self.passages is None else self.passages
        lag = found.attrs["lag"]
        self.analyses.append(f"flows = {spell_call('out.itinerary.exchange', {}, lag)}")
        yield element(
            "p",
            f"The probability that water in one region is in each region after a lag of {lag}.",
        )
        yield table(exchange_tables.exchange(found))
        yield element("p", exchange_tables.exchange_notes(found))
        yield table(exchange_tables.residence(found))
        if self.result.n_clusters > _MOST_DRAWN:
            yield element(
                "p",
                f"With over {_MOST_DRAWN} regions, the map of flows and the survival curves are "
                "not drawn here. After the code below, call flows.itinerary.plot.exchange() and "
                "flows.itinerary.plot.survival().",
            )
            return
        plot = found.itinerary.plot
        yield picture(plot.exchange(ax=self._axes()), "Map of the flows between regions")
        yield picture(plot.survival(), "The share of water that has not yet left")

    def dropped(self) -> Iterator[str]:
        yield element("p", f"{self.result.counts.matrix.sum():,} samples were counted.")
        yield table(tables.dropped(self.result.dataset))

    def repeat(self) -> Iterator[str]:
        lines = [*self.code, *self.analyses]
        version = self.result.dataset[LABELS].attrs["xdrifter_version"]
        yield element(
            "p",
            f"The result was made by xdrifter {version}, with these parameters. Add any "
            "credentials and storage options, which are never shown, and any change that you made "
            "to the Dataset after opening it. Fill in any name that starts with YOUR_.",
        )
        yield element("pre", "\n".join(lines))

    def _explorer(self) -> Explorer:
        explore = self._fullest.itinerary.explore
        with suppress(ValueError):  # If the fixes were edited, the exchange says so.
            return explore(transport=self.transport)
        return explore(transport=self.transport, tracks=0)

    def _still_maps(self) -> Iterator[str]:
        plot, bins = self._fullest.itinerary.plot, self.result.bins
        when = ", in the first window" if bins.binning.window_length else ""
        yield element("p", f"The cluster of each bin{when}.")
        ranges = bins.depth_ranges
        for depth in [None] if ranges is None else sorted(set(ranges.mean(axis=0))):
            yield picture(plot.regions(depth=depth, ax=self._axes()), "Map of the regions")

    def _axes(self) -> Axes | None:
        """Return axes for a map of the world, sparing it a slow projection and layout."""
        bins = self.result.bins
        if not (bins.grid.sphere and View.around(bins.outlines).world):
            return None
        return plt.figure(figsize=(10, 4.9), dpi=100).add_axes((0.05, 0.11, 0.82, 0.8))

    @cached_property
    def _warnings(self) -> list[str]:
        given = [*(self.of_opening or []), *self.caught, *warnings_of(self.result)]
        return list(dict.fromkeys(given))

    @cached_property
    def _stable(self) -> xr.Dataset | None:
        dataset = self.result.dataset
        if self.result.has("cluster_stability"):
            return dataset
        if not self.replicates:
            self.result.method.cut_options("stability")  # Advise no call that would be refused.
            return None
        found: xr.Dataset = dataset.itinerary.stability(self.replicates)
        return found

    @cached_property
    def _fullest(self) -> xr.Dataset:
        try:
            return self._judged
        except ValueError:  # The section on boundaries gives the reason.
            return self.result.dataset

    @cached_property
    def _judged(self) -> xr.Dataset:
        if self.result.has("boundary_verdict"):
            return self.result.dataset
        self._require_fixes()
        found: xr.Dataset = self.result.dataset.itinerary.boundaries()
        self.analyses.append("judged = out.itinerary.boundaries()")
        return found

    def _require_fixes(self) -> None:
        if not has_fixes(self.result.dataset):
            raise ValueError(
                "It needs the fixes, which this result lacks. Join them with "
                "archive.itinerary.attach(result), or give the command --archive."
            )

    def _usual_exchange(self) -> xr.Dataset:
        step = spelled_length(self.result.recipe.counting.step)
        self._require_fixes()
        if step is None:
            raise ValueError(
                "This result has no step to take a lag from. Add exchange_lag=, or --exchange-lag."
            )
        lag = self.result.recipe.source.clock.spell(_LAG_IN_STEPS * step)
        return self.result.dataset.itinerary.exchange(lag)
