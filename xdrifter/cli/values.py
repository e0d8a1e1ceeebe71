"""Read the values of flags. The library checks what they mean."""

import re
from argparse import ArgumentTypeError
from collections.abc import Callable
from typing import Any


def number_or_text(text: str) -> Any:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text


def whole_number_or_auto(text: str) -> int | str:
    return text if text == "auto" else int(text)


def numbers(text: str) -> list[Any]:
    found = [number_or_text(part) for part in text.split(",")]
    if any(isinstance(part, str) for part in found):
        raise ArgumentTypeError(f"{text!r} is not a number, or numbers with commas between them")
    return found


def value(text: str) -> Any:
    """Read a number, a word, "none", or several of these with commas between them."""
    if "," in text:
        return [value(part) for part in text.split(",")]
    return None if text.lower() in ("", "none") else number_or_text(text)


def grids(text: str) -> list[Any]:
    return [value(part) for part in text.split(",")]


def levels(text: str) -> list[int]:
    spans = [part.partition("-") for part in text.split(",")]
    ranges = [range(int(first), int(last or first) + 1) for first, _, last in spans]
    if sum(map(len, ranges)) > 10**6:
        raise ArgumentTypeError(f"{text!r} lists over a million numbers")
    return [k for each in ranges for k in each]


def region(text: str) -> Any:
    return text if text[:1].isalpha() else numbers(text)


def place(text: str) -> Any:
    """Read a region, "everywhere", or a point as numbers or as WKT."""
    if point := re.fullmatch(r"POINT\s*Z?\s*\((.*)\)", text, re.I):
        text = ",".join(point[1].split())
    found = region(text)
    # A list could be taken for amounts on the bins.
    return found if isinstance(found, str) else tuple(found)


def seasons(text: str) -> Any:
    return [numbers(part) for part in text.split("/")] if "," in text else int(text)


def named_place(text: str) -> tuple[str, Any]:
    return named_region(text, place)


def named_region(text: str, read: Callable[[str], Any] = region) -> tuple[str, Any]:
    name, _, shape = text.rpartition("=")
    if not name or not shape:
        raise ArgumentTypeError(f"{text!r} needs a name, an equals sign and a region")
    return name, read(shape)


def period(text: str) -> slice:
    start, slash, end = text.partition("/")
    # The ends stay text: only the data can tell whether 1995 is a year.
    return slice(start or None, (end if slash else start) or None)


def pair(text: str) -> tuple[str, str]:
    old, _, new = text.rpartition("=")
    if not old or not new:
        raise ArgumentTypeError(f"{text!r} is not of the form OLD=NEW")
    return old, new


def of_cluster(text: str) -> tuple[int | str, str | None]:
    cluster, equals, given = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"{text!r} needs a cluster and an equals sign, as in 0={text}")
    return int(cluster) if cluster.isdecimal() else cluster, given or None


def option(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError("it is not of the form KEY=VALUE")
    return key, {"true": True, "false": False}.get(value.lower(), value)
