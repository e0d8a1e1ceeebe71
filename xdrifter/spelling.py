"""Write numbers as tables, plots and pages show them."""

from collections.abc import Iterable

import numpy as np


def spelled(values: Iterable[float], form: str, missing: str = "-") -> list[str]:
    """Write each number in one format."""
    return [missing if np.isnan(value) else format(value, form) for value in values]


def percent(share: float, decimals: int = 1) -> str:
    """Give a small share one more decimal. Never round a little to none, nor most to all."""
    if np.isnan(share):
        return "-"
    step = 1 / 10 ** (decimals + 2)
    if 1e-12 < share < step / 10:
        return f"<{step / 10:.{decimals + 1}%}"
    if 1 - step / 2 <= share < 1 - 1e-12:
        return f">{1 - step:.{decimals}%}"
    is_small = step / 10 <= share < 9.95 * step
    return f"{share:.{decimals + is_small}%}"


def number(value: float) -> str:
    """Write at least three figures."""
    return "-" if np.isnan(value) else format(value, ",.0f" if value >= 100 else ".3g")


def ratio(value: float) -> str:
    """Write a number near 1."""
    return "-" if np.isnan(value) else f"{value:.2f}"
