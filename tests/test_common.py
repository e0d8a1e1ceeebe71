from concurrent.futures import ThreadPoolExecutor

import pytest

from xdrifter.common import XdrifterWarning, caught_warnings, warn


def test_catching_warnings_hides_none_of_another_thread():
    with caught_warnings() as caught:
        warn("mine")
        with pytest.warns(XdrifterWarning, match="another's"):
            ThreadPoolExecutor(1).submit(warn, "another's").result()
    assert caught == ["mine"]
