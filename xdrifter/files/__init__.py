"""Open the files that hold trajectories, and convert them to Zarr."""

from xdrifter.files.converting import convert
from xdrifter.files.opening import open_dataset

__all__ = ["convert", "open_dataset"]
