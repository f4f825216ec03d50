"""A world whose returns can be worked out by hand."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import jax.random as jr

from tolman.core import Discrete, Outcome, World


class Place(NamedTuple):
    count: jax.Array
    length: jax.Array


class Corridor(World):
    """Counts up from 0, and ends after one of `lengths` steps."""

    lengths: tuple[int, ...] = (99,)
    rewarded: int = -1
    rewards_end: bool = True

    def actions(self):
        return {"move": Discrete(2)}

    def reset(self, key):
        return Place(jnp.int32(0), jr.choice(key, jnp.array(self.lengths)))

    def step(self, state, action, key):
        count = state.count + 1
        reward = (count == self.rewarded) | (self.rewards_end & (count == state.length))
        return Outcome(Place(count, state.length), reward, count == state.length)

    def variables(self, state):
        return {"count": state.count}
