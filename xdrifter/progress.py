"""A progress bar for long work, where somebody is watching."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from tqdm import tqdm

DELAY = 2.0  # Seconds before a bar appears.


def is_watched() -> bool:
    """Say whether this thread's errors go to a terminal or a notebook, and not to a log."""
    if threading.current_thread() is not threading.main_thread() or sys.stderr is None:
        return False
    return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[], object]]:
    """Yield a function to call after each of `total` steps."""
    if not is_watched():
        yield lambda: None
        return
    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
    with tqdm(desc=title, total=total, delay=DELAY, leave=False, bar_format=layout) as bar:
        yield bar.update
