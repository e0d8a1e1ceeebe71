"""Number the distinct keys of bins."""

import numpy as np
import pandas as pd

from xdrifter.common import IntArray
from xdrifter.jit import kernel

_CELLS_PER_KEY = 8
_LOW = 2**32 - 1


def numbered(keys: IntArray) -> tuple[IntArray, IntArray]:
    """Return each key's place among the distinct keys, and those in rising order."""
    if len(keys):
        # Keys mostly fill a small rectangle, whose table needs neither hashing nor sorting.
        south, north, west, east = _extent(keys)
        height, width = north - south + 1, east - west + 1
        if height * width <= min(_CELLS_PER_KEY * len(keys), _LOW):
            table = np.zeros(height * width, np.uint32)
            places, distinct = np.empty_like(keys), np.empty(min(len(keys), len(table)), np.int64)
            n = _number(keys, south, west, width, table, places, distinct)
            return places, distinct[:n].copy()
    # Left to itself, pandas sizes the table for all values, and it no longer fits the cache.
    return pd.factorize(keys, sort=True, size_hint=4096)


@kernel
def _extent(keys: IntArray) -> tuple[int, int, int, int]:
    """Return the least and the greatest high half of the keys, and then low half."""
    south, north, west, east = (
        np.int32(2**31 - 1),
        np.int32(-(2**31)),
        np.uint32(_LOW),
        np.uint32(0),
    )
    for i in range(len(keys)):
        high, low = np.int32(keys[i] >> 32), np.uint32(keys[i])
        south, north, west, east = (
            min(south, high),
            max(north, high),
            min(west, low),
            max(east, low),
        )
    return int(south), int(north), int(west), int(east)


@kernel
def _number(
    keys: IntArray,
    south: int,
    west: int,
    width: int,
    table: IntArray,
    places: IntArray,
    distinct: IntArray,
) -> int:
    """Fill `places` and `distinct`, and return how many keys are distinct."""
    for i in range(len(keys)):
        places[i] = cell = ((keys[i] >> 32) - south) * width + (keys[i] & _LOW) - west
        table[np.uint64(cell)] = 1
    n = 0
    for cell in range(len(table)):
        table[cell], n = n, n + table[cell]
    for i in range(len(keys)):
        places[i] = place = table[np.uint64(places[i])]
        distinct[place] = keys[i]
    return n
