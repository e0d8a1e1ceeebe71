"""How a Dataset was opened, which `open_dataset` leaves in its ``encoding`` for the report."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field

import xarray as xr

from xdrifter.locations import without_credentials
from xdrifter.tracks import MARK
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
    sizes: Mapping[Hashable, int] = field(default_factory=dict)

    @staticmethod
    def of(dataset: xr.Dataset) -> Origin:
        """Return what was noted, unless the Dataset has since been cut or joined to another."""
        origin: Origin = dataset.encoding.get(_KEY, Origin())
        return origin if origin.sizes.items() <= dataset.sizes.items() else Origin()


def note_origin(dataset: xr.Dataset, call: Call, warnings: Iterable[str]) -> None:
    """Record the call that opened a Dataset and the warnings that it gave, without secrets."""
    reading = {
        name: value if name in _HARMLESS else f"YOUR_{name.upper()}"
        for name, value in call.arguments.items()
    }
    cleaned = [without_credentials(each, []) for each in warnings]
    # An earlier result's own dimensions change whenever it is replaced.
    own = [each for name, each in dataset.variables.items() if each.attrs.get(MARK) != name]
    sizes = {dim: size for each in own for dim, size in each.sizes.items()}
    dataset.encoding[_KEY] = Origin(call.sources, reading, cleaned, sizes=sizes)
