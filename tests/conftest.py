import os
from pathlib import Path

import pytest

os.environ["MPLBACKEND"] = "Agg"


@pytest.fixture(scope="session")
def data():
    """The folder of real drifter files, which are not part of the repository."""
    folder = os.environ.get("XDRIFTER_TEST_DATA")
    if not folder:
        pytest.skip("XDRIFTER_TEST_DATA does not name the folder of real drifter files")
    return Path(folder)
