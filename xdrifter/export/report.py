"""One HTML page on a result: what was found, how firmly, and how to find it again."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import xarray as xr

from xdrifter.common import spell_call, whole_number
from xdrifter.evidence.leaks import BARRIER
from xdrifter.export import tables
from xdrifter.export.code import Origin, code
from xdrifter.export.page import document, element, picture, table
from xdrifter.result import LABELS, Result, has_fixes
from xdrifter.tracks.clock import spelled_length

_LAG_IN_STEPS = 30


def report(
    dataset: xr.Dataset, name: str, origin: Origin, replicates: int = 100, exchange_lag: Any = None
) -> str:
    """Return the page. A section that does not apply to this result gives the reason instead."""
    sections = _Sections(Result.of(dataset), origin, whole_number("replicates", replicates, 0))
    if exchange_lag is not None:
        sections.passages = dataset.itinerary.exchange(exchange_lag)  # Asked for, so it may fail.
    body = [element("p", dataset.attrs["title"])] if "title" in dataset.attrs else []
    body.append(element("p", tables.outcome(dataset)))
    for title, content in {
        "Regions": sections.maps,
        "Clusters": sections.clusters,
        "Boundaries": sections.boundaries,
        "Tree": sections.tree,
        "Stability": sections.stability,
        "Exchange": sections.exchange,
        "What was dropped": sections.dropped,
        "Repeat this run": sections.repeat,
    }.items():
        body += [element("h2", title), *_or_reason(content)]
    return document(f"Regions in {name}", body)


def _or_reason(content: Callable[[], Iterator[str]]) -> list[str]:
    try:
        return list(content())
    except ValueError as reason:
        return [element("p", f"Left out. {reason}")]


@dataclass
class _Sections:
    result: Result
    origin: Origin
    replicates: int
    passages: xr.Dataset | None = None
    analyses: list[str] = field(default_factory=list)  # The calls behind the sections so far.

    def maps(self) -> Iterator[str]:
        plot = self.result.dataset.itinerary.plot
        with suppress(ValueError):  # The section on boundaries gives the reason.
            plot = self._judged.itinerary.plot
        bins = self.result.bins
        when = ", in the first window" if bins.binning.window_length else ""
        yield element("p", f"The cluster of each bin{when}.")
        ranges = bins.depth_ranges
        for depth in [None] if ranges is None else sorted(set(ranges.mean(axis=0))):
            yield picture(plot.regions(depth=depth), "Map of the regions")
        yield element("p", "Where each segment of a trajectory starts.")
        yield picture(plot.start(), "Map of the segments' starts")

    def clusters(self) -> Iterator[str]:
        yield element("p", "Coherence is the share of a cluster's links that stay within it.")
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
        found = self.result.dataset
        if "cluster_stability" not in found:
            if not self.replicates:
                raise ValueError("No replicates were asked for.")
            found = found.itinerary.stability(self.replicates)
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
        yield picture(found.itinerary.plot.stability(), "Map of the bins' confidence")
        yield table(tables.stability(found))

    def exchange(self) -> Iterator[str]:
        found = self._usual_exchange() if self.passages is None else self.passages
        lag = found.attrs["lag"]
        self.analyses.append(f"flows = {spell_call('out.itinerary.exchange', {}, lag)}")
        yield element(
            "p",
            f"The probability that water in one region is in each region after a lag of {lag}.",
        )
        yield picture(found.itinerary.plot.exchange(), "Map of the flows between regions")
        yield table(tables.exchange(found))
        yield element("p", tables.exchange_notes(found))
        yield table(tables.residence(found))
        yield picture(found.itinerary.plot.survival(), "The share of water that has not yet left")

    def dropped(self) -> Iterator[str]:
        yield element("p", f"{self.result.counts.matrix.sum():,} samples were counted.")
        yield table(tables.dropped(self.result.dataset))

    def repeat(self) -> Iterator[str]:
        lines = [*code(self.result.recipe, self.origin), *self.analyses]
        version = self.result.dataset[LABELS].attrs["xdrifter_version"]
        yield element(
            "p",
            f"The result was made by xdrifter {version}, with these parameters. Add any "
            "credentials and storage options, which are never shown.",
        )
        yield element("pre", "\n".join(lines))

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
            raise ValueError("It needs the fixes, which this result lacks. Add --archive.")

    def _usual_exchange(self) -> xr.Dataset:
        step = spelled_length(self.result.recipe.counting.step)
        self._require_fixes()
        if step is None:
            raise ValueError("This result has no step to take a lag from. Add --exchange-lag.")
        lag = self.result.recipe.source.clock.spell(_LAG_IN_STEPS * step)
        return self.result.dataset.itinerary.exchange(lag)
