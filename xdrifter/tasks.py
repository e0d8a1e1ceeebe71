"""Build small Dask graphs, and run them on whichever scheduler is active."""

import atexit
import contextvars
import sys
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import nullcontext
from itertools import product
from typing import Any, TypeAlias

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

from xdrifter.progress import is_watched, progress

Ref: TypeAlias = TaskRef

_THREAD_NAME = "xdrifter-task"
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
    """Python waits at exit for Dask's own threads, even for one that a stalled read holds."""
    return get_async(_start, dask.config.get("num_workers", None) or CPU_COUNT, graph, keys)


def _start(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    future: Future[Any] = Future()

    def work() -> None:
        try:
            future.set_result(function(*arguments))
        except BaseException as error:
            future.set_exception(error)

    run = contextvars.copy_context().run
    threading.Thread(target=run, args=(work,), name=_THREAD_NAME, daemon=True).start()
    return future


@atexit.register
def _let_tasks_end() -> None:
    """Compiled code may crash if Python is torn down around it."""
    deadline = time.monotonic() + _GRACE
    for thread in threading.enumerate():
        if thread.name == _THREAD_NAME:
            thread.join(max(0, deadline - time.monotonic()))


def _reporting_to(advance: Callable[[], object]) -> Any:
    # Callbacks are global, so none is set where no bar can show.
    return Callback(posttask=lambda *_: advance()) if is_watched() else nullcontext()


def _run_on_cluster(client: Any, graph: dict[Any, Any], keys: list[Any], title: str) -> list[Any]:
    """Dask's callbacks never fire on a cluster, so the bar follows the futures."""
    from distributed import as_completed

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
