"""Say what a storage failure means for the user, without the credentials in a URL."""

import errno
import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from xdrifter.locations import shown, without_credentials


def describe(store: Any) -> str:
    """Name a store in a message, without the credentials that a URL may hold."""
    if not isinstance(store, str | os.PathLike):
        return f"the {type(store).__name__}"
    return repr(shown(store))


@contextmanager
def explaining_failure(store: Any) -> Iterator[None]:
    """Add the remedy to a refusal or a full disk, and keep credentials out of any error."""
    try:
        yield
    except Exception as error:
        cause, code = without_credentials(error, [store]), getattr(error, "errno", None)
        messages = "".join(_messages(error))
        leaks = without_credentials(messages, [store]) != messages
        start = f"Cannot write to {describe(store)}: {cause.rstrip('.')}."
        explained: OSError
        if isinstance(error, PermissionError) or code == errno.EROFS:
            explained = PermissionError(
                f"{start} Save the result to a side store instead, with to_zarr('labels.zarr')."
            )
        elif code in (errno.ENOSPC, errno.EDQUOT):
            explained = OSError(
                code,
                f"{start} Your variables are intact, and an earlier result is not lost until the "
                "new one is whole. Free some space, then write again or call "
                "xdrifter.store.recover on the store.",
            )
        elif leaks:
            explained = OSError(f"{start} Give credentials in storage_options, not in the URL.")
        else:
            raise
        raise explained from (None if leaks else error)


def _messages(error: BaseException | None) -> Iterator[str]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield from traceback.format_exception_only(error)
        error = error.__cause__ or error.__context__


@contextmanager
def plain_refusals() -> Iterator[None]:
    """Raise `PermissionError` for whatever stands for HTTP's 401 or 403."""
    try:
        yield
    except Exception as error:
        statuses = [getattr(error, name, None) for name in ("status_code", "status", "code")]
        from_gcsfs = isinstance(error, OSError) and str(error).startswith("Forbidden")
        from_obstore = type(error).__name__ in ("PermissionDeniedError", "UnauthenticatedError")
        if 401 in statuses or 403 in statuses or from_gcsfs or from_obstore:
            raise PermissionError(str(error)) from error
        raise
