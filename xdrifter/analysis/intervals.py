"""Intervals for shares, where the drifters are independent and their samples are not."""

import numpy as np
from scipy.special import stdtrit

from xdrifter.common import Array, FloatArray


def share_interval(share: FloatArray, variance: FloatArray, drifters: Array) -> FloatArray:
    """Return the two ends of Wilson's 95% interval, for as many trials as give this variance.

    Where the drifters all agree, each is one trial, which keeps a share of 0 from looking exact.
    """
    spread = share * (1 - share)
    varies = (variance > 1e-20) & (spread > 0)
    per_trial = np.where(varies, variance / np.where(varies, spread, 1), 1 / drifters.clip(1))
    widening = stdtrit((drifters - 1).clip(1), 0.975) ** 2 * per_trial
    margin = np.sqrt(widening * spread + widening**2 / 4)
    low, high = (share + widening / 2 + np.array([-margin, margin])) / (1 + widening)
    return np.array([np.minimum(low, share), np.maximum(high, share)]).clip(0, 1)
