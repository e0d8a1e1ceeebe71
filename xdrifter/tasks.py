"""Build small Dask graphs, and run them on whichever scheduler is active."""

import sys
import uuid
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from itertools import product
from typing import Any, TypeAlias

import dask.array as da
import dask.threaded
import numpy as np
from dask.base import get_scheduler
from dask.callbacks import Callback
from dask.core import flatten
from dask.optimization import cull
from dask.task_spec import Alias, DataNode, Task, TaskRef

from xdrifter.progress import is_watched, progress

Ref: TypeAlias = TaskRef


class Plan:
    """A task graph under construction. Its name titles the progress bar.

    `dask.delayed` would inspect every argument and copy the graph for each task. Here arguments
    are opaque, except for the references that `add` and `chunks` return.
    """

    def __init__(self, name: str) -> None:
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
        self._graph.update(array.__dask_graph__())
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


def _scheduler() -> Any:
    # No client exists before `distributed` is imported, which Dask would spend half a second on.
    if "distributed" in sys.modules or dask.config.get("scheduler", None):
        return get_scheduler(cls=da.Array)
    return dask.threaded.get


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
