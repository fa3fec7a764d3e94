"""The twin of worker.rb for Python peers: `python3 worker.py LIBRARY DEVICE`."""

import ctypes
import json
import sys
from pathlib import Path
from resource import RUSAGE_SELF, getrusage
from time import perf_counter

# Ruby turns huge pages off for itself and its children. A Python started from a shell has them, and NumPy is several
# times faster for it.
PR_SET_THP_DISABLE = 41
ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, *[ctypes.c_ulong(0)] * 4)

sys.dont_write_bytecode = True
sys.path += [str(Path(__file__).parent.parent / folder) for folder in ("workloads", "programs")]

import peers  # noqa: E402
import workloads  # noqa: E402

SHORTEST_BATCH = 0.001
SLOW_CALL = 1.0
SETTLING_CALL = 0.25
SETTLING_ROUNDS = 10


class Worker:
    def __init__(self, library, seconds=None, warm_up=None, **_):
        """Without `seconds`, each case is only called once."""
        self.library, self.seconds, self.warm_up = library, seconds, warm_up
        self.setup = self.scope = self.call = None
        self.batch = 1

    def measure(self, setup, work, **_):
        if setup != self.setup:
            self.setup = self.call = None
            self.scope = {"lib": self.library, "xp": self.library.xp, "workloads": workloads}
            exec(setup, self.scope)
            self.library.finish(list(self.scope.values()))
            self.setup = setup
        self.call, self.batch = eval(f"lambda: ({work})", self.scope), 1
        first = self.timed(1)
        if self.seconds is None:
            return {}
        windows = 1 if self.settle() > SLOW_CALL else 3
        typical = sorted(self.mean_over(self.seconds / 3) for _ in range(windows))[windows // 2]
        return {"microseconds": typical * 1e6, "first_ms": first * 1e3}

    def settle(self):
        for _ in range(SETTLING_ROUNDS):
            faults = getrusage(RUSAGE_SELF).ru_minflt
            mean = self.mean_over(self.warm_up)
            if getrusage(RUSAGE_SELF).ru_minflt == faults or mean > SETTLING_CALL:
                break
        return mean

    def mean_over(self, seconds):
        spent = calls = 0
        while spent <= seconds:
            batch_time = self.timed(self.batch)
            spent += batch_time
            calls += self.batch
            if batch_time < SHORTEST_BATCH:
                self.batch *= 2
        return spent / calls

    def timed(self, count):
        call, finish = self.call, self.library.finish
        start = perf_counter()
        for _ in range(count):
            finish(call())
        return perf_counter() - start


request = json.load(sys.stdin)
rows, sys.stdout = sys.stdout, sys.stderr  # libraries print too
worker = Worker(peers.LIBRARIES[sys.argv[1]](sys.argv[2]), **request["timing"])
for case in request["cases"]:
    try:
        row = worker.measure(**case)
    except NotImplementedError:
        row = {}
    except Exception as error:
        row = {"problem": f"{type(error).__name__}: {error}".splitlines()[0]}
    print(json.dumps({"name": case["name"], **row}), file=rows, flush=True)
