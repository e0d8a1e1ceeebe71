"""The subcommands that build a transport model and ask it. The docstrings are their help."""

from argparse import Namespace

import xarray as xr

from xdrifter.cli import inputs, outputs
from xdrifter.cli.inputs import given
from xdrifter.options import Counting

_INTERVALS = ("month", "resamples", "random_state")


def transport(options: Namespace) -> None:
    """Build a Markov model of where water goes, for the commands below to ask."""
    outputs.check_file(options, ".nc")
    dataset = inputs.selected(inputs.open_trajectories(options, options.input), options)
    settings = given(options, "lag", "seasons", *Counting.names())
    _deliver(dataset.itinerary.transport(**settings), options)


def forward(options: Namespace) -> None:
    """Ask a transport model where the water of a place goes."""
    model = _start(options, ".gif")
    settings = given(options, "source", "duration", "month", "every")
    _deliver(model.itinerary.forward(**settings), options, "plume")


def backward(options: Namespace) -> None:
    """Ask a transport model where the water in a place came from."""
    model = _start(options, ".gif")
    settings = given(options, "target", "duration", "prior", "month", "every")
    _deliver(model.itinerary.backward(**settings), options, "plume")


def travel_time(options: Namespace) -> None:
    """Ask a transport model how much water gets from one place to another, and how soon."""
    settings = given(options, "source", "target", "within", *_INTERVALS)
    _deliver(_start(options).itinerary.travel_time(**settings), options, "arrival")


def connectivity(options: Namespace) -> None:
    """Ask a transport model how much of each place's water is in each after a time."""
    regions, settings = inputs.named_regions(options), given(options, "duration", *_INTERVALS)
    _deliver(_start(options).itinerary.connectivity(regions, **settings), options, "connectivity")


def skill(options: Namespace) -> None:
    """Score a transport model's forecasts on drifters that it has not seen."""
    settings = given(options, "horizons", "random_state")
    _deliver(_start(options).itinerary.skill(**settings), options, "skill")


def _start(options: Namespace, *more_pictures: str) -> xr.Dataset:
    """Check the outputs, and open the model."""
    outputs.check_plot(options, *more_pictures)
    outputs.check_file(options, ".nc")
    return inputs.open_model(options)


def _deliver(found: xr.Dataset, options: Namespace, plot: str | None = None) -> None:
    print(repr(found.itinerary))
    outputs.save_table(found, options)
    if plot:
        outputs.draw(found, plot, options)
