"""The unit of work in every pass over the observations."""

from typing import NamedTuple

from xdrifter.common import BoolArray, FloatArray, IntArray


class Block(NamedTuple):
    """The fixes of consecutive, whole trajectories, in stored order.

    Trajectory ``first_row + i`` owns the fixes ``offsets[i]:offsets[i + 1]``.
    """

    first_row: int
    offsets: IntArray
    t: FloatArray
    x: FloatArray
    y: FloatArray
    selected: BoolArray | None = None
