import os
from pathlib import Path

import pytest
from hypothesis import settings
from typer.testing import CliRunner

from harness.cli import app

os.environ["OMP_NUM_THREADS"] = "1"  # On a busy machine, torch's threads wait for each other.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings: wibasl/, gestures/ and odd/."""
    folder = os.environ.get("CSI_HARNESS_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("CSI_HARNESS_DATA does not name the real recordings")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def cli():
    """Runs `harness ARGUMENTS...` in this process. A traceback fails the test."""
    return lambda *arguments, **options: CliRunner().invoke(
        app, list(map(str, arguments)), catch_exceptions=False, **options
    )
