import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings, which are not ours to ship."""
    folder = os.environ.get("TOLMAN_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("TOLMAN_TEST_DATA does not name a folder of real recordings")
    return Path(folder)
