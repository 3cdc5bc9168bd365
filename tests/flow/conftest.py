from contextlib import ExitStack

import pytest

from rightsizer_tools.local.moto_shortcuts import FastStack
from tests.flow.rig import assembly, config
from tests.stack.rig import MIDNIGHT, heap_replay


@pytest.fixture
def deploy():
    """deploy(flow, mode, **changes by layer) gives an entered local stack where only that flow is on."""
    with ExitStack() as entered:
        stacks = []

        def enter(flow="clicks", mode="apply", **layers):
            stack = FastStack(config(flow, mode, **layers), heap_replay("join"), assembly(), MIDNIGHT)
            stacks.append(entered.enter_context(stack))
            return stack

        yield enter
    assert [denial for stack in stacks for denial in stack.iam.denied] == []
