import jax
import jax.numpy as jnp
import jax.random as jr
import numpy as np
import pytest

from tolman.agents import FeedForward
from tolman.core import Box, Discrete, Environment, Lesion, Outcome, Sense, World
from tolman.data import InputError
from tolman.learners import SAC, soft_value


class Corridor(World):
    """From the first room, action 0 ends with 0.2. Action 1 leads on, to end with 0 or 1."""

    def actions(self):
        return {"move": Discrete(2)}

    def reset(self, key):
        return jnp.int32(0)

    def step(self, state, action, key):
        reward = jnp.array([[0.2, 0.0], [0.0, 1.0]])[state, action["move"]]
        return Outcome(jnp.int32(1), reward, (state == 1) | (action["move"] == 0))


class Room(Sense):
    def observe(self, world, source, memory):
        return jax.nn.one_hot(source, 2)


def test_soft_value_adds_the_entropy():
    value = jax.jit(soft_value)(np.log(np.float32([0.25, 0.75])), np.float32([4, 0]), 0.5)
    assert value == pytest.approx(1 - 0.5 * (0.25 * np.log(0.25) + 0.75 * np.log(0.75)))


def test_it_learns_the_soft_optimal_values_and_policy():
    environment, agent = Environment(Corridor(), (Room(),)), FeedForward(width=8, branch_depth=0)
    pace = {"learning_rate": 0.01, "learning_rate_steps": 3000, "target_rate": 0.1}
    sizes = {"worlds": 8, "horizon": 750, "batch": 32, "replay": 1000, "width": 16}
    heat = {"temperature": 0.5, "early_temperature": 0.5}
    learner = SAC(discount=0.9, learning_starts=64, **heat, **pace, **sizes)

    @jax.jit
    def train(key):
        state = learner.update(environment, agent, learner.init(environment, agent, key))[0]
        weights, rooms = learner.brain(state).weights, jnp.eye(2)
        response = agent.step_batch(weights, None, {"room": rooms}, Lesion(), jr.split(key, 2))
        return [own(rooms) for own in state.critics], jax.nn.softmax(response.heads["move"])

    values, policy = train(jr.key(0))
    wanted = np.array([[0.2, 0.9 * 0.5 * np.log(1 + np.exp(1 / 0.5))], [0, 1]])
    np.testing.assert_allclose(values, [wanted] * 2, atol=0.02)
    odds = np.exp(wanted / 0.5)
    np.testing.assert_allclose(policy, odds / odds.sum(axis=1, keepdims=True), atol=0.02)


def test_continuous_actions_are_refused():
    class Slider(Corridor):
        def actions(self):
            return {"move": Box((0.0,), (1.0,))}

    with pytest.raises(InputError, match="one discrete action head"):
        SAC().init(Environment(Slider(), (Room(),)), FeedForward(), jr.key(0))
