"""Runs a command with no more CPU than a full node would give its request. It needs Linux, and not root.

python full_node.py CORES FIRST_CPU COMMAND...

Whole cores are held by affinity. For a fraction, a competing process takes the rest of the last core. Either
way the command's threads wait in the run queue, as they would on a node, which stopping them would hide.
"""

import math
import os
import sys
import time

_PERIOD_S = 0.05
_LOWEST_PRIORITY = 19


def _compete(cpu: int, share: float) -> None:
    os.sched_setaffinity(0, [cpu])
    while True:
        began = time.monotonic()
        while time.monotonic() < began + share * _PERIOD_S:
            pass
        time.sleep((1 - share) * _PERIOD_S)


def main() -> None:
    cores, first, command = float(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]
    available = sorted(os.sched_getaffinity(0))
    if cores < len(available):
        cpus = [available[(first + step) % len(available)] for step in range(math.ceil(cores))]
        os.sched_setaffinity(0, cpus)
        if share := len(cpus) - cores:
            # Forked twice, so that it ends with the pod's session and isn't measured as the command's child.
            if not os.fork():
                if not os.fork():
                    _compete(cpus[-1], share)
                os._exit(0)
            os.wait()
            # However many threads the command has, the competitor must get its share.
            os.nice(_LOWEST_PRIORITY)
    os.execvp(command[0], command)


if __name__ == "__main__":
    main()
