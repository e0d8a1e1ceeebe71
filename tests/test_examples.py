import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from xdrifter import XdrifterWarning
from xdrifter.datasets import simulated_ocean

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(monkeypatch, tmp_path):
    def run(script, *arguments):
        """Run a script as its user would, and return the names of the figures that it drew."""
        monkeypatch.syspath_prepend(EXAMPLES)
        monkeypatch.setattr("sys.argv", [script, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / script), run_name="__main__")
        drawn = [path for path in tmp_path.glob("*.png") if plt.imread(path)[..., :3].std() > 0.05]
        return {path.stem.removeprefix("figure_") for path in drawn}

    return run


def test_the_double_gyre_script_draws_all_its_figures(run, tmp_path):
    drawn = run("double_gyre.py", tmp_path, "--nx", 32, "--draws", 2)
    assert drawn == {"3", "4", "5", *(f"B{number}" for number in range(1, 8))}


def test_the_north_atlantic_script_draws_all_its_figures(run, tmp_path):
    simulated_ocean(300, step="1D").to_netcdf(tmp_path / "simulated.nc")
    with pytest.warns(XdrifterWarning, match="components='all'"):  # The rules drop Hudson Bay.
        drawn = run("north_atlantic.py", tmp_path / "simulated.nc", tmp_path, "--paper-rules")
    assert drawn == {"1", "6", "C1", "C2"}


def test_the_moving_vortices_script_draws_all_its_figures(run, tmp_path):
    assert run("moving_vortices.py", tmp_path, "--nx", 60) == {"methods", "radius"}
