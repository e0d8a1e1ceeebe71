"""The subcommands that start from a saved result. The docstrings are their help."""

from argparse import Namespace

from xdrifter.cli import inputs, outputs
from xdrifter.cli.commands import deliver
from xdrifter.cli.inputs import given
from xdrifter.destination import is_same
from xdrifter.locations import shown
from xdrifter.options import Counting
lazy from xdrifter import store
lazy from xdrifter.export import tables
lazy from xdrifter.export.layout import as_text
lazy from xdrifter.result import Result


def boundaries(options: Namespace) -> None:
    """Judge which boundaries between the regions hold water back."""
    outputs.check_plot(options)
    result = inputs.open_result(options, options.result)
    if not Result.of(result).has("boundary_verdict"):
        inputs.require_archive(result, "boundaries")
    deliver(result.itinerary.boundaries(), options)


def annotate(options: Namespace) -> None:
    """Name the regions of a result, and choose their colours."""
    outputs.check_plot(options)
    result = inputs.open_result(options, options.result)
    chosen = {name: dict(pairs) for name, pairs in given(options, "names", "colours").items()}
    deliver(result.itinerary.annotate(**chosen), options)
    if "output" not in options:
        print("Nothing was saved. To keep them, add -o with the store, and --overwrite.")


def stability(options: Namespace) -> None:
    """Cluster random halves of the drifters again, to see how repeatable the clusters are."""
    outputs.check_plot(options)
    result = inputs.open_result(options, options.result)
    if Result.of(result).method.nodes == "bin":
        inputs.require_archive(result, "stability of almost-invariant sets")
    found = result.itinerary.stability(**given(options, "n", "random_state"))
    print(as_text(tables.stability(found)))
    outputs.save_result(found, options)
    outputs.draw(found, "stability", options)


def sensitivity(options: Namespace) -> None:
    """Tabulate how the clusters depend on the bins and their number, or on the radius."""
    outputs.check_plot(options)
    outputs.check_file(options, ".nc")
    varied = given(options, "bins", "n_clusters", "radius")
    if "radius" in options and ("bins" in options or "n_clusters" in options):
        raise ValueError("--radius is varied alone. Leave out --bins and --n-clusters.")
    result = inputs.open_result(options, options.result)
    if "bins" in options or "radius" in options:
        inputs.require_archive(result, "Varying the bins or the radius")
    found = result.itinerary.sensitivity(**varied)
    print(found.itinerary)
    outputs.save_table(found, options)
    outputs.draw(found, "sensitivity", options)


def compare(options: Namespace) -> None:
    """Match the clusters of two results, and show where they differ."""
    outputs.check_plot(options)
    outputs.check_file(options, ".nc")
    first, second = (inputs.open_result(options, each) for each in (options.result, options.other))
    found = first.itinerary.compare(second, **given(options, "permutations", "random_state"))
    print(found.itinerary)
    outputs.save_table(found, options)
    outputs.draw(found, "comparison", options)


def predict(options: Namespace) -> None:
    """Label new trajectories with the clusters of a result."""
    outputs.check_plot(options)
    if "output" in options:
        group = getattr(options, "group", "") if outputs.is_own_store(options) else ""
        if any(is_same(f"{options.output}/{part}", options.result) for part in ("", group)):
            raise ValueError("-o would replace the result that predicts. Choose another store.")
    result = inputs.open_result(options, options.result, plain=True)
    trajectories = inputs.selected(inputs.open_trajectories(options, options.input), options)
    deliver(result.itinerary.predict(trajectories), options)


def exchange(options: Namespace) -> None:
    """Measure how water passes between a result's regions, or named ones, and how long it stays."""
    outputs.check_plot(options)
    outputs.check_file(options, ".nc")
    regions = inputs.named_regions(options) if "region" in options else None
    if regions is None:
        if len(options.input) > 1 or inputs.asks_to_select_or_count(options):
            raise ValueError(
                "Several inputs, and the flags that select or sample, go with --region. A result's "
                "own regions are read as they were clustered."
            )
        dataset = inputs.open_result(options, options.input[0])
        inputs.require_archive(dataset, "exchange")
    elif "archive" in options:
        raise ValueError("--region needs no result. Make the archive the input.")
    else:
        dataset = inputs.selected(inputs.open_trajectories(options, options.input), options)
    found = dataset.itinerary.exchange(options.lag, regions, **given(options, *Counting.names()))
    print(found.itinerary)
    outputs.save_table(found, options)
    outputs.draw(found, "exchange", options)


def remove(options: Namespace) -> None:
    """Take the result out of a store, and leave all else as it is."""
    store.remove(
        options.result, **given(options, "group"), **inputs.storage(options, options.result)
    )
    group = f"The group {options.group} of " if "group" in options else ""
    print(f"{group}{shown(options.result)} now holds no result.")


def geojson(options: Namespace) -> None:
    """Write the regions as GeoJSON polygons, with each cluster's figures."""
    outputs.check_file(options, ".geojson", ".json")
    result = inputs.open_result(options, options.result)
    features = result.itinerary.to_geojson(options.output, **given(options, "time", "depth"))[
        "features"
    ]
    print(as_text(tables.clusters(result, drogue=False)))
    print(f"Wrote {len(features)} features to {options.output}")
