"""Tables and notes under one title, laid out for a terminal or a notebook."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from xdrifter.export import page, tables

_WIDTH = 100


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
            yield from map(str.rstrip, tables.as_text(padded).splitlines())
