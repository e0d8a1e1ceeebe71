"""Compile inner loops with numba, which is imported only when one of them first runs."""

import threading
from collections.abc import Callable
from functools import update_wrapper
from typing import Any

_lock = threading.RLock()


class kernel:
    """Decorate a loop: compiled on first call, cached on disk, and free of the GIL.

    A kernel may call other kernels of its own module. Numba's cache does not notice edits to
    other files, so kernels do not call across modules.
    """

    def __init__(self, function: Callable[..., Any], fastmath: Any = False) -> None:
        update_wrapper(self, function)
        self._function, self._fastmath = function, fastmath
        self._compiled: Any = None

    @classmethod
    def summing(cls, function: Callable[..., Any]) -> "kernel":
        """Decorate a loop whose sums may be regrouped, and so vectorised. NaN keeps its meaning."""
        return cls(function, {"reassoc", "contract"})

    def __call__(self, *arguments: Any) -> Any:
        return self._dispatcher()(*arguments)

    def __reduce__(self) -> str:
        return self._function.__qualname__

    @property
    def _numba_type_(self) -> Any:
        """Let numba treat a call from another kernel as a call to the compiled function."""
        return self._dispatcher()._numba_type_

    def _dispatcher(self) -> Any:
        if self._compiled is None:
            with _lock:
                self._compiled = self._compiled or _compile(self._function, self._fastmath)
        return self._compiled


def _compile(function: Callable[..., Any], fastmath: Any) -> Any:
    import numba

    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    options["no_cfunc_wrapper"] = True  # Only C callers would use it, and it is slow to compile.
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # No folder is writable, as in a read-only install.
        return numba.njit(**options)(function)
