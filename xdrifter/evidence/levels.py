"""How far down a tree of splits the evidence reaches."""

import numpy as np
from scipy.sparse import csr_array

from xdrifter.counts import Counts
from xdrifter.evidence.contacts import Contacts
from xdrifter.evidence.journeys import Journeys
from xdrifter.evidence.leaks import Crossings
from xdrifter.spectral import Tree
from xdrifter.spectral.weights import vote

DEEPEST = 30

_SMALLEST_SEA = 10  # Segments. Fewer that meet no others are strays.

# Stricter than a verdict's interval, since one false split keeps all those before it.
_LIMIT, _STANDARD_ERRORS = 0.85, 2.5
# A cut seeks out chance gaps between tracks, so fewer drifters than this must show more.
_MANY_DRIFTERS = 120


def supported_level(tree: Tree, counts: Counts, voters: csr_array, journeys: Journeys) -> int:
    """Return the number of clusters after the last split that holds water back."""
    crossings = Crossings.of(journeys, counts, voters, tree.labels)
    for split in reversed(np.flatnonzero(tree.parent >= 0)):
        parent, ancestor = tree.parent[split], tree.ancestors(split + 1)
        side = (ancestor == split).astype(int) - (ancestor == parent)
        across = side[crossings.origin] * side[crossings.destination] < 0
        leaks = crossings.leaks(np.where(across, 0, -1), 1)
        scarcity = max(1, _MANY_DRIFTERS / max(leaks.drifters[0], 1))
        if not leaks.lie_under(_LIMIT, _STANDARD_ERRORS * scarcity**0.5)[0]:
            continue
        contacts = Contacts.of(counts, vote(voters, tree.cut(split + 1).labels))
        is_own = (contacts.first == parent) & (contacts.second == split)
        if not np.any(contacts.tracks_end & is_own):
            return int(split) + 1
    seas = tree.cut(int(np.sum(tree.parent < 0))).branch
    return max(1, int(np.sum(np.bincount(seas[seas >= 0]) >= _SMALLEST_SEA)))
