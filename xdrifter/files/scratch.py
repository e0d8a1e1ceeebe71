"""Scratch folders, which the next run removes if their own was killed."""

import glob
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_LOCK, _WORK = "xdrifter-lock", "work"


@contextmanager
def scratch_folder(target: Path) -> Iterator[Path]:
    """Yield a new folder beside `target`, under a lock that dies with the process."""
    prefix = f".{target.name}-"
    for lock in target.parent.glob(f"{glob.escape(prefix)}{'?' * 8}/{_LOCK}"):
        with suppress(OSError), lock.open("r+b") as file:
            _lock(file)
            _remove(lock.parent)
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=target.parent))
    try:
        with (folder / "claim").open("wb") as claim:
            # It gets its name only once it is held. Where locks do not work, it never does.
            with suppress(OSError):
                _lock(claim)
                (folder / "claim").rename(folder / _LOCK)
            (folder / _WORK).mkdir()
            yield folder / _WORK
    finally:
        _remove(folder)


def _lock(file: BinaryIO) -> None:
    if sys.platform == "win32":
        raise OSError("This system has no flock.")
    import fcntl

    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _remove(folder: Path) -> None:
    # The lock goes last, so that a removal that is cut short is taken up again.
    for path in (folder / _WORK, folder):
        shutil.rmtree(path, ignore_errors=True)
