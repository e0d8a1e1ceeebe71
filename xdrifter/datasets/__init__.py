"""Trajectories to work with: NOAA's archives, and simulated flows that need no download."""

from xdrifter.datasets.bickley import bickley_jet
from xdrifter.datasets.flights import random_flights, without_currents
from xdrifter.datasets.gdp import gdp1h, gdp6h
from xdrifter.datasets.gyres import double_gyre
from xdrifter.datasets.simulated import simulated_ocean

__all__ = [
    "bickley_jet",
    "double_gyre",
    "gdp1h",
    "gdp6h",
    "random_flights",
    "simulated_ocean",
    "without_currents",
]
