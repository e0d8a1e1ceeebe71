import base64
import functools
import gzip
import http.server
import json
import re
import threading
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import zarr
from made_up import ragged, walks

import xdrifter
from xdrifter.cli import main
from xdrifter.export.code import code
from xdrifter.export.finding import coverage, headline, trust
from xdrifter.files.origin import Origin
from xdrifter.result import Result


class Page(HTMLParser):
    """The tags of a report, and the text under each heading."""

    def __init__(self, *arguments):
        super().__init__()
        if arguments:
            assert main(["report", *arguments, "-o", "report.html"]) == 0
        self.tags, self.sections, self.code = [], {"": ""}, ""
        self.source = Path("report.html").read_text(encoding="utf-8")
        self.feed(self.source)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, text):
        if self.lasttag == "h2" and text.strip():
            self.sections[text] = ""
        else:
            self.sections[list(self.sections)[-1]] += text + " "
        self.code += text * (self.lasttag == "pre")

    @property
    def left_out(self):
        return [title for title, text in self.sections.items() if "Left out." in text]


@pytest.fixture(autouse=True)
def archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ds = ragged(walks(120))
    ds["lat"][[5, 300, 700]] = np.nan
    ds["long"] = ds.rowsize > 45
    ds.to_netcdf("drifters.nc")
    return ds


def test_the_page_holds_every_section_and_needs_no_other_file():
    page = Page("drifters.nc", "-k", "3", "--bins", "2", "--replicates", "4")
    assert page.left_out == []
    assert "missing or impossible 3 " in page.sections["What was dropped"]
    links = [attrs[key] for _, attrs in page.tags for key in ("src", "href") if key in attrs]
    assert len(links) == 5
    for link in links:
        assert base64.b64decode(link.removeprefix("data:image/png;base64,"))[1:4] == b"PNG"


@pytest.mark.parametrize(
    ("flags", "left_out"),
    [
        ("-k 3 --bins 200km --time 2008-03/ --within -50,-30,20,40 --where long", []),
        ("-k 3 --bins 2 --method kway --geometry plane", ["Tree"]),
        ("-k 3 --bins 2 --lag 2D", []),
        (
            "-k 2 --radius 900 --time 2008-06-10/2008-06-12 --min-overlap 0.1",
            ["Boundaries", "Tree", "Stability", "Exchange"],
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:These clusters may be chance")
def test_the_code_on_the_page_repeats_the_run(flags, left_out):
    assert main(["cluster", "drifters.nc", "-o", "labels.zarr", *flags.split()]) == 0
    page, names = Page("drifters.nc", "--replicates", "2", *flags.split()), {}
    assert page.left_out == left_out
    exec(page.code, names)
    saved = xr.open_zarr("labels.zarr").segment_cluster
    np.testing.assert_array_equal(names["out"].segment_cluster, saved)
    assert names["out"].segment_cluster.parameters == saved.parameters


def test_a_side_store_needs_its_archive_only_for_what_reads_the_fixes(archive):
    archive.itinerary.cluster(3, bins=2).itinerary.stability(6).itinerary.to_zarr("labels.zarr")
    page = Page("labels.zarr")
    assert page.left_out == ["Boundaries", "Exchange"]
    assert "reading them are not known" in page.sections["Warnings"]
    assert "YOUR_ARCHIVE" in page.code
    assert "--archive" in page.sections["Exchange"]
    assert "6 times" in page.sections["Stability"]
    page = Page("labels.zarr", "--archive", "drifters.nc", "--exchange-lag", "5D", "--overwrite")
    assert page.left_out == []
    assert "exchange('5D')" in page.code
    assert "boundaries()" in page.code
    judged = archive.itinerary.cluster(3, bins=2).itinerary.boundaries()
    assert all(f"{leak:.2f}" in page.sections["Boundaries"] for leak in judged.boundary_leak.values)


def test_a_prediction_is_not_passed_off_as_a_clustering(archive):
    archive.itinerary.cluster(3, bins=2).itinerary.predict(archive).itinerary.to_zarr("new.zarr")
    page = Page("new.zarr", "--archive", "drifters.nc")
    assert page.left_out == ["Tree", "Stability"]
    assert "predict(ds)" in page.code
    assert not any("NCut" in text for text in page.sections.values())


def test_names_and_attributes_stay_text(archive):
    name = "it's <b>mine & more.nc"
    archive.assign_attrs(title="<script>1</script>").to_netcdf(name)
    page, names = Page(name, "-k", "2", "--replicates", "0"), {}
    assert not {"b", "script"} & {tag for tag, _ in page.tags}
    assert name in page.sections[""]
    assert "<script>1</script>" in page.sections[""]
    exec(page.code, names)
    assert names["ds"].title == "<script>1</script>"


def test_the_credentials_of_a_url_never_appear(archive, tmp_path, capsys):
    rows = archive.drop_dims("traj").assign(id=("obs", np.repeat(np.arange(120), archive.rowsize)))
    xr.decode_cf(rows).to_dataframe().to_csv("fixes.csv", index=False)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        place = f"127.0.0.1:{server.server_port}/fixes.csv"
        try:
            page = Page(
                f"http://ann:my-word@{place}?token=my-token", "-k", "2", "--replicates", "0"
            )
        finally:
            server.shutdown()
    assert f"'http://{place}'" in page.code
    assert not any(secret in page.source for secret in ("ann:", "my-word", "my-token"))


def test_the_method_writes_what_the_command_writes():
    xdrifter.open_dataset("drifters.nc").itinerary.cluster(3, bins=2).itinerary.report(
        Path("report.html"), title="Regions in drifters.nc"
    )
    ours, theirs = Page(), Page("drifters.nc", "-k3", "--bins=2", "--overwrite")
    assert "open_dataset('drifters.nc')" in ours.code
    assert ours.sections == theirs.sections
    # Bokeh numbers its models afresh for each map.
    assert [tag for tag in ours.tags if tag[0] != "iframe"] == [
        tag for tag in theirs.tags if tag[0] != "iframe"
    ]


def test_the_page_holds_a_working_map_and_a_hostile_title_stays_text(visit, archive):
    title = '</title></iframe>"><script>alert(1)</script><img src=x onerror=alert(2)>'
    out = archive.assign_attrs(title=title).itinerary.cluster(3, bins=2)
    out.itinerary.report("report.html", title=title, transport=archive.itinerary.transport("2D"))
    page = visit("report.html")
    assert page.title() == page.inner_text("h1") == title
    frame = page.frames[-1]
    frame.wait_for_selector("body[data-ready]")
    frame.click("#regions button >> nth=1")
    drifters = len(set(out.segment_id.values[out.segment_cluster == 1]))
    assert frame.inner_text("#figures tr").split() == ["Drifters", str(drifters)]
    assert "were judged" in frame.inner_text("#status")
    assert frame.is_visible("#tracks")
    assert frame.is_visible("#water")

    still = "img[alt='Map of the regions']"
    assert page.is_hidden(still)
    page.emulate_media(media="print")
    for plain in (page, visit("report.html", java_script_enabled=False)):
        assert plain.is_visible(still)
        assert plain.is_hidden("iframe")


def test_the_command_takes_a_transport_model(archive, capsys):
    archive.itinerary.transport("2D").to_netcdf("model.nc")
    page = Page("drifters.nc", "-k2", "--transport", "model.nc")
    (frame,) = [attrs["srcdoc"] for tag, attrs in page.tags if tag == "iframe"]
    packed = re.search(r'type="application/gzip">([^<]*)', frame)[1]
    water = json.loads(gzip.decompress(base64.b64decode(packed)))["water"]
    assert water["times"][1] == "After 2 days"
    assert main(["report", "drifters.nc", "--transport", "drifters.nc", "-o", "other.html"]) == 1
    assert "holds no transport model" in capsys.readouterr().err


def test_warnings_of_opening_and_counting_are_on_the_page(archive):
    archive.chunk(obs=500).to_zarr("drifters.zarr", consolidated=False)
    archive.itinerary.cluster(2, bins=2).itinerary.to_zarr("drifters.zarr")
    # New ids put that result out of date, and missing ones leave a chunk unwritten.
    stored = zarr.open_group("drifters.zarr")
    stored["id"][:] += 1
    stored["lat"][500:1000] = stored["lon"][500:1000] = np.nan
    with pytest.warns(xdrifter.XdrifterWarning) as caught:
        out = xdrifter.open_dataset("drifters.zarr").itinerary.cluster(2, bins=2)
    given = {str(each.message) for each in caught}
    assert all(any(words in each for each in given) for words in ("out of date", "has no chunks"))
    out.itinerary.report("report.html")
    for page in (Page(), Page("drifters.zarr", "-k2", "--bins=2", "--overwrite")):
        assert f"gave {len(given)} warnings" in page.sections[""]
        assert all(each in page.sections["Warnings"] for each in given)
        assert "not known" not in page.sections["Warnings"]


def test_the_command_shows_what_only_it_caught(archive):
    archive.itinerary.cluster(2, bins=2).to_netcdf("both.nc")
    assert "cluster the input afresh" in Page("both.nc", "-k3", "--bins=2").sections["Warnings"]


def test_options_for_other_libraries_are_not_shown():
    ds = xdrifter.open_dataset("drifters.nc", lon="lon", backend_kwargs={"format": "NETCDF4"})
    code_lines = code(Result.of(ds.itinerary.cluster(2, bins=2)), Origin.of(ds))
    assert "lon='lon'" in code_lines[2]
    assert "NETCDF4" not in code_lines[2]


def test_the_code_names_no_file_that_is_only_a_part_of_the_data():
    jet = xdrifter.datasets.bickley_jet(20, 10)
    jet.to_netcdf("part.nc")
    part = xdrifter.open_dataset("part.nc")
    assert Origin.of(part.itinerary.cluster(2)).sources == ["part.nc"]
    assert Origin.of(xr.concat([part, part], jet.x.dims[0])).sources == []


def test_the_code_judges_the_boundaries_on_which_the_page_rests(archive):
    out = archive.itinerary.cluster(4, bins=2).itinerary.cut(3).itinerary.boundaries()
    again = {}
    exec("\n".join(code(Result.of(out), Origin(["drifters.nc"]))), again)
    np.testing.assert_array_equal(again["out"].boundary_leak, out.boundary_leak)


def test_groups_that_may_be_chance_are_called_so_at_once():
    noise = xdrifter.datasets.random_flights(300, days=40)
    with pytest.warns(xdrifter.XdrifterWarning, match="may be chance"):
        out = noise.itinerary.cluster_by_distance(400, n_clusters=3)
    assert "may be chance" in headline(Result.of(out))


def test_the_evidence_is_not_said_to_vouch_for_every_region():
    out = xdrifter.datasets.random_flights(400, days=200, walls=[10, 20]).itinerary.cluster()
    assert out.sizes["cluster_number"] > 2
    assert any("Earlier splits were kept" in line for line in trust(Result.of(out), 0))


def test_the_number_of_clusters_is_not_put_down_to_a_split_that_was_not_made():
    seas = [walks(60, centre=(lon, 0), spread=1) for lon in (-150, -30, 90)]
    out = ragged([track for sea in seas for track in sea]).itinerary.cluster()
    assert "3 clusters, which share no bin" in trust(Result.of(out), 0)[0]
    with pytest.warns(xdrifter.XdrifterWarning):
        few = ragged(walks(10)).itinerary.cluster(2, min_cluster_size=8)
    assert "1 cluster, since the data could not be split into 2" in trust(Result.of(few), 0)[0]


def test_the_lead_names_the_selection(archive):
    archive.itinerary.select(within=(-60, -20, 10, 50)).itinerary.cluster(2).itinerary.report(
        "report.html"
    )
    assert "Only a part of the data was used: within=" in Page().sections[""]


def test_the_page_leads_with_the_finding_and_its_limits(archive):
    out = archive.itinerary.cluster(3, bins=2)
    out.itinerary.report("report.html")
    page, verdicts = Page(), out.itinerary.boundaries().boundary_verdict.values
    assert list(page.sections)[:4] == ["", "Regions", "Coverage", "Warnings"]
    lead = page.sections[""]
    clustered = set(out.segment_id.values[out.segment_cluster >= 0])
    assert f"{len(clustered)} drifters were sorted into 3 regions" in lead
    assert f"{np.sum(verdicts == 'barrier')} of {len(verdicts)} boundar" in lead
    assert "The data did not choose it" in lead
    assert "not measured" in lead
    assert "opening its files are not known" in page.sections["Warnings"]
    assert "replicates=100" in page.sections["Stability"]
    counts = archive.itinerary.counts(bins=2).data.todense()
    assert f"{counts[out.segment_cluster < 0].sum():,} of {counts.sum():,} samples" in lead
    rows = out.segment_trajectory.values
    median = np.median([len(set(rows[column > 0])) for column in counts.T])
    assert f"median bin saw {median:g} of" in page.sections["Coverage"]


@pytest.mark.parametrize(
    ("call", "options"),
    [
        ("cluster", {"n_clusters": 9, "bins": 2, "min_cluster_size": 40}),
        ("almost_invariant", {"n_clusters": 9, "lag": "2D", "bins": 2, "min_cluster_size": 60}),
        ("cluster_by_distance", {"radius": 900, "n_clusters": 2, "min_overlap": 0.1}),
    ],
)
def test_a_reopened_result_shows_the_warnings_of_its_run(archive, call, options):
    if "radius" in options:
        archive = archive.itinerary.select(time=slice("2008-06-10", "2008-06-12"))
    with pytest.warns(xdrifter.XdrifterWarning) as caught:
        out = getattr(archive.itinerary, call)(**options)
    out.itinerary.to_zarr("labels.zarr")
    xdrifter.open_dataset("labels.zarr").itinerary.report("report.html")
    page = Page()
    assert f"gave {len(caught)} warning" in page.sections[""]
    assert all(str(each.message) in page.sections["Warnings"] for each in caught)


def test_a_bad_path_is_refused_before_the_work(archive, monkeypatch):
    archive.to_netcdf("input.html")
    before = Path("input.html").read_bytes()
    out = xr.open_dataset("input.html", engine="netcdf4").itinerary.cluster(2, bins=2)
    Path("old.html").touch()
    monkeypatch.setattr("xdrifter.export.report._Sections", None)
    for path, overwrite, message in [
        ("input.html", True, "one of the inputs"),
        ("absent/report.html", False, "folder absent does not exist"),
        ("drifters.nc", True, "must end in .html"),
        ("old.html", False, "overwrite=True"),
    ]:
        with pytest.raises((ValueError, OSError), match=message):
            out.itinerary.report(path, overwrite=overwrite)
    assert Path("input.html").read_bytes() == before


@pytest.mark.filterwarnings("ignore::xdrifter.XdrifterWarning")
def test_the_page_says_what_rests_on_few_drifters():
    ((t, x, y),) = walks(1, centre=(60, -30), spread=0)
    pair, loner = [(t, x, y), (t, x + 0.1, y)], (t, x + 90, y)
    out = ragged([*walks(60, spread=1), *pair, loner]).itinerary.cluster(2, bins=2)
    *_, small, lone = out.segment_cluster.values
    assert lone == -1
    out.itinerary.report("report.html", exchange_lag="5D")
    sections = Page().sections
    assert "62 drifters were sorted into 2 regions" in sections[""]
    assert f"fewer than 5 drifters of their own: {small}." in sections[""]
    assert sections["Exchange"].count("*100.0%") == 1
    assert "* marks a share" in sections["Exchange"]


def test_the_bins_of_several_windows_are_not_passed_off_as_places(archive):
    out = archive.itinerary.cluster(2, bins=4, time_bins="200D")
    assert "once for each window" in coverage(Result.of(out))
    assert "window" not in coverage(Result.of(archive.itinerary.cluster(2, bins=4)))
