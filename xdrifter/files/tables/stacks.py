"""Read small tables of one form together, since a table's fixed cost dwarfs a few hundred rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import xarray as xr

from xdrifter.files.tables.arrow import joined_parquet
from xdrifter.files.tables.cells import column
from xdrifter.files.tables.delimited import joined_csv
from xdrifter.tracks import find_layout
from xdrifter.tracks.naming import finished
from xdrifter.tracks.roles import ID, candidates, user_variables

JOINERS = {"csv": joined_csv, "parquet": joined_parquet}


def stacked(
    format: str, paths: Sequence[str], labels: Sequence[str], **options: Any
) -> xr.Dataset | None:
    """Return the files as one table, or None if they must be read apart.

    That includes any fault, which only a reading of its own file can name.
    """
    rename = options.get("rename")
    try:
        first = find_layout(finished(JOINERS[format](paths[:1], **options)[0], rename))
        dataset, sizes = JOINERS[format](paths, **options)
        dataset = finished(dataset, rename)
    except ValueError, OSError, pa.ArrowException:
        return None
    if "parcels_version" in dataset.attrs:  # Each run numbers its particles from the start.
        return None
    if first.id is not None:
        return dataset
    may_have_id = "id" in dataset or candidates(ID, user_variables(dataset))
    if may_have_id or sum(sizes) != dataset.sizes["obs"]:
        return None
    return dataset.assign(id=column(np.repeat(np.array(labels, object), sizes)))
