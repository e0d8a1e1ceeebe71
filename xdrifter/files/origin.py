"""How a Dataset was opened, which `open_dataset` leaves in its ``encoding`` for the report."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import xarray as xr

from xdrifter.locations import without_credentials
from xdrifter.tracks.naming import FLAGS, ROLES, Call

_KEY = "xdrifter_origin"
# Any other option goes to another library, and may hold a secret.
_HARMLESS = {*ROLES, *FLAGS, "rename", "drop_variables"}


@dataclass(frozen=True)
class Origin:
    """What a result does not record: where its fixes lie, and how they were opened."""

    sources: list[str] = field(default_factory=list)
    reading: Mapping[str, object] = field(default_factory=dict)
    warnings: list[str] | None = None  # None if they are not known.
    where: str | None = None  # The variable that was the mask of ``select(where=...)``.

    @staticmethod
    def of(dataset: xr.Dataset) -> Origin:
        origin: Origin = dataset.encoding.get(_KEY, Origin())
        return origin


def note_origin(dataset: xr.Dataset, call: Call, warnings: Iterable[str]) -> None:
    """Record the call that opened a Dataset and the warnings that it gave, without secrets."""
    reading = {
        name: value if name in _HARMLESS else f"YOUR_{name.upper()}"
        for name, value in call.arguments.items()
    }
    cleaned = [without_credentials(each, []) for each in warnings]
    dataset.encoding[_KEY] = Origin(call.sources, reading, cleaned)
