"""Build small Dask graphs, and run them on whichever scheduler is active."""

import atexit
import contextvars
import os
import sys
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache, partial
from itertools import product
from queue import SimpleQueue
from typing import Any

import dask.array as da
import dask.threaded
import numpy as np
from dask.base import get_scheduler
from dask.callbacks import Callback
from dask.core import flatten
from dask.local import get_async
from dask.optimization import cull
from dask.system import CPU_COUNT
from dask.task_spec import Alias, DataNode, Task, TaskRef
lazy from distributed import as_completed

from xdrifter import memory
from xdrifter.jit import between_compilations
from xdrifter.progress import is_watched, progress

type Ref = TaskRef
type Input = TaskRef | Task
type _Job = tuple[Future[Any], Callable[[], Any]]

_BETWEEN_TRIMS = 0.7  # Seconds.
_GRACE = 0.5  # Seconds for which abandoned tasks may delay the exit.


class Plan:
    """A task graph under construction. Its name titles the progress bar.

    `dask.delayed` would inspect every argument and copy the graph for each task. Here arguments
    are opaque, except for the references that `add` and `chunks` return.
    """

    def __init__(self, name: str) -> None:
        check_dask()
        self._name, self._token = name, uuid.uuid4().hex
        self._graph: dict[Any, Any] = {}

    def add(self, function: Callable[..., Any], /, *arguments: Any) -> Ref:
        """Add one call, and return a reference to its result."""
        title = getattr(function, "__name__", self._name).strip("_")
        key = (f"{title}-{self._token}", len(self._graph))
        self._graph[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def inline(self, function: Callable[..., Any], /, *arguments: Any) -> Input:
        """Return a call that is too cheap for a task, and is made by each task that takes it."""
        return Task(None, function, *arguments)

    def share(self, value: Any) -> Ref:
        """Add a value once, for many tasks to use."""
        key = (f"shared-{self._token}", len(self._graph))
        self._graph[key] = DataNode(key, value)
        return TaskRef(key)

    def chunks(self, array: da.Array) -> list[Ref]:
        """Return references to an array's chunks, in C order."""
        # The first task of a name stays, since a mask may bring an unchecked twin of a read.
        for key, task in array.__dask_graph__().items():
            self._graph.setdefault(key, task)
        return [TaskRef(key) for key in flatten(array.__dask_keys__())]

    def array(self, parts: Sequence[Ref], chunks: Any, dtype: Any) -> da.Array:
        """Return results, given in C order, as the chunks of a lazy array."""
        name = f"{self._name}-{self._token}"
        keys: list[Any] = [
            (name, *index) for index in product(*(range(len(axis)) for axis in chunks))
        ]
        aliases = {key: Alias(key, part.key) for key, part in zip(keys, parts, strict=True)}
        meta = np.empty((0,) * len(chunks), dtype)
        return da.Array(self._graph | aliases, name, chunks, meta=meta)

    def run(self, results: Sequence[Ref]) -> list[Any]:
        """Compute results on the active scheduler."""
        keys = [result.key for result in results]
        graph, _ = cull(self._graph, keys)
        get = _scheduler()
        client = getattr(get, "__self__", None)
        if hasattr(client, "gather"):
            return _run_on_cluster(client, graph, keys, self._name)
        with progress(self._name, len(graph)) as advance, _reporting_to(advance):
            return list(get(graph, keys))


def compute(lazy: Any) -> Any:
    """Compute an array, or a container of arrays, on the scheduler that a `Plan` would use."""
    return dask.compute(lazy, scheduler=_scheduler())[0]


def check_dask() -> None:
    """Refuse Dask's experimental arrays, which cannot be built from a graph of tasks."""
    if da.array_expr_enabled():
        raise ValueError(
            "Dask's setting 'array.query-planning' is on, and xdrifter cannot work with its "
            "experimental arrays. Turn it off in your Dask configuration, or set "
            "DASK_ARRAY__QUERY_PLANNING=False, and start Python again."
        )


def _scheduler() -> Any:
    get = dask.threaded.get
    # No client exists before `distributed` is imported, which Dask would spend half a second on.
    if "distributed" in sys.modules or dask.config.get("scheduler", None):
        get = get_scheduler(cls=da.Array)
    is_default = get is dask.threaded.get and not dask.config.get("pool", None)
    return _run_on_threads if is_default else get


def _run_on_threads(graph: Any, keys: Any, **options: Any) -> Any:
    n_workers = dask.config.get("num_workers", None) or CPU_COUNT
    workers, due = _workers(os.getpid()), time.monotonic() + _BETWEEN_TRIMS

    def submit(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        nonlocal due
        # Decoding leaves holes that glibc does not fill, and the process would grow with the pass.
        if time.monotonic() > due:
            memory.trim()
            due = time.monotonic() + _BETWEEN_TRIMS
        return workers.submit(function, *arguments)

    with memory.reusing(), _restoring_warnings():
        return get_async(submit, n_workers, graph, keys)


@contextmanager
def _restoring_warnings() -> Iterator[None]:
    """Undo what tasks leave behind when their `catch_warnings` overlap, as xarray's and numba's do.

    That can be a filter, or a list that swallows every later warning.
    """
    with ExitStack() as stack:
        # Any other thread would undo the user's own changes too.
        if threading.current_thread() is threading.main_thread():
            with between_compilations():
                stack.enter_context(warnings.catch_warnings())
        yield


class _Workers:
    """Threads that Python does not wait for at exit, as it does for Dask's even if a read stalls.

    They are kept, because a new thread must fault all its memory in again.
    """

    def __init__(self) -> None:
        self._idle: list[SimpleQueue[_Job]] = []
        self._unfinished: set[Future[Any]] = set()
        # Compiled code may crash if Python is torn down around it.
        atexit.register(lambda: wait(self._unfinished.copy(), _GRACE))

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        try:
            inbox = self._idle.pop()
        except IndexError:
            inbox = SimpleQueue()
            threading.Thread(target=self._serve, args=(inbox,), daemon=True).start()
        future: Future[Any] = Future()
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        inbox.put((future, partial(contextvars.copy_context().run, function, *arguments)))
        return future

    def _serve(self, inbox: SimpleQueue[_Job]) -> None:
        while True:
            self._work(inbox, *inbox.get())

    def _work(self, inbox: SimpleQueue[_Job], future: Future[Any], call: Callable[[], Any]) -> None:
        try:
            finish = partial(future.set_result, call())
        except BaseException as error:
            finish = partial(future.set_exception, error)
        self._idle.append(inbox)  # Before the next task is sent, or it would start a new thread.
        finish()


@cache
def _workers(process: int) -> _Workers:
    """One set for each process, because a fork does not inherit threads."""
    return _Workers()


def _reporting_to(advance: Callable[[], object]) -> Any:
    # Callbacks are global, so none is set where no bar can show.
    return Callback(posttask=lambda *_: advance()) if is_watched() else nullcontext()


def _run_on_cluster(client: Any, graph: dict[Any, Any], keys: list[Any], title: str) -> list[Any]:
    """Dask's callbacks never fire on a cluster, so the bar follows the futures."""
    futures = client.get(graph, keys, sync=False)
    try:
        with progress(title, len(futures)) as advance:
            for future in as_completed(futures, loop=client.loop):
                if future.status == "error":
                    future.result()
                advance()
        return list(client.gather(futures))
    finally:
        # After Ctrl-C a notebook's traceback would keep the futures, and the workers busy.
        for future in futures:
            future.release()
