"""Lay tables and notes out for a terminal or a notebook."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from xdrifter.export import page

_WIDTH = 100
_INDENT = 16
_OF_NAMES = ("cluster", "name", "region", "regions", "from", "to")  # These read from the left.


@dataclass(frozen=True)
class Printout:
    """What a finding prints. Each of its `parts` is a table of text, or a note."""

    title: str
    parts: Sequence[pd.DataFrame | str]

    def text(self) -> str:
        """Return lines of text, with a blank one before each further table."""
        return "\n".join([f"<xdrifter itinerary: {self.title}>", *self._lines()])

    def html(self) -> str:
        """Return HTML that takes the notebook's own style."""
        parts = [
            page.element("p", part) if isinstance(part, str) else page.table(part)
            for part in self.parts
        ]
        title = page.element("strong", self.title[0].upper() + self.title[1:])
        # A notebook would typeset a name that holds dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{title}{"".join(parts)}</div>'

    def _lines(self) -> Iterator[str]:
        for number, part in enumerate(self.parts):
            if isinstance(part, str):
                for note in part.splitlines():
                    yield from textwrap.wrap(note, _WIDTH)
                continue
            if number:
                yield ""
            # The blank keeps apart columns whose cells hold blanks of their own.
            padded = part.map(" {}".format).rename(columns=" {}".format)
            yield from map(str.rstrip, as_text(padded).splitlines())


def as_text(table: pd.DataFrame) -> str:
    """Lay a table out for the terminal."""
    if table.empty:
        return "  ".join(map(str, table.columns))
    table = table.copy()
    for name in table.columns[table.columns.str.strip().isin(_OF_NAMES)]:
        width = max(len(str(cell)) for cell in [name, *table[name]])
        table[name] = [str(cell).ljust(width) for cell in table[name]]
        table = table.rename(columns={name: name.ljust(width)})
    return str(table.to_string(index=False, col_space=9 if table.shape[1] < 9 else 5))


def listing(title: str, lines: Mapping[str, str]) -> str:
    """Lay named lines out as the accessor's repr."""
    named = (f"  {name}".ljust(_INDENT) + text for name, text in lines.items())
    indented = (row.replace("\n", "\n" + " " * _INDENT) for row in named)
    return "\n".join([f"<xdrifter itinerary: {title}>", *indented])
