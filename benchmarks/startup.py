"""Fresh processes: imports, compilation, and every subcommand on a small and a large input."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import inputs
from benchmarks.measure import in_a_process, of_python, report, seconds

_PLAIN = """
import sys
from benchmarks.yardstick import plain_script
plain_script(sys.argv[1], 20)
"""


def _python(*arguments: object, **environment: str) -> None:
    command = [sys.executable, *map(str, arguments)]
    subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)


def run() -> None:
    path = inputs.small()
    command = "-m", "xdrifter", "cluster", path, "-k20"
    imported = in_a_process("import xarray\njob = lambda: __import__('xdrifter')").seconds
    report("`import xdrifter` after `xarray`", imported, "the limit", 0.1, 1)

    def uncached() -> None:
        with tempfile.TemporaryDirectory() as empty:
            _python(*command, NUMBA_CACHE_DIR=empty)

    calls = partial(_python, *command), partial(_python, "-c", _PLAIN, path), uncached
    ours, plain, first = seconds(*calls, repeats=3)
    report("`xdrifter cluster -k20`", ours, "plain script", plain, 1)
    report("first-ever compilation", first - ours, "the limit", 3, 1)

    _subcommands("small", path)
    _subcommands("large", inputs.six_hourly())


def _subcommands(size: str, path: Path) -> None:
    plain = of_python("-c", _PLAIN, path)
    with tempfile.TemporaryDirectory() as name:
        folder, labels = Path(name), Path(name, "labels.zarr")
        model, source, target = folder / "model.nc", "-80,-72,26,34", "-30,-20,34,46"
        for arguments in [
            ("info", path),
            ("cluster", path, "-k12", "-o", labels, "--overwrite", "--plot", folder / "map.png"),
            ("demo", "-o", folder / "demo.zarr", "--overwrite", "--plot", folder / "demo.png"),
            ("convert", path, folder / "ragged.zarr"),
            ("boundaries", labels, "--archive", path),
            ("stability", labels),
            ("sensitivity", labels, "--archive", path, "--bins", "1,2,4"),
            ("compare", labels, labels),
            ("predict", labels, path),
            ("exchange", labels, "--archive", path, "--lag", "30D"),
            ("geojson", labels, "-o", folder / "regions.json"),
            ("report", labels, "--archive", path, "-o", folder / "report.html"),
            ("transport", path, "-o", model),
            ("forward", model, "--source", source, "--duration", "1Y"),
            ("backward", model, "--target", target, "--duration", "1Y"),
            ("travel-time", model, "--source", source, "--target", target, "--within", "3Y"),
            ("connectivity", model, "--region", f"a={source}", "--duration", "1Y"),
            ("skill", model),
        ]:
            cost = of_python("-m", "xdrifter", *arguments)
            plot = " with `--plot`" * ("--plot" in arguments)
            title = f"`xdrifter {arguments[0]}`{plot}, {size} ({cost.gigabytes:.2f} GB)"
            report(
                title, cost.seconds, f"plain script ({plain.gigabytes:.2f} GB)", plain.seconds, None
            )
