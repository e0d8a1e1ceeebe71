"""Redraw the pictures of real drifters: ``python docs/draw_real.py FILE``. It needs Chromium."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import xdrifter

IMAGES = Path(__file__).resolve().parent / "images"

ds = xdrifter.open_dataset(sys.argv[1])
out = ds.itinerary.cluster()
out.itinerary.plot.regions().figure.savefig(IMAGES / "global.png", dpi=120)

with TemporaryDirectory() as scratch, sync_playwright() as playwright:
    explorer, report = Path(scratch, "map.html"), Path(scratch, "report.html")
    out.itinerary.explore(transport=ds.itinerary.transport()).save(explorer)
    out.itinerary.report(report, title="Regions of the world ocean")
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()

    page.set_viewport_size({"width": 1250, "height": 640})
    page.goto(explorer.as_uri())
    page.wait_for_selector("body[data-ready]")
    page.locator("#regions button").nth(11).click()
    page.screenshot(path=IMAGES / "explore.png")

    page.set_viewport_size({"width": 1100, "height": 1300})
    page.goto(report.as_uri())
    page.frames[-1].wait_for_selector("body[data-ready]")
    page.screenshot(path=IMAGES / "report.png")
