from tests.team.conftest import deploy, enter  # noqa: F401
