"""Python code that repeats the run behind a result."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from xdrifter.common import spell_call
from xdrifter.locations import shown
from xdrifter.result import Recipe


@dataclass(frozen=True)
class Origin:
    """What a result does not record: where its fixes lie, and how they were opened."""

    sources: list[str] = field(default_factory=list)
    reading: Mapping[str, object] = field(default_factory=dict)
    where: str | None = None  # The variable that was the mask of ``select(where=...)``.


def code(recipe: Recipe, origin: Origin) -> list[str]:
    """Return lines of Python that leave the same result in ``out``."""
    sources = [shown(source) for source in origin.sources] or ["YOUR_ARCHIVE"]
    opening = spell_call(
        "xdrifter.open_dataset", origin.reading, sources if sources[1:] else sources[0]
    )
    lines = ["import xdrifter", "", f"ds = {opening}"]
    for name, value in recipe.selection.criteria:
        spelled, remark = repr(slice(*value) if name == "time" else value), ""
        if name == "where" and origin.where is not None:
            spelled = f"ds[{origin.where!r}]"
        elif name == "where":
            spelled, remark = "YOUR_MASK", f"  # Recorded as {value!r}."
        elif isinstance(value, list):
            spelled = spelled.replace("inf", "float('inf')")
        geometry = recipe.counting.geometry
        lines.append(f"ds = ds.itinerary.select({name}={spelled}, {geometry=}){remark}")
    return [*lines, f"out = {recipe.method.code(recipe.counting)}"]
