"""How a result was made: the only reader and writer of its JSON."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from xdrifter.counts import Counts, Source
from xdrifter.methods import AlmostInvariant, ByDistance, Itinerary, Method, Predicted
from xdrifter.options import Closeness, Counting, Cut
from xdrifter.tracks.selection import Selection

FORMAT_VERSION = 2

_FORMAT_1_AGROUND_SPEED = 0.5


@dataclass(frozen=True)
class Recipe:
    """All that repeats a result. `shape` is that of G, and `coords` names what describes it."""

    method: Method
    counting: Counting
    selection: Selection
    source: Source
    shape: tuple[int, ...]
    coords: tuple[str, ...]

    @classmethod
    def of(cls, counts: Counts, method: Method) -> Recipe:
        shape, coords = counts.matrix.shape, tuple(counts.coords)
        return cls(method, counts.counting, counts.selection, counts.source, shape, coords)

    @classmethod
    def from_json(cls, text: str) -> Recipe:
        record = json.loads(text)
        return cls(
            _method(record.get("method", {})),
            cls.counting_in(text),
            Selection.from_records(record["selection"]),
            Source(**record["source"]),
            tuple(record.get("shape", ())),
            tuple(record.get("coords", ())),
        )

    @staticmethod
    def counting_in(text: str) -> Counting:
        """Read the options of counting alone, which is all that a finding needs to be drawn."""
        record = json.loads(text)
        options = record["options"]
        if "format" not in record:
            options["drop_bad_fixes"] = False
            if options.get("drop_aground") is True:
                options["drop_aground"] = _FORMAT_1_AGROUND_SPEED
        return Counting.among(options)

    def to_json(self, source: bool = True) -> str:
        """A finding leaves the `source` out, since it does not depend on the layout."""
        record = {
            "format": FORMAT_VERSION,  # G has no other place for it.
            "method": self.method.record(),
            "options": self.counting.arguments(),
            "selection": self.selection.records(),
        }
        counted = {"source": asdict(self.source), "shape": self.shape, "coords": self.coords}
        return json.dumps({**record, **counted} if source else record)


def _method(record: Mapping[str, Any]) -> Method:
    record = {"weights": "counts", "rounding": "paper", **record}  # Format 1 knew no others.
    match record:
        case {"method": "distance"}:
            return ByDistance(Closeness.among(record))
        case {"method": "predicted", **others}:
            return Predicted(Cut.among(others))
        case {"lag": lag}:
            return AlmostInvariant(Cut.among(record), lag)
        case {"method": _}:
            return Itinerary(Cut.among(record))
    return Method()
