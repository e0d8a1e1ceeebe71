"""Admit one writer to a store at a time, and never wait long for a dead one.

The lock covers the whole store, because all groups share the root's consolidated index.
"""

import os
import random
import sys
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
lazy import fcntl

from xdrifter.store.keys import LOCK, DiskKeys, FileKeys, Keys, SessionKeys

# In seconds. The gap between the last two is the time that a request in flight has to land.
RENEW_EVERY = 2.0
TRUSTED_FOR = 20.0
ABANDONED_AFTER = 40.0
POLL_EVERY = 0.25


@contextmanager
def sole_writer(keys: Keys, where: str) -> Iterator[Keys]:
    """Yield the keys to write through, or raise `BlockingIOError` if another writer is at work."""
    if isinstance(keys, SessionKeys):  # Its commit finds the conflicts.
        yield keys
        return
    with ExitStack() as held:
        claims = keys
        if isinstance(keys, DiskKeys):
            Path(keys.root).mkdir(parents=True, exist_ok=True)
            if _lock_file(Path(keys.root, LOCK), where, held):
                yield keys
                return
            # Without drafts, whose folder comes and goes during a write.
            claims = FileKeys(keys.fs, keys.root, keys.source, None)
        lease = Lease(claims, where)
        held.callback(lease.release)
        lease.acquire()
        yield LeasedKeys(keys, lease)


def _busy(where: str) -> BlockingIOError:
    return BlockingIOError(
        f"Another process is writing to {where}, so this one wrote nothing. "
        "Try again when it has finished, or save the result to another store."
    )


def _lock_file(path: Path, where: str, held: ExitStack) -> bool:
    """Take a lock that dies with the process. Return False if the system has none."""
    if sys.platform == "win32":
        return False
    file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    held.callback(os.close, file)
    with suppress(OSError):
        os.fchmod(file, 0o666)  # A colleague can take over the file of a killed writer.
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The last holder may have removed the file since it was opened.
        is_current = os.path.samestat(os.fstat(file), path.stat())
    except BlockingIOError, PermissionError, FileNotFoundError:  # SMB says "held" with EACCES.
        is_current = False
    except OSError:  # Mounts without locks each have their own errno.
        path.unlink(missing_ok=True)
        return False
    if not is_current:
        raise _busy(where)
    held.callback(path.unlink, missing_ok=True)
    return True


class Lease:
    """A claim on a store, which lapses unless it is renewed.

    A writer puts a key of its own and then lists the claims. Of two that do so at once, at least
    one sees the other, so no conditional put is needed, which many stores lack or ignore. A claim
    is alive while its value changes, so the machines' clocks need not agree.
    """

    def __init__(self, keys: Keys, where: str) -> None:
        self._keys, self._where, self._key = keys, where, f"{LOCK}-{uuid.uuid4().hex}"
        self._renewed = _now()
        self._lapsed, self._released = False, threading.Event()
        self._renewer = threading.Thread(target=self._keep_alive, daemon=True)

    def acquire(self) -> None:
        """Become the only writer, after outwaiting dead ones."""
        while True:
            self._renewed = self._claim()
            claims = {name for name in self._keys.children("") if name.startswith(f"{LOCK}-")}
            if claims == {self._key}:
                self._renewer.start()
                return
            self._keys.delete(self._key)
            self._outwait(claims - {self._key})
            self._check_listed(claims)
            time.sleep(random.SystemRandom().uniform(0, POLL_EVERY))  # Breaks a tie.

    def _check_listed(self, claims: set[str]) -> None:
        """Refuse a store whose listings miss this claim, as they would miss a rival's."""
        if not claims:
            raise OSError(
                f"{self._where} does not list a key that was just written, so writing to it "
                "is not safe. Save the result to another store."
            )

    def check(self) -> None:
        """Raise if another writer may have taken this one for dead."""
        age = max(now - then for now, then in zip(_now(), self._renewed, strict=True))
        self._lapsed |= age > TRUSTED_FOR
        if self._lapsed:
            raise TimeoutError(
                f"The lock on {self._where} could not be renewed for {TRUSTED_FOR:g} s, so the "
                "write stopped in case another has begun. The store is undamaged. Write again."
            )

    def release(self) -> None:
        """Withdraw the claim. One that cannot be withdrawn lapses."""
        self._released.set()
        if self._renewer.is_alive():
            self._renewer.join(TRUSTED_FOR)
        with suppress(Exception):
            self._keys.delete(self._key)

    def _claim(self) -> tuple[float, float]:
        started = _now()
        self._keys.put(self._key, uuid.uuid4().hex.encode())
        return started

    def _keep_alive(self) -> None:
        while not self._released.wait(RENEW_EVERY) and not self._lapsed:
            with suppress(Exception):  # The next renewal may succeed, and `check` tells if not.
                started = self._claim()
                self.check()  # A late renewal revives nothing.
                self._renewed = started

    def _outwait(self, rivals: set[str]) -> None:
        watched = {key: value for key in rivals if (value := self._keys.get(key)) is not None}
        deadline = time.monotonic() + ABANDONED_AFTER
        while watched:
            time.sleep(POLL_EVERY)
            overdue = time.monotonic() > deadline
            for key, before in list(watched.items()):
                value = self._keys.get(key)
                if value is None:
                    del watched[key]
                elif value != before:
                    raise _busy(self._where)
                elif overdue:
                    self._keys.delete(key)
                    del watched[key]


def _now() -> tuple[float, float]:
    # The first stops while a laptop sleeps, and the second can be set back.
    return time.monotonic(), time.time()


class LeasedKeys(Keys):
    """Keys that change nothing once the lease has lapsed."""

    def __init__(self, keys: Keys, lease: Lease) -> None:
        super().__init__(keys.source, keys.options)
        self._keys, self._lease = keys, lease

    def get(self, key: str) -> bytes | None:
        return self._keys.get(key)

    def put(self, key: str, value: bytes) -> None:
        self._lease.check()
        self._keys.put(key, value)

    def delete(self, key: str) -> None:
        self._lease.check()
        self._keys.delete(key)

    def below(self, folder: str) -> list[str]:
        return self._keys.below(folder)

    def children(self, folder: str) -> set[str]:
        return self._keys.children(folder)

    def is_file(self, key: str) -> bool:
        return self._keys.is_file(key)

    def detach(self, folder: str) -> None:
        self._lease.check()
        self._keys.detach(folder)

    def evict(self, keys: Iterable[str]) -> None:
        self._keys.evict(keys)

    def can_travel(self) -> bool:
        return self._keys.can_travel()

    def clear(self, folder: str) -> None:
        if isinstance(self._keys, DiskKeys):  # Key by key, it would follow links.
            self._lease.check()
            self._keys.clear(folder)
        else:
            super().clear(folder)

    def for_workers(self) -> Keys:
        return self._keys
