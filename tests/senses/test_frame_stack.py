import jax
import jax.numpy as jnp
import jax.random as jr
import pytest

from tolman.core import Environment, Outcome, Sense, World
from tolman.data import InputError
from tolman.senses import FrameStack


class Clock(World):
    def actions(self):
        return {}

    def reset(self, key):
        return jnp.uint8(1)

    def step(self, state, action, key):
        return Outcome(state + 1, 0.0, False)


class Dial(Sense):
    def observe(self, world, source, memory):
        return source[None]


@pytest.mark.parametrize(("blank", "fresh"), [(False, [1, 1, 1]), (True, [0, 0, 1])])
def test_a_new_episode_keeps_no_frame_of_the_last(blank, fresh):
    environment = Environment(Clock(), (Dial(), FrameStack(source="dial", frames=3, blank=blank)))

    @jax.jit
    def play(key):
        situation = environment.reset(key, 2)
        for _ in range(3):
            situation = environment.step(situation, {}, key).reached
        return environment.observe(environment.reset(key, 2, situation, jnp.array([True, False])))

    seen = play(jr.key(0))["frame-stack"]
    assert (seen.tolist(), seen.dtype) == ([[fresh], [[2, 3, 4]]], jnp.uint8)


def test_it_needs_a_source():
    with pytest.raises(InputError, match="`from`"):
        Environment(Clock(), (FrameStack(),))
