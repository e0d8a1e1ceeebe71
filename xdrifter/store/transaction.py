"""Swap one result for another with nothing but atomic puts and deletes.

1. Stage the new chunks. The earlier result is untouched.
2. Put the journal, which holds the new documents. The new result is now whole, though hidden.
3. Remove the earlier arrays: from the indexes, then the labels, then the rest.
4. Add the new arrays: chunks, then documents with the labels last, then the indexes.
5. Delete the journal, then the staged chunks.

Steps 3 and 4 can be repeated from any point, which is how a killed write is completed.
A removal is a swap for nothing. A transactional store needs no journal, and stages in memory.
"""

import json
import uuid
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, dataclass
from typing import Any

from xdrifter.result import LABELS, MARK
from xdrifter.store.encode import Staged, copy
from xdrifter.store.group import Documents, Group, attributes, read_json, write_json
from xdrifter.store.keys import STAGING, SessionKeys, join, open_keys
from xdrifter.threads import each

JOURNAL = join(STAGING, "journal.json")
NESTED_KEYS = {"name": "default", "configuration": {"separator": "/"}}


@dataclass(frozen=True)
class Journal:
    """All that another process needs to finish a write."""

    folder: str
    chunks: list[str]
    new: dict[str, Documents]
    earlier: list[str]

    @property
    def names(self) -> set[str]:
        """The arrays that the write touches."""
        return {*self.earlier, *self.new}


def replacing(group: Group, earlier: list[str]) -> AbstractContextManager[Staged]:
    """Give a place to stage arrays, which then replace the arrays named in `earlier`."""
    return (_in_session if isinstance(group.keys, SessionKeys) else _journalled)(group, earlier)


@contextmanager
def _in_session(group: Group, earlier: list[str]) -> Iterator[Staged]:
    memory = open_keys({})
    staged = Staged(Group(memory, "", group.zarr_format), "")
    yield staged
    group.create()
    for name in earlier:
        group.keys.clear(group.key(name))
    for name, documents in staged.documents.items():
        documents["zarr.json"]["chunk_key_encoding"] = NESTED_KEYS
        group.show(name, documents)
    each(lambda key: copy(memory, key, group.keys, group.key(*key.split("."))), staged.chunks)


@contextmanager
def _journalled(group: Group, earlier: list[str]) -> Iterator[Staged]:
    staged = Staged(group, join(STAGING, uuid.uuid4().hex))
    try:
        group.create()
        yield staged
        journal = Journal(staged.folder, staged.chunks, staged.documents, earlier)
        _check_staged(group, journal, "Every Dask worker must see the same store as this process.")
        write_json(group.keys, group.key(JOURNAL), asdict(journal))
    except BaseException:
        with suppress(Exception):  # The first error says more, and the next write tidies up.
            _tidy(group)
        raise
    _complete(group, journal)
    _tidy(group)


def read_journal(group: Group) -> Any:
    """Return the journal of an interrupted write, or None."""
    if isinstance(group.keys, SessionKeys):
        return None
    return read_json(group.keys, group.key(JOURNAL))


def settle(group: Group) -> None:
    """Complete or roll back an interrupted write, if there was one."""
    group.keys.detach(group.key(STAGING))  # Another store's write is not this one's to finish.
    if record := read_journal(group):
        journal = Journal(**record)
        way_out = f"To give up the interrupted write, delete {group.key(STAGING)!r} in the store."
        # The journal names what gets deleted, so it must not reach outside the group.
        paths = [*journal.names, *journal.chunks, journal.folder]
        if any(part in ("", ".", "..") for path in paths for part in path.split("/")):
            raise ValueError(f"The journal of an interrupted write is damaged. {way_out}")
        users = {name for name in journal.names if _is_users(group, journal, name)}
        if not journal.new or (not journal.earlier and not group.documents(LABELS)):
            # A removal, or a first result that nobody has seen, so the next attempt starts afresh.
            _remove(group, journal.names - users)
        elif users:
            raise ValueError(
                f"An interrupted write needs the name {min(users)!r}, which a variable of yours "
                f"has taken since. Rename that variable. {way_out}"
            )
        else:
            _check_staged(group, journal, way_out)
            _complete(group, journal)
    if STAGING in group.keys.children(group.path):
        _tidy(group)


def _is_users(group: Group, journal: Journal, name: str) -> bool:
    documents = group.documents(name)
    if not documents:
        return group.is_group(group.key(name))
    # As text, because a NaN attribute differs from itself.
    as_staged = json.dumps(documents) == json.dumps(journal.new.get(name))
    return not as_staged and attributes(documents).get(MARK) != name


def _check_staged(group: Group, journal: Journal, remedy: str) -> None:
    missing = set(journal.chunks) - set(group.keys.below(group.key(journal.folder)))
    if missing:
        raise OSError(
            f"{len(missing)} staged chunks, such as {min(missing)!r}, are not in the store, "
            f"so nothing was replaced. {remedy}"
        )


def _remove(group: Group, names: Collection[str]) -> None:
    group.reindex(drop=names, add={})
    present = group.keys.children(group.path).intersection(names)
    if LABELS in present:
        group.hide(LABELS)
    each(group.hide, present - {LABELS})
    each(group.keys.clear, map(group.key, present))


def _complete(group: Group, journal: Journal) -> None:
    def place(chunk: str) -> None:
        copy(group.keys, group.key(journal.folder, chunk), group.keys, group.key(chunk))

    _remove(group, journal.names)
    each(place, journal.chunks)
    each(lambda name: group.show(name, journal.new[name]), journal.new.keys() - {LABELS})
    if journal.new:
        group.show(LABELS, journal.new[LABELS])
    group.reindex(drop=(), add=journal.new)
    group.evict(journal.names, journal.chunks)


def _tidy(group: Group) -> None:
    # The journal goes first: it vouches for the staged chunks.
    group.keys.delete(group.key(JOURNAL))
    group.keys.clear(group.key(STAGING))
