"""The simulated 6-hourly archive over HTTP, with 50 ms added to each request."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any

import xarray as xr
from numcodecs import Blosc

from benchmarks import inputs
from benchmarks.measure import compare

LATENCY = 0.05
AT_ONCE = 128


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


def _fetch_all(port: int, paths: list[str]) -> None:
    """Fetch and decompress chunks whose names are known, many at once, and do nothing with them."""

    def fetch(own: list[str]) -> None:
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            for path in own:
                connection.request("GET", path)
                Blosc().decode(connection.getresponse().read())

    with ThreadPoolExecutor(AT_ONCE) as pool:
        list(pool.map(fetch, (paths[first::AT_ONCE] for first in range(AT_ONCE))))


def run() -> None:
    store = inputs.six_hourly()
    with _Server(("127.0.0.1", 0), partial(_SlowFiles, directory=store.parent)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        ds = xr.open_zarr(f"http://127.0.0.1:{server.server_port}/{store.name}")
        chunks = [path for name in ("lon", "lat", "time") for path in store.glob(f"{name}/[0-9]*")]
        paths = [f"/{path.relative_to(store.parent).as_posix()}" for path in chunks]
        plain = partial(_fetch_all, server.server_port, paths)
        compare("`counts()`", ds.itinerary.counts, f"{AT_ONCE} requests at once", plain, repeats=1)
        server.shutdown()
