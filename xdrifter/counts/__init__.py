"""Turn fixes into samples, and sum those by segment and bin into the sparse matrix G."""

from xdrifter.counts.bins import Binning, Bins
from xdrifter.counts.matrix import Counts, Segments, Source
from xdrifter.counts.sampler import Sampler
from xdrifter.counts.summing import count
from xdrifter.counts.transitions import Transitions

__all__ = ["Binning", "Bins", "Counts", "Sampler", "Segments", "Source", "Transitions", "count"]
