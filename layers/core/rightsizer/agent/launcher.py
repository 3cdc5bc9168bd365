"""The entry point of a shaped run: starts the agent, then becomes the user's script.

Arguments: SCRIPT BRIEFING_PART... end-of-briefing USER_ARGUMENT...
The bundle holds this as `__main__.py`. It must work even if the agent can't be imported.
"""

from __future__ import annotations

import builtins
import os
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType

END_OF_BRIEFING = "end-of-briefing"


def main() -> None:
    end = sys.argv.index(END_OF_BRIEFING)
    script = _find(sys.argv[1])
    _start_agent("".join(sys.argv[2:end]))
    sys.argv[:] = [script, *sys.argv[end + 1 :]]
    sys.path[0] = os.path.dirname(os.path.realpath(script))  # noqa: PTH120
    # runpy would put this module back afterwards, under the feet of threads and exit handlers.
    module = ModuleType("__main__")
    loader = SourceFileLoader("__main__", script)
    vars(module).update(__file__=script, __loader__=loader, __cached__=None, __builtins__=builtins)
    sys.modules["__main__"] = module
    exec(compile(loader.get_data(script), script, "exec", dont_inherit=True), vars(module))


def _find(script: str) -> str:
    """A bare name was sent with --py-files, which spark-submit downloads and puts on PYTHONPATH."""
    for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep):
        path = os.path.join(folder, script)  # noqa: PTH118
        if os.path.isfile(path):  # noqa: PTH113
            return path
    raise SystemExit(f"rightsizer: can't open the job's entry point {script}")


def _start_agent(briefing: str) -> None:
    try:
        from rightsizer.agent.loop import start

        start(briefing)
    except Exception as error:
        print(f"rightsizer: shaping is off after {type(error).__name__} at start-up.", file=sys.stderr)
    # The job may ship modules of these names itself.
    for name in [name for name in sys.modules if name.partition(".")[0] == "rightsizer"]:
        del sys.modules[name]


if __name__ == "__main__":
    main()
