"""Drifters to work with: NOAA's archives, and a simulated ocean that needs no download."""

from xdrifter.datasets.gdp import gdp1h, gdp6h
from xdrifter.datasets.simulated import simulated_ocean

__all__ = ["gdp1h", "gdp6h", "simulated_ocean"]
