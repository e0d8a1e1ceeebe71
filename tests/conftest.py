import logging
import os
import shutil
from pathlib import Path

import pytest

os.environ["MPLBACKEND"] = "Agg"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["AWS_DEFAULT_REGION"] = "us-east-1"


@pytest.fixture(scope="session")
def data():
    """The folder of real drifter files, which are not part of the repository."""
    folder = os.environ.get("XDRIFTER_TEST_DATA")
    if not folder:
        pytest.skip("XDRIFTER_TEST_DATA does not name the folder of real drifter files")
    return Path(folder)


@pytest.fixture(scope="session")
def s3():
    """Storage options for a real S3 server on loopback, which has the bucket 'drifters'."""
    import fsspec
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    options = {"endpoint_url": endpoint, "key": "testing", "secret": "testing"}
    fsspec.filesystem("s3", **options).mkdir("drifters")
    yield options
    server.stop()


@pytest.fixture(scope="session")
def cluster():
    """Two worker processes on loopback. Tests connect with ``Client(cluster)``."""
    from distributed import LocalCluster

    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(
        n_workers=2, threads_per_worker=1, silence_logs=logging.CRITICAL, **options
    ) as own:
        yield own


@pytest.fixture(scope="module")
def browser():
    """Real Chromium. It lasts for one module, since its event loop would disturb other tests."""
    if (path := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Open a file. The test fails if the page complains, or asks for anything but itself."""
    pages, faults = [], []

    def opened(path, **settings):
        page, url = browser.new_page(offline=True, **settings), Path(path).resolve().as_uri()
        page.on("console", lambda m: m.type in ("error", "warning") and faults.append(m.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == url or faults.append(request.url))
        pages.append(page)
        page.goto(url)
        return page

    yield opened
    for page in pages:
        page.close()
    assert faults == []
