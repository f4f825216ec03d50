from types import SimpleNamespace

import jax.numpy as jnp
import jax.random as jr
import numpy as np
import pytest

from tolman.analysis import lyapunov_exponent
from tolman.core import Agent, Brain, Environment, Response
from tolman.data import InputError
from tolman.lab import twin_growth, twin_runs
from tolman.senses import Compass
from tolman.worlds import LatticeArena


class Leaky(Agent):
    """Its slower unit keeps 0.8 of its state, and an episode's end wipes both."""

    def init(self, observation, actions, key):
        return None

    def blank_memory(self, weights):
        return jnp.zeros(2)

    def step(self, weights, memory, observation, lesion, key):
        return Response(jnp.array([0.8, 0.0]) * memory + 0.1, {"move": jnp.zeros(8)}, {})


def test_the_henon_map_has_its_known_exponent():
    def henon(state, _):
        return {
            "x": 1 - 1.4 * state["x"] ** 2 + state["y"],
            "y": 0.3 * state["x"],
            "n": state["n"] + 1,
        }

    start = {"x": jnp.array(0.1), "y": jnp.array(0.1), "n": jnp.array(0)}
    growth = twin_growth(henon, start, np.arange(20_000), jr.key(0), nudge=1e-3)
    assert np.mean(growth) == pytest.approx(0.419, abs=0.01)
    with pytest.raises(InputError, match="recurrent agent"):
        twin_growth(henon, None, np.arange(2), jr.key(0))


def test_an_agents_twin_is_followed_across_episodes():
    environment = Environment(LatticeArena(time_limit=100), (Compass(),))
    trained = SimpleNamespace(
        stage=lambda _: SimpleNamespace(environments=lambda: {"default": environment}),
        setup=SimpleNamespace(agent=Leaky()),
        brain=lambda _: Brain(None, {}),
        job=SimpleNamespace(evaluation_key=jr.key(0)),
    )
    parted = twin_runs(trained, steps=250)
    assert len(parted) == 1 + 250 - 2
    assert lyapunov_exponent(parted) == pytest.approx(np.log(0.8), abs=0.03)
