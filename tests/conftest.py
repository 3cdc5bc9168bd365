import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from rightsizer_tools.cli.main import main
from rightsizer_tools.local.isolation import isolate

isolate()
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


def pytest_runtest_setup(item):
    if item.get_closest_marker("spark") and not shutil.which("java"):
        pytest.skip("real Spark needs Java")


@pytest.fixture(scope="session")
def recorded():
    return ROOT / "tests/data/recorded"


@pytest.fixture(scope="session")
def public_data():
    folder = ROOT.parent / "shared/data/public"
    if not folder.is_dir():
        pytest.skip("other people's logs and traces are not part of this repository")
    return folder


@pytest.fixture
def cli():
    """cli("profile", path, "--json") gives click's result, with stdout and stderr apart."""
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
