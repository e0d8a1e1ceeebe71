"""Neither numba's cache nor its first loading may stop a start."""

import os
import subprocess
import sys

import pytest

KERNELS = """
import sys
from xdrifter.jit import kernel

@kernel
def double(x):
    return 2 * x

@kernel
def quadruple(x):
    return double(double(x))

if "full" in sys.argv:
    import numba, resource, signal
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
print(quadruple(3), quadruple(0.5), kernel.caching)
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "kernels.py").write_text(KERNELS)

    def run(*arguments):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", tmp_path / "kernels.py", *arguments]
        return subprocess.check_output(command, env=environment, text=True).split()

    return run


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_corrupt_cache_is_passed_over_and_then_renewed(tmp_path, run, pattern):
    assert run() == ["12", "2.0", "True"]
    for path in tmp_path.rglob(pattern):
        path.write_bytes(path.read_bytes()[:50])
    assert run() == ["12", "2.0", "False"]
    assert run() == ["12", "2.0", "True"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs limits on the size of files")
def test_a_cache_that_cannot_be_written_is_passed_over(run):
    assert run("full") == ["12", "2.0", "False"]


SLOW_EXTENSION = """
import time
from numba.extending import register_jitable

def halve(x):
    return x / 2

def load():
    time.sleep(1)
    register_jitable(halve)
"""

TWO_THREADS = """
from concurrent.futures import ThreadPoolExecutor
from slow_extension import halve
from xdrifter.jit import kernel

@kernel
def quarter(x):
    return halve(halve(x))

print(*ThreadPoolExecutor(2).map(quarter, [2, 6]))
"""


def test_no_thread_compiles_while_another_loads_the_extensions_of_numba(tmp_path, run):
    package = tmp_path / "slow_extension-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: slow_extension\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[numba_extensions]\ninit = slow_extension:load\n")
    (tmp_path / "slow_extension.py").write_text(SLOW_EXTENSION)
    (tmp_path / "kernels.py").write_text(TWO_THREADS)
    assert run() == ["0.5", "1.5"]
