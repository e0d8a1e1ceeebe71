"""Try each reading that a reader left open, so that one refusal has the whole remedy."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from xdrifter.tracks.naming import Call
from xdrifter.tracks.refusal import Refusal, Remedy, Unsettled

Reader = Callable[[Any, Call], None]

_DEEPEST = 4


@contextmanager
def one_refusal(call: Call, read: Reader) -> Iterator[None]:
    """Complete a reader's refusal. `read` tries a call on the start of a source."""
    try:
        yield
    except Unsettled as first:
        doubts = [first.cause]
        with warnings.catch_warnings(action="ignore"):
            remedies = list(_remedies(first, call, read, doubts, ()))
        if not remedies:
            doubts[0] = str(first)
        raise Refusal(list(dict.fromkeys(doubts)), remedies) from None


def _remedies(
    doubt: Unsettled, call: Call, read: Reader, doubts: list[str], reasons: tuple[str, ...]
) -> Iterator[Remedy]:
    """Yield the calls that work, and add to `doubts` those met on the way."""
    for number, choice in enumerate(doubt.choices):
        trial, so_far = call.adding(choice.arguments), (*reasons, choice.reason)
        if trial == call or len(reasons) == _DEEPEST:
            continue
        # What only a less likely reading stirs up would mislead.
        met = [] if number else doubts
        try:
            read(doubt.source, trial)
        except Unsettled as further:
            met.append(further.cause)
            yield from _remedies(further, trial, read, met, so_far)
        except Refusal as refusal:
            met += refusal.doubts
            yield from (Remedy((*so_far, *r.reasons), r.call) for r in refusal.remedies)
        except ValueError as error:
            met.append(str(error))
        else:
            yield Remedy(so_far, trial)
