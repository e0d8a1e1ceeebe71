"""The report and the interactive map of the real globe, against their limits, in Chromium."""

import shutil
import tempfile
from functools import partial
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

import xdrifter
from benchmarks import inputs
from benchmarks.measure import of_python, report, seconds

_TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def _open(page: Page, path: Path) -> None:
    page.goto(path.as_uri())
    page.wait_for_selector("body[data-ready]")


def _click(page: Page) -> None:
    page.mouse.click(450, 330)
    page.evaluate(_TWO_FRAMES)


def run() -> None:
    if (globe := inputs.real("global_daily")) is None:
        return
    ds = xdrifter.open_dataset(globe)
    out = ds.itinerary.cluster().itinerary
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "page.html")
        command = partial(of_python, "-m", "xdrifter", "report", globe, "-o", path, "--overwrite")
        call, whole = seconds(partial(out.report, path, overwrite=True), command, repeats=9)
        report("`report()`", call, "the limit", 5, 1)
        report("`xdrifter report`, from the raw file", whole, "the limit", 5, 1)

        out.explore(transport=ds.itinerary.transport()).save(path, overwrite=True)
        report("the map's file", path.stat().st_size / 1e6, "the limit", 8, 1, "MB")
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            report("opening it", seconds(partial(_open, page, path))[0], "the limit", 3, 1)
            report("a click on a region", seconds(partial(_click, page))[0], "the limit", 0.2, 1)
            page.check("#water")
            report("a click for water", seconds(partial(_click, page))[0], "the limit", 0.2, 1)
