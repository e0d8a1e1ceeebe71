"""The subcommands that start from trajectories. The docstrings are their help."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import xarray as xr

import xdrifter
from xdrifter.cli import inputs, outputs
from xdrifter.common import warn
from xdrifter.destination import check_spares
from xdrifter.locations import shown
lazy from xdrifter.export import tables
lazy from xdrifter.export.layout import as_text
lazy from xdrifter.export.overview import overview
lazy from xdrifter.export.report import write_report
lazy from xdrifter.files.origin import Origin
lazy from xdrifter.result import Result


def cluster(options: Namespace) -> None:
    """Cluster trajectories, print the clusters, and save the labels and a map."""
    outputs.check_plot(options)
    deliver(inputs.clustered(inputs.open_trajectories(options, options.input), options), options)


def info(options: Namespace) -> None:
    """Show what was understood of the input, what would be dropped, and any result."""
    print(overview(inputs.open_trajectories(options, options.input), whole=True))


def convert(options: Namespace) -> None:
    """Write any input as a CF ragged Zarr store, which later runs read fastest."""
    check_spares("The output", options.output, outputs.all_inputs(options))
    settings = inputs.reading(options) | inputs.storage(options, options.input[0])
    xdrifter.files.convert(inputs.one_or_all(options.input), options.output, **settings)
    print(f"Wrote {shown(options.output)}")


def demo(options: Namespace) -> None:
    """Run the whole job on simulated drifters, offline, into demo.zarr and demo.png."""
    if "output" not in options:
        options.output, options.overwrite = "demo.zarr", True
    options.plot = getattr(options, "plot", "demo.png")
    outputs.check_plot(options)
    dataset = xdrifter.datasets.simulated_ocean()
    print(f"Simulated {dataset.sizes['traj']:,} drifters in the North Atlantic.")
    deliver(dataset.itinerary.select(within="north_atlantic").itinerary.cluster(), options)


def report(options: Namespace) -> None:
    """Write one self-contained HTML page on a saved result, or on an input that it clusters."""
    outputs.check_file(options, ".html", ".htm")
    model = inputs.open_model(options) if "model" in options else None
    if "archive" in options:
        if len(options.input) > 1 or inputs.asks_to_cluster(options):
            raise ValueError(
                "--archive goes with one saved result. To cluster again, make it the input."
            )
        result = inputs.open_result(options, options.input[0])
    else:
        result = inputs.open_trajectories(options, options.input)
        if inputs.asks_to_cluster(options) or not inputs.holds_result(result):
            if inputs.holds_result(result):
                warn("These flags cluster the input afresh. The page is not on its saved result.")
            result = inputs.clustered(result, options)
    origin = replace(
        Origin.of(result), warnings=options.warnings, where=getattr(options, "where", None)
    )
    outputs.draw_without_screen()
    name = Path(shown(options.input[0])).name + " and others" * (len(options.input) > 1)
    settings = inputs.given(options, "replicates", "exchange_lag", "overwrite")
    write_report(
        result, options.output, f"Regions in {name}", origin=origin, transport=model, **settings
    )
    print(f"Wrote {options.output}")


def deliver(result: xr.Dataset, options: Namespace) -> None:
    """Print a result's clusters and any verdicts, and save and draw it as the flags ask."""
    print(as_text(tables.clusters(result)), tables.outcome(result), sep="\n")
    if (view := Result.of(result)).has("boundary_verdict"):
        print(f"\nBoundaries: {tables.verdicts(view)}.")
        if len(rows := tables.boundaries(result)):
            print(as_text(rows), tables.LEAK, sep="\n")
    outputs.save_result(result, options)
    outputs.draw(result, "regions", options)
