"""Python code that repeats the run behind a result."""

from xdrifter.common import spell_call
from xdrifter.files.origin import Origin
from xdrifter.result import Result
from xdrifter.result.legend import Legend
from xdrifter.result.summary import chosen_by


def code(result: Result, origin: Origin) -> list[str]:
    """Return lines of Python that leave the same result in ``out``."""
    recipe, legend = result.recipe, Legend.stored_in(result.dataset)
    sources = origin.sources or ["YOUR_ARCHIVE"]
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
    lines.append(f"out = {recipe.method.code(recipe.counting)}")
    if result.has("boundary_verdict") and chosen_by(result) != "evidence":
        lines.append("out = out.itinerary.boundaries()")
    for option, texts in (("names", legend.names), ("colours", legend.colours)):
        if given := {label: text for label, text in enumerate(texts) if text}:
            lines.append(f"out = out.itinerary.annotate({option}={given!r})")
    return lines
