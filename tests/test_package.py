import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import xdrifter

CLUSTER = """
import json, xdrifter
out = xdrifter.datasets.double_gyre(12, 6, periods=2).itinerary.cluster(2, bins=0.2)
print(json.dumps([xdrifter.__file__, out.cluster.values.tolist()]))
"""


def test_an_install_with_nowhere_to_cache_gives_the_same_clusters(tmp_path):
    package = tmp_path / "xdrifter"
    shutil.copytree(
        Path(xdrifter.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    # Permissions do not bind root, but nobody can make a folder where a file is.
    home = tmp_path / "home"
    for path in [home, *(init.with_name("__pycache__") for init in package.rglob("__init__.py"))]:
        path.touch()
    before = set(tmp_path.rglob("*"))
    caches = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(home))

    run = subprocess.run(
        [sys.executable, "-c", CLUSTER],
        cwd=tmp_path,
        env=os.environ | caches | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )

    assert (run.returncode, run.stderr) == (0, "")
    imported, labels = json.loads(run.stdout)
    assert Path(imported).parent.samefile(package)
    assert set(tmp_path.rglob("*")) == before
    expected = xdrifter.datasets.double_gyre(12, 6, periods=2).itinerary.cluster(2, bins=0.2)
    assert labels == expected.cluster.values.tolist()
    assert {0, 1} <= set(labels)
