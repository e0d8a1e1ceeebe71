"""The simulated 6-hourly archive over HTTP, with 50 ms added to each request."""

import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any

import xarray as xr

from benchmarks import inputs
from benchmarks.floor import read_floor
from benchmarks.measure import compare

LATENCY = 0.05


class _SlowFiles(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def send_head(self) -> Any:
        time.sleep(LATENCY)
        return super().send_head()

    def log_message(self, *_: Any) -> None:
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


def run() -> None:
    store = inputs.six_hourly()
    with _Server(("127.0.0.1", 0), partial(_SlowFiles, directory=store.parent)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        ds = xr.open_zarr(f"http://127.0.0.1:{server.server_port}/{store.name}")
        floor = partial(read_floor, ds)
        compare("`counts()`", ds.itinerary.counts, "read floor", floor, 1.25, repeats=1)
        server.shutdown()
