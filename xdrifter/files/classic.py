"""Notice a truncated netCDF-3 file, whose missing end the netCDF library reads as zeros."""

import math
from pathlib import Path
from typing import BinaryIO

_TYPE_BYTES = dict(enumerate([1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8], start=1))


def check_length(path: Path) -> None:
    """Refuse a netCDF-3 file that is shorter than its header says. HDF5 checks its own length."""
    with path.open("rb") as file:
        if file.read(3) != b"CDF":
            return
        expected = _Header(file).end_of_data()
    if (size := path.stat().st_size) < expected:
        raise _truncated(f"it has {size:,} of its {expected:,} bytes")


def _truncated(evidence: str) -> ValueError:
    return ValueError(f"the file is truncated: {evidence}. Download or write it again.")


class _Header:
    """Walks through a header of any of the three classic formats."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        version = self._number(1)
        self.count_bytes, self.offset_bytes = 8 if version == 5 else 4, 4 if version == 1 else 8

    def end_of_data(self) -> int:
        n_records = self._count()
        lengths = []
        for _ in self._entries():
            self._skip(self._count())
            lengths.append(self._count())
        self._skip_attributes()

        fixed: list[tuple[int, int]] = []
        recorded: list[tuple[int, int]] = []
        for _ in self._entries():
            self._skip(self._count())
            shape = [lengths[self._count()] for _ in range(self._count())]
            self._skip_attributes()
            size = _TYPE_BYTES[self._number(4)] * math.prod(filter(None, shape))
            self._count()
            (recorded if 0 in shape else fixed).append((self._number(self.offset_bytes), size))

        stride = sum(size if len(recorded) == 1 else _padded(size) for _, size in recorded)
        if 0 < n_records < 256**self.count_bytes - 1:  # All ones means an unknown number.
            fixed += [(start + (n_records - 1) * stride, size) for start, size in recorded]
        return max(map(sum, fixed), default=0)

    def _number(self, size: int) -> int:
        if len(data := self.file.read(size)) < size:
            raise _truncated("it ends inside its header")
        return int.from_bytes(data, "big")

    def _count(self) -> int:
        return self._number(self.count_bytes)

    def _entries(self) -> range:
        self._number(4)
        return range(self._count())

    def _skip(self, size: int) -> None:
        self.file.seek(_padded(size), 1)

    def _skip_attributes(self) -> None:
        for _ in self._entries():
            self._skip(self._count())
            self._skip(_TYPE_BYTES[self._number(4)] * self._count())


def _padded(size: int) -> int:
    return size + -size % 4
