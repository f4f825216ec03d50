import jax
import jax.numpy as jnp
import jax.random as jr
import numpy as np
import pytest

from tolman.agents import GRU, QNetwork
from tolman.core import (
    Agent,
    Brain,
    Discrete,
    Environment,
    Lesion,
    Outcome,
    Response,
    Sense,
    World,
    count_resources,
    stands_for,
)
from tolman.data import InputError

HALLWAY = QNetwork(
    convolutions=[{"channels": count, "size": 5, "stride": 2} for count in (16, 32, 32)],
    widths=(),
    norm="batch",
    critic=False,
)


class Still(World):
    def actions(self):
        return {"move": Discrete(3)}

    def reset(self, key):
        return jnp.zeros(())

    def step(self, state, action, key):
        return Outcome(state, 0.0, False)


class Blank(Sense):
    shape: tuple[int, ...]

    def observe(self, world, source, memory):
        return jnp.zeros(self.shape, jnp.uint8)


def seeing(*shape):
    return Environment(Still(), (Blank(shape=shape),))


def test_the_hallway_papers_network():
    brain = jax.eval_shape(lambda: Brain.untrained(seeing(128, 128, 4), HALLWAY, jr.key(0)))
    running_statistics = 2 * (16 + 32 + 32)
    assert sum(leaf.size for leaf in jax.tree.leaves(brain)) - running_statistics == 56_467
    units = np.array([62**2 * 16, 29**2 * 32, 13**2 * 32, 3])
    synapses = units @ [25 * 4, 25 * 16, 25 * 32, 5408]
    assert count_resources(seeing(128, 128, 4), HALLWAY) == (units.sum(), synapses, 2 * synapses)


def test_images_and_vectors_of_any_type_reach_the_heads():
    agent = QNetwork(convolutions=[{"channels": 2, "size": 2}], images=("a", "b"), widths=(5,))
    random = np.random.default_rng(0)
    seen = {
        "a": random.integers(256, size=(2, 3, 4), dtype=np.uint8),
        "b": random.random((2, 3, 3, 3, 2)) < 0.5,
        "c": random.random((2, 7, 2), np.float32),
    }

    @jax.jit
    def respond(seen):
        one, key = jax.tree.map(lambda x: x[1], seen), jr.key(0)
        weights = agent.init(one, {"move": Discrete(3)}, key)
        held = Lesion({"b-conv-1": jnp.full(8, 7.0)})
        return (
            agent.step_batch(weights, None, seen, Lesion(), jr.split(key)),
            agent.step(weights, None, one | {"a": one["a"] / 255}, Lesion(), key),
            agent.step(weights, None, one, held, key),
        )

    batch, single, lesioned = jax.device_get(respond(seen))
    shapes = {name: layer.shape for name, layer in batch.layers.items()}
    assert shapes == {"a-conv-1": (2, 12), "b-conv-1": (2, 8), "hidden-1": (2, 5)}
    np.testing.assert_allclose(batch.heads["move"][1], single.heads["move"], atol=1e-5)
    np.testing.assert_allclose(batch.value[1], single.value, atol=1e-5)
    assert (lesioned.layers["b-conv-1"] == 7).all()
    assert not np.allclose(lesioned.heads["move"], single.heads["move"], atol=1e-3)


@pytest.mark.parametrize(
    ("agent", "shape", "message"),
    [
        (HALLWAY, (20, 20), "too small"),
        (HALLWAY, (20,), "No sense gives an image"),
        (QNetwork(images=("blink",)), (20, 20), "Did you mean `blank`"),
    ],
)
def test_images_that_do_not_fit_are_refused(agent, shape, message):
    with pytest.raises(InputError, match=message):
        count_resources(seeing(*shape), agent)


def test_resources_are_counted_behind_fast_kernels():
    synapses = 10 * 32 + 2 * 32 * 96 + 32 * (3 + 1)
    counted = count_resources(seeing(10), GRU(width=32, branch_depth=0))
    assert counted == (32 + 32 + 3 + 1, synapses, 2 * synapses)


class Shortcuts(Agent):
    is_declared: bool = True

    def init(self, observation, actions, key):
        return jnp.zeros((3, 3))

    def step(self, weights, memory, observation, lesion, key):
        settled = jax.lax.fori_loop(0, 10, lambda _, x: x @ weights, weights[0])
        if not self.is_declared:
            settled = jax.pure_callback(np.sort, settled, settled)
        with stands_for("table", neurons=100, synapses=1000, flops=5000):
            looked_up = jax.jit(jnp.dot)(weights, settled) @ weights
        return Response(None, {"move": looked_up}, {})


def test_a_block_counts_as_what_it_stands_for_and_a_loop_reuses_its_synapses():
    assert count_resources(seeing(1), Shortcuts()) == (100 + 3, 1000 + 9, 5000 + 10 * 2 * 9)
    with pytest.raises(InputError, match="stands_for"):
        count_resources(seeing(1), Shortcuts(is_declared=False))
