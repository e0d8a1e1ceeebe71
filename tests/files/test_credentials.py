import functools
import http.server
import random
import threading
import traceback
import warnings
from functools import partial
from pathlib import Path
from urllib.parse import quote

import fsspec
import numpy as np
import pytest
import xarray as xr
from made_up import ragged, walks

import xdrifter
from xdrifter.cli import main
from xdrifter.files import tables
from xdrifter.files.source import find_sources, short_names
from xdrifter.locations import shown, without_credentials
from xdrifter.store.errors import explaining_failure

# Each part of each secret holds this word.
MARK = "hush"
PASSWORDS = ["", "hushA", *(f"hushA{sign}hushB" for sign in [*" /?#;@:*'\"", "%2F", "@hushC/"])]
QUERIES = [
    *["", "?token=hushQ", '?id="a"&token=hushQ', "?id='a b'&sig=hushQ%2BhushR", "#token=hushQ"],
    *[";token=hushQ", "?sig=hushQ hushR", "?to=me@hushQ", "?next=ftp://hushQ/hushR", "?hushQ"],
]


def spellings(host, names, n, seed):
    """Yield URLs. The user name is 127.0.0.1, since a parser may take it for the host."""
    choose = random.Random(seed).choice
    for _ in range(n):
        password = choose([*PASSWORDS, *[""] * 6])
        login = f"127.0.0.1:{password}@" if password else ""
        if "/" in password and "@" in password:
            continue  # What follows the "@" would be looked up as a host.
        yield f"{choose(['', '', 'simplecache::'])}http://{login}{host}/{choose(names)}" + choose(
            QUERIES
        )


def assert_clean(*things):
    for thing in things:
        assert MARK not in str(thing).lower()


class Handler(http.server.SimpleHTTPRequestHandler):
    def translate_path(self, path):
        return super().translate_path(path.partition(";")[0])

    def send_head(self):
        if "refused" in self.path:
            return self.send_error(403, f"No access to {self.path}")
        return super().send_head()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def host(tmp_path, monkeypatch):
    served = tmp_path / "served"
    served.mkdir()
    ds = ragged(walks(40))
    ds.to_netcdf(served / "t.nc")
    ds.assign_attrs(history="Asked as https://127.0.0.1/h.nc?key=hushQ").to_netcdf(served / "h.nc")
    ds.to_zarr(served / "t.zarr", zarr_format=2)
    rows = ds.drop_dims("traj").assign(id=("obs", np.repeat(np.arange(40), ds.rowsize)))
    frame = xr.decode_cf(rows).to_dataframe()
    frame.to_csv(served / "my run.csv", index=False)
    frame.to_csv(served / "t.csv.gz", index=False)
    for id in (0, 1):
        frame[frame.id == id].drop(columns="id").to_csv(served / f"{id}.csv", index=False)
    (served / "bad.nc").write_text("not netCDF")
    (tmp_path / "out").mkdir()
    monkeypatch.chdir(tmp_path / "out")
    handler = functools.partial(Handler, directory=served)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("start", ["http://", "s3://", "zip://a.csv::https://"])
def test_only_the_place_is_shown_of_every_spelling(start):
    for password in PASSWORDS:
        for query in QUERIES:
            url = f"{start}{f'me:{password}@' * bool(password)}host/my run.csv{query}"
            assert_clean(shown(url))
            if "@" not in query and not ("@" in password and query):
                assert shown(url) == f"{start}host/my run.csv"
            for echo in (url, repr(url), quote(url, safe=":/@"), url.replace(" ", "%20")):
                text = f"403, url={echo} (twice)\nTry again."
                for cleaned in (without_credentials(text), without_credentials(text, [url])):
                    assert_clean(cleaned)
                    assert cleaned.startswith("403, url=")
                    assert cleaned.endswith("Try again.")
            for echo in (quote(url, safe=""), quote(quote(url)), url.rpartition("://")[2]):
                assert_clean(without_credentials(echo, [url]))


@pytest.mark.parametrize("name", ["a#1;b?.csv", "s3://b/run#1.csv.gz", "file:///me@uni/a;1.nc"])
def test_odd_names_of_files_are_shown_whole(name):
    assert shown(name) == name


def test_our_own_advice_survives():
    text = "Cannot read http://host/a.csv: it has no 'longitude'; pass sep=';'."
    assert without_credentials(text, ["http://host/a.csv?longitude,time&sig=hushQ"]) == text


def test_no_spelling_reaches_a_dataset_an_error_or_a_warning(host):
    names = ["t.nc", "t.zarr", "my run.csv", "t.csv.gz", "bad.nc", "no.csv", "no", "no.zarr"]
    names += ["refused.nc", "refused.csv", "refused.zarr"]
    outcomes = []
    for url in spellings(host, names, 150, seed=0):
        for call in [xdrifter.open_dataset, *[partial(tables.read, "csv")] * (".csv" in url)]:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                try:
                    ds = call(url)
                    seen = [ds, ds.encoding, *(v.encoding for v in ds.variables.values())]
                except (OSError, ValueError) as error:
                    ds, seen = None, traceback.format_exception(error)
            assert_clean(*seen, *(warning.message for warning in caught))
            outcomes.append(ds is not None)
    assert 20 < sum(outcomes) < len(outcomes) - 20


def test_no_spelling_reaches_the_terminal(host, capsys):
    for url in spellings(host, ["no.csv", "refused.nc"], 25, seed=1):
        for command in (
            ["info", url],
            ["convert", "../served/t.nc", url],
            ["cluster", "../served/t.nc", "--plot", url],
            ["geojson", "../served/t.zarr", "-o", url],
        ):
            assert main(command) == 1
        for command in ([url], ["demo", url], ["cluster", "a.nc", "-k", url]):
            with pytest.raises(SystemExit):
                main(command)
        assert_clean(*capsys.readouterr())


def test_no_spelling_reaches_the_error_of_a_write():
    def fail(url):
        try:
            raise KeyError(quote(url.partition("://")[2]))
        except KeyError as error:
            raise RuntimeError("The request failed.") from error

    for url in spellings("127.0.0.1", ["a.zarr"], 100, seed=2):
        with pytest.raises((OSError, RuntimeError)) as caught, explaining_failure(url):
            fail(url)
        assert_clean(*traceback.format_exception(caught.value))


def test_the_traceback_of_an_unforeseen_error_is_cleaned(monkeypatch, capsys):
    monkeypatch.setattr(xdrifter, "open_dataset", lambda url: {}[url])
    url = "http://127.0.0.1/my run.csv?sig=hushQ"
    assert main(["info", url]) == 1
    printed = capsys.readouterr().err
    assert "KeyError: 'http://127.0.0.1/my run.csv'\n" in printed
    assert_clean(printed)


def test_a_url_that_went_through_pathlib_is_cleaned_too():
    url = Path("https://127.0.0.1/t.csv?token=hushQ")
    with pytest.raises(FileNotFoundError, match=r"t\.csv\.$"):
        xdrifter.open_dataset(url)


@pytest.mark.parametrize("name", ['my run.csv?id="a"&sig=hushQ', "t.nc#token=hushQ"])
def test_nothing_that_is_saved_holds_a_secret(host, capsys, name):
    url = f"http://127.0.0.1:hushA@{host}/{name}"
    pair = [f"http://{host}/{id}.csv;token=hushQ.{id}" for id in (0, 1)]
    for command in (
        ["cluster", url, "-k2", "-o", "k.zarr", "--plot", "k.svg"],
        ["exchange", "k.zarr", "--archive", url, "--lag", "2D", "-o", "k.nc"],
        ["geojson", "k.zarr", "-o", "k.geojson"],
        ["report", url, "-k2", "--replicates", "0", "-o", "k.html"],
        ["convert", f"http://{host}/h.nc?key=hushQ", "history.zarr"],
        ["convert", *pair, "pair.zarr"],
    ):
        assert main(command) == 0
    assert_clean(*capsys.readouterr())
    for path in fsspec.filesystem("file").find("."):
        content = Path(path).read_text(errors="replace")
        assert not any(secret in content for secret in ("hushA", "hushQ")), path
    assert list(xr.open_zarr("pair.zarr").id.values) == ["0", "1"]
    assert_clean(xr.open_zarr("k.zarr").load().to_dict())
    title = name.partition("?")[0].partition("#")[0]
    assert f"<title>Regions in {title}</title>" in Path("k.html").read_text()


@pytest.mark.parametrize("start", ["http://me:123/hush@host", "https://hush/en@host"])
def test_a_login_that_passes_for_a_host_is_not_shown(start):
    urls = [f"{start}/a.nc", f"{start}/b.nc"]
    assert shown(urls[0]) == start.partition("//")[0] + "//..."
    assert_clean(without_credentials(f"No route to {urls[0]}, or to hush", urls))
    assert short_names(find_sources(urls, None)) == ["a", "b"]
    assert shown("s3://bucket/a@b.nc") == "s3://bucket/a@b.nc"
