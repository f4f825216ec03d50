"""Frames a second of the camera, beside Miniworld at the same size, on one core.

    python benchmarks camera

Miniworld draws with OpenGL, so it runs under `xvfb-run`, on Mesa's software renderer with one
thread. Both are timed in process time, which leaves out the X server, and on drawing alone: each
figure is the median of several rounds over the same places.
"""

import argparse
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from typing import Any
from unittest import mock

SIDE, BATCH, FRAMES, ROUNDS = 128, 8, 256, 7
OURS = {
    "tolman, hallway, grey": ("hallway", False),
    "tolman, hallway, colour": ("hallway", True),
    "tolman, four rooms, colour": ("rooms", True),
}
THEIRS = {
    "Miniworld, hallway": ("MiniWorld-Hallway-v0", True),
    "Miniworld, hallway, no antialiasing": ("MiniWorld-Hallway-v0", False),
    "Miniworld, four rooms": ("MiniWorld-FourRooms-v0", True),
    "Miniworld, four rooms, no antialiasing": ("MiniWorld-FourRooms-v0", False),
}
FOUR_ROOMS = """
#############
#SSSSS#SSSSS#
#SSSSSSSSSSS#
#SSSSS#SSSSS#
###S#####S###
#SSSSS#SSSSS#
#SSSSSSSSGSS#
#SSSSS#SSSSS#
#############
"""


def rate(draw: Callable[[], object]) -> float:
    """Frames a second, where `draw` makes `FRAMES` of them."""
    draw()
    seconds = []
    for _ in range(ROUNDS):
        began = time.process_time()
        draw()
        seconds.append(time.process_time() - began)
    return FRAMES / statistics.median(seconds)


def ours(name: str, colour: bool) -> float:
    """The camera in a compiled loop, on batches as large as the hallway study's."""
    import jax
    import jax.random as jr

    from tolman.senses import Camera
    from tolman.worlds import Hallway, Maze

    camera = Camera(width=SIDE, height=SIDE, colour=colour)
    world: Any = Maze(map=FOUR_ROOMS, legend={"G": {"colour": "red"}})
    world = Hallway(complex=True) if name == "hallway" else world
    keys = jr.split(jr.key(0), (FRAMES // BATCH, BATCH))
    states = jax.jit(jax.vmap(jax.vmap(world.reset)))(keys)
    if name == "hallway":
        strides, lane = (jr.randint(jr.key(n), keys.shape, 0, n) for n in (96, 3))
        states = states._replace(strides=4 + strides, lane=lane)
    batch = jax.vmap(lambda state: camera.observe(world, state, None))
    film = jax.jit(lambda states: jax.lax.map(batch, states))
    return rate(lambda: film(states).block_until_ready())


def theirs(name: str, antialiased: bool) -> float:
    """Miniworld's observation, which is in colour, with its usual antialiasing or without."""
    import gymnasium
    from miniworld.opengl import FrameBuffer, gl_info

    world: Any = gymnasium.make(name, obs_width=SIDE, obs_height=SIDE).unwrapped
    # Mesa takes four samples even if asked for one, so only Miniworld's fallback has none.
    with mock.patch.object(gl_info, "have_extension", return_value=False):
        buffer, places = world.obs_fb if antialiased else FrameBuffer(SIDE, SIDE), []
    for seed in range(BATCH * 4):
        world.reset(seed=seed)
        places.append((world.agent.pos, world.agent.dir))

    def film() -> None:
        for frame in range(FRAMES):
            world.agent.pos, world.agent.dir = places[frame % len(places)]
            world.render_obs(buffer)

    return rate(film)


def main() -> None:
    """Print a line for each case."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--miniworld", metavar="PYTHON", help="a Python that has Miniworld")
    parser.add_argument("--as-peer", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    os.environ.update(NPROC="1", LP_NUM_THREADS="0", JAX_PLATFORMS="cpu")
    measure, cases = (theirs, THEIRS) if arguments.as_peer else (ours, OURS)
    for label, case in cases.items():
        print(f"{label}: {measure(*case):,.0f} frames/s", flush=True)
    if arguments.miniworld:
        subprocess.run(["xvfb-run", "-a", arguments.miniworld, __file__, "--as-peer"], check=True)


if __name__ == "__main__":
    main()
