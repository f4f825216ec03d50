"""What a population costs for each agent, and what its driver needs in memory.

    python benchmarks/population.py [--agents 60 600] [--workers 1] [--on TARGET]

Each size is a whole run of smoke-size agents, report included, in a process of its own. Run it
twice, or lead with a small size, so that the compile cache is warm. Needs Linux.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

import tolman

EXPERIMENT = {
    "size": "smoke",
    "world": {"kind": "maze", "map": "#####\n#S..#\n#..G#\n#####", "time_limit": 20},
    "senses": [{"kind": "rays", "count": 4}],
    "agent": {"kind": "gru", "width": 32, "branch_depth": 0},
    "learner": {"kind": "ppo", "worlds": 8, "horizon": 16, "minibatches": 2, "epochs": 2},
    "conditions": {"slow": {}, "fast": {"learner": {"learning_rate": 0.003}}},
}


def measure(agents: int, workers: int, on: str) -> str:
    """A row of the table. The workers' processor time is known only if they are local."""
    began = time.perf_counter()
    with tempfile.TemporaryDirectory(dir=".") as folder:
        options = {"seeds": agents // 2, "workers": workers, "on": on, "quiet": True}
        assert len(tolman.run(EXPERIMENT, out=folder, **options).agents) == agents
        wall = time.perf_counter() - began
    own, others = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    driver, rest = (use.ru_utime + use.ru_stime for use in (own, others))
    cells = [f"{own.ru_maxrss / 1024:.0f} MB", f"{driver:.1f} s", f"{rest:.1f} s"]
    cells += [f"{(driver + rest) / agents:.3f} s", f"{wall / agents:.3f} s"]
    return f"| {agents} | {' | '.join(cells)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, nargs="+", default=[60, 600])
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--on", default="local")
    given = parser.parse_args()
    print("| Agents | Driver's peak memory | Driver's CPU | Workers' CPU | CPU each | Wall each |")
    print("| --- " * 6 + "|")
    for count in given.agents:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            print(fresh.submit(measure, count, given.workers, given.on).result(), flush=True)
