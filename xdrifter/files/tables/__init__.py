"""Read CSV, AOML text, Parquet and DataFrames as flat tables on one dimension, ``obs``."""

from xdrifter.files.tables.aoml import aoml_batches, looks_like_aoml, read_aoml
from xdrifter.files.tables.delimited import csv_batches, read_csv
from xdrifter.files.tables.frames import from_dataframe
from xdrifter.files.tables.parquet import parquet_batches, read_parquet

__all__ = [
    "aoml_batches",
    "csv_batches",
    "from_dataframe",
    "looks_like_aoml",
    "parquet_batches",
    "read_aoml",
    "read_csv",
    "read_parquet",
]
