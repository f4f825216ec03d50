import jax
import jax.numpy as jnp
import jax.random as jr
import numpy as np
import pytest

from tolman.agents import SparseQ
from tolman.core import Discrete, Lesion
from tolman.data import InputError

ACTIONS = {"act": Discrete(6), "eye": Discrete(5)}
SMALL = {"size": 2, "stride": 1, "channels": 4, "widths": (8,)}
STEERED = SMALL | {"steering": ("eye",), "steering_inputs": (1,)}
KEYS = jr.split(jr.key(0), 16)


def observations(seed=0, frames=2):
    random = np.random.default_rng(seed)
    return {
        "court": jnp.array(random.random((16, 6, 8, frames)) < 0.1),
        "window": jnp.array(random.random((16, 4, 4)) < 0.3),
        "gaze": jnp.array(random.normal(size=(16, 2)), "f4"),
    }


def untrained(agent, seen=None):
    one = jax.tree.map(lambda x: x[0], seen or observations())
    return jax.jit(lambda key: agent.init(one, ACTIONS, key))(jr.key(1))


@pytest.fixture(scope="module")
def weights():
    return untrained(SparseQ(**STEERED))


def respond(agent, weights, seen, **held):
    return jax.jit(lambda *x: agent.step_batch(x[0], None, x[1], Lesion(held), KEYS))(weights, seen)


def test_the_kernels_agree_with_the_plain_network(weights, monkeypatch):
    agent = SparseQ(**STEERED)

    def outcome():
        def total(weights):
            response = agent.step_batch(weights, None, observations(), Lesion(), KEYS)
            return sum(jnp.sin(5 * head).sum() for head in response.heads.values()), response

        return jax.jit(jax.grad(total, has_aux=True))(weights)

    fast = outcome()
    for module in ("_lca", "_sparse"):
        monkeypatch.setattr(f"tolman.nets.{module}.suits_cpu_kernels", lambda width: False)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-4), fast, outcome())
    gradient, response = fast
    assert gradient.convolutions["court"].any()
    assert not any(half.any() for half in jax.tree.leaves(gradient.dictionaries))
    assert response.layers["court-code"].shape == (16, 3, 4, 32)


def test_a_lesion_of_the_code_reaches_the_later_layers(weights):
    agent, seen = SparseQ(**STEERED), observations()
    silenced = respond(agent, weights, seen, **{"court-code": jnp.zeros(3 * 4 * 32)})
    blind = respond(agent, weights, seen | {"court": jnp.zeros_like(seen["court"])})
    assert not silenced.layers["court-conv"].any()
    np.testing.assert_allclose(silenced.heads["act"], blind.heads["act"], atol=1e-6)


@pytest.mark.parametrize("name", ["gaze", "window"])
def test_what_is_withheld_reaches_the_steering_alone(name):
    agent, seen = SparseQ(**STEERED, withhold=(name,)), observations()
    both = {
        own: jnp.concatenate([x[:8], x[8:] if own == name else x[:8]]) for own, x in seen.items()
    }
    heads = respond(agent, untrained(agent), both).heads
    np.testing.assert_allclose(heads["act"][:8], heads["act"][8:], atol=1e-6)
    assert not np.allclose(heads["eye"][:8], heads["eye"][8:], atol=1e-4)


def test_half_of_a_dictionary_learns_from_its_strip_alone(weights):
    agent, seen = (
        SparseQ(**STEERED, code={"strips": {"court": (0.75, 1.0)}}),
        observations(frames=2),
    )
    seen["court"] = seen["court"].at[:, :, 6:].set(False).at[:, 0, 0].set(True)
    sequences = jax.tree.map(lambda x: x[None], seen)
    _, after = jax.jit(agent.practise)(
        weights, None, sequences, jnp.zeros((1, 16), bool), KEYS[None]
    )
    (first, second), (new_first, new_second) = (w.dictionaries["court"] for w in (weights, after))
    np.testing.assert_allclose(new_first, first, atol=1e-6)
    assert np.abs(new_second - second).max() > 1e-3


@pytest.mark.parametrize(
    ("settings", "seen", "message"),
    [
        ({}, {"gaze": observations()["gaze"]}, "needs a binary picture"),
        ({}, observations(frames=5), "holds 20 pixels over its 5 frames"),
        ({"size": 3}, None, "`window` is 2 × 2 patches"),
        ({"steering": ("eyes",)}, None, "`steering` names `eyes`"),
        ({"withhold": ("court", "window", "gaze")}, None, "every observation"),
        ({"steering_inputs": (2,)}, None, "hold 2 numbers"),
    ],
)
def test_settings_that_do_not_fit_are_refused(settings, seen, message):
    with pytest.raises(InputError, match=message):
        untrained(SparseQ(**SMALL | settings), seen)
