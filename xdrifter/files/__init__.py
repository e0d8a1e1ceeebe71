"""Open the files that hold trajectories."""

from xdrifter.files.opening import open_dataset

__all__ = ["open_dataset"]
