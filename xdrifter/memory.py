"""Refuse work that would not fit in memory, and give back what large work has freed."""

import ctypes
import sys
from pathlib import Path

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_bytes() -> int:
    """Return the machine's free memory, or what a container leaves of it."""
    import psutil

    free = psutil.virtual_memory().available
    for path in map(Path, _CONTAINER_LIMITS):
        if path.is_file() and (limit := path.read_text().strip()).isdigit():
            free = min(free, int(limit) - psutil.Process().memory_info().rss)
    return int(free)


def give_back() -> None:
    """Return freed memory to the system. Glibc keeps a thread's small arrays for that thread."""
    if sys.platform == "linux" and hasattr(library := ctypes.CDLL(None), "malloc_trim"):
        library.malloc_trim(0)


def require_memory(needed: float, what: str, remedy: str) -> None:
    """Raise a MemoryError unless `needed` bytes are available."""
    if needed > (free := available_bytes()):
        raise MemoryError(
            f"{what} would need {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB are "
            f"available. {remedy}"
        )
