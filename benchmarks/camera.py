"""Frames a second of the camera, beside Miniworld at the same size, on one core.

    python -m venv PEER && PEER/bin/pip install miniworld
    python benchmarks/camera.py --miniworld PEER/bin/python

Miniworld draws with OpenGL, so it runs under `xvfb-run`, on Mesa's software renderer with one
thread. Both are timed in process time, which leaves out the X server, and on drawing alone: each
figure is the median of several rounds over the same places.
"""

import argparse
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator

SIDE, BATCH, FRAMES, ROUNDS = 128, 8, 256, 7
PEER_WORLDS = ("MiniWorld-Hallway-v0", "MiniWorld-FourRooms-v0")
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


def ours() -> Iterator[tuple[str, float]]:
    """The camera in a compiled loop, on batches as large as the hallway study's."""
    import jax
    import jax.random as jr

    from tolman.senses import Camera
    from tolman.worlds import Hallway, Maze

    maze = Maze(map=FOUR_ROOMS, legend={"G": {"colour": "red"}})
    cases = {
        "hallway, grey": (Hallway(complex=True), False),
        "hallway, colour": (Hallway(complex=True), True),
        "four rooms, colour": (maze, True),
    }
    for name, (world, colour) in cases.items():
        camera = Camera(width=SIDE, height=SIDE, colour=colour)

        def anywhere(key, world=world):
            state = world.reset(key)
            if isinstance(world, Hallway):
                place = jr.randint(jr.fold_in(key, 1), (2,), 0, jax.numpy.array([96, 3]))
                return state._replace(strides=4 + place[0], lane=place[1])
            return state

        keys = jr.split(jr.key(0), (FRAMES // BATCH, BATCH))
        states = jax.jit(jax.vmap(jax.vmap(anywhere)))(keys)
        batch = jax.vmap(lambda state, w=world, c=camera: c.observe(w, state, None))
        film = jax.jit(lambda states, batch=batch: jax.lax.map(batch, states))
        yield f"tolman, {name}", rate(lambda f=film, s=states: f(s).block_until_ready())


def theirs() -> Iterator[tuple[str, float]]:
    """Miniworld's observation, with its usual antialiasing and without."""
    import gymnasium
    import miniworld
    from miniworld.opengl import FrameBuffer

    for name in PEER_WORLDS:
        world = gymnasium.make(name, obs_width=SIDE, obs_height=SIDE).unwrapped
        world.reset(seed=0)
        places = []
        for _ in range(FRAMES):
            world.reset()
            places.append((world.agent.pos, world.agent.dir))
        for note, buffer in (("", world.obs_fb), (", no antialiasing", FrameBuffer(SIDE, SIDE, 1))):

            def film(world=world, places=places, buffer=buffer):
                for world.agent.pos, world.agent.dir in places:
                    world.render_obs(buffer)

            yield f"{name} ({miniworld.__version__}){note}", rate(film)


def main() -> None:
    """Print a line for each case."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--miniworld", metavar="PYTHON", help="a Python that has Miniworld")
    parser.add_argument("--as-peer", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    os.environ.update(NPROC="1", LP_NUM_THREADS="0", JAX_PLATFORMS="cpu")
    for name, frames in theirs() if arguments.as_peer else ours():
        print(f"{name}: {frames:,.0f} frames/s", flush=True)
    if arguments.miniworld:
        subprocess.run(["xvfb-run", "-a", arguments.miniworld, __file__, "--as-peer"], check=True)


if __name__ == "__main__":
    main()
