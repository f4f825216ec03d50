import jax
import jax.random as jr
import numpy as np
import pytest

from tolman import senses
from tolman.agents import CognitiveMap
from tolman.core import Brain, Environment, Lesion
from tolman.data import InputError
from tolman.worlds import ObstacleMaze

WORLD = ObstacleMaze(task="goals", layouts=(4, 4, 4))
ENVIRONMENT = Environment(WORLD, (senses.Occupancy(), senses.GridModules(), senses.GoalLabel()))
SIZES = {"memories": 32, "channels": 2, "width": 8, "latents": 4}
AGENT = CognitiveMap(**SIZES)


@pytest.fixture(scope="module")
def weights():
    """Explored, with other weights from NumPy, which costs no compile and moves the taps."""
    rng = np.random.default_rng(0)
    shapes = jax.eval_shape(lambda: Brain.untrained(ENVIRONMENT, AGENT, jr.key(0)).weights)
    drawn = jax.tree.map(lambda x: (0.2 * rng.standard_normal(x.shape)).astype(x.dtype), shapes)
    drawn.explored.place_cells.weight[:] /= 0.2 * np.sqrt(360)
    return jax.device_get(jax.jit(lambda own: AGENT.explore(own, ENVIRONMENT, jr.key(0)))(drawn))


@pytest.fixture(scope="module")
def met():
    @jax.jit
    def start():
        situation = ENVIRONMENT.reset(jr.key(0), 16)
        return ENVIRONMENT.observe(situation), ENVIRONMENT.variables(situation)

    return jax.device_get(start())


@jax.jit
def respond(agent, weights, seen):
    """The layers, and the gradients of what the critics get and of the actor's output."""
    memories = jax.numpy.full((16, 11**2 + 12**2), 99, np.uint8)
    percept = agent.perceive(weights, seen)

    def totals(encoders):
        own = weights._replace(**encoders)
        response, judged, _ = agent.rehearse(own, memories, percept, None)
        return judged.sum(), response.heads["move"].sum()

    encoders = {name: getattr(weights, name) for name in ("encoder", "goal_encoder")}
    layers = agent.step_batch(weights, memories, seen, Lesion(), jr.split(jr.key(0), 16)).layers
    return layers, *(jax.grad(lambda x, n=n: totals(x)[n])(encoders) for n in range(2))


def test_exploring_makes_place_cells_that_know_where_the_agent_and_the_goals_are(weights, met):
    (seen, true), explored = met, weights.explored
    decoded = np.asarray(respond(AGENT, weights, seen)[0]["place"]) @ (10 * explored.centres)
    assert np.median(np.hypot(*(decoded - np.c_[true["x"], true["y"]]).T)) < 0.5
    arrivals = explored.contexts.arrivals[1:17]
    goals = arrivals[..., 128:256].mean(axis=1) / 8 @ (10 * explored.centres)
    assert np.median(np.hypot(*(goals - np.c_[true["goal_x"], true["goal_y"]]).T)) < 0.5
    np.testing.assert_allclose(arrivals[explored.contexts.found[1:17], :, -1], 0.99, 1e-6)
    assert explored.contexts.others[:, -1].max() < 0


@pytest.mark.parametrize(
    ("switch", "changed"),
    [
        ("visual", {"visual", "fused", "latent"}),
        ("spatial", {"spatial", "fused", "latent"}),
        ("attractor", {"visual", "fused", "latent"}),
        ("place_cells", {"spatial", "fused", "latent"}),
        ("deformable", {"visual", "spatial", "fused", "latent"}),
        ("feedback", {"latent"}),
        ("goal_code", {"goal"}),
        ("vae", set()),
    ],
)
def test_a_switch_changes_its_own_part_and_what_follows(weights, met, switch, changed):
    whole, cut = (
        jax.device_get(respond(agent, weights, met[0])[0])
        for agent in (AGENT, CognitiveMap(**SIZES, **{switch: False}))
    )
    names = {"visual", "spatial", "fused", "latent", "goal", "state"}
    assert {name for name in names if (whole[name] != cut[name]).any()} == changed | {"state"}


@pytest.mark.parametrize(
    ("off", "reached"),
    [
        ({}, {"encoder", "goal_encoder"}),
        ({"critic_shapes_latents": False}, {"goal_encoder"}),
        ({"critic_shapes_goal": False}, {"encoder"}),
    ],
)
def test_the_critics_gradient_stops_where_asked_and_the_actors_always(weights, met, off, reached):
    _, critic, actor = jax.device_get(respond(CognitiveMap(**SIZES, **off), weights, met[0]))
    assert {name for name, own in critic.items() if own.layers[0].weight.any()} == reached
    assert not any(leaf.any() for leaf in jax.tree.leaves(actor))


def test_it_names_the_sense_that_it_lacks():
    with pytest.raises(InputError, match="needs a sense named `grid-modules`"):
        Brain.untrained(Environment(WORLD, (senses.Occupancy(),)), AGENT, jr.key(0))
