"""Read the values of flags. The library checks what they mean."""

from argparse import ArgumentTypeError
from typing import Any

from xdrifter.counts.equal_area import EqualArea


def number_or_text(text: str) -> Any:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text


def numbers(text: str) -> list[Any]:
    found = [number_or_text(part) for part in text.split(",")]
    if any(isinstance(part, str) for part in found):
        raise ArgumentTypeError(f"{text!r} is not a number, or numbers with commas between them")
    return found


def bins(text: str) -> Any:
    if text.lower().endswith("km"):
        return EqualArea(float(text[:-2]))
    sizes = numbers(text)
    return sizes[0] if len(sizes) == 1 else sizes


def grids(text: str) -> list[Any]:
    return [bins(part) for part in text.split(",")]


def levels(text: str) -> list[int]:
    spans = [part.partition("-") for part in text.split(",")]
    ranges = [range(int(first), int(last or first) + 1) for first, _, last in spans]
    if sum(map(len, ranges)) > 10**6:
        raise ArgumentTypeError(f"{text!r} lists over a million numbers")
    return [k for each in ranges for k in each]


def duration(text: str) -> Any:
    return None if text.lower() == "none" else number_or_text(text)


def region(text: str) -> Any:
    return text if text[:1].isalpha() else numbers(text)


def period(text: str) -> slice:
    start, slash, end = text.partition("/")
    # The ends stay text: only the data can tell whether 1995 is a year.
    return slice(start or None, (end if slash else start) or None)


def pair(text: str) -> tuple[str, str]:
    old, _, new = text.rpartition("=")
    if not old or not new:
        raise ArgumentTypeError(f"{text!r} is not of the form OLD=NEW")
    return old, new


def periods(text: str) -> list[float | None]:
    x, _, y = text.partition(",")
    return [float(part) if part else None for part in (x, y)]


def option(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError("it is not of the form KEY=VALUE")
    return key, {"true": True, "false": False}.get(value.lower(), value)
