"""Python code that repeats the run behind a result."""

from dataclasses import dataclass, field
from typing import Any

from xdrifter.locations import shown
from xdrifter.result.format import PREDICTED


@dataclass(frozen=True)
class Origin:
    """What a result does not record: where its fixes lie, and how they were opened."""

    sources: list[str] = field(default_factory=list)
    reading: dict[str, Any] = field(default_factory=dict)
    where: str | None = None  # The variable that was the mask of ``select(where=...)``.


def recipe(parameters: dict[str, Any], origin: Origin) -> list[str]:
    """Return lines of Python that leave the same result in ``out``."""
    sources = [shown(source) for source in origin.sources] or ["YOUR_ARCHIVE"]
    opening = call("xdrifter.open_dataset", origin.reading, sources if sources[1:] else sources[0])
    lines = ["import xdrifter", "", f"ds = {opening}"]
    options, method = parameters["options"], dict(parameters["method"])
    for criterion in parameters["selection"]:
        ((name, value),) = criterion.items()
        spelled, remark = repr(slice(*value) if name == "time" else value), ""
        if name == "where" and origin.where is not None:
            spelled = f"ds[{origin.where!r}]"
        elif name == "where":
            spelled, remark = "YOUR_MASK", f"  # Recorded as {value!r}."
        elif isinstance(value, list):
            spelled = spelled.replace("inf", "float('inf')")
        geometry = options["geometry"]
        lines.append(f"ds = ds.itinerary.select({name}={spelled}, {geometry=}){remark}")
    if method["method"] == PREDICTED:
        return [*lines, "out = YOUR_TRAINED_RESULT.itinerary.predict(ds)"]
    function = "almost_invariant" if "lag" in method else "cluster"
    if "radius" in method:
        function = "cluster_by_distance"
        del method["method"], method["min_cluster_size"]
    return [*lines, f"out = {call(f'ds.itinerary.{function}', method | options)}"]


def call(function: str, keywords: dict[str, Any], *arguments: Any) -> str:
    """Write a call, with one argument to a line if it is long."""
    parts = [*map(repr, arguments), *(f"{name}={value!r}" for name, value in keywords.items())]
    if len(line := f"{function}({', '.join(parts)})") <= 80:
        return line
    return "\n".join([f"{function}(", *(f"    {part}," for part in parts), ")"])
