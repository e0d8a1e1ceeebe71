"""Time calls against each other, and print the ratios."""

import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

Call = Callable[[], object]


def seconds(*calls: Call, repeats: int = 5) -> list[float]:
    """Return each call's median warm time. The calls take turns, so that noise hits them alike."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(repeats + 1):
        for call, taken in zip(calls, times, strict=True):
            start = time.perf_counter()
            call()
            taken.append(time.perf_counter() - start)
    return [median(taken[1:]) for taken in times]


def report(
    name: str, ours: float, yardstick: str, theirs: float, limit: float | None, unit: str = "s"
) -> None:
    """Print one Markdown table row. `limit` is the largest ratio that meets the target."""
    ratio = ours / theirs
    verdict = "" if limit is None else f"≤ {limit:.3g}, {'met' if ratio <= limit else 'MISSED'}"
    cells = name, f"{ours:.3g} {unit}", yardstick, f"{theirs:.3g} {unit}", f"{ratio:.3g}", verdict
    print("|", " | ".join(cell.strip() for cell in cells), "|", flush=True)


def compare(
    name: str,
    ours: Call,
    yardstick: str,
    theirs: Call,
    limit: float | None = None,
    repeats: int = 5,
) -> None:
    """Time a call beside its yardstick, and print the row."""
    our_time, their_time = seconds(ours, theirs, repeats=repeats)
    report(name, our_time, yardstick, their_time, limit)


def heading(title: str) -> None:
    """Start a table."""
    print(f"\n## {title}\n")
    print("| Call | Cost | Yardstick | Cost | Ratio | Target |\n|---|---|---|---|---|---|")


class Profile(NamedTuple):
    first: float
    warm: float
    megabytes: float


def profile(call: Call) -> Profile:
    """Time a call's first run and its second, and see how far it raises the memory (on Linux)."""
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, times = _kilobytes("VmRSS"), []
    for _ in range(2):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return Profile(times[0], times[1], (_kilobytes("VmHWM") - before) / 1000)


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


# Linux's VmHWM, because ru_maxrss would include the parent's peak.
_MEASURED = """
import time, warnings
warnings.simplefilter("ignore")
{code}
for _ in range({runs}):
    start = time.perf_counter()
    job()
peak = open("/proc/self/status").read().split("VmHWM:")[1].split()[0]
print(time.perf_counter() - start, int(peak) * 1024 / 1e9)
"""


def in_a_process(code: str, warm: bool = False) -> Cost:
    """Run code that defines ``job()`` in a new process. Return its time and peak memory."""
    script = _MEASURED.format(code=code, runs=1 + warm)
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    return Cost(*map(float, output.splitlines()[-1].split()))


def of_python(*arguments: object) -> Cost:
    """Run Python with these arguments. Return its whole time and its peak memory (on Linux)."""
    start, peak = time.perf_counter(), 0
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(IndexError, OSError):  # It may have just ended.
            peak = _kilobytes("VmHWM", process.pid)
        time.sleep(0.01)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.perf_counter() - start, peak * 1024 / 1e9)


def _kilobytes(field: str, process: int | str = "self") -> int:
    return int(Path(f"/proc/{process}/status").read_text().split(f"{field}:")[1].split()[0])
