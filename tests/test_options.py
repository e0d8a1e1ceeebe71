"""Each option has one home, which the accessor and the command follow."""

import inspect
from dataclasses import fields

import pytest

from xdrifter import ItineraryAccessor
from xdrifter.cli import main
from xdrifter.options import Closeness, Counting, Cut


@pytest.mark.parametrize(
    ("call", "groups", "lacking"),
    [
        ("counts", [Counting], set()),
        ("cluster", [Cut, Counting], set()),
        ("almost_invariant", [Cut, Counting], {"refine", "weights"}),
        ("cluster_by_distance", [Closeness, Counting], set()),
    ],
)
def test_signatures_name_and_document_every_option_with_its_default(call, groups, lacking):
    method = getattr(ItineraryAccessor, call)
    parameters = inspect.signature(method).parameters
    defaults = {each.name: each.default for group in groups for each in fields(group)}
    assert defaults.keys() - parameters.keys() == lacking
    for name in defaults.keys() - lacking:
        assert parameters[name].default in (defaults[name], inspect.Parameter.empty)
        assert name in method.__doc__


def test_the_command_has_a_flag_for_every_option(capsys):
    with pytest.raises(SystemExit):
        main(["cluster", "--help"])
    shown = capsys.readouterr().out
    for option in (each for group in (Counting, Cut, Closeness) for each in fields(group)):
        assert (option.metadata["flag"] or f"--{option.name.replace('_', '-')}") in shown
