"""Ids in one form, however a file stored or decoded them."""

import re

import numpy as np
import pandas as pd
import xarray as xr

from xdrifter.common import Array
from xdrifter.tracks.sources import stored


def read_ids(variable: xr.Variable) -> Array:
    """Return the ids that a variable holds, one for each trajectory."""
    return plain_ids(joined_characters(stored(variable)).values.ravel())


def has_character_dim(variable: xr.Variable) -> bool:
    """Say whether a variable holds strings that were read without decoding."""
    if variable.dtype != "S1" or "char_dim_name" in variable.encoding or not variable.ndim:
        return False
    return variable.ndim > 1 or bool(re.search("str|char|len", str(variable.dims[0])))


def joined_characters(variable: xr.Variable) -> xr.Variable:
    """Join the characters of such strings."""
    if not has_character_dim(variable):
        return variable
    characters = np.ascontiguousarray(variable.values)
    return xr.Variable(variable.dims[:-1], characters.view(f"S{variable.shape[-1]}")[..., 0])


def plain_ids(ids: Array) -> Array:
    """Convert ids to int64, with -1 for missing ones, or else to stripped strings."""
    if ids.dtype.kind == "O" and pd.api.types.infer_dtype(ids) == "integer":
        ids = pd.Series(ids).fillna(-1).to_numpy(np.int64)
    if ids.dtype.kind == "f" and np.all(np.isnan(ids) | (ids == np.floor(ids))):
        ids = np.nan_to_num(ids, nan=-1).astype(np.int64)
    if ids.dtype.kind in "iu":
        return ids.astype(np.int64)
    texts = (id.decode(errors="replace") if isinstance(id, bytes) else str(id) for id in ids)
    return np.array([text.strip() for text in texts], dtype=str)


def matched_part(ids: Array, pattern: str) -> Array:
    """Return the first match of a pattern, or of its first group, in each id. None has ``""``."""
    codes, distinct = pd.factorize(ids.astype(object).ravel())
    found = (re.search(pattern, str(id)) for id in plain_ids(distinct))
    parts = [(match[min(match.re.groups, 1)] or "") if match else "" for match in found]
    return np.array([*parts, ""])[codes].reshape(ids.shape)


def sorted_ids(ids: Array) -> Array:
    """Sort distinct ids. Digits sort as numbers, so that text and number columns agree."""
    ids = np.unique(ids)
    if ids.dtype.kind == "U" and len(ids) and np.all(np.strings.isdigit(ids)):
        digits = np.strings.lstrip(ids, "0")
        return ids[np.lexsort((digits, np.strings.str_len(digits)))]
    return ids
