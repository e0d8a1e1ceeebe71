"""Compile inner loops with numba, which is imported only when one of them first runs."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cache, partial, update_wrapper
from traceback import walk_tb
from typing import Any

lazy import numba

_lock = threading.RLock()


class kernel:
    """Decorate a loop: compiled on first call, cached on disk, and free of the GIL.

    A kernel may call others. Numba's cache does not notice edits to other files, so touch
    `spectral.fiedler` or `counts.sampling` after editing a kernel that it calls in another module.
    """

    caching = True  # Until the cache fails.

    def __init__(self, function: Callable[..., Any], fastmath: Any = False) -> None:
        update_wrapper(self, function)
        self._function, self._fastmath = function, fastmath
        self._compiled: dict[bool, Any] = {}

    @classmethod
    def summing(cls, function: Callable[..., Any]) -> kernel:
        """Decorate a loop whose sums may be regrouped, and so vectorised. NaN keeps its meaning."""
        return cls(function, {"reassoc", "contract"})

    @classmethod
    def fusing(cls, function: Callable[..., Any]) -> kernel:
        """Decorate a loop that may multiply and add in one step, but keeps its order."""
        return cls(function, {"contract"})

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self._dispatcher()(*arguments)
        except Exception as error:
            if not _comes_from_cache(error):
                raise
        kernel.caching = False
        return self._dispatcher()(*arguments)

    def __reduce__(self) -> str:
        return self._function.__qualname__

    @property
    def _numba_type_(self) -> Any:
        """Let numba treat a call from another kernel as a call to the compiled function."""
        return self._dispatcher()._numba_type_

    def _dispatcher(self) -> Any:
        caching = kernel.caching
        if caching not in self._compiled:
            with _lock:
                if caching not in self._compiled:
                    self._compiled[caching] = _compile(self._function, self._fastmath, caching)
        return self._compiled[caching]


def between_compilations() -> AbstractContextManager[object]:
    """Hold off numba's compiler, which diverts every thread's warnings while it works.

    A `warnings.catch_warnings` that begins meanwhile would divert them for good when it ends.
    """
    return numba.core.compiler_lock.global_compiler_lock


@cache
def _load_numba() -> None:
    """Finish numba's imports. They register types, which breaks a thread that looks one up."""
    numba.core.registry.cpu_target.target_context.refresh()


def _compile(function: Callable[..., Any], fastmath: Any, caching: bool) -> Any:
    _load_numba()
    # Only C callers would use the wrapper, and it is slow to compile.
    compiler = partial(
        numba.njit, nogil=True, error_model="numpy", fastmath=fastmath, no_cfunc_wrapper=True
    )
    with suppress(RuntimeError, OSError):  # No folder is writable, as in a read-only install.
        cached = compiler(cache=True)(function)
        if caching:
            return cached
        cached.recompile()  # This empties its cache, so that the next process starts afresh.
    return compiler()(function)


def _comes_from_cache(error: BaseException | None) -> bool:
    """Say whether numba failed to read or write its cache, as when it is corrupt or full."""
    if error is None:
        return False
    modules = (frame.f_globals.get("__name__") for frame, _ in walk_tb(error.__traceback__))
    return "numba.core.caching" in modules or _comes_from_cache(error.__context__)
