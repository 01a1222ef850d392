import shutil

import pytest

from support.released import V1


@pytest.fixture(autouse=True)
def copied(isolated, tmp_path):
    """Each test works among copies, since even reading a run writes beside it."""
    shutil.copytree(V1, tmp_path, dirs_exist_ok=True)
