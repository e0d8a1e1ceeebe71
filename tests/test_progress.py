"""Progress bars and Ctrl-C, as seen through a real terminal."""

import os
import select
import signal
import subprocess
import sys

import pytest

pty = pytest.importorskip("pty")

SCRIPT = """
import signal, sys, time, contextlib, dask, distributed, numpy as np, xdrifter
from xdrifter import progress

def slow(chunk):
    time.sleep(PAUSE)
    return chunk

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # Background jobs inherit "ignore".
    scheduler, PAUSE, progress.DELAY = sys.argv[1], *map(float, sys.argv[2:])
    ds = xdrifter.datasets.double_gyre(20, 10, periods=1).chunk(trajectory=1)
    ds["x"] = ds.x.copy(data=ds.x.data.map_blocks(slow, meta=np.empty((0, 0))))
    dask.config.set({"array.chunk-size": 64 * 22})
    with contextlib.ExitStack() as stack:
        if scheduler != "threads":
            stack.enter_context(distributed.Client(scheduler))
        try:
            print("SHAPE", ds.itinerary.counts(bins=0.1).shape)
        except KeyboardInterrupt:
            print("INTERRUPTED")
"""


def start(tmp_path, stderr, *arguments):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, tmp_path / "script.py", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True)


@pytest.fixture
def terminal():
    import termios

    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    yield ours, theirs
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("scheduler", ["threads", "cluster"])
def test_long_work_shows_a_bar_and_stops_on_ctrl_c(tmp_path, terminal, request, scheduler):
    address = (
        request.getfixturevalue(scheduler).scheduler_address
        if scheduler == "cluster"
        else scheduler
    )
    # Left to finish, the pass would take over three minutes.
    process, shown = start(tmp_path, terminal[1], address, 2, 0.1), b""
    while b"%|" not in shown:
        assert select.select([terminal[0]], [], [], 90)[0], shown
        shown += os.read(terminal[0], 4096)
    assert b"Reading the fixes" in shown
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=30)[0].strip() == "INTERRUPTED"


def test_short_work_and_logs_show_no_bar(tmp_path, terminal):
    short, logged = (
        start(tmp_path, terminal[1], "threads", 0, 600),
        start(tmp_path, subprocess.PIPE, "threads", 0.002, 0),
    )
    assert "SHAPE" in short.communicate()[0]
    assert not select.select([terminal[0]], [], [], 0)[0]
    output, errors = logged.communicate()
    assert "SHAPE" in output
    assert errors == ""
