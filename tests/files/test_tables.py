import gzip
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xarray as xr

from xdrifter.files import tables

CLEAN = pd.DataFrame(
    {
        "id": [300234010000001, 300234010000001, 7],
        "time": pd.to_datetime(["2020-01-02 00:00", "2020-01-13 18:30", "2020-02-01 06:00"]),
        "lon": [-10.5, -11.25, 3.125],
        "lat": [50.5, 51.0, -4.75],
    }
)
TEXT = CLEAN.to_csv(index=False)
HEADER, BODY = TEXT.split("\n", 1)
ROW = " {} 3 {} 1988 -1.320 {} 25.473 999.999 1.0 2.0 0.25315D-04 0.33929E-04 0.10000E+04\n"


def spelled(**columns):
    return CLEAN.assign(**columns).to_csv(index=False)


def dated(spelling, hours=0):
    return spelled(time=(CLEAN.time + pd.Timedelta(hours=hours)).dt.strftime(spelling))


def assert_clean(ds):
    assert not ds.indexes
    for name in CLEAN:
        np.testing.assert_array_equal(ds[name], CLEAN[name])


@pytest.fixture
def saved(tmp_path):
    def save(content, name="tracks.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


SAVED_AS = {
    "clean": TEXT,
    "semicolons": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "tabs": TEXT.replace(",", "\t"),
    "spaces": dated("%Y-%m-%dT%H:%M").replace(",", "   "),
    "windows": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "blank rows": f"\n{HEADER}\n\n{BODY},,,\n  \n",
    "title": f"Drifters, 2020\nExported,,,\n# id,time,lon,lat follow\n{TEXT}# end\n",
    "commented header": f"# {TEXT}",
    "units row": f"{HEADER}\n,UTC,degrees_east,degrees_north\n{BODY}",
    "unit suffixes": f"id,time (UTC),lon (degrees_east),lat [degrees_north]\n{BODY}",
    "trailing delimiter": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "hemispheres": spelled(lon=["10.5 W", "11.25°W", "3.125E"], lat=["50.5N", "51", "−4.75"]),
    "zulu": dated("%Y-%m-%dT%H:%M:%SZ"),
    "offset": dated("%Y-%m-%dT%H:%M:%S+02:00", 2),
    "day first": dated("%d.%m.%Y %H:%M UTC"),
    "month first": dated("%m/%d/%Y %I:%M:%S %p -0500", -5),
    "month names": dated("%d-%b-%Y %H:%M"),
    "compact": dated("%Y%m%d%H%M"),
    "date and clock": spelled(date=CLEAN.time.dt.date, time=CLEAN.time.dt.time),
    "day first and clock": spelled(
        date=CLEAN.time.dt.strftime("%d/%m/%Y"), time=["0:00", "18:30", "6:00"]
    ),
    "date and hour": spelled(time=CLEAN.time.dt.date, hour=[0, 18, 6], minute=[0, 30, 0]).replace(
        "time", "date"
    ),
    "date parts": spelled(
        **{part: getattr(CLEAN.time.dt, part) for part in ("year", "month", "day", "hour")},
        minute=[0, 30, 0],
        time=0,
    ).replace("time", "flag"),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_csv_as_people_save_it_gives_the_clean_table(saved, way):
    path = saved(SAVED_AS[way])
    assert_clean(tables.read("csv", path))
    assert_clean(*tables.parts("csv", path))


REFUSED = {
    "it is empty": "",
    "no rows": HEADER,
    "no header": BODY,
    "not UTF-8": TEXT.encode("utf-16"),
    "has 2 fields": TEXT[:-20],
    "'north'": spelled(lat=[1, "north", 2]),
    "date_format=": spelled(time=["01/02/2020", "02/02/2020", "03/02/2020"]),
    "another order": spelled(time=["13/02/2020", "02/13/2020", "14/02/2020"]),
    "EST": dated("%Y-%m-%d %H:%M EST"),
    "rounded the ids": spelled(id="3.00234E+14"),
    "two columns": TEXT.replace("lat", "lon"),
    "bare numbers": spelled(date=CLEAN.time.dt.date, time=[0, 1830, 600]),
    "thousands": 'id,x,y\n1,"1,234",5\n',
}


@pytest.mark.parametrize("cause", REFUSED)
def test_bad_csv_is_refused_with_its_name_and_the_cause(saved, cause):
    with pytest.raises(ValueError, match=rf"tracks\.csv.*{cause}"):
        tables.read("csv", saved(REFUSED[cause]))


def test_date_format_settles_day_and_month(saved):
    ds = tables.read("csv", saved(spelled(time="01/02/2020")), date_format="%d/%m/%Y")
    assert (ds.time == np.datetime64("2020-02-01")).all()


def test_a_zone_in_the_heading_is_not_ignored_silently(saved):
    with pytest.raises(ValueError, match="CET"):
        tables.read("csv", saved(TEXT.replace("time", "time (CET)")))


def test_ids_keep_their_leading_zeros(saved):
    ids = ["007", "7", "300234010000001"]
    assert tables.read("csv", saved(spelled(id=ids))).id.values.tolist() == ids


def test_rename_comes_before_roles(saved):
    path = saved(dated("%d %b %Y %H:%M").replace("time", "Zeit (UTC)"))
    assert_clean(tables.read("csv", path, rename={"Zeit": "time"}))


def test_compressed_files_are_read_unless_truncated(saved):
    packed = gzip.compress(TEXT.encode())
    assert_clean(tables.read("csv", saved(packed, "a.csv.gz")))
    with pytest.raises(ValueError, match=r"a\.csv\.gz.*truncated"):
        tables.read("csv", saved(packed[:-12], "a.csv.gz"))


def test_csv_batches_agree_with_the_whole_when_the_last_row_changes_types(saved, monkeypatch):
    monkeypatch.setattr(tables.delimited, "HEAD_BYTES", 100)
    monkeypatch.setattr(tables.delimited, "BATCH_BYTES", 200)
    rows = '7,13/01/2020,1,2,3,"two\nlines"\n' * 40 + "007,01/02/2020,1.5,2,,\n"
    path = saved("id,time,lon,lat,count,note\n" + rows)
    whole, parts = tables.read("csv", path), list(tables.parts("csv", path))
    assert len(parts) > 3
    assert all(dict(part.dtypes) == dict(whole.dtypes) for part in parts)
    xr.testing.assert_identical(xr.concat(parts, "obs"), whole)


@pytest.mark.parametrize(
    "frame",
    [
        CLEAN.set_index(["id", "time"]),
        CLEAN.set_index("time").rename_axis(None),
        CLEAN.assign(time=CLEAN.time.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
        CLEAN.assign(time=CLEAN.time.astype(str).astype("category")),
        CLEAN.astype({"id": "category", "time": object}),
        CLEAN.convert_dtypes(),
        CLEAN.assign(date=CLEAN.time.dt.floor("D"), time=CLEAN.time - CLEAN.time.dt.floor("D")),
        CLEAN.convert_dtypes(dtype_backend="pyarrow"),
    ],
)
def test_dataframes_and_their_parquet_files_give_the_clean_table(frame, tmp_path):
    ds = tables.from_dataframe(frame)
    assert_clean(ds)
    assert [ds[name].dtype.kind for name in CLEAN] == list("iMff")
    frame.rename_axis(
        frame.index.names if "time" in frame or frame.index.nlevels > 1 else ["time"]
    ).to_parquet(tmp_path / "a.parquet")
    assert_clean(tables.read("parquet", tmp_path / "a.parquet"))


def test_parquet_batches_share_their_types(tmp_path, monkeypatch):
    monkeypatch.setattr(tables.arrow, "BATCH_ROWS", 2)
    path = tmp_path / "a.parquet"
    CLEAN.assign(n=pd.array([1, 2, None]), name=["a", "b", None]).to_parquet(path)
    first, second = tables.parts("parquet", path)
    assert dict(first.dtypes) == dict(second.dtypes)
    xr.testing.assert_identical(xr.concat([first, second], "obs"), tables.read("parquet", path))


@pytest.mark.parametrize(
    ("written", "mesh"), [("FlatMesh()", "flat"), ("SphericalMesh(radius=6366707.0)", "spherical")]
)
def test_parcels_metadata_becomes_attributes(tmp_path, written, mesh):
    time = {"units": "seconds since 2000-01-01 00:00:00", "calendar": "noleap"}
    fields = [pa.field("t", pa.float64(), metadata=time), ("x", pa.float32()), ("y", pa.float32())]
    schema = pa.schema(fields, {"parcels_version": "4.0.2", "parcels_grid_mesh": written})
    pq.write_table(pa.table([[0], [1], [2]], schema=schema), tmp_path / "a.parquet")
    ds = tables.read("parquet", tmp_path / "a.parquet")
    assert ds.t.attrs == time
    assert ds.attrs == {"parcels_version": "4.0.2", "parcels_mesh": mesh}


@pytest.mark.parametrize("read", [partial(tables.read, "aoml"), partial(tables.read, "parquet")])
@pytest.mark.parametrize(
    "content", ["", TEXT, CLEAN.to_parquet()[:-9], ROW.format(1, "8.000", 5) + " 1 3 8.250 1988 4"]
)
def test_empty_truncated_and_wrong_files_are_named(saved, read, content):
    with pytest.raises(ValueError, match=r"Cannot read .*bad\.dat: .*(empty|truncated)"):
        read(saved(content, "bad.dat"))


def test_aoml_rows_get_times_gaps_and_drogue_dates(saved):
    text = "".join(ROW.format(n, "1.250", 999.999 if n == 2 else 274.5) for n in range(1, 5))
    losses = ["1988/08/26 00:00", "1988/09/13 23:55", "0000/00/00 00:00"]
    line = "{} 32520 129 SVP 1988/03/01 00:00 -1.3 274.8 1988/09/13 23:55 8.9 280.5 {} 1\n"
    saved("".join(line.format(*pair) for pair in enumerate(losses, 1)), "dirfl_1.dat")
    ds = tables.read("aoml", saved(gzip.compress(text.encode()), "buoydata_1.dat.gz"))
    assert tables.looks_like_aoml("a.txt", text.encode())
    assert not tables.looks_like_aoml("a.txt", TEXT.encode())
    assert (ds.time == np.datetime64("1988-03-01T06")).all()
    assert (ds.var_lat == 0.25315e-4).all()
    np.testing.assert_array_equal(ds.lon, [274.5, np.nan, 274.5, 274.5])
    expected = np.array(["1988-08-26", "NaT", "1970-01-01", "1970-01-01"], "datetime64[s]")
    np.testing.assert_array_equal(ds.drogue_lost_date, expected)


def test_real_tables_have_their_published_sizes(data):
    aoml = tables.read("aoml", data / "layouts/buoydata_1_5000_test.dat")
    assert (aoml.sizes["obs"], len(np.unique(aoml.id))) == (4182, 3)
    melodi = tables.read("parquet", data / "layouts/melodi_l2_df.parquet")
    assert (melodi.sizes["obs"], len(np.unique(melodi.traj_id))) == (42244, 39)


def test_spreadsheet_day_numbers_are_pointed_out(saved):
    with pytest.raises(ValueError, match="2020-01-01T06:00, open it with time_units='excel'"):
        tables.read("csv", saved(spelled(time=43831.25).replace("time", "date")))


def test_a_server_without_ranges_is_read_and_credentials_stay_out_of_errors(saved, tmp_path):
    saved(gzip.compress(TEXT.encode()), "a.csv.gz")
    saved(CLEAN.to_parquet(), "a.parquet")
    saved(HEADER + "\n" + BODY * 50_000, "long.csv")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        assert_clean(tables.read("csv", f"{url}/a.csv.gz?token=secret"))
        assert_clean(tables.read("parquet", f"{url}/a.parquet"))
        assert tables.read("csv", f"{url}/long.csv").sizes["obs"] == 150_000
        with pytest.raises(FileNotFoundError, match=r"/b\.csv does not exist"):
            tables.read("csv", f"{url}/b.csv?token=secret")
        server.shutdown()
