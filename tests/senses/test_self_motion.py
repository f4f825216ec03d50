import math

import jax
import jax.numpy as jnp
import jax.random as jr
import numpy as np
import pytest

from tolman.core import Environment, Pose
from tolman.data import InputError
from tolman.senses import Rays, SelfMotion
from tolman.worlds import Maze, MazeState, Start, Wall

RIGHT, FORWARD, LEFT, WAIT = range(4)
WALLS = [Wall(start=(x, -50), end=(x, 50)) for x in (-25, 25)]
MAZE = Maze(walls=WALLS, start=Start(x=(0, 0), y=(0, 0)))


def felt(sense, heading, moves, key=0):
    @jax.jit
    def walk(moves, keys):
        def advance(carried, now):
            state = MAZE.step(carried[0], {"move": now[0]}, now[1]).state
            memory = sense.step(MAZE, state, carried[1], {}, now[1])
            return (state, memory), sense.observe(MAZE, state, memory)

        state = MazeState(Pose(*jnp.float32([0, 0, heading])), jnp.zeros(0, bool))
        return jax.lax.scan(advance, (state, sense.reset(MAZE, state, keys[0])), (moves, keys))[1]

    return np.asarray(walk(jnp.array(moves), jr.split(jr.key(key), len(moves))))


def test_it_feels_what_happened_and_not_what_was_tried():
    moves = [FORWARD, FORWARD, FORWARD, FORWARD, LEFT, WAIT, RIGHT]
    expected = [(10, 0), (10, 0), (4, 0), (0, 0), (0, 0.3), (0, 0), (0, -0.3)]  # 25 - 1 - 20 = 4
    np.testing.assert_allclose(felt(SelfMotion(), 0, moves), expected, atol=1e-5)


def test_a_turn_through_west_is_small():
    np.testing.assert_allclose(felt(SelfMotion(), math.pi - 0.1, [LEFT]), [(0, 0.3)], atol=1e-5)


def test_noise_has_the_stated_spread():
    errors = felt(SelfMotion(speed_noise=2, turn_noise=0.1), 0, [WAIT] * 2000)
    np.testing.assert_allclose(errors.std(axis=0), [2, 0.1], rtol=0.06)


def test_a_new_episode_is_not_felt_as_a_jump():
    anywhere = MAZE.model_copy(update={"start": Start(x=(-20, 20), y=(-20, 20))})
    environment = Environment(anywhere, (SelfMotion(),))

    @jax.jit
    def second_start(key):
        moved = environment.step(environment.reset(key, 2), {"move": jnp.full(2, LEFT)}, key)
        finished = jnp.array([True, False])
        return environment.observe(environment.reset(jr.key(1), 2, moved.reached, finished))

    np.testing.assert_allclose(
        second_start(jr.key(0))["self-motion"], [(0, 0), (0, 0.3)], atol=1e-5
    )


def test_it_needs_a_pose():
    with pytest.raises(InputError, match="the sense `rays` has none"):
        Environment(MAZE, (Rays(), SelfMotion(source="rays")))
