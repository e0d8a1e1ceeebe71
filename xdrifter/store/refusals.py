"""Recognise "not permitted" in the words of every storage library."""

from collections.abc import Iterator
from contextlib import contextmanager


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
