"""One foraging agent with 100 grid, 100 place and 20 boundary cells, beside RatInABox. For Linux.

    python benchmarks spatial_cells

Both move one agent at random through a square box, a step at a time, seek walls along 180 bearings,
and keep every position and rate. Each runs on one core, and is timed in process time: the best of
three runs, after one in which tolman compiles.
"""

import argparse
import os
import subprocess
import time
from collections.abc import Callable
from typing import Any

GRID, PLACE, BOUNDARY = 100, 100, 20


def speed(run: Callable[[], object], steps: int) -> float:
    """Steps a second."""
    seconds = []
    for _ in range(3):
        began = time.process_time()
        run()
        seconds.append(time.process_time() - began)
    return steps / min(seconds)


def ratinabox(steps: int = 500) -> float:
    """RatInABox's own motion and cells. Its place cells are spared their search for walls."""
    from ratinabox import Agent, BoundaryVectorCells, Environment, GridCells, PlaceCells

    agent = Agent(Environment())
    parts = [
        agent,
        GridCells(agent, {"n": GRID}),
        PlaceCells(agent, {"n": PLACE, "wall_geometry": "euclidean"}),
        BoundaryVectorCells(agent, {"n": BOUNDARY}),
    ]
    return speed(lambda: [part.update() for _ in range(steps) for part in parts], steps)


def tolman(steps: int = 20_000) -> tuple[float, float]:
    """The seconds that the first run takes, and the speed of later ones, in the usual rollout."""
    import jax
    import jax.numpy as jnp

    from tolman import core, senses, worlds

    class Forager(core.Agent):
        """Goes forward four times as often as it turns either way."""

        def init(self, *_: Any) -> None:
            return None

        def step(self, *_: Any) -> core.Response:
            return core.Response(None, {"move": jnp.log(jnp.array([1, 4, 1, 0]))}, {})

    cells = (
        senses.GridCells(count=GRID),
        senses.PlaceCells(count=PLACE),
        senses.BoundaryCells(count=BOUNDARY),
    )
    box = core.Environment(worlds.OpenField(time_limit=steps, cue="white"), cells)

    @jax.jit
    def forage(key: jax.Array) -> Any:
        def keep(step: core.Step) -> Any:
            return step.observation, box.variables(step.situation)

        cohort = core.Cohort.start(box, Forager(), core.Brain(None, {}), 1, key)
        return core.rollout(box, Forager(), cohort, steps, key, keep=keep)[1]

    began = time.process_time()
    rates, _ = jax.device_get(forage(jax.random.key(0)))
    first = time.process_time() - began
    assert all(own.std(axis=0).min() > 0 for own in rates.values())
    return first, speed(lambda: jax.device_get(forage(jax.random.key(1))), steps)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", help="A Python that has RatInABox.")
    parser.add_argument("--as-peer", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    if options.as_peer:
        print(ratinabox())
    else:
        first, ours = tolman()
        print(f"tolman: {ours:,.0f} steps/s, after a first run of {first:.1f} s")
        if options.peer:
            printed = subprocess.check_output([options.peer, __file__, "--as-peer"], text=True)
            theirs = float(printed.split()[-1])
            print(f"RatInABox: {theirs:,.0f} steps/s. tolman is {ours / theirs:.0f} times as fast.")
