"""Write format_1_exchange.nc from simulated drifters. Needs a release that writes format 1."""

from pathlib import Path

import xdrifter

out = xdrifter.datasets.simulated_ocean(200).itinerary.cluster(6, bins=6)
out.itinerary.exchange("30D").to_netcdf(Path(__file__).with_name("format_1_exchange.nc"))
