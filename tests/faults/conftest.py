from tests.stack.conftest import deploy  # noqa: F401
