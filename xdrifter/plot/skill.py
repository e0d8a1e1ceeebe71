"""How well a transport model forecasts, and where it should not be trusted."""

import numpy as np
import xarray as xr
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba

from xdrifter.common import Array
from xdrifter.plot.answers import Answer, colour_bar, curve_and_map
from xdrifter.plot.colours import CURVES, INK

_NAMES = {"model": "This model", "diffusion": "Plain diffusion", "staying": "Staying put"}


def skill(dataset: xr.Dataset, coast: str | None) -> Array:
    """Draw each forecast's error against the horizon, and map the memory."""
    answer = Answer.of(dataset, "skill", "skill")
    cells, memory = answer.cells, answer["bin_memory"]
    ax, canvas = curve_and_map(cells, coast)
    horizons = answer.elapsed("horizon")
    length, unit = answer.unit_for(horizons.max())
    for number, name in enumerate(answer["forecast"]):
        errors, colour = dataset["error"].sel(forecast=name), CURVES[number]
        ax.plot(horizons / length, errors, marker="os^"[number], color=colour, label=_NAMES[name])
    ax.set_xlabel("Horizon" + f" ({unit})" * bool(unit))
    ax.set_ylabel("Energy score" + " (km)" * cells.grid.sphere)
    ax.set(xlim=(0, None), ylim=(0, None))
    ax.set_title("Error for unseen drifters", size="medium")
    ax.legend(fontsize=8, frameon=False)

    tested = answer.summed(np.isfinite(memory))
    mean = answer.summed(np.nan_to_num(memory)) / np.where(tested > 0, tested, np.nan)
    reach = np.abs(np.nan_to_num(mean)).max(initial=0.3)
    scale = ScalarMappable(Normalize(-reach, reach), "coolwarm")
    canvas.paint(cells.keys, scale.to_rgba(np.ma.masked_invalid(mean)))
    colour_bar([canvas.ax], scale, "Memory (0 for a Markov chain)")
    if (fails := answer.summed(answer["bin_markov_fails"]) > 0).any():
        # Gaps between the bins would shatter a line around them.
        x, y = cells[fails].centres
        size = float(np.clip(8000 / len(cells), 0.6, 6))
        canvas.scatter(x, y, np.tile(to_rgba(INK), (len(x), 1)), size)
        title = "Dots: the Markov assumption fails"
    else:
        title = "The Markov assumption fails nowhere clearly" if tested.any() else "Too few to test"
    canvas.ax.set_title(f"{title} at lag {answer.record.lag}", size="medium")
    return np.array([ax, canvas.ax])
