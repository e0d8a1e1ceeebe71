"""Which boundaries between regions hold water back, judged from the drifters themselves."""

from xdrifter.evidence.contacts import Contacts
from xdrifter.evidence.journeys import Journeys
from xdrifter.evidence.leaks import Crossings, boundary_variables

__all__ = ["Contacts", "Crossings", "Journeys", "boundary_variables"]
