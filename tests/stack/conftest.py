from contextlib import ExitStack

import pytest

from tests.stack.rig import local_stack


@pytest.fixture
def deploy():
    """deploy(engine, **keys of the job `orders`) gives an entered local stack."""
    stacks = []
    with ExitStack() as entered:

        def enter(engine=None, **orders):
            stacks.append(entered.enter_context(local_stack(engine, **orders)))
            return stacks[-1]

        yield enter
    assert [denial for stack in stacks for denial in stack.iam.denied] == []
