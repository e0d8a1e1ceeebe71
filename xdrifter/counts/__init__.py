"""Sum the samples of every segment into the sparse matrix G."""

from xdrifter.counts.matrix import Counts
from xdrifter.counts.settings import Settings
from xdrifter.counts.summing import count

__all__ = ["Counts", "Settings", "count"]
