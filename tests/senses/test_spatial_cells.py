import jax
import jax.numpy as jnp
import jax.random as jr
import numpy as np
import pytest

from tolman import senses
from tolman.core import Environment, Pose
from tolman.data import InputError
from tolman.worlds import MazeState, ObstacleMaze, OpenField

BOX = OpenField(size=100.0, cue="white")


def rates(sense, *poses):
    def observe(pose):
        state = MazeState(Pose(*pose), jnp.zeros(0, bool))
        return sense.observe(BOX, state, sense.reset(BOX, state, jr.key(0)))

    return np.asarray(jax.jit(jax.vmap(observe))(np.float32(poses)))


def test_grid_cells_repeat_on_a_triangular_lattice():
    steps = 40 * np.exp(1j * np.radians([0, 60, 120]))
    places = 31 + 17j + np.array([0, *steps, steps[0] / 2])
    here, *again, between = rates(
        senses.GridCells(count=200, spacings=(0.4,)), *((z.real, z.imag, 0) for z in places)
    )
    np.testing.assert_allclose(again, [here] * 3, atol=1e-5)
    assert here.max() > 0.97 and here.min() == 0 and here @ between < 0.1 * here @ here


def test_place_and_head_direction_cells_follow_their_formulas():
    # The first place field lies in the middle, and is 8 wide.
    found = rates(senses.PlaceCells(), (50, 50, 0), (50, 58, 0))[:, 0]
    np.testing.assert_allclose(found, [1, np.exp(-0.5)], 1e-5)
    (found,) = rates(senses.HeadDirectionCells(count=4, concentration=2.0), (5, 5, np.pi / 2))
    np.testing.assert_allclose(found, np.exp([-2, 0, -2, -4]), 1e-5)


def test_a_boundary_cell_fires_at_its_distance_from_its_wall_whatever_the_heading():
    # The first cell prefers a wall 15 to the west, with a width of 8 + 15 / 12.
    sense = senses.BoundaryCells(spread=0.01)
    found = rates(sense, (15, 50, 0), (15, 30, 2), (15 + 9.25, 50, 0), (85, 50, np.pi))[:, 0]
    np.testing.assert_allclose(found, [1, 1, np.exp(-0.5), 0], atol=1e-3)


def test_occupancy_has_north_at_the_top():
    (patch,) = rates(senses.Occupancy(size=3, pitch=0.1), (12.5, 90, 1))
    np.testing.assert_allclose(patch, [[1, 1, 1], [0.75, 0, 0], [0.75, 0, 0]], atol=1e-5)


def test_recent_moves_fade_at_their_own_pace():
    sense = senses.RecentMoves(directions=4, spans=(1.0, 2.0))

    @jax.jit
    def follow(poses):
        first, *later = (MazeState(Pose(*pose), jnp.zeros(0, bool)) for pose in poses)
        memory, seen = sense.reset(BOX, first, jr.key(0)), []
        for state in later:
            memory = sense.step(BOX, state, memory, {}, jr.key(0))
            seen.append(sense.observe(BOX, state, memory))
        return seen

    east, north_west, blocked = follow(np.float32([(5, 5, 0), (8, 5, 0), (7, 6, 0), (7, 6, 1)]))
    np.testing.assert_allclose(east, [[2, 0, 0, 0], [1, 0, 0, 0]], atol=1e-6)
    np.testing.assert_allclose(north_west, [[0, 1, 1, 0], [0.5, 0.5, 0.5, 0]], atol=1e-6)
    np.testing.assert_allclose(blocked, [[0, 0, 0, 0], [0.25, 0.25, 0.25, 0]], atol=1e-6)


def test_competitive_place_cells_tell_near_from_far():
    sense = senses.CompetitivePlaceCells(count=128)
    here, near, far = rates(sense, (30, 30, 0), (32, 30, 0), (70, 80, 0))
    assert here.sum() == pytest.approx(1) and np.count_nonzero(here) == 8
    assert here @ near > 0.8 * here @ here and here @ far == 0


def test_goal_labels_can_be_swapped_and_withheld():
    @jax.jit
    def seen(world, label):
        environment = Environment(world, (label, senses.Coordinates()))
        return environment.observe(environment.reset(jr.key(0), 2))

    world = ObstacleMaze(task="goals", layouts=(4, 4, 4))
    for settings, wanted in [({}, [1, 2]), ({"swap": True}, [2, 1]), ({"blank": True}, [])]:
        label = seen(world, senses.GoalLabel(**settings))["goal-label"]
        assert np.nonzero(label)[1].tolist() == wanted
    fixed = seen(ObstacleMaze(layouts=(4, 4, 4)), senses.GoalLabel())
    np.testing.assert_allclose(fixed["coordinates"][0], [-0.8, -0.8, 0.8, 0.8], 1e-6)


@pytest.mark.parametrize(
    ("sense", "message"),
    [
        (senses.GridModules(spacings=(0.2,)), "cannot keep up.*at least 0.25"),
        (senses.GoalLabel(), "does not number its goals"),
        (senses.PlaceCells(source="rays"), "needs a place and a heading"),
    ],
)
def test_a_sense_that_cannot_work_is_refused(sense, message):
    with pytest.raises(InputError, match=message):
        Environment(BOX, (senses.Rays(), sense))
