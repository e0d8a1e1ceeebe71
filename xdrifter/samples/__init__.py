"""Turn fixes into samples: validity, slots in time, segments and groundings."""

from xdrifter.samples.sampling import DROP_REASONS, Samples, Sampling, sample
from xdrifter.samples.validity import possible, tidy

__all__ = ["DROP_REASONS", "Samples", "Sampling", "possible", "sample", "tidy"]
