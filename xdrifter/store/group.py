"""A Zarr group's metadata in formats 2 and 3: which arrays readers see.

Readers find an array through its documents or through a consolidated index. Chunks without
either are invisible.
"""

import json
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from xdrifter.common import check_type
from xdrifter.locations import StorageOptions
from xdrifter.result import LABELS, MARK
from xdrifter.store.errors import describe, plain_refusals
from xdrifter.store.keys import LOCK, STAGING, ZARR_3, Keys, SessionKeys, join, open_keys
from xdrifter.threads import each

# An array's metadata, by file name.
type Documents = dict[str, Any]

# In the order of writing: an array exists from the moment that its last document does.
ARRAY_FILES = {2: (".zattrs", ".zarray"), 3: ("zarr.json",)}
GROUP_FILE = {2: ".zgroup", 3: "zarr.json"}
INDEX_FILE = {2: ".zmetadata", 3: "zarr.json"}
EMPTY_GROUP = {
    2: {"zarr_format": 2},
    3: {"zarr_format": 3, "node_type": "group", "attributes": {}},
}
# zarr-python 2, which clouddrift needs, reads no other.
NEW_STORE_FORMAT = 2
# The parent and the name in a path or in a URL that is neither chained nor signed.
LAST_STEP = re.compile(r"(?!.*::)([^?]*[^/:?])/([^/.?][^/?]*)/*")


def read_json(keys: Keys, key: str) -> Any:
    """Return the JSON document at `key`, or None."""
    value = keys.get(key)
    return None if value is None else json.loads(value)


def write_json(keys: Keys, key: str, document: Any) -> None:
    """Put a JSON document at `key`."""
    keys.put(key, json.dumps(document, indent=2).encode())


def attributes(documents: Documents) -> dict[str, Any]:
    """Return an array's attributes."""
    return documents.get(".zattrs") or documents.get("zarr.json", {}).get("attributes", {})


def _format(keys: Keys) -> int | None:
    if isinstance(keys, SessionKeys):
        return 3
    root = keys.children("")
    return 3 if "zarr.json" in root else 2 if ".zgroup" in root else None


def _enclosing_format(keys: Keys, path: str) -> int | None:
    """Return the format of the group at the root of `keys`, if a write to `path` must heed it."""
    # Access often ends at the user's own prefix.
    with suppress(PermissionError), plain_refusals():
        for zarr_format in (3, 2):
            group = Group(keys, path, zarr_format)
            if group.is_group(""):  # The root may be too large to list.
                if not group.is_indexed(LABELS):  # Else its index would describe other chunks.
                    keys.check_writable()
                return zarr_format
    return None


@dataclass(frozen=True)
class Group:
    """The group at `path` in a store. It need not exist yet."""

    keys: Keys
    path: str
    zarr_format: int

    @classmethod
    def locate(cls, store: Any, path: str | None, storage_options: StorageOptions) -> Group:
        """Find the store's format, and refuse a place that holds anything but a group."""
        check_type("group", path, str | None, "'runs/a'")
        check_type("storage_options", storage_options, Mapping | None, "{'profile': 'lab'}")
        parts = [part for part in (path or "").split("/") if part]
        if any(part.startswith(".") for part in parts):
            raise ValueError(f"group={path!r} has a part that starts with a dot. Rename it.")
        keys, where = open_keys(store, storage_options, join(*parts, STAGING)), describe(store)
        found = _format(keys)
        # A path may lead into a store, whose index and lock then cover this group too.
        while isinstance(keys.source, str) and (step := LAST_STEP.fullmatch(keys.source)):
            outer = open_keys(step[1], keys.options, join(step[2], *parts, STAGING))
            outer_format = _enclosing_format(outer, join(step[2], *parts))
            if not outer_format or found not in (None, outer_format):
                break
            keys, parts, found = outer, [step[2], *parts], outer_format
        zarr_format = found or NEW_STORE_FORMAT
        if zarr_format == 3 and not ZARR_3:
            raise ValueError(f"{where} is in Zarr format 3. Install zarr>=3 to write to it.")
        group = cls(keys, "/".join(parts), zarr_format)
        for folder in group.lineage():
            # In this order, because another writer may be creating the group.
            if group.holds_data(folder) and not group.is_group(folder):
                place = f"{folder!r} in {where}" if folder else where
                raise FileExistsError(
                    f"{place} exists and is not a Zarr group. Choose a new or empty path."
                )
        return group

    def key(self, *parts: str) -> str:
        """Return the key of something in this group."""
        return join(self.path, *parts)

    def lineage(self) -> list[str]:
        """Return the paths from the root down to this group."""
        parts = self.path.split("/") if self.path else []
        return ["/".join(parts[:depth]) for depth in range(len(parts) + 1)]

    def is_group(self, folder: str) -> bool:
        """Tell whether the store has a group at `folder`."""
        document = read_json(self.keys, join(folder, GROUP_FILE[self.zarr_format]))
        return document is not None and document.get("node_type", "group") == "group"

    def holds_data(self, folder: str, besides: Collection[str] = ()) -> bool:
        """Tell whether `folder`, in this group's lineage, holds more than the way to staging."""
        step = self.key(STAGING).removeprefix(folder).lstrip("/").split("/")[0]
        names = {n for n in self.keys.children(folder) if not n.startswith(LOCK)} - {*besides}
        if any(self.keys.holds_files(join(folder, n)) for n in sorted(names - {step, STAGING})):
            return True
        return step in names - {STAGING} and self.holds_data(join(folder, step))

    def create(self) -> None:
        """Make the groups that are missing. A new store gets a consolidated index."""
        file, empty = GROUP_FILE[self.zarr_format], EMPTY_GROUP[self.zarr_format]
        for folder in self.lineage():
            if not self.is_group(folder):
                write_json(self.keys, join(folder, file), empty)
            if not folder and self.zarr_format == 2 and not self.holds_data("", besides=[file]):
                index = {"zarr_consolidated_format": 1, "metadata": {file: empty}}
                write_json(self.keys, INDEX_FILE[2], index)

    def documents(self, name: str) -> Documents:
        """Return the documents of the array `name`, or none if readers see no such array."""
        files = ARRAY_FILES[self.zarr_format]
        found = {file: read_json(self.keys, self.key(name, file)) for file in files}
        if found[files[-1]] is None:
            return {}
        return {file: document for file, document in found.items() if document is not None}

    def result_names(self) -> list[str]:
        """Return the arrays that belong to a result, which need not fit the others any more."""
        names = [n for n in self.keys.children(self.path) if "." not in n]
        found = zip(names, each(self.documents, names), strict=True)
        return sorted(name for name, documents in found if attributes(documents).get(MARK) == name)

    def show(self, name: str, documents: Documents) -> None:
        """Make an array, whose chunks are in place, visible without an index."""
        for file in ARRAY_FILES[self.zarr_format]:
            write_json(self.keys, self.key(name, file), documents[file])

    def hide(self, name: str) -> None:
        """Make an array invisible without an index."""
        self.keys.detach(self.key(name))
        self.keys.delete(self.key(name, ARRAY_FILES[self.zarr_format][-1]))

    def is_indexed(self, name: str) -> bool:
        """Tell whether the root's consolidated index lists the array `name`."""
        index = self._index(read_json(self.keys, INDEX_FILE[self.zarr_format]) or {})
        entries = index["metadata"] if index else {}
        return self._edited(entries, "", [name], {}) != entries

    def _index(self, document: Any) -> Any:
        return document.get("consolidated_metadata") if self.zarr_format == 3 else document

    def reindex(self, drop: Collection[str], add: dict[str, Documents]) -> None:
        """Edit every consolidated index that covers this group, each in one put.

        Consolidating afresh would change which of the user's variables readers see.
        """
        for folder in self.lineage():
            key = join(folder, INDEX_FILE[self.zarr_format])
            document = read_json(self.keys, key) or {}
            if not (index := self._index(document)):
                continue
            entries = self._edited(index["metadata"], folder, drop, add)
            if entries != index["metadata"]:
                # zarr-python 3 needs each group's members to be adjacent.
                index["metadata"] = dict(sorted(entries.items()))
                write_json(self.keys, key, document)

    def evict(self, names: Collection[str], chunks: Collection[str]) -> None:
        """Drop cached copies of the indexes, of some arrays' documents, and of some chunks."""
        documents = [join(name, file) for name in names for file in ARRAY_FILES[self.zarr_format]]
        indexes = [join(folder, INDEX_FILE[self.zarr_format]) for folder in self.lineage()]
        self.keys.evict([*indexes, *map(self.key, [*documents, *chunks])])

    def _edited(
        self, entries: dict[str, Any], top: str, drop: Collection[str], add: dict[str, Documents]
    ) -> dict[str, Any]:
        """Return the entries of the index in the group `top`, after the change."""

        def entry(path: str, file: str) -> str:
            return join(path.removeprefix(top).lstrip("/"), file if self.zarr_format == 2 else "")

        files, group_file = ARRAY_FILES[self.zarr_format], GROUP_FILE[self.zarr_format]
        gone = {entry(self.key(name), file) for name in drop for file in files}
        edited = {name: value for name, value in entries.items() if name not in gone}
        for folder in self.lineage():
            if add and len(folder) > len(top) and entry(folder, group_file) not in edited:
                edited[entry(folder, group_file)] = read_json(self.keys, join(folder, group_file))
        for name, documents in add.items():
            edited |= {entry(self.key(name), file): documents[file] for file in files}
        return edited
